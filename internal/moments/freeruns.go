package moments

import (
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
)

// FreeRuns asks each plant to fit a window from the first half of its pairs under each prior, of that prior's
// size, and to simulate the second half. The answer has an error for each prior.
type FreeRuns struct {
	Units      Units
	Priors     []SizedPrior
	OutputLags int
}

// Answer makes it an [ask.Question].
func (q FreeRuns) Answer(k *Kept) (logErrors []float64) {
	const fewestSteps, mostRuns = 20, 4
	// A fit that diverges counts as this mean square, so that it does not decide a mean of logarithms.
	const worst = 100
	p := newPlant(&k.record, q.Units)
	if !p.canValidate() {
		return nil
	}
	runs := regressor.Unbroken(p.record.Outputs, stretches(slices.Concat(p.cut[Folds/2:]...))...)
	runs = linalg.EvenlySpaced(slices.DeleteFunc(runs, func(rows linalg.Matrix) bool { return rows.Rows < fewestSteps }),
		mostRuns)
	if len(runs) == 0 {
		return nil
	}

	room := linalg.TakeRoom()
	defer room.Release()
	tests, perOutput := p.tests(room), linalg.Reciprocals(p.units.YScale)
	for _, prior := range q.Priors {
		given := tests[earlierHalf]
		p.eachWindow(prior.Samples, 1, func(rows linalg.Matrix, test int) {
			if test == laterHalf {
				given = p.units.moments(room, momentsIn(room, rows, p.record.Regressors))
			}
		})
		squares, count := 0.0, 0
		model := predictor.Lagged{Weights: p.units.Restore(prior.Fit(given)), OutputLags: q.OutputLags}
		for _, run := range runs {
			errors := predictor.Errors(model, run).ScaleCols(perOutput)
			squares, count = squares+linalg.Dot(errors, errors), count+len(errors.Data)
		}
		meanSquare := float64(worst)
		if squares < worst*float64(count) {
			meanSquare = floored(squares / float64(count))
		}
		logErrors = append(logErrors, logRoot(meanSquare))
	}
	return logErrors
}

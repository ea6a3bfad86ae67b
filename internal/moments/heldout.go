package moments

import (
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
)

// HeldOut asks each plant to fit all but its last fold by each method, and for its [HeldOutErrors] on that fold.
type HeldOut struct {
	Units Units
	// Methods each have a prior for some sizes of log.
	Methods [][]SizedPrior
	// OutputLags says that z starts with this many past values of y, latest first.
	// With none, there is nothing to run ahead.
	OutputLags, Horizon int
	// Layout is needed only if z has terms, which a simulation must work out.
	Layout regressor.Layout
}

// HeldOutErrors have an entry per method.
type HeldOutErrors struct {
	OneStep []float64
	// Ahead has the errors at the horizon. It is empty if the plant kept no run of pairs that long.
	Ahead []float64
}

// aheadStarts bounds the cost of running ahead.
const aheadStarts = 64

// runsIn picks unbroken windows evenly.
func (p *plant) runsIn(all windows) []linalg.Matrix {
	var unbroken []linalg.Matrix
	for i := range all.count() {
		if rows := all.at(i); len(regressor.Unbroken(p.record.Outputs, rows)) == 1 {
			unbroken = append(unbroken, rows)
		}
	}
	return linalg.EvenlySpaced(unbroken, aheadStarts)
}

// Answer makes it an [ask.Question].
func (q HeldOut) Answer(k *Kept) (errors HeldOutErrors) {
	p := newPlant(&k.record, q.Units)
	if !p.canValidate() {
		return errors
	}
	var runs []linalg.Matrix
	if q.OutputLags > 0 {
		runs = p.runsIn(windows{stretches(p.cut[Folds-1]), q.Horizon})
	}
	folds := p.folds()
	total := without(linalg.Heap, folds, Folds-1)
	for _, method := range q.Methods {
		weights := Nearest(method, total.Count).Fit(total)
		errors.OneStep = append(errors.OneStep, logRoot(folds[Folds-1].errorOf(weights)))
		if len(runs) > 0 {
			errors.Ahead = append(errors.Ahead, logRoot(q.errorAhead(q.Units.Restore(weights), runs)))
		}
	}
	return errors
}

// errorAhead returns the mean square error at the last step of some runs. The weights are in the plant's units.
func (q HeldOut) errorAhead(weights linalg.Matrix, runs []linalg.Matrix) float64 {
	model := predictor.Lagged{Weights: weights, OutputLags: q.OutputLags, Terms: q.Layout.Tape()}
	errors := linalg.New(len(runs), weights.Cols)
	for i, run := range runs {
		floats.DivTo(errors.Row(i), predictor.Errors(model, run).Row(run.Rows-1), q.Units.YScale)
	}
	return floored(linalg.Dot(errors, errors) / float64(len(errors.Data)))
}

package rounds

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
)

// HeldOut asks each plant to fit all but its last fold by each method, and for
// its [HeldOutErrors] on that fold.
type HeldOut struct {
	Methods []Method
	// OutputLags says that z starts with this many past values of y, latest first.
	// With none, there is nothing to run ahead.
	OutputLags, Horizon int
}

// HeldOutErrors are mean squares, an entry per method.
type HeldOutErrors struct {
	OneStep []float64
	// Ahead is at the horizon. It is empty if the plant kept no run of pairs that long.
	Ahead []float64
}

// aheadStarts bounds the cost of running ahead.
const aheadStarts = 64

func (q HeldOut) answer(p *plant) Answer {
	if !p.canValidate() {
		return nil
	}
	var runs []linalg.Matrix
	if q.OutputLags > 0 {
		runs = p.runsIn(windows{stretches(p.cut()[Folds-1]), q.Horizon})
	}
	earlier := p.earlierPart()
	var errors HeldOutErrors
	for _, method := range q.Methods {
		prior, _, _ := method.priorFor(earlier)
		weights := prior.Fit(earlier.total())
		errors.OneStep = append(errors.OneStep, p.folds()[Folds-1].errorOf(weights))
		if len(runs) > 0 {
			errors.Ahead = append(errors.Ahead, p.errorAhead(p.units.Restore(weights), runs, q.OutputLags))
		}
	}
	return listOf(errors)
}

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

// earlierPart returns the plant without its last fold.
func (p *plant) earlierPart() *plant {
	cut := p.cut()
	return newPlant(&Record{
		Regressors: p.record.Regressors, Outputs: p.record.Outputs, Blocks: slices.Concat(cut[:Folds-1]...),
	}, p.units)
}

// diverged stands for the mean square of a prediction that blew up.
const diverged = 1e30

// errorAhead returns the mean square error at the last step of some runs. The weights are in the plant's units.
func (p *plant) errorAhead(weights linalg.Matrix, runs []linalg.Matrix, outputLags int) float64 {
	errors := predictor.Ahead(predictor.Lagged{Weights: weights, OutputLags: outputLags}, runs)
	for i := range errors.Rows {
		floats.Div(errors.Row(i), p.units.YScale)
	}
	if meanSquare := linalg.Dot(errors, errors) / float64(len(errors.Data)); meanSquare < diverged {
		return floored(meanSquare)
	}
	return diverged
}

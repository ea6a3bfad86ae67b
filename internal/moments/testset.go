package moments

import (
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// testSet is pairs on which fits are scored. A score needs only the trace of YY, which takes no matrix product to keep
// up.
type testSet struct {
	pairs
	squares float64
}

// testSetOf is [Prior.reduce] for pairs to be scored on.
func (p Prior) testSetOf(room *linalg.Room, s pairs) testSet {
	if s.Count == 0 {
		return testSet{}
	}
	left := s.less(room, p.Mean)
	if s.hasRows() {
		return testSet{left.along(room, p.Basis), linalg.Dot(left.y, left.y)}
	}
	return testSet{left.along(room, p.Basis), s.YY.Trace() - linalg.Dot(p.Mean, s.ZY) - linalg.Dot(p.Mean, left.ZY)}
}

// meanSquare returns the mean square error of a fit, over all outputs.
func (t testSet) meanSquare(room *linalg.Room, fit Regression) float64 {
	bias := t.missedBy(room, fit.Weights)
	floats.Sub(bias, fit.Offset)
	if t.hasRows() {
		errors := room.Clone(t.y).AddMul(-1, t.z, fit.Weights)
		return t.meanOf(linalg.Dot(errors, errors), bias)
	}
	return t.meanOf(t.squares-2*linalg.Dot(fit.Weights, room.Clone(t.ZY).AddMul(-0.5, t.ZZ, fit.Weights)), bias)
}

// meanOf returns the mean square error, given the errors' sum of squares about their mean, and that mean.
func (t testSet) meanOf(scatter float64, bias []float64) float64 {
	return floored((scatter/float64(t.Count) + linalg.Inner(bias, bias)) / float64(len(bias)))
}

// errorOfRidge returns the mean square error of a fit to other pairs. Both sets of pairs are in the prior's
// coordinates.
func (t testSet) errorOfRidge(room *linalg.Room, others Moments, prior Prior) float64 {
	defer room.Rewind(room.Mark())
	if !t.hasRows() || t.Count+2 >= len(t.YMean) {
		return t.meanSquare(room, prior.ridge(room, others))
	}
	// It is quicker to solve for these few rows and the two means than for every output's weights.
	precision, right, offsetShare := others.normalEquations(room, prior.Variances, prior.OffsetVariance)
	predicted := room.TMul(precision.Solve(room.T(room.Stacked(t.z, asRow(t.ZMean), asRow(others.ZMean)))), right)
	errors, bias := predicted.RowRange(0, t.Count).Add(-1, t.y), difference(t.YMean, predicted.Row(t.Count))
	floats.AddScaled(bias, -offsetShare, difference(others.YMean, predicted.Row(t.Count+1)))
	return t.meanOf(linalg.Dot(errors, errors), bias)
}

// reducedFolds returns the folds in the coordinates of a prior, with their moments.
func (p *plant) reducedFolds(room *linalg.Room, prior Prior) (folds [Folds]testSet) {
	for f := range folds {
		folds[f] = prior.testSetOf(room, p.pairsIn(room, f, f+1))
		folds[f].Moments = folds[f].moments(room)
	}
	return folds
}

// restOf joins all the reduced folds but one.
func restOf(room *linalg.Room, folds [Folds]testSet, omitted int) Moments {
	var moments [Folds]Moments
	for f, fold := range folds {
		moments[f] = fold.Moments
	}
	return without(room, moments, omitted)
}

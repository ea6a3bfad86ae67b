package moments

import (
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Ranks asks each plant for its cross-validated errors at ranks 1, 2, … The prior at a rank is that the weights are
// Mean plus so many columns of Factor times U, where U is distributed as the noise. The offset is free.
type Ranks struct {
	Units        Units
	Mean, Factor linalg.Matrix
}

// nestedErrors returns the sum of squares on test of a unit ridge fit to train's
// first 1, 2, … regressors. A Cholesky factor serves all of its leading blocks, so
// in the coordinates that it whitens each regressor just adds a row of weights.
func nestedErrors(room *linalg.Room, train Moments, test testSet) []float64 {
	defer room.Rewind(room.Mark())
	precision := linalg.FactorSemidefinite(room.Clone(train.ZZ).AddDiagonal(1))
	// The test's sums are taken about the means of train.
	count, dz, dy := float64(test.Count), difference(test.ZMean, train.ZMean), difference(test.YMean, train.YMean)
	shifted := test.clone(room).addOuter(count, dz, dy)
	weights, cross := precision.Whiten(room.Clone(train.ZY)), precision.Whiten(shifted.ZY)
	gram, overlap := precision.Whiten(room.T(precision.Whiten(shifted.ZZ))), room.Gram(room.T(weights))
	errors, squares := make([]float64, weights.Rows), test.squares+count*linalg.Inner(dy, dy)
	for r := range errors {
		squares += gram.At(r, r)*overlap.At(r, r) +
			2*floats.Dot(gram.Row(r)[:r], overlap.Row(r)[:r]) - 2*floats.Dot(weights.Row(r), cross.Row(r))
		errors[r] = squares
	}
	return errors
}

// Answer makes it an [ask.Question].
func (q Ranks) Answer(k *Kept) []float64 {
	p := newPlant(&k.record, q.Units)
	if !p.canValidate() {
		return nil
	}
	curve := make([]float64, q.Factor.Cols)
	room := linalg.TakeRoom()
	defer room.Release()
	folds := p.reducedFolds(room, Prior{Mean: q.Mean, Basis: q.Factor})
	for f, test := range folds {
		floats.Add(curve, nestedErrors(room, restOf(room, folds, f), test))
	}
	for r, squares := range curve {
		curve[r] = logRoot(floored(squares / float64(k.record.Count()*q.Mean.Cols)))
	}
	return curve
}

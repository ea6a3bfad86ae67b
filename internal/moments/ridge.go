package moments

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// Prior variances are relative to the noise, in standard units.
const (
	// Flat leaves an offset wholly to the data.
	Flat = 1e30
	// Vague leaves a coefficient to the data wherever they say anything.
	Vague = prior.Vague
	// RoundingFloor is the smallest mean square that moments can resolve.
	RoundingFloor = 1e-13
)

// Regression is y ≈ Weightsᵀz + Offset.
type Regression struct {
	Weights linalg.Matrix
	Offset  []float64
	// precision is the precision of the weights' posterior, relative to the noise.
	precision linalg.Cholesky
	// offsetShare is how much of the mean residual the offset took.
	offsetShare float64
}

// Ridge returns the posterior mean when each row of the weights, and the offset,
// is independently normal about zero with the given variance. The offset is
// integrated out, so a flat one costs no digits however far the means are from zero.
func (m Moments) Ridge(variances []float64, offsetVariance float64) Regression {
	return m.ridgeIn(linalg.Heap, variances, offsetVariance)
}

// meanWeight is how many pairs the means count as, in a fit of the weights.
func (m Moments) meanWeight(offsetVariance float64) float64 {
	return float64(m.Count) / (1 + float64(m.Count)*offsetVariance)
}

// normalEquations returns the normal equations of the weights, and how much of the mean residual the offset takes.
func (m Moments) normalEquations(room *linalg.Room, variances []float64,
	offsetVariance float64) (precision linalg.Cholesky, right linalg.Matrix, offsetShare float64) {
	meanWeight := m.meanWeight(offsetVariance)
	left := room.Clone(m.ZZ).AddOuter(meanWeight, m.ZMean, m.ZMean)
	for i, variance := range variances {
		left.Data[i*left.Stride+i] += 1 / max(variance, 1/Flat)
	}
	return linalg.FactorSemidefinite(left), room.Clone(m.ZY).AddOuter(meanWeight, m.ZMean, m.YMean),
		meanWeight * offsetVariance
}

func (m Moments) ridgeIn(room *linalg.Room, variances []float64, offsetVariance float64) Regression {
	precision, right, offsetShare := m.normalEquations(room, variances, offsetVariance)
	fit := Regression{Weights: precision.Solve(right), precision: precision, offsetShare: offsetShare}
	fit.Offset = m.missedBy(room, fit.Weights)
	floats.Scale(fit.offsetShare, fit.Offset)
	return fit
}

// LeastSquares is Ridge with a vague prior on the weights.
func (m Moments) LeastSquares(offsetVariance float64) Regression {
	return m.Ridge(Equal(m.ZZ.Rows, Vague), offsetVariance)
}

// Equal returns n equal variances.
func Equal(n int, variance float64) []float64 { return slices.Repeat([]float64{variance}, n) }

// errorOf returns the mean square error, over all outputs, of weights that hold their offset on the constant.
func (m Moments) errorOf(weights linalg.Matrix) float64 {
	room := linalg.TakeRoom()
	defer room.Release()
	return testSet{pairs{Moments: m}, m.YY.Trace()}.meanSquare(room,
		Regression{Weights: weights, Offset: make([]float64, weights.Cols)})
}

func floored(meanSquare float64) float64 { return math.Max(meanSquare, 0) + RoundingFloor }

// Errors returns the sum of the products of a fit's errors on these pairs.
func (m Moments) Errors(fit Regression) linalg.Matrix {
	room := linalg.TakeRoom()
	defer room.Release()
	residual := m.residual(room, fit.Weights)
	bias := difference(residual.YMean, fit.Offset)
	return residual.YY.Clone().AddOuter(float64(m.Count), bias, bias)
}

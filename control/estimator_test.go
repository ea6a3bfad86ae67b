package control_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// The state and the noises of a sample are one Gaussian, which the test conditions on whatever is read.
func TestEstimatorIsTheConditionalMeanWithReadingsMissing(t *testing.T) {
	const n, p = 4, 2
	inAnyUnits(func(scaled control.Continuous, units []float64) {
		rng, plain := mattest.Seeded(3), mattest.Must(densePlant(row{1, 1, 1, 1}).Sample(0.2))
		inverse := linalg.Reciprocals(units)
		noises := linalg.Outer(linalg.Gaussian(rng, n+p, n+p))
		estimator := mattest.Must(control.NewEstimator(mattest.Must(scaled.Sample(0.2)), control.Noise{
			Process: noises.Block(0, 0, n, n).Clone().ScaleBoth(units, units).Dense(), Sensor: noises.Block(n, n, p, p).Dense(),
			Cross: noises.Block(0, n, n, p).Clone().ScaleRows(units).Dense(),
		}, nil, linalg.Identity(n).ScaleBoth(units, units).Dense()))
		next := linalg.Beside(linalg.From(plain.A), linalg.Identity(n), linalg.New(n, p))
		seen := linalg.Beside(linalg.From(plain.C), linalg.New(p, n), linalg.Identity(p))
		mean, covariance := linalg.New(n, 1), linalg.Identity(n)
		same := func(what string, got row) {
			nearValues(t, what, linalg.Shaped(n, 1, got).Clone().ScaleRows(inverse).Data, mean.Data[:n], 1e-9)
		}
		for step := range 20 {
			y, u := linalg.Gaussian(rng, p, 1), linalg.Gaussian(rng, 2, 1)
			mean, covariance = linalg.Stacked(mean, linalg.New(n+p, 1)), linalg.BlockDiagonal(covariance, noises)
			for i := range p {
				if step>>i%2 == 1 {
					y.Data[i] = math.NaN()
					continue
				}
				h := seen.RowRange(i, i+1)
				shared := linalg.MulT(covariance, h)
				variance := linalg.Mul(h, shared).Data[0]
				mean.Add((y.Data[i]-linalg.Mul(h, mean).Data[0]-linalg.Mul(linalg.From(plain.D), u).Data[i])/variance, shared)
				covariance.AddMulT(-1/variance, shared, shared)
			}
			same("the corrected estimate", mattest.Must(estimator.Correct(y.Data, u.Data)))
			mean, covariance = linalg.Mul(next, mean).AddMul(1, linalg.From(plain.B), u), linalg.Congruence(next.T(), covariance)
			same("the predicted estimate", mattest.Must(estimator.Predict(u.Data)))
		}
		var got mat.SymDense
		mattest.Must(0, estimator.CovarianceTo(&got))
		mattest.Near(t, "the covariance", linalg.From(&got).ScaleBoth(inverse, inverse).Dense(), covariance.Dense(), 1e-9)
	})
}

func TestEstimatorAllocatesNothing(t *testing.T) {
	noise := control.Noise{Input: linalg.Identity(2).Dense(), Sensor: linalg.Identity(2).Dense()}
	estimator := mattest.Must(control.NewEstimator(mattest.Must(densePlant(row{1, 1, 1, 1}).Sample(0.2)), noise, nil, nil))
	y, u := row{1, math.NaN()}, row{0.5, -1}
	if count := testing.AllocsPerRun(10, func() {
		mattest.Must(estimator.Correct(y, u))
		mattest.Must(estimator.Predict(u))
	}); count > 0 {
		t.Errorf("a step allocates %g times", count)
	}
}

package prior_test

import (
	"math"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/prior"
)

const regressors, outputs, noise = 4, 3, 0.5

// regressions is a fleet whose weights are 1 ± 0.3 along one direction, which it also returns, and the same across it.
// A plant has so few pairs that its own fit is off by about as much.
func regressions(plants int) (*prior.Population, linalg.Matrix) {
	const pairs = 8
	rng := mattest.Seeded(1)
	direction := linalg.OrthonormalRows(linalg.Gaussian(rng, 1, regressors))
	p := &prior.Population{Shared: [][]int{linalg.Indices(regressors)}}
	for range plants {
		weights := linalg.TMul(direction, linalg.Gaussian(rng, 1, outputs).Scale(0.3)).AddToRows(1, []float64{1, 1, 1})
		z := linalg.Gaussian(rng, pairs, regressors)
		y := linalg.Gaussian(rng, pairs, outputs).Scale(noise).AddMul(1, z, weights)
		p.Own = append(p.Own, prior.Equations{
			At: linalg.New(regressors, outputs), Downhill: linalg.TMul(z, y), Information: linalg.Gram(z),
			Squares: linalg.Gram(y), Pairs: pairs,
		})
	}
	p.AtPooled = p.Own
	return p, direction
}

func TestTheNoiseAndTheSpreadOfRegressionsAreToldApart(t *testing.T) {
	p, direction := regressions(2000)
	fleet := p.Everyone(t.Context())
	learnt := fleet.Prior(prior.Learnt, 0)
	mattest.Near(t, "the mean", learnt.Mean.Dense(),
		linalg.New(regressors, outputs).AddToRows(1, []float64{1, 1, 1}).Dense(), 0.03)
	mattest.Near(t, "the noise", fleet.Noise().Covariance.Dense(),
		linalg.Identity(outputs).Scale(noise*noise).Dense(), 0.08)
	mattest.Near(t, "the spread", learnt.Covariance.Clone().Scale(noise*noise).Dense(),
		linalg.Gram(direction).Scale(0.3*0.3).Dense(), 0.15)
	mattest.Within(t, "phi's part along the direction",
		math.Abs(linalg.Dot(fleet.Phi(prior.Nominal, 1), direction)), 1, 0.01)
}

func TestALowRankPriorAllowsNothingAcrossPhi(t *testing.T) {
	p, _ := regressions(50)
	fleet := p.Everyone(t.Context())
	across := linalg.Identity(regressors).Add(-1, linalg.Gram(fleet.Phi(prior.LowRank, 2)))
	within := fleet.Prior(prior.LowRank, 2)
	mattest.Within(t, "the mean across it", linalg.Mul(across, within.Mean).MaxAbs(), 0, 1e-9)
	mattest.Within(t, "the covariance across it", linalg.Mul(across, within.Covariance).MaxAbs(), 0, 1e-9)
}

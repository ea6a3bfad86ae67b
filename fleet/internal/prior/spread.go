package prior

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/internal/linalg"
)

func inverse(m linalg.Matrix) linalg.Matrix { return linalg.FactorSemidefinite(m.Clone()).Inverse() }

// under returns a plant's θ under another prior, by one step from its fit, and the covariance of that.
func under(prior pem.Prior, fit pem.Estimate) (theta []float64, covariance linalg.Matrix) {
	covariance = inverse(fit.Information.Clone().Add(1, prior.Precision))
	downhill := prior.Precision.MulVec(floats.SubTo(make([]float64, len(fit.Theta)), prior.Mean, fit.Theta))
	floats.Sub(downhill, fit.Gradient)
	return floats.AddTo(downhill, fit.Theta, covariance.MulVec(downhill)), covariance
}

// spread returns the mean and covariance of some plants' θ, by expectation and maximisation on their normal equations.
// With tied set, the outputs share one covariance up to their noise, which takes far fewer plants to learn.
func (p *Population) spread(among []int, tied bool) (mean []float64, covariance linalg.Matrix) {
	size := len(p.Pooled)
	mean, covariance = p.pooledOf(among), inverse(p.perPair(among).Scale(firstPairs))
	for range emRounds {
		prior := pem.Prior{Mean: mean, Precision: inverse(covariance)}
		estimates, uncertainty := linalg.New(len(among), size), linalg.New(size, size)
		for i, plant := range among {
			theta, posterior := under(prior, p.Fits[plant])
			copy(estimates.Row(i), theta)
			uncertainty.Add(1, posterior)
		}
		mean = estimates.Means()
		covariance = linalg.Gram(estimates.Centre()).Add(1, uncertainty).Scale(1 / float64(len(among)))
		if tied {
			covariance = p.tie(covariance)
		}
	}
	return mean, covariance
}

// tie returns the nearest Σ ⊗ Ω with a diagonal Σ, that of the one-step noise.
func (p *Population) tie(covariance linalg.Matrix) linalg.Matrix {
	width, noise := covariance.Rows/p.outputs, p.Objective.Variances.Row(0)
	shared, tied := linalg.New(width, width), linalg.New(covariance.Rows, covariance.Rows)
	for i, variance := range noise {
		shared.Add(1/(variance*float64(p.outputs)), covariance.Block(i*width, i*width, width, width))
	}
	for i, variance := range noise {
		tied.Block(i*width, i*width, width, width).Add(variance, shared)
	}
	return tied
}

// withoutChance shrinks each correlation among so many plants by the share of its square that chance would give.
func withoutChance(covariance linalg.Matrix, plants int) linalg.Matrix {
	correlation, spreads := linalg.Correlation(covariance)
	for i, r := range correlation.Data {
		chance := math.Pow(1-r*r, 2) * float64(correlation.Rows) / 2 / float64(max(plants-2, 1))
		correlation.Data[i] = r * r * r / (r*r + chance + 1e-300)
	}
	// Entries that are shrunk one by one may no longer agree, and so many plants cannot show a direction to be any
	// tighter.
	least := 1 / float64(plants*plants)
	return linalg.MapEigenvalues(correlation, func(v float64) float64 {
		return max(math.Abs(v), least)
	}).ScaleBoth(spreads, spreads)
}

package prior

import (
	"context"
	"math"

	"github.com/kindred/kindred/internal/linalg"
)

// belief is the hierarchical model: a plant's parameters are mean + factor·U, where U has independent rows, distributed
// as the noise.
type belief struct {
	mean, factor linalg.Matrix
	noise        Noise
}

const (
	// FirstPairs is how many pairs the prior is worth before anything has been learnt of it.
	FirstPairs = 3
	// Vague is the variance, beside the noise's, that leaves a parameter to the data wherever they say anything.
	// It still keeps rounding errors out of the directions where they do not.
	Vague = 1e8
)

// first is the belief before anything has been learnt.
func (f *Fleet) first() belief {
	precision, noise := f.sum.PerPair().Scale(FirstPairs), NoiseOf(linalg.Matrix{})
	if f.learnsNoise() {
		// Differences between the plants are taken to cause half of the pooled fit's error.
		noise = NoiseOf(f.sum.squaresAt(f.pooled).Scale(0.5 / float64(f.sum.Pairs)))
		// A direction that no plant moved in is unknown, which for a regression means a coefficient of about 1.
		precision.AddDiagonal(noise.Covariance.Trace() / float64(noise.Covariance.Rows))
	}
	return belief{f.pooled, linalg.FactorSemidefinite(precision).Whitener().T(), noise}
}

func (f *Fleet) learnsNoise() bool { return f.sum.Squares.Rows > 0 }

// learn raises the marginal likelihood of the plants' rows by EM, from some belief. After each round it calls constrain
// on Ω, unless that is nil.
//
// Equations that come with their squares are exact, and the rounds go on to the likeliest belief. Any others hold only
// near their own θ, and a few plain rounds leave the belief wide wherever the plants say little.
func (f *Fleet) learn(ctx context.Context, b belief, constrain func(linalg.Matrix) linalg.Matrix) belief {
	// A gain of settled for each plant and direction is lost in the sampling error.
	const plainRounds, mostRounds, settled = 8, 30, 0.001
	plants, rounds, step := linalg.Picked(f.population.Own, f.among), plainRounds, belief.maximise
	if f.learnsNoise() {
		rounds, step = mostRounds, belief.hasten
	}
	for previous := math.Inf(-1); rounds > 0 && ctx.Err() == nil; rounds-- {
		e := b.expect(plants)
		if f.learnsNoise() {
			noise := NoiseOf(f.sum.squaresAt(b.mean).Add(-1, e.explained).Scale(1 / float64(f.sum.Pairs)))
			fall := noise.sizeOf(b.noise)
			e.spread, e.unsettled = e.spread.Scale(fall), max(1-1/fall, 0)
			likelihood := -(noise.Outputs*e.logDet + float64(f.sum.Pairs)*noise.logDet) / 2
			if math.Abs(likelihood-previous) < settled*float64(b.factor.Cols*len(plants)) {
				rounds = 0
			}
			b.noise, previous = noise, likelihood
		}
		if b = step(b, e, float64(len(plants))); constrain != nil {
			b.factor = linalg.FactorSemidefinite(constrain(linalg.Outer(b.factor))).Lower()
		}
	}
	return b
}

// evidence sums over plants what their equations say of U.
type evidence struct {
	// latent sums the posterior means Û, spread the Ω that they suggest about their mean, and unsure the posterior
	// covariances.
	latent, spread, unsure linalg.Matrix
	// explained is what the fits take from the products of the errors about the mean, less ÛᵀÛ.
	explained linalg.Matrix
	// logDet sums the log determinants of the posterior precisions.
	logDet float64
	// unsettled is the share of the noise that this round explained away.
	unsettled float64
}

// posterior returns the factored precision of a plant's U, and Û whitened by it.
func (b belief) posterior(room *linalg.Room, e Equations) (precision linalg.Cholesky, whitened linalg.Matrix) {
	precision = linalg.FactorSemidefinite(room.Congruence(b.factor, e.Information).AddDiagonal(1))
	return precision, precision.Whiten(room.TMul(b.factor, e.downhillAt(room, b.mean)))
}

// expect is the expectation step.
func (b belief) expect(plants []Equations) evidence {
	size := b.mean.Rows
	sums := sumOver(len(plants), size*size*(size+b.mean.Cols), func(room *linalg.Room, i int) []linalg.Matrix {
		precision, whitened := b.posterior(room, plants[i])
		explained, latent := room.Gram(whitened), precision.Unwhiten(whitened)
		return []linalg.Matrix{
			latent, room.Gram(room.T(b.noise.whitened(room, latent))), precision.Inverse(), explained,
			linalg.Shaped(1, 1, []float64{precision.LogDet()}),
		}
	})
	spread := sums[1].Add(-1/float64(len(plants)), b.noise.Outer(sums[0]))
	return evidence{sums[0], spread, sums[2], sums[3], sums[4].At(0, 0), 0}
}

// maximise is the maximisation step, from the evidence of so many plants.
func (b belief) maximise(e evidence, plants float64) belief {
	seen := e.spread.Add(1, e.unsure).Scale(1 / plants)
	b.mean = b.mean.Clone().AddMul(1/plants, b.factor, e.latent)
	b.factor = linalg.Mul(b.factor, linalg.FactorSemidefinite(seen).Lower())
	return b
}

// capped keeps the variances of a factor under Vague, which exact data would pass.
func capped(factor linalg.Matrix) linalg.Matrix {
	excess := linalg.Gram(factor).Scale(1 / Vague).AddDiagonal(1)
	return linalg.FactorSemidefinite(excess).Whiten(factor.T()).T()
}

// tie returns the nearest Σ ⊗ Ω with a diagonal Σ, which takes far fewer plants to learn.
func (p *Population) tie(covariance linalg.Matrix) linalg.Matrix {
	width := covariance.Rows / len(p.Tying)
	shared, tied := linalg.New(width, width), linalg.New(covariance.Rows, covariance.Rows)
	for i, variance := range p.Tying {
		shared.Add(1/(variance*float64(len(p.Tying))), covariance.Block(i*width, i*width, width, width))
	}
	for i, variance := range p.Tying {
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

// hasten is maximise with longer steps, since EM crawls wherever the data are weak. The mean goes to its generalised
// least-squares value. Ω grows by the ratio of the spread that is seen to the spread that the data could have shown.
func (b belief) hasten(e evidence, plants float64) belief {
	// Caution is the share of a plain step, which keeps Ω as it is where the data say nothing.
	const caution, undetermined = 0.03, 1e-9
	shown := e.unsure.Clone().Scale(-1).AddDiagonal(plants + undetermined)
	b.mean = b.mean.Clone().AddMul(1, b.factor, linalg.FactorSemidefinite(shown.Clone()).Solve(e.latent.Clone()))
	// The mean took one plant's worth of freedom.
	seen := e.spread.Scale(plants/(plants-1)).Add(caution, e.unsure)
	root := linalg.MapEigenvalues(shown.Add(caution, e.unsure), func(v float64) float64 { return 1 / math.Sqrt(v) })
	// While the noise still falls it may hide a direction, and nothing can turn toward one that has collapsed.
	growth := linalg.MapEigenvalues(linalg.Congruence(root, seen), func(v float64) float64 {
		return math.Sqrt(max(v, e.unsettled))
	})
	b.factor = capped(linalg.Mul(b.factor, growth))
	return b
}

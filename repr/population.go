package repr

import (
	"context"
	"math"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
)

// population is the distribution of a fleet's weights: normal about mean, with
// covariance Σ ⊗ Ω. Σ is noise, and Ω = shared·sharedᵀ + remainder·remainderᵀ.
type population struct {
	mean, noise linalg.Matrix
	// Learning keeps the span of shared, and changes only the size of remainder.
	shared, remainder linalg.Matrix
}

func (p population) factor() linalg.Matrix { return linalg.Beside(p.shared, p.remainder) }
func (p population) omega() linalg.Matrix  { return linalg.Outer(p.factor()) }

const (
	maxEMRounds = 30
	// A round costs the cube of a plant's size.
	// From wideCoefficients on there are fewer, longer ones, and the first are on a sample.
	wideCoefficients, fewestSampled, sampledRounds, wideRounds = 10_000, 12, 3, 8
	// furtherRounds follow those of a split that kept nearly all the plants.
	furtherRounds, longStride = 3, 2
	// undetermined keeps a direction where it is when the data say nothing on it.
	undetermined = 1e-9
	// leastGrowth keeps a direction's variance from collapsing before the others have
	// turned into place, since nothing can turn toward a direction that has none.
	leastGrowth = 0.3
)

// learnPopulation maximises the likelihood of the plants' pairs, with their
// weights integrated out, by expectation and maximisation from a start.
func (g group) learnPopulation(ctx context.Context, p population) (population, error) {
	isWide := p.shared.Cols*p.mean.Cols >= wideCoefficients
	if sample := g.sample(max(len(g.among)/4, fewestSampled)); isWide && len(sample.among) < len(g.among) {
		// The first rounds only find the size of Ω, which a few plants show.
		var err error
		if p, err = sample.climb(ctx, p, sampledRounds, longStride); err != nil {
			return p, err
		}
		return g.climb(ctx, p, wideRounds, longStride)
	}
	return g.climb(ctx, p, maxEMRounds, 1)
}

// climb takes up to so many rounds. A stride over 1 lengthens the steps of Ω, for as long as the likelihood rises.
func (g group) climb(ctx context.Context, p population, mostRounds int, stride float64) (population, error) {
	pool, err := rounds.Ask[*rounds.PoolSums](ctx, g.plants, g.request(rounds.Pool{}))
	if err != nil {
		return p, err
	}
	count, previous := float64(pool.Total.Count), math.Inf(-1)
	for range mostRounds {
		noise, factor := floorNoise(p.noise), p.factor()
		question := rounds.Evidence{Mean: p.mean, Factor: factor, NoisePrecision: noise.precision}
		sums, err := rounds.Ask[*rounds.EvidenceSums](ctx, g.plants, g.request(question))
		if err != nil {
			return p, err
		}
		aboutMean := pool.Total.Errors(rounds.Regression{Weights: p.mean, Offset: make([]float64, p.mean.Cols)})
		errors := aboutMean.Add(-1, sums.Explained).Scale(1 / count)
		likelihood := -(noise.outputs*sums.LogDet + count*floorNoise(errors).logDet) / 2
		if likelihood < previous {
			stride = 1
		}
		p.noise = errors
		p = p.maximise(sums, noise.outputs, stride)
		// A gain far below half a nat per parameter is lost in the sampling error.
		if math.Abs(likelihood-previous) < 0.005*stride*float64(factor.Cols*len(g.among)) {
			break
		}
		previous = likelihood
	}
	return p, nil
}

// maximise moves the mean to its generalised least-squares value, and rescales Ω by
// the ratio of the spread seen to the spread that the data could have shown. That
// has the fixed points of plain EM, which crawls wherever the data are weak.
func (p population) maximise(sums *rounds.EvidenceSums, outputs, stride float64) population {
	determined := sums.Determined.AddDiagonal(undetermined)
	shift := linalg.FactorSemidefinite(determined.Clone()).Solve(sums.Latent)
	p.mean = p.mean.Clone().AddMul(1, p.factor(), shift)

	// The mean took one plant's worth of freedom.
	plants := float64(sums.Plants)
	spread := sums.Spread.Scale(plants / max(plants-1, 1) / outputs).AddDiagonal(undetermined)
	q, rest := p.shared.Cols, p.remainder.Cols
	whitener := linalg.MapEigenvalues(determined.Block(0, 0, q, q), func(v float64) float64 {
		return 1 / math.Sqrt(max(v, undetermined))
	})
	growth := linalg.MapEigenvalues(linalg.Congruence(whitener, spread.Block(0, 0, q, q)),
		func(v float64) float64 { return math.Pow(max(v, leastGrowth), stride/2) })
	p.shared = capped(linalg.Mul(p.shared, growth))
	if rest > 0 {
		ratio := spread.Block(q, q, rest, rest).Trace() / max(determined.Block(q, q, rest, rest).Trace(), undetermined)
		p.remainder = p.remainder.Clone().Scale(min(math.Sqrt(ratio), math.Sqrt(rounds.Vague)/p.remainder.MaxAbs()))
	}
	return p
}

// capped keeps the variances of a factor under Vague, which exact data would pass.
func capped(factor linalg.Matrix) linalg.Matrix {
	excess := linalg.Gram(factor).Scale(1 / rounds.Vague).AddDiagonal(1)
	return linalg.FactorSemidefinite(excess).Whiten(factor.T()).T()
}

// wholePopulation learns Ω with no constraint. It starts from the guess that
// differences between plants cause half of the pooled fit's error.
func (g group) wholePopulation(ctx context.Context, pool pooled) (population, error) {
	size := pool.weights.Rows
	return g.learnPopulation(ctx, population{
		mean: pool.weights, noise: pool.noise.Clone().Scale(0.5),
		shared: pool.isotropic.Clone().Scale(1 / math.Sqrt(float64(size))), remainder: linalg.New(size, 0),
	})
}

// populationWithin learns an Ω that lies within a basis and the offset, starting
// from the whole one. The nominal structure adds an isotropic remainder; the
// low-rank one keeps its mean within the basis too.
func (g group) populationWithin(ctx context.Context, c common, structure Structure,
	basis linalg.Matrix) (population, error) {
	offset := linalg.New(basis.Rows, 1)
	offset.Set(basis.Rows-1, 0, 1)
	span, omega := linalg.Beside(basis, offset), c.whole.omega()
	within := linalg.Congruence(span, omega)
	least := 1e-3*within.Trace()/float64(span.Cols) + undetermined
	start := c.whole
	start.shared = linalg.Mul(span, linalg.FactorSemidefinite(within.AddDiagonal(least)).Lower())
	if structure == LowRank {
		start.mean = linalg.Mul(span, linalg.TMul(span, c.whole.mean))
	} else {
		start.remainder = c.isotropicLike(omega).Scale(0.1)
	}
	return g.learnPopulation(ctx, start)
}

// common is what a group shares, before any choice of rank or structure.
type common struct {
	pooled
	whole population
}

func (g group) learnCommon(ctx context.Context) (common, error) {
	pool, err := g.pool(ctx)
	if err != nil {
		return common{}, err
	}
	whole, err := g.wholePopulation(ctx, pool)
	return common{pool, whole}, err
}

// learnCommonAfter is learnCommon for the whole fleet, which goes on from a lone split.
func (g group) learnCommonAfter(ctx context.Context, splits []split) (common, error) {
	if len(splits) > 1 {
		return g.learnCommon(ctx)
	}
	pool, err := g.pool(ctx)
	if err != nil {
		return common{}, err
	}
	whole, err := g.climb(ctx, splits[0].common.whole, furtherRounds, longStride)
	return common{pool, whole}, err
}

// isotropicLike returns the factor of the isotropic Ω that lets predictions vary as much as omega does.
func (p pooled) isotropicLike(omega linalg.Matrix) linalg.Matrix {
	const least = 1e-6
	ratio := (linalg.Dot(omega, p.covariance) + least) / (linalg.Congruence(p.isotropic, p.covariance).Trace() + least)
	return p.isotropic.Clone().Scale(math.Sqrt(ratio))
}

// about returns the weights that a structure takes F Φ to be added to, and the
// second moment of the slopes about them as a factor, its columns in the order of
// how much they add to predictions.
func (c common) about(structure Structure) (mean, directions linalg.Matrix) {
	mean, moment := c.whole.mean, c.whole.omega()
	if structure == LowRank {
		noise := floorNoise(c.whole.noise)
		moment.Add(1/noise.outputs, linalg.Congruence(mean.T(), noise.precision))
		mean = linalg.New(mean.Rows, mean.Cols)
	}
	d := mean.Rows - 1
	factor := linalg.Stacked(capped(linalg.FactorSemidefinite(moment.Block(0, 0, d, d).AddDiagonal(undetermined)).Lower()),
		linalg.New(1, d))
	_, rotation := linalg.EigenSym(linalg.Congruence(factor, c.covariance))
	return mean, linalg.MulT(factor, rotation)
}

package prior

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/kindred/kindred/internal/linalg"
)

// directions is a fleet in units in which a typical pair says as much of each shared parameter as of any other. A
// direction then matters by what it does to predictions.
type directions struct {
	*Fleet
	shape Shape
	// whiten converts a row of shared parameters to those units, and colour converts it back.
	whiten, colour linalg.Matrix
	// origin is what F Φ is added to, and moment the second moment of the parameters about that.
	origin, moment linalg.Matrix
	// principal has orthonormal rows, in the order of how much the fleet varies along them.
	principal linalg.Matrix
	variances []float64

	// descended has the Φ of each rank that has been asked for.
	descended map[int]linalg.Matrix
}

// meanBlock is the mean of a matrix's diagonal blocks, one for each row of shared parameters.
func (p *Population) meanBlock(m linalg.Matrix) linalg.Matrix {
	mean := linalg.New(len(p.Shared[0]), len(p.Shared[0]))
	for _, row := range p.Shared {
		mean.Add(1/float64(len(p.Shared)), m.Pick(row, row))
	}
	return mean
}

// sharedRows picks the rows of shared parameters from each column of some parameters.
func (p *Population) sharedRows(parameters linalg.Matrix) linalg.Matrix {
	picked := parameters.Pick(slices.Concat(p.Shared...), linalg.Indices(parameters.Cols)).T()
	return linalg.Shaped(len(p.Shared)*parameters.Cols, len(p.Shared[0]), picked.Data)
}

func (f *Fleet) whitened(shape Shape) directions {
	if d, isKnown := f.directions[shape]; isKnown {
		return d
	}
	factor := linalg.FactorSemidefinite(f.population.meanBlock(f.perPair))
	d := directions{Fleet: f, shape: shape, whiten: factor.Lower(), colour: factor.Whitener(),
		origin: f.learnt.mean.Clone(), moment: f.covariance.Clone(), descended: map[int]linalg.Matrix{}}
	if shape == LowRank {
		for _, place := range slices.Concat(f.population.Shared...) {
			clear(d.origin.Row(place))
		}
		d.moment.Add(1, f.learnt.noise.Outer(f.learnt.mean.Clone().Add(-1, d.origin)))
	}
	d.variances, d.principal = linalg.EigenSym(linalg.Congruence(d.whiten, f.population.meanBlock(d.moment)))

	f.directions[shape] = d
	return d
}

// within returns the prior that keeps the fleet's covariance along some directions. Across them, a nominal prior has
// the mean of the remaining variance, and a low-rank prior has none.
func (d directions) within(phi linalg.Matrix) Normal {
	size, along := d.origin.Rows, linalg.Gram(phi)
	across := linalg.Identity(phi.Cols).Add(-1, along)
	// The transpose of project takes parameters to their part along the directions.
	project, remainder := linalg.Identity(size), linalg.New(size, size)
	onRow, acrossRow := linalg.Mul(linalg.Mul(d.whiten, along), d.colour), linalg.Congruence(d.colour, across)
	for _, row := range d.population.Shared {
		variance := 0.0
		if d.shape == Nominal {
			variance = linalg.Dot(across, linalg.Congruence(d.whiten, d.moment.Pick(row, row))) /
				float64(max(phi.Cols-phi.Rows, 1))
		}
		for i, from := range row {
			for j, to := range row {
				project.Set(from, to, onRow.At(i, j))
				remainder.Set(from, to, variance*acrossRow.At(i, j))

			}
		}
	}
	mean := linalg.TMul(project, d.learnt.mean.Clone().Add(-1, d.origin)).Add(1, d.origin)
	return d.normal(mean, linalg.Congruence(project, d.covariance).Add(1, remainder))
}

// LargestRank is the most rows that Φ can have.
func (p *Population) LargestRank() int {
	return min(len(p.Shared[0]), len(p.Own)*len(p.Shared)*p.Own[0].At.Cols)
}

// Phi returns the shared directions as orthonormal rows, with a column for each shared parameter. With no fleet, they
// only span the plants' own fits.
func (f *Fleet) Phi(shape Shape, rank int) linalg.Matrix {
	if f.covariance.Rows > 0 {
		d := f.whitened(shape)
		return linalg.OrthonormalRows(linalg.Mul(d.phi(rank), d.colour))
	}
	var rows []linalg.Matrix
	for _, e := range f.population.Own {
		rows = append(rows, f.population.sharedRows(e.At))
	}
	_, vectors := linalg.EigenSym(linalg.Gram(linalg.Stacked(rows...)))
	return vectors.RowRange(0, rank)
}

// Nested returns what F Φ is added to, and a factor of the second moment of the shared parameters about that. The
// factor's first r columns are the prior of rank r. It is for a population with one row of shared parameters.
func (f *Fleet) Nested(shape Shape) (origin, factor linalg.Matrix) {
	d := f.whitened(shape)
	factor = linalg.New(d.origin.Rows, d.principal.Rows)
	for i, row := range linalg.Mul(d.principal, d.colour).T().Data {
		column := i % factor.Cols
		factor.Set(f.population.Shared[0][i/factor.Cols], column, row*math.Sqrt(max(d.variances[column], 0)))
	}
	return d.origin, capped(factor)
}

// RankCosts returns a row for each of some other plants of the population. For ranks 1, 2, … up to a limit, the row has
// the negative logarithm of the plant's marginal likelihood.
func (f *Fleet) RankCosts(shape Shape, limit int, others []int) linalg.Matrix {
	d, costs := f.whitened(shape), linalg.New(len(others), limit)
	for rank := range limit {
		prior := d.within(d.principal.RowRange(0, rank+1))
		b := belief{mean: prior.Mean, factor: linalg.FactorSemidefinite(prior.Covariance.Clone()).Lower()}
		for i, e := range linalg.Picked(f.population.Own, others) {
			precision, whitened := b.posterior(linalg.Heap, e)
			atMean := linalg.Dot(e.At.Clone().Add(-1, b.mean), e.downhillAt(linalg.Heap, b.mean).Add(1, e.Downhill))
			costs.Set(i, rank, (atMean-linalg.Dot(whitened, whitened)+precision.LogDet())/2)
		}
	}
	return costs
}

func (d directions) phi(rank int) linalg.Matrix {
	if _, isKnown := d.descended[rank]; !isKnown {
		d.descended[rank] = d.descend(rank)
	}
	return d.descended[rank]
}

// confined is within for a low-rank prior, whose mean and covariance are then learnt again, since a plant that cannot
// leave the directions makes up for that along them.
func (d directions) confined(phi linalg.Matrix) Normal {
	start, shared := d.within(phi), d.population.Shared
	variances, vectors := linalg.EigenSym(start.Covariance.Clone())
	deviations := variances[:len(variances)-len(shared)*(phi.Cols-phi.Rows)]
	for i, variance := range deviations {
		deviations[i] = math.Sqrt(max(variance, 0))
	}
	b := belief{start.Mean, vectors.RowRange(0, len(deviations)).ScaleRows(deviations).T(), d.learnt.noise}
	b = d.learn(context.Background(), b, nil)
	return d.normal(b.mean, linalg.Outer(b.factor))
}

// normal returns a prior that has a finite precision even where it has no variance.
func (d directions) normal(mean, covariance linalg.Matrix) Normal {
	const nothing = 1e-10
	return Normal{mean, covariance, sync.OnceValue(func() linalg.Matrix {
		return inverse(inverse(d.perPair).Scale(nothing).Add(1, covariance))
	})}
}

package prior

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

// directions is a fleet seen in units in which a typical pair says as much of each shared parameter as of any other.
// A direction then matters by what it does to predictions.
type directions struct {
	*Fleet
	shape Shape
	// A row of shared parameters times whiten is in those units, and times colour it is back.
	whiten, colour linalg.Matrix
	// origin is what F Φ is added to, and moment the second moment of θ about that.
	origin []float64
	moment linalg.Matrix
}

// meanBlock is the mean of a matrix's diagonal blocks, one for each row of shared parameters.
func (f *Fleet) meanBlock(m linalg.Matrix) linalg.Matrix {
	mean := linalg.New(len(f.facts.Shared[0]), len(f.facts.Shared[0]))
	for _, row := range f.facts.Shared {
		mean.Add(1/float64(len(f.facts.Shared)), m.Pick(row, row))
	}
	return mean
}

// sharedRows picks those of a θ.
func (f *Fleet) sharedRows(theta []float64) linalg.Matrix {
	picked := linalg.Shaped(1, len(theta), theta).Pick([]int{0}, slices.Concat(f.facts.Shared...))
	return linalg.Shaped(len(f.facts.Shared), len(f.facts.Shared[0]), picked.Data)
}

func (f *Fleet) whitened(shape Shape) directions {
	factor := linalg.FactorSemidefinite(f.meanBlock(f.perPair))
	d := directions{f, shape, factor.Lower(), factor.Whitener(), slices.Clone(f.learnt.Mean), f.covariance.Clone()}
	if shape == LowRank {
		for _, place := range slices.Concat(f.facts.Shared...) {
			d.origin[place] = 0
		}
		gap := floats.SubTo(make([]float64, len(d.origin)), f.learnt.Mean, d.origin)
		d.moment.AddOuter(1, gap, gap)
	}
	return d
}

// principal returns orthonormal rows, in the order of how much the fleet varies along them.
func (d directions) principal() linalg.Matrix {
	_, vectors := linalg.EigenSym(linalg.Congruence(d.whiten, d.meanBlock(d.moment)))
	return vectors
}

// descend runs DFW from the leading principal directions. A plant's normal equations are those of a regression
// whose regressors are a root of its information, so that root stands in for its rows.
func (d directions) descend(rank int) linalg.Matrix {
	const rounds, ridge = 10, 1e-9
	start := d.principal().RowRange(0, rank)
	if rank == start.Cols {
		return start
	}
	var tasks []repr.Pairs
	size := 0.0
	for _, plant := range d.among {
		fit := d.population.Fits[plant]
		theta, _ := under(d.learnt, fit)
		floats.Sub(theta, d.origin)
		gap := linalg.Mul(d.sharedRows(theta), d.whiten)
		information := linalg.Congruence(d.colour.T(), d.meanBlock(fit.Information.Clone().Add(1, d.learnt.Precision)))
		root := linalg.FactorSemidefinite(information.Scale(1 / float64(max(fit.Pairs, 1)))).Lower().T()
		z := linalg.Stacked(root, root)
		tasks = append(tasks, repr.Pairs{Z: z.Dense(), Y: linalg.MulT(z, gap).Dense()})
		size = size + linalg.Dot(gap, gap)/float64(len(d.among))
	}
	schedule := slices.Repeat([]repr.Round{{Step: 1 / size, Batch: 2 * start.Cols}}, rounds)
	phi, err := repr.DFW(context.Background(), repr.Reuse(tasks), start.Dense(), schedule,
		repr.DFWSettings{HeadShare: 0.5, Ridge: ridge})
	if err != nil {
		// The plants do not differ, or some plant's equations are not finite.
		return start
	}
	return linalg.From(phi)
}

// within returns the prior that keeps the fleet's covariance along some directions. Across them, a nominal one has
// the mean of what is left, and a low-rank one nothing.
func (d directions) within(phi linalg.Matrix) pem.Prior {
	const nothing = 1e-10
	size, along := len(d.origin), linalg.Gram(phi)
	across := linalg.Identity(phi.Cols).Add(-1, along)
	// A θ times project is its part along the directions.
	project, remainder := linalg.Identity(size), linalg.New(size, size)
	onRow, acrossRow := linalg.Mul(linalg.Mul(d.whiten, along), d.colour), linalg.Congruence(d.colour, across)
	for _, row := range d.facts.Shared {
		variance := nothing
		if d.shape == Nominal {
			variance += linalg.Dot(across, linalg.Congruence(d.whiten, d.moment.Pick(row, row))) /
				float64(max(phi.Cols-phi.Rows, 1))
		}
		for i, from := range row {
			for j, to := range row {
				project.Set(from, to, onRow.At(i, j))
				remainder.Set(from, to, variance*acrossRow.At(i, j))
			}
		}
	}
	prior := pem.Prior{Mean: project.TMulVec(floats.SubTo(make([]float64, size), d.learnt.Mean, d.origin))}
	floats.Add(prior.Mean, d.origin)
	prior.Precision = inverse(linalg.Congruence(project, d.moment).Add(1, remainder))
	return prior
}

// LargestRank is the most rows that Φ can have.
func (p *Population) LargestRank() int {
	shared := p.Objective.Structure.Facts().Shared
	return min(len(shared[0]), len(p.Fits)*len(shared))
}

// Phi returns the shared directions as orthonormal rows, with a column for each shared parameter.
// With no fleet, they only span the plants' fits.
func (f *Fleet) Phi(shape Shape, rank int) linalg.Matrix {
	if f.covariance.Rows > 0 {
		d := f.whitened(shape)
		return linalg.OrthonormalRows(linalg.Mul(d.descend(rank), d.colour))
	}
	var rows []linalg.Matrix
	for _, fit := range f.population.Fits {
		rows = append(rows, f.sharedRows(fit.Theta))
	}
	_, vectors := linalg.EigenSym(linalg.Gram(linalg.Stacked(rows...)))
	return vectors.RowRange(0, rank)
}

// RankCosts has a row for each of some other plants of the population. For ranks 1, 2, … up to a limit, that holds the
// negative logarithm of the likelihood of its rows, with θ integrated out.
func (f *Fleet) RankCosts(shape Shape, limit int, others []int) linalg.Matrix {
	d, costs := f.whitened(shape), linalg.New(len(others), limit)
	principal := d.principal()
	for rank := range limit {
		prior := d.within(principal.RowRange(0, rank+1))
		logDet := linalg.FactorSemidefinite(prior.Precision.Clone()).LogDet()
		for i, plant := range others {
			fit := f.population.Fits[plant]
			_, fall := prior.Step(fit.Normal, fit.Theta)
			volume := linalg.FactorSemidefinite(fit.Information.Clone().Add(1, prior.Precision)).LogDet() - logDet
			costs.Set(i, rank, prior.Cost(fit.Theta)-fall+volume/2)
		}
	}
	return costs
}

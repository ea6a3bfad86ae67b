package prior

import (
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// Shape is a kind of prior.
type Shape string

const (
	// Pooled is the pooled fit, unchanged.
	Pooled Shape = "pooled"
	// Learnt is the fleet's own mean and covariance, and Tied that with one covariance for all outputs.
	// AboutPooled has the pooled fit as its mean.
	Learnt      Shape = "learnt"
	Tied        Shape = "tied"
	AboutPooled Shape = "learnt_about_pooled"
	// Nominal is θ = θ₀ + F Φ + D, with D small, and LowRank is θ = F Φ. The fleet shares the few directions Φ.
	Nominal Shape = "nominal"
	LowRank Shape = "lowrank"
	// Borrowed adds some typical pairs of the fleet to the plant's, and Ridge draws every parameter alike toward the
	// pooled fit.
	Borrowed Shape = "borrowed"
	Ridge    Shape = "ridge"
	// Alone takes nothing from any fleet.
	Alone Shape = "alone"
)

// Setting is a shape, with the factor on its precision.
type Setting struct {
	Shape    Shape
	Strength float64
	// Shrinking draws the optional parameters toward zero, as so many pairs of a plant without them would.
	Shrinking float64
}

// Fleet is what some of a population's plants say of another. It is not safe for concurrent use.
type Fleet struct {
	population *Population
	among      []int
	facts      structure.Facts

	pooled  []float64
	perPair linalg.Matrix
	// learnt is at a strength of 1. It is as wide as the covariance, or for physical parameters as a new plant's spread.
	learnt     pem.Prior
	covariance linalg.Matrix
	// others holds the priors that are worked out only when they are asked for.
	others map[Setting]pem.Prior
}

// Among returns what some plants say. One or two say nothing.
func (p *Population) Among(plants []int) *Fleet {
	f := &Fleet{
		population: p, among: plants, facts: p.Objective.Structure.Facts(), pooled: p.Pooled, others: map[Setting]pem.Prior{},
	}
	if len(p.Fits) < pem.SmallestFleet {
		return f
	}
	f.pooled, f.perPair = p.pooledOf(plants), p.perPair(plants)
	f.learnt.Mean, f.covariance = p.spread(plants, false)
	// Physical parameters mostly vary apart, while few plants show correlations among them by chance.
	if f.facts.Physical {
		f.covariance = withoutChance(f.covariance, len(plants))
	}
	f.learnt.Precision = inverse(f.covariance)
	if f.facts.Physical {
		f.learnt.Precision = inverse(f.SpreadAbout(f.learnt.Mean))
	}
	return f
}

// Prior returns that of a setting. The rank is that of Φ, for the shapes that have one.
func (f *Fleet) Prior(s Setting, rank int) pem.Prior {
	if s.Shrinking > 0 {
		// This is what a pair says of them that it does not of the rest.
		perPair := inverse(inverse(f.population.perPair(linalg.Indices(len(f.population.Fits)))).Pick(f.facts.Optional,
			f.facts.Optional))
		return f.Prior(Setting{Shape: s.Shape, Strength: s.Strength}, rank).Shrunk(f.facts.Optional,
			perPair.Scale(s.Shrinking))
	}
	prior, size := pem.Prior{Mean: f.pooled, Precision: f.learnt.Precision}, len(f.pooled)
	switch s.Shape {
	case Pooled:
		return pem.Prior{Mean: f.pooled}
	case Alone:
		return pem.Vague(size)
	case Borrowed:
		prior.Precision = f.perPair
	case Ridge:
		prior.Precision = linalg.New(size, size).AddDiagonal(f.perPair.Trace() / float64(size))
	case Learnt:
		prior = f.learnt
	case Tied, Nominal, LowRank:
		prior = f.other(s.Shape, rank)
	}
	prior.Precision = prior.Precision.Clone().Scale(s.Strength)
	return prior
}

func (f *Fleet) other(shape Shape, rank int) pem.Prior {
	key := Setting{Shape: shape, Strength: float64(rank)}
	prior, isKnown := f.others[key]
	if !isKnown && shape == Tied {
		mean, covariance := f.population.spread(f.among, true)
		prior = pem.Prior{Mean: mean, Precision: inverse(covariance)}
	} else if !isKnown {
		d := f.whitened(shape)
		prior = d.within(d.descend(rank))
	}
	f.others[key] = prior
	return prior
}

// SpreadAbout is the covariance of a new plant's θ about a prior's mean. It is that of Student's t, for the error in
// what so few plants say.
func (f *Fleet) SpreadAbout(mean []float64) linalg.Matrix {
	if f.covariance.Rows == 0 {
		return linalg.New(len(mean), len(mean))
	}
	gap, plants := floats.SubTo(make([]float64, len(mean)), f.learnt.Mean, mean), len(f.among)
	return f.covariance.Clone().Scale(float64(plants+1)/float64(max(plants-3, 1))).AddOuter(1, gap, gap)
}

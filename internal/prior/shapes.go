package prior

import (
	"context"
	"sync"

	"github.com/kindred/kindred/internal/linalg"
)

// Shape is a kind of prior.
type Shape string

const (
	// Pooled is the pooled fit, unchanged.
	Pooled Shape = "pooled"
	// Learnt is the fleet's own mean and covariance. Tied has one covariance for all outputs, and AboutPooled has the
	// pooled fit as its mean.
	Learnt      Shape = "learnt"
	Tied        Shape = "tied"
	AboutPooled Shape = "learnt_about_pooled"

	// Nominal is θ = θ₀ + F Φ + D, with D small, and LowRank is θ = F Φ. The fleet shares the few directions Φ.
	Nominal Shape = "nominal"
	LowRank Shape = "lowrank"
	// Borrowed adds some typical pairs of the fleet to the plant's. Ridge draws every parameter alike toward the
	// pooled fit, and ToZero toward zero.
	Borrowed Shape = "borrowed"
	Ridge    Shape = "ridge"
	ToZero   Shape = "ridge_to_zero"
	// Alone takes nothing from any fleet, and has no [Normal].
	Alone Shape = "alone"
)

// Setting is a shape, with the factor on its precision.
type Setting struct {
	Shape    Shape   `json:"shape"`
	Strength float64 `json:"strength,omitzero"`
	// Shrinking draws a structure's optional parameters toward zero, as so many pairs of a plant without them would.
	Shrinking float64 `json:"shrinking,omitzero"`
}

// Normal is a prior at a strength of 1. Its parts must not be changed.
type Normal struct {
	Mean, Covariance linalg.Matrix
	// Precision is not for a Covariance that is zero.
	Precision func() linalg.Matrix
}

func withCovariance(mean, covariance linalg.Matrix) Normal {
	return Normal{mean, covariance, sync.OnceValue(func() linalg.Matrix { return inverse(covariance) })}
}

// Fleet is what some of a population's plants say of another. It is not safe for concurrent use.
type Fleet struct {
	population *Population
	among      []int
	// sum adds up their equations at the population's pooled fit, and pooled is their own pooled fit.
	sum             Equations
	pooled, perPair linalg.Matrix
	learnt          belief
	covariance      linalg.Matrix
	// The priors and directions are worked out only when they are asked for.
	priors     map[shapeAtRank]Normal
	directions map[Shape]directions
}

type shapeAtRank struct {
	Shape
	rank int
}

// Pool returns some plants' summed equations, which are enough for the shapes that have no learnt covariance.
func (p *Population) Pool(plants []int) *Fleet {
	f := &Fleet{population: p, among: plants, priors: map[shapeAtRank]Normal{}, directions: map[Shape]directions{}}
	f.sum = Sum(linalg.Picked(p.AtPooled, plants))
	if f.pooled, f.perPair = f.sum.Least(), p.PerPair; f.perPair.Rows == 0 {
		f.perPair = f.sum.PerPair()
	}
	return f
}

// Among learns the prior from some plants. A population of one or two gives nothing but its pooled fit. If the context
// is done it returns early, with a fleet that is of no use.
func (p *Population) Among(ctx context.Context, plants []int) *Fleet {
	if len(p.Own) < SmallestFleet {
		return &Fleet{population: p, among: plants, pooled: p.AtPooled[0].At, priors: map[shapeAtRank]Normal{}}
	}
	f := p.Pool(plants)
	return f.from(ctx, f.first())
}

// WithTheRest learns the prior from the whole population, starting from this fleet's.
func (f *Fleet) WithTheRest(ctx context.Context) *Fleet {
	return f.population.Pool(linalg.Indices(len(f.population.Own))).from(ctx, f.learnt)
}

func (f *Fleet) from(ctx context.Context, start belief) *Fleet {
	f.learnt = f.learn(ctx, start, nil)
	if f.covariance = linalg.Outer(f.learnt.factor); f.population.Predictive {
		f.covariance = withoutChance(f.covariance, len(f.among))
	}
	return f
}

// Everyone is Among for all the population's plants.
func (p *Population) Everyone(ctx context.Context) *Fleet {
	return p.Among(ctx, linalg.Indices(len(p.Own)))
}

// Likeliest returns the mean and covariance under which all its plants' rows are likeliest, with no allowance for
// chance.
func (p *Population) Likeliest(ctx context.Context) Normal {
	f := p.Pool(linalg.Indices(len(p.Own)))
	b := f.learn(ctx, f.first(), nil)
	return withCovariance(b.mean, linalg.Outer(b.factor))
}

// Noise returns the noise that the plants' own fits leave.
func (f *Fleet) Noise() Noise { return f.learnt.noise }

// Prior returns the prior of a shape. The rank is Φ's, for the shapes that have a Φ.
func (f *Fleet) Prior(shape Shape, rank int) Normal {
	key := shapeAtRank{shape, rank}
	if _, isKnown := f.priors[key]; !isKnown {
		f.priors[key] = f.shape(shape, rank)
	}
	return f.priors[key]
}

func (f *Fleet) shape(shape Shape, rank int) Normal {
	size := f.pooled.Rows
	switch shape {
	case Borrowed:
		return Normal{f.pooled, inverse(f.perPair), func() linalg.Matrix { return f.perPair }}
	case Ridge:
		return withCovariance(f.pooled, linalg.New(size, size).AddDiagonal(float64(size)/f.perPair.Trace()))
	case ToZero:
		return withCovariance(linalg.New(size, f.pooled.Cols), linalg.Identity(size))
	case Learnt:
		if f.population.Predictive {
			return withCovariance(f.learnt.mean, f.SpreadAbout(f.learnt.mean))
		}
		return withCovariance(f.learnt.mean, f.covariance)
	case AboutPooled:
		own := f.Prior(Learnt, rank)
		return Normal{f.pooled, own.Covariance, own.Precision}
	case Tied:
		b := f.learn(context.Background(), f.first(), f.population.tie)
		return withCovariance(b.mean, linalg.Outer(b.factor))
	case Nominal:
		d := f.whitened(shape)
		return d.within(d.phi(rank))
	case LowRank:
		d := f.whitened(shape)
		return d.confined(d.phi(rank))
	}
	return withCovariance(f.pooled, linalg.New(size, size))
}

// SpreadAbout is the covariance of a new plant's parameters about a prior's mean. It is widened as Student's t is, for
// the error in what so few plants show.
func (f *Fleet) SpreadAbout(mean linalg.Matrix) linalg.Matrix {
	if f.covariance.Rows == 0 {
		return linalg.New(mean.Rows, mean.Rows)
	}
	plants := len(f.among)
	widening := float64(plants+1) / float64(max(plants-3, 1))
	return f.learnt.noise.Outer(f.learnt.mean.Clone().Add(-1, mean)).Add(widening, f.covariance)
}

// PerPairOn is the information in one of the population's pairs on some parameters, with the other parameters left
// free.
func (f *Fleet) PerPairOn(places []int) linalg.Matrix {
	return inverse(inverse(Sum(f.population.AtPooled).PerPair()).Pick(places, places))
}

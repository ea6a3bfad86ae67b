package horizon

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/multistep"
)

// Shape is a kind of prior.
type Shape string

const (
	// Pooled is the pooled fit, unchanged.
	Pooled Shape = "pooled"
	// Learnt is the fleet's own mean and covariance, and Tied that with one covariance for all outputs. AboutPooled has the
	// pooled fit as its mean.
	Learnt      Shape = "learnt"
	Tied        Shape = "tied"
	AboutPooled Shape = "learnt_about_pooled"
	// Borrowed adds some typical pairs of the fleet to the plant's, and Ridge draws every coefficient alike toward the pooled fit.
	Borrowed Shape = "borrowed"
	Ridge    Shape = "ridge"
	// Alone takes nothing from any fleet.
	Alone Shape = "alone"
)

// setting is a shape, with the factor on its precision.
type setting struct {
	shape    Shape
	strength float64
	// shrinking draws the products of a degree toward zero, as so many pairs of a linear plant would.
	shrinking float64
}

// settings returns those to try, with equal means side by side. The coarse ones serve to compare lags.
func (l *learner) settings(c *candidate, coarse bool) (all []setting) {
	add := func(shape Shape, fine, few []float64) {
		if coarse {
			fine = few
		}
		for _, strength := range fine {
			all = append(all, setting{shape: shape, strength: strength})
		}
	}
	// A share of 1 halves the products, and the last leaves nothing of them.
	shrunk := func(shape Shape) {
		for i, share := range []float64{0.01, 0.1, 0.3, 1, 3, 10, 1e4} {
			if l.layout.Degree > 1 && (!coarse || i%2 == 0) {
				all = append(all, setting{shape, 1, share * float64(l.typicalRows)})
			}
		}
	}
	if l.alone {
		add(Alone, []float64{1}, []float64{1})
		shrunk(Alone)
		return all
	}
	if c.objective.Form != nil {
		add(Pooled, []float64{1}, nil)
		add(Borrowed, []float64{100, 1000}, []float64{1000})
		add(Learnt, []float64{0.25, 1, 8}, []float64{1})
		return all
	}
	add(Pooled, []float64{1}, []float64{1})
	add(Borrowed, []float64{10, 100, 1000, 1e4}, nil)
	add(Ridge, []float64{0.01, 0.1, 1, 10, 100}, nil)
	add(AboutPooled, []float64{4, 32, 256, 2048}, []float64{256})
	add(Learnt, []float64{0.25, 1, 4, 16, 64, 256}, []float64{1, 16})
	shrunk(Learnt)
	if len(l.layout.States) > 1 {
		add(Tied, []float64{1, 4, 16, 64, 256}, []float64{4})
	}
	return all
}

// teaching is what some of a population's plants say of another.
type teaching struct {
	pooled  []float64
	perPair linalg.Matrix
	// learnt and tied are at a strength of 1, and covariance is the inverse of learnt's precision.
	learnt, tied multistep.Prior
	covariance   linalg.Matrix
	plants       int
	// products holds their places in θ, and perProducts what a pair says of them that it does not of the rest.
	products    []int
	perProducts linalg.Matrix
}

func (l *learner) teaching(p *population, among []int) teaching {
	t := teaching{pooled: p.pooled, products: multistep.Products(l.layout.WithLags(p.objective.Lags))}
	if t.products != nil {
		t.perProducts = inverse(inverse(p.perPair(linalg.Indices(len(p.fits)))).Pick(t.products, t.products))
	}
	if l.alone {
		return t
	}
	t.pooled, t.perPair, t.plants = p.pooledOf(among), p.perPair(among), len(among)
	t.learnt.Mean, t.covariance = p.spread(among, false)
	// A chain's parameters are physical and mostly vary apart, while few plants show correlations among them by chance.
	if form, size := p.objective.Form, len(t.pooled); form != nil && form.Chain {
		chance, own := float64(size)/float64(size+t.plants), linalg.Diagonal(t.covariance.Diag())
		t.covariance.Scale(1-chance).Add(chance, own)
	}
	t.learnt.Precision = inverse(t.covariance)
	if p.outputs > 1 && p.objective.Form == nil {
		mean, covariance := p.spread(among, true)
		t.tied = multistep.Prior{Mean: mean, Precision: inverse(covariance)}
	}
	return t
}

func (t teaching) prior(s setting) multistep.Prior {
	if s.shrinking > 0 {
		return t.prior(setting{shape: s.shape, strength: s.strength}).Shrunk(t.products, t.perProducts.Clone().Scale(s.shrinking))
	}
	prior, size := multistep.Prior{Mean: t.pooled, Precision: t.learnt.Precision}, len(t.pooled)
	switch s.shape {
	case Pooled:
		return multistep.Prior{Mean: t.pooled}
	case Alone:
		return multistep.Vague(size)
	case Borrowed:
		prior.Precision = t.perPair
	case Ridge:
		prior.Precision = linalg.New(size, size).AddDiagonal(t.perPair.Trace() / float64(size))
	case Learnt:
		prior = t.learnt
	case Tied:
		prior = t.tied
	}
	prior.Precision = prior.Precision.Clone().Scale(s.strength)
	return prior
}

// spreadAbout is the covariance of a new plant's θ about a prior's mean. It is that of Student's t, for the error in
// what so few plants taught.
func (t teaching) spreadAbout(mean []float64) linalg.Matrix {
	if t.plants == 0 {
		return linalg.New(len(mean), len(mean))
	}
	gap := floats.SubTo(make([]float64, len(mean)), t.learnt.Mean, mean)
	return t.covariance.Clone().Scale(float64(t.plants+1)/float64(max(t.plants-3, 1))).AddOuter(1, gap, gap)
}

// Words says what the method is.
func (m Method) Words() string {
	fit := fmt.Sprintf("fit over %d steps", m.Objective.Leads)
	if m.Objective.Leads == 1 {
		fit = "one-step fit"
	}
	if form := m.Objective.Form; form != nil && form.Chain {
		fit += " of lags in series"
	}
	if m.Shrinking > 0 {
		fit += " with its products shrunk"
	}
	switch m.Shape {
	case Pooled:
		return "the pooled " + fit + ", unchanged"
	case Alone:
		return "a " + fit + ", alone"
	case Borrowed, Ridge:
		return "a " + fit + ", drawn toward the pooled one"
	}
	return "a " + fit + ", under the prior that the fleet taught"
}

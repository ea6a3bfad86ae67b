package choose

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

func column(values []float64) linalg.Matrix { return linalg.Shaped(len(values), 1, values) }

func equationsOf(n structure.Normal, theta []float64) prior.Equations {
	return prior.Equations{
		At: column(theta), Downhill: column(slices.Clone(n.Gradient)).Scale(-1), Information: n.Information, Pairs: n.Pairs,
	}
}

// newPopulation returns a population with no plants yet.
func newPopulation(o structure.Objective) *prior.Population {
	facts := o.Structure.Facts()
	p := &prior.Population{Shared: facts.Shared, Predictive: !facts.Regression}
	if o.Variances.Rows > 0 {
		p.Tying = o.Variances.Row(0)
	}
	return p
}

// equations returns the normal equations that a prior is learnt from.
func (p *population) equations() *prior.Population {
	all := newPopulation(p.Objective)
	for i, fit := range p.Fits {
		all.Own = append(all.Own, equationsOf(fit.Normal, fit.Theta))
		all.AtPooled = append(all.AtPooled, equationsOf(p.atPooled[i], p.Pooled))
	}
	return all
}

// equationsOfPasts does the same for plants whose rows are gone. Their pooled fit minimises the sum of their costs.
func equationsOfPasts(o structure.Objective, plants []pem.Past) *prior.Population {
	all, mean := newPopulation(o), make([]float64, len(plants[0].Theta))
	at := func(theta []float64) (each []prior.Equations) {
		for _, plant := range plants {
			each = append(each, equationsOf(plant.At(theta), theta))
		}
		return each
	}
	for _, plant := range plants {
		all.Own = append(all.Own, equationsOf(plant.At(plant.Theta), plant.Theta))
		floats.AddScaled(mean, 1/float64(len(plants)), plant.Theta)
	}
	all.AtPooled = at(prior.Sum(at(mean)).Least().Col(0))
	return all
}

// priorOf returns a fleet's prior under a setting. The rank is Φ's, for the shapes that have a Φ.
func priorOf(f *prior.Fleet, facts structure.Facts, s prior.Setting, rank int) pem.Prior {
	own := pem.Vague(len(facts.Centre))
	if s.Shape != prior.Alone {
		normal := f.Prior(s.Shape, rank)
		if own = (pem.Prior{Mean: normal.Mean.Col(0)}); s.Shape != prior.Pooled {
			own.Precision = normal.Precision().Clone().Scale(s.Strength)
		}
	}
	if s.Shrinking > 0 {
		return own.Shrunk(facts.Optional, f.PerPairOn(facts.Optional).Scale(s.Shrinking))
	}
	return own
}

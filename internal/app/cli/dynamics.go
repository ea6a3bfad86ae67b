package cli

import (
	"cmp"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

func spectralRadius(p *fleet.Plant) float64 { return linalg.SpectralRadius(linalg.From(p.A)) }

// mixingOf returns nil for a plant that has no mixing time.
func mixingOf(p *fleet.Plant) *fleet.Mixing {
	mixing, err := p.Mixing()
	if err != nil {
		return nil
	}
	return &mixing
}

// describeDynamics gives the spectral radii, and the mixing times of the slowest stable plant.
func (c *console) describeDynamics(model *fleet.Model) {
	if model.Kind == datasets.Imitation {
		return
	}
	type measured struct {
		*fleet.Plant
		radius float64
	}
	var plants []measured
	for i := range model.Plants {
		plants = append(plants, measured{&model.Plants[i], spectralRadius(&model.Plants[i])})
	}
	slices.SortStableFunc(plants, func(a, b measured) int { return cmp.Compare(b.radius, a.radius) })
	if len(plants) == 1 {
		c.say("Spectral radius %.4f.", plants[0].radius)
	} else {
		c.say("Spectral radius %.4f to %.4f, median %.4f.", plants[len(plants)-1].radius, plants[0].radius, plants[len(plants)/2].radius)
	}
	var unstable []string
	for _, p := range plants {
		if p.radius < 1 {
			c.describeMixing(p.Plant, len(plants) > 1)
			break
		}
		unstable = append(unstable, p.Name)
	}
	if unstable != nil {
		c.say("Unstable as fitted, so with no mixing time: %s.", words.List(unstable, 3))
	}
}

func (c *console) describeMixing(p *fleet.Plant, ofMany bool) {
	mixing, name := mixingOf(p), p.Name
	if ofMany {
		name += ", the slowest stable plant,"
	}
	if mixing == nil {
		c.say("%s is too near to unstable for a mixing time.", name)
		return
	}
	geometric := ""
	if mixing.Geometric != nil {
		geometric = "; " + words.Count(mixing.Geometric.Steps, "step") + " by the geometric one"
	}
	c.say("%s mixes within %s (Pinsker's bound%s),", name, words.Count(mixing.Pinsker.Steps, "step"), geometric)
	c.say("  so the effective size of its %s is %.3g. That is the theory's worst case.",
		words.Count(p.Samples, "sample"), mixing.Pinsker.EffectiveSamples)
}

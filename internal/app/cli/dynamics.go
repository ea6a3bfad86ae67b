package cli

import (
	"cmp"
	"math/cmplx"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

func spectralRadius(model *fleet.Model, p *fleet.Plant) float64 {
	if model.Nonlinear() {
		return linalg.SpectralRadius(linalg.From(model.System(p).A))
	}
	return linalg.SpectralRadius(linalg.From(p.A))
}

// mixingOf returns nil for a plant that has no mixing time.
func mixingOf(p *fleet.Plant) *fleet.Mixing {
	mixing, err := p.Mixing()
	if err != nil {
		return nil
	}
	return &mixing
}

// describeDynamics gives the spectral radii, and says which plants integrate or are unstable.
func (c *console) describeDynamics(model *fleet.Model) {
	if model.Kind == datasets.Imitation {
		return
	}
	// Each look at a plant's poles costs hundreds of times the cube of its order, so only so much is spent on those near 1.
	const nearOne, budget = 0.05, 300_000
	var radii []float64
	var unstable, integrating, unsure []string
	spent := 0
	for i := range model.Plants {
		p := &model.Plants[i]
		radius, order := spectralRadius(model, p), cmp.Or(model.Order(), len(p.Offset))
		radii = append(radii, radius)
		switch {
		case radius > 1+nearOne:
			unstable = append(unstable, p.Name)
		case radius < 1 && (radius < 1-nearOne || len(model.Plants) > 1):
		case spent+order*order*order > budget:
			if radius >= 1 {
				unsure = append(unsure, p.Name)
			}
		default:
			spent += order * order * order
			poles, _ := model.Poles(p) // With no poles nothing is said.
			if slices.ContainsFunc(poles, func(pole fleet.UncertainPole) bool { return cmplx.Abs(pole.Z) >= 1 && !pole.Integrating }) {
				unstable = append(unstable, p.Name)
			} else if slices.ContainsFunc(poles, func(pole fleet.UncertainPole) bool { return pole.Integrating }) {
				integrating = append(integrating, p.Name)
			}
		}
	}
	slices.Sort(radii)
	if model.Nonlinear() {
		c.say("Linearised at the equilibrium nearest the logs' mean:")
	}
	if len(radii) == 1 {
		c.say("Spectral radius %.4f.", radii[0])
	} else {
		c.say("Spectral radius %.4f to %.4f, median %.4f.", radii[0], radii[len(radii)-1], radii[(len(radii)-1)/2])
	}
	for _, group := range []struct {
		what   string
		plants []string
	}{
		{"With a pole that cannot be told from 1, as an integrator has", integrating},
		{"Just outside the unit circle, where an integrator may lie too", unsure},
		{"Unstable as fitted", unstable},
	} {
		if group.plants != nil {
			c.say("%s: %s.", group.what, words.List(group.plants, 3))
		}
	}
}

package cli

import (
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
)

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
	stability := wording.StabilityOf(model)
	radii := slices.Clone(stability.Radii)
	slices.Sort(radii)
	if model.Nonlinear() {
		c.say("Linearised at the equilibrium nearest the logs' mean:")
	}
	if len(radii) == 1 {
		c.say("Spectral radius %.4f.", radii[0])
	} else {
		c.say("Spectral radius %.4f to %.4f, median %.4f.", radii[0], radii[len(radii)-1], radii[(len(radii)-1)/2])
	}
	c.sayAll(stability.Sentences())
}

package wording

import (
	"cmp"
	"fmt"
	"math/cmplx"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/words"
)

// SpectralRadius returns the spectral radius of a plant, or of its linearisation.
func SpectralRadius(model *fleet.Model, p *fleet.Plant) float64 {
	a := linalg.From(p.A)
	if model.Nonlinear() {
		a = linalg.From(model.System(p).A)
	}
	// The states of dead times have their poles at 0.
	order := cmp.Or(model.Order(), a.Rows)
	return linalg.SpectralRadius(a.Block(0, 0, order, order))
}

// Alone returns a model with one of its plants, whose methods need not check all the others.
func Alone(model *fleet.Model, p *fleet.Plant) *fleet.Model {
	alone := *model
	alone.Plants = []fleet.Plant{*p}
	return &alone
}

// Stability says which of a model's plants integrate or are unstable.
type Stability struct {
	// Radii has an entry per plant.
	Radii                         []float64
	Unstable, integrating, unsure []string
}

// StabilityOf sorts a model's plants by their stability. It is empty for experts.
func StabilityOf(model *fleet.Model) Stability {
	if model.Kind == datasets.Imitation {
		return Stability{}
	}
	// Each look at a plant's poles costs hundreds of times the cube of its order, so only so much is spent on those
	// near 1.
	const nearOne, budget = 0.05, 300_000
	s, spent := Stability{Radii: make([]float64, len(model.Plants))}, 0
	parallel.Each(len(s.Radii), func(i int) { s.Radii[i] = SpectralRadius(model, &model.Plants[i]) })
	for i := range model.Plants {
		p := &model.Plants[i]
		radius, order := s.Radii[i], cmp.Or(model.Order(), len(p.Offset))
		switch {
		case radius > 1+nearOne:
			s.Unstable = append(s.Unstable, p.Name)
		case radius < 1 && (radius < 1-nearOne || len(model.Plants) > 1):
		case spent+order*order*order > budget:
			if radius >= 1 {
				s.unsure = append(s.unsure, p.Name)
			}
		default:
			spent += order * order * order
			poles, _ := Alone(model, p).Poles(p) // With no poles nothing is said.
			if slices.ContainsFunc(poles, func(pole fleet.UncertainPole) bool {
				return cmplx.Abs(pole.Z) >= 1 && !pole.Integrates
			}) {
				s.Unstable = append(s.Unstable, p.Name)
			} else if slices.ContainsFunc(poles, func(pole fleet.UncertainPole) bool { return pole.Integrates }) {
				s.integrating = append(s.integrating, p.Name)
			}
		}
	}
	return s
}

// Sentences returns a sentence for each kind of plant that is not plainly stable.
func (s Stability) Sentences() (sentences []string) {
	for _, group := range []struct {
		what   string
		plants []string
	}{
		{"With a pole that cannot be told from 1, as an integrator has", s.integrating},
		{"Just outside the unit circle, where an integrator may lie too", s.unsure},
		{unstableAsFitted, s.Unstable},
	} {
		if group.plants != nil {
			sentences = append(sentences, fmt.Sprintf("%s: %s.", group.what, words.List(group.plants, 3)))
		}
	}
	return sentences
}

const unstableAsFitted = "Unstable as fitted"

package arx

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/structuretest"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestTheGradientIsThatOfTheCost(t *testing.T) {
	rng := mattest.Seeded(1)
	lag := structuretest.Lag{Pole: 0.8, Gain: 2, Load: 0.1, Noise: 0.05}
	for _, degree := range []int{0, 2} {
		layout := structuretest.Layout(1, 1)
		layout.Degree = degree
		survey := structuretest.Survey(layout, structuretest.Plant(layout, lag.Run(rng, 300, 5), lag.Run(rng, 90, 3)))
		for _, leads := range []int{1, 12} {
			o := structure.Objective{Structure: Structure{layout.WithLags(2)}, Leads: leads, Inflation: 1}
			problem := o.Structure.Bind(survey.Plants[0].Rows(survey.Units), o)
			theta := problem.Guess()
			floats.AddScaled(theta, 0.002, linalg.Gaussian(rng, 1, len(theta)).Data)
			structuretest.CheckGradient(t, problem, o, theta)
		}
	}
}

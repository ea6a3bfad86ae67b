package pem_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/structuretest"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

var (
	layout   = structuretest.Layout(1, 1)
	asLogged = structure.Units{Centre: []float64{0, 0}, Scale: []float64{1, 1}}
)

// alone is the question that fits a pole, an input's weight and an offset with no fleet.
func alone(leads int) pem.Fit {
	o := structure.Objective{Structure: arx.Structure{Layout: layout}, Leads: leads, Inflation: float64(leads+1) / 2}
	return pem.Fit{Units: asLogged, Objective: o, Prior: pem.Vague(3), Spread: linalg.New(3, 3)}
}

func TestTheSearchFollowsACurvedValley(t *testing.T) {
	rosenbrock := func(theta []float64) structure.Normal {
		errors := []float64{100 * (theta[1] - theta[0]*theta[0]), 10 * (1 - theta[0])}
		jacobian := linalg.Shaped(2, 2, []float64{-200 * theta[0], 100, -10, 0})
		return structure.Normal{
			Cost: floats.Dot(errors, errors) / 2, Gradient: jacobian.TMulVec(errors),
			Information: linalg.Gram(jacobian), RemainingInflation: 1e-6,
		}
	}
	theta, _, unsettled := pem.Vague(2).Minimise([]float64{-1.2, 1}, 100, rosenbrock)
	if unsettled || floats.Distance(theta, []float64{1, 1}, 2) > 1e-3 {
		t.Errorf("it ends at %v", theta)
	}
	if _, _, unsettled := pem.Vague(2).Minimise([]float64{-1.2, 1}, 2, rosenbrock); !unsettled {
		t.Error("a search that was cut short does not say so")
	}
}

func TestTheCovarianceIsThatOfTheErrors(t *testing.T) {
	const trials = 200
	for _, leads := range []int{1, 8} {
		rng, squares := mattest.Seeded(leads), 0.0
		for range trials {
			e := alone(leads).Answer(structuretest.Plant(layout,
				structuretest.Lag{Pole: 0.8, Gain: 2, Load: 0.1}.Run(rng, 400, 4)))
			squares += math.Pow(e.Theta[0]-0.8, 2) / e.Covariance.At(0, 0)
		}
		mattest.Within(t, "the pole's RMS error over its standard error", math.Sqrt(squares/trials), 1, 0.2)
	}
}

func TestLongerWindowsUndoTheBiasOfANoisySensor(t *testing.T) {
	plant := structuretest.Plant(layout,
		structuretest.Lag{Pole: 0.9, Gain: 2, Noise: 0.4}.Run(mattest.Seeded(1), 3000, 10))
	oneStep, long := alone(1).Answer(plant).Theta[0], alone(40).Answer(plant).Theta[0]
	if oneStep > 0.85 || math.Abs(long-0.9) > 0.01 {
		t.Errorf("the pole is %.3f for one step, and %.3f for forty", oneStep, long)
	}
}

func TestAPriorHoldsWhatTheRowsDoNotTell(t *testing.T) {
	rows := structuretest.Lag{Pole: 0.8, Load: 0.1}.Run(mattest.Seeded(1), 2000, 4)
	rows.ColRange(1, 2).Zero()
	q := alone(1)
	q.Prior = pem.Prior{Mean: []float64{0.5, 0.7, 0}, Precision: linalg.Identity(3).Scale(25)}
	q.Spread = linalg.Identity(3).Scale(0.04)
	e := q.Answer(structuretest.Plant(layout, rows))
	mattest.Within(t, "the pole", e.Theta[0], 0.8, 0.04)
	mattest.Within(t, "the input's weight", e.Theta[1], 0.7, 1e-9)
	mattest.Within(t, "its variance", e.Covariance.At(1, 1), 0.04, 1e-6)
}

func TestOnlyFeedbackWithNoDitherIsPure(t *testing.T) {
	for dither, want := range map[float64]bool{0: true, 0.05: false} {
		rng, rows, x, sum := mattest.Seeded(1), linalg.New(300, 2), 0.0, 0.0
		for k := range rows.Rows {
			sum += x
			u := -0.5*x - 0.1*sum + dither*rng.NormFloat64()
			copy(rows.Row(k), []float64{x, u})
			x = 0.8*x + 0.4*u + 0.1*rng.NormFloat64()
		}
		if got := pem.IsPureFeedback(structuretest.Plant(layout, rows).Rows(asLogged), 0); got != want {
			t.Errorf("a dither of %g gives %v", dither, got)
		}
	}
}

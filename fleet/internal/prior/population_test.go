package prior

import (
	"math"
	"testing"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/structuretest"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// alike is a fleet whose poles are all 0.8, and whose inputs' weights are 0.4 ± 0.1.
// Its θ is a pole, a weight and an offset.
func alike(t *testing.T, count, rows int) *Population {
	rng, layout := mattest.Seeded(1), structuretest.Layout(1, 1)
	var plants []*pem.Plant
	for range count {
		lag := structuretest.Lag{Pole: 0.8, Gain: 2 + 0.5*rng.NormFloat64(), Load: 0.3}
		plants = append(plants, structuretest.Plant(layout, lag.Run(rng, rows, 2)))
	}
	survey := structuretest.Survey(layout, plants...)
	survey.Units = structure.Units{Centre: []float64{0, 0}, Scale: []float64{1, 1}}
	objective := structure.Objective{Structure: arx.Structure{Layout: layout}, Leads: 1, Inflation: 1}
	return mattest.Must(Learn(t.Context(), survey, objective, make([]float64, 3)))
}

func TestThePriorHasTheFleetsSpreadAndNotTheErrorsOfItsFits(t *testing.T) {
	// From so few rows, a plant's own pole is off by about 0.06.
	const plants, rows = 300, 40
	prior := alike(t, plants, rows).Among(linalg.Indices(plants)).Prior(Setting{Shape: Learnt, Strength: 1}, 0)
	covariance := inverse(prior.Precision)
	mattest.Near(t, "the mean", mattest.Rows(prior.Mean), mattest.Rows([]float64{0.8, 0.4, 0}), 0.03)
	mattest.Within(t, "the spread of the weight", math.Sqrt(covariance.At(1, 1)), 0.1, 0.015)
	mattest.Within(t, "the spread of the pole", math.Sqrt(covariance.At(0, 0)), 0, 0.035)
}

func TestPhiIsTheDirectionInWhichThePlantsDiffer(t *testing.T) {
	const plants, rows = 30, 400
	fleet := alike(t, plants, rows).Among(linalg.Indices(plants))
	mattest.Within(t, "its part along the weight", math.Abs(fleet.Phi(Nominal, 1).At(0, 1)), 1, 0.02)
}

func TestAPlantThatIsLeftOutHasNoPartInThePrior(t *testing.T) {
	p, learnt := alike(t, 12, 400), Setting{Shape: Learnt, Strength: 1}
	want := p.Among(linalg.Indices(11)).Prior(learnt, 0)
	p.Fits[11].Theta[1] += 5
	mattest.Near(t, "the mean", mattest.Rows(p.Among(linalg.Indices(11)).Prior(learnt, 0).Mean),
		mattest.Rows(want.Mean), 0)
}

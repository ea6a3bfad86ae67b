package choose

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/structuretest"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/prior"
)

// alike is a fleet whose poles are all 0.8, and whose inputs' weights are 0.4 ± 0.1.
// Its θ is a pole, a weight and an offset.
func alike(t *testing.T, count, rows int) *prior.Population {
	rng, layout := mattest.Seeded(1), structuretest.Layout(1, 1)
	var plants []*pem.Plant
	for range count {
		lag := structuretest.Lag{Pole: 0.8, Gain: 2 + 0.5*rng.NormFloat64(), Load: 0.3}
		plants = append(plants, structuretest.Plant(layout, lag.Run(rng, rows, 2)))
	}
	survey := structuretest.Survey(layout, plants...)
	survey.Units = structure.Units{Centre: []float64{0, 0}, Scale: []float64{1, 1}}
	objective := structure.Objective{Structure: arx.Structure{Layout: layout}, Leads: 1, Inflation: 1}
	return mattest.Must(fitPopulation(t.Context(), survey, objective, make([]float64, 3))).equations()
}

func TestThePriorHasTheFleetsSpreadAndNotTheErrorsOfItsFits(t *testing.T) {
	// From so few rows, a plant's own pole is off by about 0.06.
	learnt := alike(t, 300, 40).Everyone(t.Context()).Prior(prior.Learnt, 0)
	mattest.Near(t, "the mean", learnt.Mean.T().Dense(), mattest.Rows([]float64{0.8, 0.4, 0}), 0.03)
	mattest.Within(t, "the spread of the weight", math.Sqrt(learnt.Covariance.At(1, 1)), 0.1, 0.015)
	mattest.Within(t, "the spread of the pole", math.Sqrt(learnt.Covariance.At(0, 0)), 0, 0.035)
}

func TestPhiIsTheDirectionInWhichThePlantsDiffer(t *testing.T) {
	phi := alike(t, 30, 400).Everyone(t.Context()).Phi(prior.Nominal, 1)
	mattest.Within(t, "its part along the weight", math.Abs(phi.At(0, 1)), 1, 0.02)
}

func TestAPlantThatIsLeftOutHasNoPartInThePrior(t *testing.T) {
	p := alike(t, 12, 400)
	mean := func() *mat.Dense { return p.Among(t.Context(), linalg.Indices(11)).Prior(prior.Learnt, 0).Mean.Dense() }
	want := mean()
	p.Own[11].At.Data[1] += 5
	mattest.Near(t, "the mean", mean(), want, 0)
}

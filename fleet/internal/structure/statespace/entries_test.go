package statespace

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/fleet/internal/structure/structuretest"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/predictor"
)

const order, outputs, drives = 3, 2, 2

// noisyRows logs a dense plant, of whose drives one is late, from a random state.
func noisyRows(rng *rand.Rand, s innovations.System, count int) linalg.Matrix {
	rows := linalg.Beside(linalg.Gaussian(rng, count, outputs).Scale(0.1), linalg.Gaussian(rng, count, drives))
	x := linalg.Gaussian(rng, 1, order).Data
	for k := range count {
		if k%7 != 0 {
			copy(rows.Row(k)[outputs:], rows.Row(k - 1)[outputs:])
		}
		floats.Add(rows.Row(k)[:outputs], s.C().MulVec(x))
		x = floats.AddTo(x, s.A().MulVec(x), s.B().MulVec([]float64{rows.At(k, outputs), rows.At(max(k-3, 0), outputs+1)}))
		floats.AddScaled(x, 0.05, linalg.Gaussian(rng, 1, order).Data)
	}
	return rows
}

// example has a θ near the plant's. Its dead times are not whole, since those are corners of the cost.
func example() (_ *innovations.Form, theta []float64, runs []linalg.Matrix) {
	rng, dims := mattest.Seeded(1), innovations.Dims{Order: order, Outputs: outputs, Drives: drives}
	s := innovations.System{Dims: dims, M: linalg.New(order+outputs, dims.Width())}
	s.A().Copy(mattest.NonNormal(rng, order, 0.8))
	s.B().Copy(linalg.Gaussian(rng, order, drives))
	s.C().Copy(linalg.Gaussian(rng, outputs, order))
	s.M.Block(order, dims.Constant()+1, outputs, outputs).AddDiagonal(1)
	timing := innovations.Timing{Feedthrough: true, Delays: []float64{0.3, 3.2}, Fixed: make([]bool, drives)}
	form := formAbout(s, 0, []float64{0.2, 0.2}, timing)
	return form, linalg.Gaussian(rng, 1, len(form.Centre)).Scale(0.0005).Data, []linalg.Matrix{
		noisyRows(rng, s, 300), noisyRows(rng, s, 120),
	}
}

func TestTheGradientIsThatOfTheCost(t *testing.T) {
	form, theta, runs := example()
	asLogged := structure.Units{
		Centre: make([]float64, outputs+drives), Scale: slices.Repeat([]float64{1}, outputs+drives),
	}
	rows := structuretest.Plant(structuretest.Layout(outputs, drives), runs...).Rows(asLogged)
	for _, leads := range []int{1, 12} {
		o := structure.Objective{Structure: form, Leads: leads, Inflation: 1.5}
		structuretest.CheckGradient(t, form.Bind(rows, o), o, theta)
	}
}

func TestAFormLeavesNoChangeOfBasisFree(t *testing.T) {
	form, _, _ := example()
	if want := order*(drives+2*outputs) + outputs*(drives+1) + drives + 2*outputs; len(form.Centre) != want {
		t.Errorf("it has %d parameters, and a minimal form %d", len(form.Centre), want)
	}
}

func TestAFilterSimulatesAlikeInATrialAndInARun(t *testing.T) {
	const warmUp = 30
	form, theta, runs := example()
	rows, noise := runs[0], []float64{0.02, 0.02}
	trial, run := form.NewFilter(theta, noise), predictor.NewRun(form.NewFilter(theta, noise), predictor.Free, warmUp-1)
	for k := range warmUp {
		trial.See(rows.Row(k)[:outputs], rows.Row(k)[outputs:], rows.Row(k + 1)[outputs:], k > 0)
	}
	errors := trial.Errors(rows.RowRange(warmUp, rows.Rows))
	for k := range rows.Rows - 1 {
		for i, y := range run.Next(slices.Concat(rows.Row(k), rows.Row(k + 1)[outputs:]), k > 0) {
			mattest.Within(t, "an error", y-rows.At(k+1, i), errors.At(k+1-warmUp, i), 1e-9)
		}
	}
}

func TestPolesThatFeedthroughAllButCancelsDoNotShow(t *testing.T) {
	dims := innovations.Dims{Order: 2, Outputs: 1, Drives: 1}
	// The poles are 0.95 and 0.5, and with D = 1 the zeros are 0.949 and 0.495.
	base := []float64{0.95, 0, 0.001, 0, 0, 0, 0.5, 0.005, 0, 0, 1, 1, 1, 0, 1, 0, math.Log(0.004), math.Log(0.004)}
	form := &innovations.Form{Dims: dims, Centre: []float64{0}, Feedthrough: true,
		Map: &Entries{Dims: dims, Base: base, Free: []int{2}, Scale: []float64{1}}}
	plant := form.Plant(structuretest.Layout(1, 1), structure.Units{Centre: []float64{0, 0}, Scale: []float64{1, 1}},
		structure.Fit{Theta: []float64{0}, Factor: linalg.Shaped(1, 1, []float64{1e-5}), Noise: linalg.Identity(1)})
	poles := mattest.Must(plant.Traits([]traits.Channel{{Drives: []int{0}, Outputs: []int{0}}}, 0)).Poles
	if shown := mattest.Must(structure.Shown(plant, poles)); len(shown) != 2 || slices.Contains(shown, true) {
		t.Errorf("the poles that show are %v", shown)
	}
}

package innovations

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/predictor"
)

// noisyRows logs a dense plant with two outputs and two drives, of which one is late, from a random state.
func noisyRows(rng *rand.Rand, a, b, c linalg.Matrix, count int) linalg.Matrix {
	rows, x := linalg.Beside(linalg.Gaussian(rng, count, 2).Scale(0.1), linalg.Gaussian(rng, count, 2)), linalg.Gaussian(rng, 1, 3).Data
	for k := range count {
		if k%7 != 0 {
			copy(rows.Row(k)[2:], rows.Row(k - 1)[2:])
		}
		floats.Add(rows.Row(k)[:2], c.MulVec(x))
		x = floats.AddTo(x, a.MulVec(x), b.MulVec([]float64{rows.At(k, 2), rows.At(max(k-3, 0), 3)}))
		floats.AddScaled(x, 0.05, linalg.Gaussian(rng, 1, 3).Data)
	}
	return rows
}

func exampleProblem(t *testing.T, chain bool) (Problem, []float64) {
	rng := mattest.Seeded(1)
	a, b, c := mattest.NonNormal(rng, 3, 0.8), linalg.Gaussian(rng, 3, 2), linalg.Gaussian(rng, 2, 3)
	runs := []linalg.Matrix{noisyRows(rng, a, b, c, 300), noisyRows(rng, a, b, c, 120)}
	wishes, outputs := Wishes{Feedthrough: true, Delays: []float64{1, 3}, Fixed: make([]bool, 2)}, 2
	for i := 0; chain && i < len(runs); i++ {
		runs[i], outputs = runs[i].ColRange(1, 4), 1
	}
	form := NewSubspace(MomentsOf(runs, wishes.Delays, 8), outputs, true).Start(3, wishes)
	if chain {
		form = ChainLike(form.System(form.Centre), 2, form.Noise, wishes)
	}
	// A whole dead time is a corner of the cost.
	theta := linalg.Gaussian(rng, 1, len(form.Free)).Scale(0.002).Data
	for i, place := range form.Free {
		if place >= form.firstDelay() {
			theta[i] = 0.1
		}
	}
	if !form.Admits(theta) {
		t.Fatal("the start has no stable filter")
	}
	return Problem{Form: form, Runs: []Run{form.NewRun(runs[0]), form.NewRun(runs[1])}, Resting: []bool{false, true},
		Overstatement: 1.5}, theta
}

func TestTheGradientIsThatOfTheCost(t *testing.T) {
	const step = 1e-6
	for _, chain := range []bool{false, true} {
		for _, leads := range []int{1, 12} {
			p, theta := exampleProblem(t, chain)
			p.Leads = leads
			e := p.Linearise(theta, false)
			for i, got := range e.Gradient {
				up, down := slices.Clone(theta), slices.Clone(theta)
				up[i], down[i] = up[i]+step, down[i]-step
				want := (p.Linearise(up, false).Cost - p.Linearise(down, false).Cost) / (2 * step)
				// That is in standard errors of the gradient.
				mattest.Within(t, fmt.Sprintf("entry %d of a chain: %v, at %d leads", i, chain, leads),
					(got-want)/math.Sqrt(e.Information.At(i, i)), 0, 0.02)
			}
		}
	}
}

func TestAFormLeavesNoChangeOfBasisFree(t *testing.T) {
	p, _ := exampleProblem(t, false)
	const order, drives, outputs = 3, 2, 2
	if want := order*(drives+2*outputs) + outputs*(drives+1) + drives + 2*outputs; len(p.Form.Free) != want {
		t.Errorf("it has %d parameters, and a minimal form %d", len(p.Form.Free), want)
	}
}

func TestAFilterSimulatesAlikeInATrialAndInARun(t *testing.T) {
	const warmUp = 30
	p, theta := exampleProblem(t, false)
	rows, noise := p.Runs[0].Rows, []float64{0.02, 0.02}
	trial, run := p.Form.NewFilter(theta, noise), predictor.NewRun(p.Form.NewFilter(theta, noise), predictor.Free, warmUp-1)
	for k := range warmUp {
		trial.See(rows.Row(k)[:2], rows.Row(k)[2:], rows.Row(k + 1)[2:], k > 0)
	}
	errors := trial.Errors(rows.RowRange(warmUp, rows.Rows))
	for k := range rows.Rows - 1 {
		for i, y := range run.Next(slices.Concat(rows.Row(k), rows.Row(k + 1)[2:]), k > 0) {
			mattest.Within(t, "an error", y-rows.At(k+1, i), errors.At(k+1-warmUp, i), 1e-9)
		}
	}
}

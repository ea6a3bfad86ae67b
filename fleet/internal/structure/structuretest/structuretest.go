// Package structuretest has what the tests of structures, the estimator, the prior and the validation share.
package structuretest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/regressor"
)

// Layout has one lag of so many outputs x1, x2, … and inputs u1, u2, ….
func Layout(outputs, inputs int) regressor.Layout {
	layout := regressor.Layout{Lags: 1}
	for i := range outputs {
		layout.States = append(layout.States, fmt.Sprint("x", i+1))
	}
	for i := range inputs {
		layout.Inputs = append(layout.Inputs, fmt.Sprint("u", i+1))
	}
	return layout
}

// Plant keeps some runs, whose rows hold the outputs and then the inputs.
func Plant(layout regressor.Layout, runs ...linalg.Matrix) *pem.Plant {
	plant := pem.NewPlant(layout, 1)
	for _, rows := range runs {
		run := pem.NewPlant(layout, 1)
		for k := range rows.Rows - 1 {
			run.Add(rows.Row(k), rows.Row(k + 1)[:len(layout.States)], k > 0)
		}
		plant.Append(run)
	}
	return plant
}

// Survey is that of some plants.
func Survey(layout regressor.Layout, plants ...*pem.Plant) pem.Survey {
	return mattest.Must(pem.NewSurvey(context.Background(), layout, plants))
}

// Lag is x[k+1] = Pole·x + (1 − Pole)·Gain·u[k − Delay] + Load·w, which is measured with Noise.
type Lag struct {
	Pole, Gain, Load, Noise float64
	Delay                   int
}

// Run starts from rest, under random inputs that are held for some rows.
func (l Lag) Run(rng *rand.Rand, count, hold int) linalg.Matrix {
	rows, x := linalg.New(count, 2), 0.0
	for k := range count {
		u := rng.NormFloat64()
		if k%hold != 0 {
			u = rows.At(k-1, 1)
		}
		copy(rows.Row(k), []float64{x + l.Noise*rng.NormFloat64(), u})
		if x = l.Pole*x + l.Load*rng.NormFloat64(); k >= l.Delay {
			x += (1 - l.Pole) * l.Gain * rows.At(k-l.Delay, 1)
		}
	}
	return rows
}

// CheckGradient compares that of a problem's cost with central differences, in units of its standard error.
func CheckGradient(t *testing.T, p structure.Problem, o structure.Objective, theta []float64) {
	t.Helper()
	const step, tolerance = 1e-6, 0.02
	n := p.Linearise(o, theta, false)
	if !(n.Cost < math.MaxFloat64) || len(n.Gradient) == 0 {
		t.Fatalf("%s cannot be run", o.Structure.Facts().Name)
	}
	for i, got := range n.Gradient {
		up, down := slices.Clone(theta), slices.Clone(theta)
		up[i], down[i] = up[i]+step, down[i]-step
		want := (p.Linearise(o, up, false).Cost - p.Linearise(o, down, false).Cost) / (2 * step)
		mattest.Within(t, fmt.Sprintf("entry %d for %s, at %d leads", i, o.Structure.Facts().Name, o.Leads),
			(got-want)/math.Sqrt(n.Information.At(i, i)), 0, tolerance)
	}
}

package equations

import (
	"math"
	"slices"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
)

func structureOf(t *testing.T, dt float64, text string) *Structure {
	s := &Structure{
		Source: Source{Text: text}, Outputs: []string{"y"}, Drives: []string{"u"}, Dt: dt, Scales: []float64{1, 1},
	}
	if err := s.Source.Check(s.Outputs, s.Drives); err != nil {
		t.Fatal(err)
	}
	return s
}

// run returns the lanes' states after a drive has had each of some values for so many samples.
func run(s *Structure, samples int, drives []float64, thetas ...[]float64) linalg.Matrix {
	g, x := s.newIntegrator(thetas), linalg.New(2, len(thetas))
	for _, u := range drives {
		g.drive(slices.Repeat([]float64{u}, len(thetas)))
		for range samples {
			g.advance(x.Data)
		}
	}
	return x
}

const sliding = `
[parameters]
dry = 1
viscous = 2
[derivatives]
y = "v"
v = "u - dry*sign(v) - viscous*v - sin(y)/4"`

func TestABodyStaysAtRestUnderItsFriction(t *testing.T) {
	s, guess := structureOf(t, 0.05, sliding), []float64{0, 0}
	if x := run(s, 100, []float64{0.9, -0.99}, guess); x.MaxAbs() > 1e-9 {
		t.Errorf("it creeps to %v", x.Data)
	}
	stopped, later := run(s, 60, []float64{2, 0.5}, guess), run(s, 60, []float64{2, 0.5, 0.5}, guess)
	if stopped.Data[0] < 1 || later.Add(-1, stopped).MaxAbs() > 1e-7 {
		t.Errorf("it stops at %v, and then moves by %v", stopped.Data, later.Data)
	}
}

func TestHalvingTheStepChangesNothing(t *testing.T) {
	drives, guess := []float64{3, -4, 0.5, 2}, []float64{0, 0}
	whole := run(structureOf(t, 0.02, sliding), 50, drives, guess)
	halved := run(structureOf(t, 0.01, sliding), 100, drives, guess)
	if gap := whole.Add(-1, halved).MaxAbs(); gap > 1e-4 {
		t.Errorf("they differ by %g", gap)
	}
}

func TestStiffEquationsGetMoreSteps(t *testing.T) {
	s := structureOf(t, 1, "[parameters]\nfast = 500\n[derivatives]\ny = '(v - y)/10'\nv = 'fast*(u - v)'")
	got, want := run(s, 10, []float64{1}, []float64{0}).Data[0], 1-math.Exp(-1)/(1-1.0/5000)
	if math.Abs(got-want) > 1e-6 {
		t.Errorf("got %g, want %g", got, want)
	}
}

func TestLanesGiveTheDerivativesThroughASwitch(t *testing.T) {
	const far = 1e-3
	s, drives := structureOf(t, 0.02, sliding), []float64{3, -4, 0.5, 2}
	lanes := slopesOf(run(s, 50, drives, []float64{0, 0}, []float64{difference, 0}).T())
	want := run(s, 50, drives, []float64{far, 0}).Add(-1, run(s, 50, drives, []float64{-far, 0})).Scale(0.5 / far)
	if want.T().Add(-1, lanes.RowRange(1, 2)).MaxAbs() > 1e-3*want.MaxAbs() {
		t.Errorf("got %v, want %v", lanes.Row(1), want.Data)
	}
}

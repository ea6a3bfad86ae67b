package control_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestPolesOfBarelyCoupledSprings(t *testing.T) {
	springs := control.System{
		A: mattest.Rows(row{0, 1, 0, 0}, row{-1, 0, 1e-14, 0}, row{0, 1e-14, 0, 1}, row{0, 0, -1, 0}),
	}
	var found []complex128
	for _, pole := range mattest.Must(springs.Poles()) {
		found = append(found, pole.Z)
	}
	expectRoots(t, "the poles", found, []complex128{1i, 1i, -1i, -1i}, 1e-13)
}

func TestAResponseOnAPoleIsUndefined(t *testing.T) {
	for angle, denominator := range map[float64]row{
		0: {1, -1}, math.Pi: {1, 1}, math.Pi / 2: {1, 0, 1}, math.Pi / 3: {1, -1, 1},
	} {
		s := mattest.Must(control.TransferFunction{Numerator: row{1}, Denominator: denominator}.Discrete(0.1))
		if _, err := s.FrequencyResponse(row{angle / 0.1}); !errors.Is(err, control.ErrUndefined) {
			t.Errorf("the pole at the angle %g gives %v", angle, err)
		}
	}
}

func TestASystemOfDAloneIsAGain(t *testing.T) {
	gain := control.Gain(mattest.Rows(row{3, 4}))
	mattest.Near(t, "the DC gain", mattest.Must(gain.DCGain()), gain.D, 0)
	mattest.Within(t, "the H2 norm", mattest.Must(gain.H2Norm()), 5, 1e-15)
	nearResponse(t, "the response", responseAt(gain, 1), []complex128{3, 4}, 0)
	mattest.Within(t, "the step", mattest.Must(gain.Step(2))[1].Outputs.At(1, 0), 4, 0)
	if len(mattest.Must(gain.Poles())) > 0 || len(mattest.Must(gain.Zeros())) > 0 ||
		!mattest.Must(gain.Structure()).Controllable {
		t.Error("a gain has modes")
	}
}

func TestDCGainIgnoresAnIntegratorOutOfSightOrReach(t *testing.T) {
	for seed := range 10 {
		turn := mattest.Orthogonal(mattest.Seeded(seed), 2)
		a := linalg.Congruence(turn, linalg.Diagonal(row{1, 0.5})).Dense()
		all, one := linalg.Mul(linalg.Shaped(1, 2, row{1, 1}), turn), turn.RowRange(1, 2)
		for _, s := range []control.System{
			{A: a, B: all.T().Dense(), C: one.Dense()}, {A: a, B: one.T().Dense(), C: all.Dense()},
		} {
			mattest.Within(t, "the DC gain", mattest.Must(s.DCGain()).At(0, 0), 2, 1e-12)
		}
	}
}

func TestAStiffSystemComesBackRightOrIsRefusedForItsStiffness(t *testing.T) {
	for _, rate := range (row{10, 20, 40, 100, 600}) {
		diagonal := linalg.Diagonal(row{-1, -rate})
		for _, a := range []linalg.Matrix{diagonal, mattest.Rotated(mattest.Seeded(1), diagonal)} {
			back, err := mattest.Must(control.Continuous{A: a.Dense(), B: mattest.Rows(row{1}, row{1})}.Sample(1)).Continuous()
			if err == nil {
				mattest.Near(t, "A", back.A, a.Dense(), 1e-6)
			} else if rate == 10 || !strings.Contains(err.Error(), "sample faster") {
				t.Errorf("a rate of %g gives %v", rate, err)
			}
		}
	}
}

func TestATransposedBIsNamed(t *testing.T) {
	_, err := control.System{A: linalg.Identity(3).Dense(), B: mattest.Rows(row{1, 2, 3})}.Poles()
	if !errors.Is(err, control.ErrShape) || !strings.Contains(err.Error(), "transpose") {
		t.Errorf("got %v", err)
	}
}

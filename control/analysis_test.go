package control_test

import (
	"math"
	"math/cmplx"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestSamplingADoubleIntegrator(t *testing.T) {
	cart := mattest.Must(control.Continuous{
		A: mattest.Rows(row{0, 1}, row{0, 0}), B: mattest.Rows(row{0}, row{1}),
	}.Sample(0.1))
	mattest.Near(t, "A", cart.A, mattest.Rows(row{1, 0.1}, row{0, 1}), 1e-15)
	mattest.Near(t, "B", cart.B, mattest.Rows(row{0.005}, row{0.1}), 1e-15)
}

func TestSamplingAndBackInAnyUnits(t *testing.T) {
	for seed := range 20 {
		rng := mattest.Seeded(seed)
		a, b, units := mattest.NonNormal(rng, 5, 25), linalg.Gaussian(rng, 5, 2), mattest.Units(rng, 5, 8)
		inverse := linalg.Reciprocals(units)
		sampled := mattest.Must(control.Continuous{A: a.Clone().ScaleBoth(units, inverse).Dense(),
			B: b.Clone().ScaleRows(units).Dense()}.Sample(0.1))
		back := mattest.Must(sampled.Continuous())
		mattest.Near(t, "A", linalg.From(back.A).ScaleBoth(inverse, units).Dense(), a.Dense(), 1e-9)
		mattest.Near(t, "B", linalg.From(back.B).ScaleRows(inverse).Dense(), b.Dense(), 1e-9)
	}
}

func TestPolesOfASpring(t *testing.T) {
	spring := mattest.Must(control.Continuous{A: mattest.Rows(row{0, 1}, row{-49, -2 * 0.2 * 7}),
		B: mattest.Rows(row{0}, row{1})}.Sample(0.05))
	for _, pole := range mattest.Must(spring.Poles()) {
		mattest.Within(t, "the frequency", pole.Frequency, 7, 1e-12)
		mattest.Within(t, "the damping", pole.Damping, 0.2, 1e-12)
	}
	mattest.Near(t, "the DC gain", mattest.Must(spring.DCGain()), mattest.Rows(row{1.0 / 49}, row{0}), 1e-12)
	edges := mattest.Must(control.System{A: mattest.Rows(row{0, 0}, row{0, 1})}.Poles())
	if edges[0] != (control.Pole{Z: 1}) || edges[1] != (control.Pole{Frequency: math.Inf(1), Damping: 1}) {
		t.Errorf("an integrator and a delay have the poles %+v", edges)
	}
}

func TestResponsesAgree(t *testing.T) {
	const steps, frequency = 400, 30
	s := drawn(mattest.Seeded(4), 0.8)
	dc, response := mattest.Must(s.DCGain()), mattest.Must(s.FrequencyResponse(row{frequency}))[0]
	energy := 0.0
	for input, step := range mattest.Must(s.Step(steps)) {
		mattest.Near(t, "the end of a step", step.Outputs.RowView(steps-1), dc.ColView(input), 1e-12)
		wave, pulse := mat.NewDense(steps, 2, nil), mat.NewDense(steps, 2, nil)
		pulse.Set(0, input, 1)
		for k := range steps {
			wave.Set(k, input, math.Cos(frequency*s.Dt*float64(k)))
		}
		outputs := mattest.Must(s.Simulate(steps, row{1, 2, 3, 4}, wave)).Outputs
		for output := range 3 {
			mattest.Within(t, "a settled wave", outputs.At(steps-1, output),
				real(response.At(output, input)*cmplx.Rect(1, frequency*s.Dt*(steps-1))), 1e-10)
		}
		energy += math.Pow(mat.Norm(mattest.Must(s.Simulate(steps, nil, pulse)).Outputs, 2), 2)
	}
	mattest.Within(t, "the H2 norm", mattest.Must(s.H2Norm()), math.Sqrt(energy), 1e-11)
	observed := linalg.Congruence(linalg.From(s.B), linalg.From(mattest.Must(s.ObservabilityGramian()))).Trace()
	mattest.Within(t, "the energy by the observability Gramian", observed+math.Pow(mat.Norm(s.D, 2), 2), energy, 1e-10)
	mattest.Near(t, "the covariance under unit inputs",
		mattest.Must(s.StationaryCovariance(control.Noise{Input: identity(2)})),
		mattest.Must(s.ControllabilityGramian()), 1e-14)
}

func TestStructureInAnyCoordinates(t *testing.T) {
	// The mode at 0.5 is not driven, and the one at 1.2 is not seen.
	a := linalg.Shaped(4, 4, row{1.2, 1, 2, 1, 0, 0.9, 1, 1, 0, -0.3, 0.9, 3, 0, 0, 0, 0.5})
	b, c := linalg.Shaped(4, 1, row{1, 0, 1, 0}), linalg.Shaped(1, 4, row{0, 1, 0, 1})
	for seed := range 20 {
		rng := mattest.Seeded(seed)
		turn, units := mattest.Orthogonal(rng, 4), mattest.Units(rng, 4, float64(seed/2))
		to, from := turn.Clone().ScaleRows(units), turn.ScaleRows(linalg.Reciprocals(units)).T()
		got := mattest.Must(control.System{A: linalg.Mul(to, linalg.Mul(a, from)).Dense(), B: linalg.Mul(to, b).Dense(),
			C: linalg.Mul(c, from).Dense()}.Structure())
		if got.Controllable || !got.Stabilizable || got.Observable || got.Detectable || len(got.Uncontrollable) != 1 ||
			len(got.Unobservable) != 1 {
			t.Fatalf("seed %d: %+v", seed, got)
		}
		mattest.Within(t, "the mode not driven", real(got.Uncontrollable[0]), 0.5, 1e-8)
		mattest.Within(t, "the mode not seen", real(got.Unobservable[0]), 1.2, 1e-8)
	}
}

func TestAFinelySampledChainIsControllable(t *testing.T) {
	// [B AB A²B …] has a numerical rank of about 4 here.
	chain, push := linalg.Identity(11).Block(1, 0, 10, 10), linalg.Identity(10).ColRange(9, 10)
	got := mattest.Must(mattest.Must(control.Continuous{A: chain.Dense(), B: push.Dense()}.Sample(1e-3)).Structure())
	if !got.Controllable || !got.Observable {
		t.Errorf("%+v", got)
	}
	if alone := mattest.Must(control.System{A: scalar(1)}.Structure()); alone.Stabilizable || !alone.Detectable {
		t.Errorf("with no inputs: %+v", alone)
	}
}

package control_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

type row = []float64

var scalar = mattest.Scalar

func identity(n int) *mat.Dense { return linalg.Identity(n).Dense() }

func radius(s control.System) float64 { return cmplx.Abs(mattest.Must(s.Poles())[0].Z) }

// drawn returns a dense, non-normal system with 4 states, 2 inputs, 3 outputs and feedthrough.
func drawn(rng *rand.Rand, radius float64) control.System {
	return control.System{
		A: mattest.NonNormal(rng, 4, radius).Dense(), B: linalg.Gaussian(rng, 4, 2).Dense(),
		C: linalg.Gaussian(rng, 3, 4).Dense(), D: linalg.Gaussian(rng, 3, 2).Scale(0.3).Dense(), Dt: 0.02,
	}
}

func drawnWeights(rng *rand.Rand) (control.Cost, control.Noise) {
	w, v := linalg.Outer(linalg.Gaussian(rng, 6, 8)), linalg.Outer(linalg.Gaussian(rng, 7, 9))
	return control.Cost{Q: w.Block(0, 0, 4, 4).Dense(), S: w.Block(0, 4, 4, 2).Dense(), R: w.Block(4, 4, 2, 2).Dense()},
		control.Noise{Process: v.Block(0, 0, 4, 4).Dense(), Cross: v.Block(0, 4, 4, 3).Dense(),
			Sensor: v.Block(4, 4, 3, 3).Dense(),
			Input:  identity(2)}
}

func TestRegulatorCostsWhatItSays(t *testing.T) {
	for seed := range 10 {
		rng := mattest.Seeded(seed)
		plant := drawn(rng, 1.3)
		cost, noise := drawnWeights(rng)
		regulator := mattest.Must(control.LQR(plant, cost))
		got := mattest.Must(control.ClosedLoopCost(control.System{A: plant.A, B: plant.B}, control.Gain(regulator.K), cost,
			control.Noise{Process: noise.Process}))
		want := linalg.Dot(linalg.From(regulator.X), linalg.From(noise.Process))
		mattest.Within(t, "the stationary cost over tr(XW)", got/want, 1, 1e-10)
		mattest.Within(t, "the largest pole", cmplx.Abs(regulator.Poles[0].Z),
			radius(mattest.Must(control.StateFeedback(plant, regulator.K))), 1e-12)
	}
}

func TestIntegralActionRemovesSteadyError(t *testing.T) {
	rng := mattest.Seeded(1)
	plant := drawn(rng, 1.1)
	c, d := linalg.From(plant.C).RowRange(0, 2), linalg.From(plant.D).RowRange(0, 2)
	plant.C, plant.D = c.Dense(), d.Dense()
	k := linalg.From(mattest.Must(control.LQI(plant,
		control.Cost{Q: mat.NewDiagDense(6, row{1, 1, 1, 1, 1e4, 1e4}), R: identity(2)})).K)
	reference, load := linalg.Shaped(2, 1, row{3, -1}), linalg.Gaussian(rng, 4, 1)
	x, q, y := linalg.New(4, 1), linalg.New(2, 1), linalg.New(2, 1)
	for range 2000 {
		u := linalg.Mul(k, linalg.Stacked(x, q)).Scale(-1)
		y = linalg.Mul(c, x).AddMul(1, d, u)
		x = load.Clone().AddMul(1, linalg.From(plant.A), x).AddMul(1, linalg.From(plant.B), u)
		q.Add(plant.Dt, reference).Add(-plant.Dt, y)
	}
	mattest.Near(t, "the output", y.Dense(), reference.Dense(), 1e-8)
}

func TestKalmanOnARandomWalk(t *testing.T) {
	filter := mattest.Must(control.Kalman(control.System{A: scalar(1)},
		control.Noise{Process: scalar(1), Sensor: scalar(1)}))
	golden := (1 + math.Sqrt(5)) / 2
	got := row{filter.Predicted.At(0, 0), filter.Corrected.At(0, 0), filter.L.At(0, 0), filter.M.At(0, 0),
		filter.Innovation.At(0, 0)}
	mattest.Near(t, "the filter", mattest.Rows(got),
		mattest.Rows(row{golden, golden - 1, golden - 1, golden - 1, golden + 1}), 1e-14)
}

func TestNoNearbyControllerBeatsLQG(t *testing.T) {
	for seed := range 10 {
		rng := mattest.Seeded(seed)
		plant := drawn(rng, 1.2)
		cost, noise := drawnWeights(rng)
		best := mattest.Must(control.LQG(plant, cost, noise))
		least := mattest.Must(control.ClosedLoopCost(plant, best, cost, noise))
		for range 20 {
			nudged := func(m *mat.Dense) *mat.Dense {
				a := linalg.From(m)
				return a.Add(1e-5, linalg.Gaussian(rng, a.Rows, a.Cols)).Dense()
			}
			rival := control.System{A: nudged(best.A), B: nudged(best.B), C: nudged(best.C), D: nudged(best.D)}
			if other := mattest.Must(control.ClosedLoopCost(plant, rival, cost, noise)); other < least*(1-1e-11) {
				t.Fatalf("seed %d: a nudged controller costs %.12g, and LQG %.12g", seed, other, least)
			}
		}
	}
}

func TestMarginsOfADelayedIntegrator(t *testing.T) {
	// L = k/(z − 1) has |L| = 1 where 2·sin(θ/2) = k, and lags there by 90° + θ/2.
	const k, dt = 0.5, 0.1
	m := mattest.Must(control.Margins(control.System{A: scalar(1), B: scalar(1), Dt: dt}, control.Gain(scalar(k))))[0]
	angle := 2 * math.Asin(k/2)
	lag := math.Pi/2 - angle/2
	mattest.Near(t, "the margins", mattest.Rows(row{m.LowerGain, m.UpperGain, m.Phase, m.Crossover, m.Delay}),
		mattest.Rows(row{0, 2 / k, lag * 180 / math.Pi, angle / dt, lag / angle * dt}), 1e-12)

	weak := mattest.Must(control.Margins(control.System{A: scalar(0.5), B: scalar(1)}, control.Gain(scalar(0))))[0]
	if want := (control.Margin{UpperGain: math.Inf(1), Phase: math.Inf(1), Delay: math.Inf(1)}); weak != want {
		t.Errorf("with no feedback the margins are %+v", weak)
	}
}

// scaledInput returns the plant with one input multiplied by a factor.
func scaledInput(plant control.System, input int, factor float64) control.System {
	factors := row{1, 1}
	factors[input] = factor
	plant.B, plant.D = linalg.From(plant.B).ScaleCols(factors).Dense(), linalg.From(plant.D).ScaleCols(factors).Dense()
	return plant
}

func TestGainMarginsAreWhereTheLoopTurnsUnstable(t *testing.T) {
	for seed := range 30 {
		rng := mattest.Seeded(seed)
		plant := drawn(rng, []float64{0.7, 0.9999, 1.3}[seed%3])
		plant.D.Zero()
		cost, noise := drawnWeights(rng)
		controller := mattest.Must(control.LQG(plant, cost, noise))
		for input, m := range mattest.Must(control.Margins(plant, controller)) {
			at := func(factor float64) float64 {
				return radius(mattest.Must(control.Feedback(scaledInput(plant, input, factor), controller)))
			}
			for _, limit := range []float64{m.LowerGain, m.UpperGain} {
				if limit > 0 && !math.IsInf(limit, 1) {
					mattest.Within(t, fmt.Sprint("seed ", seed, ": the radius at a margin"), at(limit), 1, 1e-7)
				}
			}
			for share := 0.01; share < 1; share += 0.02 {
				if factor := m.LowerGain + share*(min(m.UpperGain, 100)-m.LowerGain); at(factor) >= 1 {
					t.Errorf("seed %d: unstable at %g, within %+v", seed, factor, m)
				}
			}
		}
	}
}

func TestDelayMarginCountsWholeSamples(t *testing.T) {
	// The resonance gives three crossovers, and the least delay is not at the least phase.
	plant := mattest.Must(control.Continuous{
		A: mattest.Rows(row{0, 0, 0}, row{0, 0, 1}, row{0, -100, -0.05}), B: mattest.Rows(row{1}, row{0}, row{1}),
		C: mattest.Rows(row{1, 0, 0.3}),
	}.Sample(0.01))
	m := mattest.Must(control.Margins(plant, control.Gain(scalar(1))))[0]
	for _, delay := range []int{int(m.Delay / 0.01), int(m.Delay/0.01) + 1} {
		line := linalg.New(delay+1, delay+1).AddDiagonal(1)
		controller := control.System{
			A: line.Block(0, 1, delay, delay).Dense(), B: line.Block(0, 0, delay, 1).Dense(),
			C: line.Block(delay, 1, 1, delay).Dense(),
		}
		stable := radius(mattest.Must(control.Feedback(plant, controller))) < 1
		if stable != (float64(delay)*0.01 < m.Delay) {
			t.Errorf("a delay of %d samples is stable: %v, with the margins %+v", delay, stable, m)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestErrors(t *testing.T) {
	one, two := scalar(1), identity(2)
	unit, walk := control.Cost{Q: one, R: one}, control.System{A: one, B: one, Dt: 1}
	growing := control.System{A: scalar(2), B: one}
	hiddenIntegrator := control.System{
		A: mattest.Rotated(mattest.Seeded(1), linalg.Shaped(2, 2, row{1, 1, 0, 1})).Dense(), B: two,
	}
	for name, c := range map[string]struct{ got, want error }{
		"no A":                   {errorOf(control.System{}.Poles()), control.ErrShape},
		"no B":                   {errorOf(control.LQR(control.System{A: one}, unit)), control.ErrShape},
		"a gain as a plant":      {errorOf(control.LQR(control.Gain(one), unit)), control.ErrShape},
		"no R":                   {errorOf(control.LQR(walk, control.Cost{Q: one})), control.ErrShape},
		"a wide C":               {errorOf(control.System{A: one, C: two}.H2Norm()), control.ErrShape},
		"a NaN":                  {errorOf(control.System{A: scalar(math.NaN())}.Structure()), control.ErrNotFinite},
		"a negative sample time": {errorOf(control.System{A: one, Dt: -1}.Poles()), control.ErrSetting},
		"no sample time":         {errorOf(control.Continuous{A: one}.Sample(0)), control.ErrSetting},
		"an overflowing sample":  {errorOf(control.Continuous{A: one}.Sample(1e4)), control.ErrNotFinite},
		"two sample times":       {errorOf(control.Feedback(walk, control.System{D: one, Dt: 2})), control.ErrSetting},
		"a negative weight": {
			errorOf(control.LQR(walk, control.Cost{Q: scalar(-1), R: one})), control.ErrNotSemidefinite,
		},
		"too large a cross term": {
			errorOf(control.LQR(walk, control.Cost{Q: one, R: one, S: scalar(2)})), control.ErrNotSemidefinite,
		},
		"a free integrator": {
			errorOf(control.LQR(walk, control.Cost{Q: scalar(0), R: one})), control.ErrNoStabilizingSolution,
		},
		"too many references": {errorOf(control.LQI(control.System{A: one, B: one, C: mattest.Rows(row{1}, row{2})}, unit)),
			control.ErrNotStabilizable},
		"a blind filter": {errorOf(control.Kalman(control.System{A: one, C: scalar(0)},
			control.Noise{Process: one, Sensor: one})), control.ErrNotDetectable},
		"an undriven filter": {errorOf(control.Kalman(walk, control.Noise{Sensor: one})), control.ErrNoStabilizingSolution},
		"an algebraic loop": {errorOf(control.Feedback(control.System{A: one, B: one, D: one}, control.Gain(scalar(-1)))),
			control.ErrUndefined},
		"a wrong controller":    {errorOf(control.Margins(walk, control.Gain(two))), control.ErrShape},
		"margins when unstable": {errorOf(control.Margins(growing, control.Gain(scalar(0.5)))), control.ErrUnstable},
		"a cost when unstable": {errorOf(control.ClosedLoopCost(growing, control.Gain(one), unit, control.Noise{})),
			control.ErrUnstable},
		"a Gramian when unstable":  {errorOf(growing.ControllabilityGramian()), control.ErrUnstable},
		"mixing when unstable":     {errorOf(walk.PinskerMixing(control.Noise{Input: one})), control.ErrUnstable},
		"an integrator's DC gain":  {errorOf(hiddenIntegrator.DCGain()), control.ErrUndefined},
		"a frequency on a pole":    {errorOf(walk.FrequencyResponse(row{0})), control.ErrUndefined},
		"a negative pole's origin": {errorOf(control.System{A: scalar(-0.5)}.Continuous()), control.ErrUndefined},
		"a delay's origin":         {errorOf(control.System{A: scalar(0)}.Continuous()), control.ErrUndefined},
		"no steps":                 {errorOf(walk.Step(0)), control.ErrSetting},
		"a long initial state":     {errorOf(walk.Simulate(3, row{1, 2}, nil)), control.ErrShape},
		"a response that blows up": {errorOf(growing.Step(2000)), control.ErrNotFinite},
		"an unstable draw":         {errorOf(control.RandomPlant(control.PlantSpec{Radius: 1})), control.ErrSetting},
		"an impossible rank":       {errorOf(control.RandomFleet(control.FleetSpec{Rank: 28})), control.ErrSetting},
		"too few observations":     {errorOf(control.RandomExperts(control.ExpertSpec{Observations: 3})), control.ErrSetting},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

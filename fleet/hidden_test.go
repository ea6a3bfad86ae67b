package fleet_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// machine logs only y = C x + D u + level + noise, under its inputs of some steps before.
type machine struct {
	control.System
	delay        int
	level, noise float64
}

func machineOf(dt float64, n int, a, b, c []float64) machine {
	continuous := control.Continuous{
		A: mat.NewDense(n, n, a), B: mat.NewDense(n, len(b)/n, b), C: mat.NewDense(len(c)/n, n, c),
	}
	return machine{System: mattest.Must(continuous.Sample(dt)), noise: 0.02}
}

func scattered(rng *rand.Rand, nominal float64) float64 {
	return nominal * math.Exp(0.15*rng.NormFloat64())
}

func oven(rng *rand.Rand, delay int) machine {
	gain, slow, fast := scattered(rng, 2), scattered(rng, 30), scattered(rng, 6)
	m := machineOf(1, 2, []float64{-1 / slow, 0, 1 / fast, -1 / fast}, []float64{gain / slow, 0}, []float64{0, 1})
	m.delay, m.level = delay, 20+rng.NormFloat64()
	return m
}

// run starts from a state, which may be nil, with no input before. drive gives the inputs from the row and its outputs.
func (m machine) run(rng *rand.Rand, name string, rows int, start []float64, drive func(k int,
	y []float64) []float64) datasets.Trajectory {
	a, b, c := linalg.From(m.A), linalg.From(m.B), linalg.From(m.C)
	x, y, u := make([]float64, a.Rows), linalg.Gaussian(rng, rows, c.Rows).Scale(m.noise), linalg.New(rows, b.Cols)
	copy(x, start)
	for k := range rows {
		floats.Add(y.Row(k), c.MulVec(x))
		floats.AddConst(m.level, y.Row(k))
		copy(u.Row(k), drive(k, y.Row(k)))
		x = floats.AddScaledTo(x, a.MulVec(x), m.noise/10, linalg.Gaussian(rng, 1, a.Rows).Data)
		if k >= m.delay {
			floats.Add(x, b.MulVec(u.Row(k-m.delay)))
		}
	}
	return datasets.Trajectory{Plant: name, States: y.Dense(), Inputs: u.Dense(), Dt: m.Dt}
}

func (m machine) stepTest(rng *rand.Rand, name string, rows int) datasets.Trajectory {
	return m.run(rng, name, rows, nil, func(k int, _ []float64) []float64 { return []float64{float64(min(k/12, 1))} })
}

// shaken holds random inputs for some rows at a time, and starts in motion.
func (m machine) shaken(rng *rand.Rand, name string, rows, hold int) datasets.Trajectory {
	n, inputs := m.B.Dims()
	held := linalg.Gaussian(rng, rows, inputs)
	return m.run(rng, name, rows, linalg.Gaussian(rng, 1, n).Data, func(k int, _ []float64) []float64 {
		return held.Row(k / hold)
	})
}

func (m machine) gain() float64 { return mattest.Must(m.DCGain()).At(0, 0) }

var fromOutputs = fleet.Settings{Outputs: []string{"x1"}, Inputs: []string{"u1"}}

func fitHidden(t *testing.T, logs datasets.Trajectories, change func(*fleet.Settings)) *fleet.Model {
	t.Helper()
	settings := fromOutputs
	if change != nil {
		change(&settings)
	}
	return reloaded(t, mattest.Must(fleet.Fit(t.Context(), logs, settings)))
}

func reloaded(t *testing.T, model *fleet.Model) *fleet.Model {
	t.Helper()
	again := new(fleet.Model)
	if err := again.UnmarshalJSON(mattest.Must(model.MarshalJSON())); err != nil {
		t.Fatal(err)
	}
	return again
}

// ovenFleet is a fleet's model from one step test each.
func ovenFleet(rng *rand.Rand) *fleet.Model {
	var logs datasets.Trajectories
	for i := range 10 {
		logs = append(logs, oven(rng, 4+i%3).stepTest(rng, fmt.Sprint("oven", i), 200))
	}
	return mattest.Must(fleet.Fit(context.Background(), logs, fromOutputs))
}

var ovens = sync.OnceValue(func() *fleet.Model { return ovenFleet(mattest.Seeded(1)) })

func holds(interval fleet.Interval, truth float64) bool {
	return interval.Low != nil && *interval.Low <= truth && (interval.High == nil || truth <= *interval.High)
}

func TestOneShortStepTestGivesANewMachineWithIntervalsThatCover(t *testing.T) {
	sweep(t)
	rng := mattest.Seeded(2)
	var accurate, gains, delays, predictions share
	// Newcomers share the error of their fleet's prior, so coverage shows only over several fleets.
	for range 4 {
		var machines []machine
		var given, later datasets.Trajectories
		known := reloaded(t, ovenFleet(rng))
		for i := range 30 {
			m, name := oven(rng, 4+i%3), fmt.Sprintf("new%03d", i)
			machines, given = append(machines, m), append(given, m.stepTest(rng, name, 70))
			later = append(later, m.shaken(rng, name, 150, 30))
		}
		fitted := reloaded(t, fewShot(t, known, given))
		for i, p := range fitted.Plants {
			// A later log may hardly move, and then has a large relative error under any model.
			accurate.add(freeRunError(t, fitted, later[i:i+1]) < 0.1)
			d := mattest.Must(fitted.Describe(fleet.DescribeSettings{Plant: p.Name}))
			gains.add(holds(d.DCGains[0].Interval, machines[i].gain()))
			delays.add(holds(d.Delays[0].Interval, float64(machines[i].delay)))
		}
		for _, settings := range []fleet.PredictSettings{{Horizon: fleet.FreeRun, WarmUp: 20}, {Horizon: 10}} {
			settings.ErrorBars = true
			mattest.Must(fleet.Predict(t.Context(), fitted, later[:10], settings, func(p fleet.Prediction) error {
				predictions.add(p.Std != nil && math.Abs(p.Predicted[0]-p.Measured[0]) <= 1.96*p.Std[0])
				return nil
			}))
		}
	}
	accurate.expect(t, "free runs within a tenth", 0.7, 1)
	gains.expect(t, "gains", 0.92, 0.98)
	delays.expect(t, "dead times", 0.92, 1)
	predictions.expect(t, "predictions", 0.92, 0.98)
}

func TestADeadTimeOfAHundredSamplesIsFoundInOnePlant(t *testing.T) {
	for _, hold := range []int{1, 40} {
		rng := mattest.Seeded(hold)
		m := oven(rng, 100)
		model := fitHidden(t, datasets.Trajectories{m.shaken(rng, "it", 1500, hold)}, nil)
		d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
		if model.Order() != 2 || len(d.Doubts) > 0 {
			t.Fatalf("order %d, with the doubts %q", model.Order(), d.Doubts)
		}
		mattest.Within(t, "the dead time", d.Delays[0].Seconds, 100, 1)
		mattest.Within(t, "the gain of the whole system",
			mattest.Must(model.System(&model.Plants[0]).DCGain()).At(0, 0)/m.gain(), 1, 0.05)
	}
}

// A slow plant's response is spread so thinly that lags which stop short of its dead time leave white residuals.
func TestADeadTimeThatPassesForWhiteIsADoubt(t *testing.T) {
	heaters := datasets.Files{Paths: []string{"../examples/heaters"}}
	for lags, isMissed := range map[int]bool{6: true, 16: false} {
		model := mattest.Must(fleet.Fit(t.Context(), heaters,
			fleet.Settings{States: []string{"temp_C"}, Inputs: []string{"power_pct"}, Lags: lags, Horizon: 1}))
		if !model.Whiteness.White || model.Plants[0].Has(fleet.Delayed) != isMissed {
			t.Errorf("with %d lags: %+v, and the warnings %v", lags, model.Whiteness, model.Plants[0].Warnings)
		}
	}
}

func responseError(got, want control.System, frequencies ...float64) (worst float64) {
	truths := mattest.Must(want.FrequencyResponse(frequencies))
	for f, response := range mattest.Must(got.FrequencyResponse(frequencies)) {
		gap := cmplxs.Distance(response.RawCMatrix().Data, truths[f].RawCMatrix().Data, 2)
		worst = max(worst, gap/cmplxs.Norm(truths[f].RawCMatrix().Data, 2))
	}
	return worst
}

// underPD logs a plant under a controller with dither.
func (m machine) underPD(rng *rand.Rand, name string, rows int, p, d, dither float64) datasets.Trajectory {
	last, pushes := m.level, linalg.Gaussian(rng, 1, rows).Scale(dither).Data
	return m.run(rng, name, rows, nil, func(k int, y []float64) []float64 {
		u := -p*(y[0]-m.level) - d*(y[0]-last)/m.Dt + pushes[k/4]
		last = y[0]
		return []float64{u}
	})
}

func TestUnstableAndIntegratingPlantsAreFoundUnderFeedback(t *testing.T) {
	for name, spring := range map[string]float64{"unstable": 4, "integrating": 0} {
		rng := mattest.Seeded(3)
		m := machineOf(0.05, 2, []float64{0, 1, spring, -1}, []float64{0, 5}, []float64{1, 0})
		m.noise, m.level = 0.002, 3
		model := fitHidden(t, datasets.Trajectories{m.underPD(rng, name, 1500, 3, 0.8, 1)}, nil)
		d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
		if got := responseError(model.System(&model.Plants[0]), m.System, 1, 3, 10); got > 0.03 || len(d.Doubts) > 0 ||
			d.Integrates != (spring == 0) {
			t.Errorf("the %s plant's response is off by %.3f: %+v", name, got, d)
		}
	}
}

// reactor logs an unstable plant under a PI, with steps of its setpoint and a slow random load.
func reactor(rng *rand.Rand, name string, rows int, loads float64) datasets.Trajectory {
	m := machineOf(0.5, 2, []float64{scattered(rng, 0.05), 0, 0.5, -0.5}, []float64{0.05, 0}, []float64{0, 1})
	m.noise, m.delay = 0.01, 2
	setpoints, logged, load, integral := steps(rng, rows, 170), linalg.New(rows, 1), 0.0, 0.0
	log := m.run(rng, name, rows, nil, func(k int, y []float64) []float64 {
		e := setpoints.Data[k]*float64(min(k/40, 1))/2 - y[0]
		integral, load = integral+0.05*e, 0.99*load+loads*rng.NormFloat64()
		logged.Data[k] = 3*e + integral
		return []float64{logged.Data[k] + load}
	})
	log.Inputs = logged.Dense()
	return log
}

func TestUnstablePlantsUnderALoadAreNotTakenForStableOnes(t *testing.T) {
	for plants, loads := range map[int]float64{1: 0.018, 4: 0.05} {
		for seed := range 4 {
			rng, logs := mattest.Seeded(seed), make(datasets.Trajectories, plants)
			for i := range logs {
				logs[i] = reactor(rng, fmt.Sprint(i), 900, loads)
			}
			model := fitHidden(t, logs, nil)
			if pole := real(mattest.Must(model.System(&model.Plants[0]).Poles())[0].Z); !(pole > 1.01) {
				t.Errorf("%d plants of seed %d get %s, with a pole at %g", plants, seed, model.Form(), pole)
			}
		}
	}
}

func TestALagBehindAResonanceKeepsItsGainAndItsDeadTime(t *testing.T) {
	const omega = 0.094
	m := machineOf(1, 3, []float64{0, omega, 0, -omega, -0.1 * omega, 0, 0.025, 0, -0.025}, []float64{0, 2 * omega, 0},
		[]float64{0, 0, 1})
	m.delay = 12
	for seed := range 3 {
		log := m.stepTest(mattest.Seeded(seed), "it", 200)
		d := mattest.Must(fitHidden(t, datasets.Trajectories{log}, nil).Describe(fleet.DescribeSettings{}))
		if gain := d.DCGains[0]; !holds(gain.Interval, 2) || math.Abs(gain.Value-2) > 0.3 {
			t.Errorf("seed %d gives a gain of %g, from %g to %g", seed, gain.Value, *gain.Low, *gain.High)
		}
		mattest.Within(t, "the dead time", d.Delays[0].Seconds, 12, 2)
	}
}

func TestManyShortRunsKeepTheirOwnStartsAndOffsets(t *testing.T) {
	rng := mattest.Seeded(4)
	m := machineOf(1, 3, []float64{-0.1, 0.5, 0, -0.5, -0.1, 0.1, 0, 0, -0.3}, []float64{0.3, 0, 0, 0.1, 0.1, 0.4},
		[]float64{1, 0, 0, 0, 0.5, 1})
	var logs datasets.Trajectories
	for range 40 {
		m.level = 3 * rng.NormFloat64()
		logs = append(logs, m.shaken(rng, "it", 40, 3))
	}
	model := fitHidden(t, logs, func(s *fleet.Settings) {
		s.Outputs, s.Inputs = []string{"x1", "x2"}, []string{"u1", "u2"}
	})
	d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
	if got := responseError(model.System(&model.Plants[0]), m.System, 0, 0.1, 0.5, 1); got > 0.02 || model.Order() != 3 {
		t.Fatalf("order %d has a response that is off by %.3f", model.Order(), got)
	}
	mattest.Within(t, "the resonance", d.Modes[0].Hertz*2*math.Pi, math.Hypot(0.1, 0.5), 0.002)
	mattest.Within(t, "the time constant", d.TimeConstants[0].Seconds, 1/0.3, 0.05)
}

func TestFeedthroughAndDisturbancesReachThePredictions(t *testing.T) {
	rng := mattest.Seeded(5)
	m := machineOf(1, 1, []float64{-0.2}, []float64{0.2, -0.4}, []float64{1})
	log := m.shaken(rng, "it", 500, 2)
	y := linalg.From(log.States).AddMul(1, linalg.From(log.Inputs), linalg.Shaped(2, 1, []float64{0.7, 0.3}))
	u := linalg.From(log.Inputs)
	log.States, log.Inputs, log.Disturbances = y.Dense(), u.ColRange(0, 1).Dense(), u.ColRange(1, 2).Dense()
	model := fitHidden(t, datasets.Trajectories{log}, func(s *fleet.Settings) {
		s.Inputs, s.Disturbances, s.Feedthrough, s.Order = []string{"u1"}, []string{"u2"}, true, 1
		s.Delays = map[string]int{"*": 0}
	})
	p := model.Plants[0]
	mattest.Near(t, "[D Dd]", linalg.Beside(linalg.From(p.D), linalg.From(p.Dd)).Dense(),
		mattest.Rows([]float64{0.7, 0.3}), 0.01)
	// The exported matrices alone must filter the log down to its noise.
	x, squares := make([]float64, len(p.Offset)), 0.0
	for k := range y.Rows {
		u := u.Row(k)
		e := y.At(k, 0) - linalg.From(p.C).MulVec(x)[0] - p.D.At(0, 0)*u[0] - p.Dd.At(0, 0)*u[1] - p.OutputOffset[0]
		whole := linalg.Beside(linalg.From(p.A), linalg.From(p.B), linalg.From(p.Bd), linalg.From(p.L))
		if floats.AddTo(x, whole.MulVec(slices.Concat(x, u, []float64{e})), p.Offset); k >= 100 {
			squares += e * e
		}
	}
	mattest.Within(t, "the RMS of e", math.Sqrt(squares/400), m.noise, 0.003)
	if got := freeRunError(t, model, datasets.Trajectories{log}); got > 0.03 {
		t.Errorf("the free run's error is %.3f", got)
	}
}

func TestAMachineFromAnotherFleetLeavesItsPrior(t *testing.T) {
	rng := mattest.Seeded(6)
	alien := machineOf(1, 2, []float64{-0.1, 0, 0.4, -0.4}, []float64{-0.5, 0}, []float64{0, 1})
	alien.delay, alien.level = 3, 20
	fitted := fewShot(t, ovens(), datasets.Trajectories{alien.shaken(rng, "it", 400, 15)})
	p := &fitted.Plants[0]
	mattest.Within(t, "its gain", mattest.Must(fitted.System(p).DCGain()).At(0, 0)/alien.gain(), 1, 0.05)
	if !p.Has(fleet.Stranger) && !p.Has(fleet.Outlier) {
		t.Errorf("its warnings are %q", p.Warnings)
	}
}

func TestFaultsInLogsOfOutputsAreDoubts(t *testing.T) {
	rng := mattest.Seeded(7)
	m := oven(rng, 0)
	undithered := fitHidden(t, datasets.Trajectories{m.underPD(rng, "it", 600, 2, 3, 0)}, nil)
	expectWarning(t, "no dither", &undithered.Plants[0], fleet.Unidentifiable, "follows from the other columns")
	tooLow := fitHidden(t, datasets.Trajectories{oven(rng, 12).shaken(rng, "it", 600, 4)}, func(s *fleet.Settings) {
		s.Order, s.Delays = 1, map[string]int{"u1": 0}
	})
	if d := mattest.Must(tooLow.Describe(fleet.DescribeSettings{})); len(d.Doubts) == 0 ||
		slices.ContainsFunc(d.DCGains, func(g fleet.DCGain) bool { return g.Low != nil }) {
		t.Errorf("a missed dead time gives %+v", d)
	}
}

func TestNeitherNamesNorUnitsMoveHiddenStates(t *testing.T) {
	rng := mattest.Seeded(8)
	var logs datasets.Trajectories
	for i := range 4 {
		logs = append(logs, oven(rng, 3).shaken(rng, fmt.Sprint("oven", i), 200, 10))
	}
	second := func(s *fleet.Settings) { s.Order = 2 }
	want := mattest.Must(fitHidden(t, logs, second).Describe(fleet.DescribeSettings{Plant: "oven1"}))
	for i := range logs {
		logs[i].Plant = fmt.Sprint("other", 3*i%4)
		logs[i].States = linalg.From(logs[i].States).Scale(1000).AddToRows(1, []float64{273}).Dense()
	}
	got := mattest.Must(fitHidden(t, logs, second).Describe(fleet.DescribeSettings{Plant: "other3"}))
	mattest.Within(t, "a steady-state gain", got.DCGains[0].Value/1000, want.DCGains[0].Value, 1e-4)
}

func TestWrongCallsForHiddenStatesNameTheirCause(t *testing.T) {
	rng := mattest.Seeded(9)
	logs := datasets.Trajectories{oven(rng, 2).shaken(rng, "it", 80, 5)}
	for says, change := range map[string]func(*fleet.Settings){
		"but not both":                func(s *fleet.Settings) { s.States = s.Outputs },
		"cannot support order 9":      func(s *fleet.Settings) { s.Order = 9 },
		"takes up to 600 parameters":  func(s *fleet.Settings) { s.Order = 1 << 60 },
		"longest run has 80":          func(s *fleet.Settings) { s.Delays = map[string]int{"u1": 90} },
		"which is not from 0 to 1000": func(s *fleet.Settings) { s.Delays = map[string]int{"u1": -1} },
		"[Settings.Delays]: ":         func(s *fleet.Settings) { s.Delays = map[string]int{"x1": 1} },
		"take no [Settings.Lags]":     func(s *fleet.Settings) { s.Lags = 2 },
		"are for hidden states":       func(s *fleet.Settings) { s.Outputs, s.Order = nil, 2 },
	} {
		settings := fromOutputs
		change(&settings)
		if _, err := fleet.Fit(t.Context(), logs, settings); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want an error with %q, and got %v", says, err)
		}
	}
	changed := reloaded(t, ovens())
	if changed.Plants[0].A.Set(0, 0, 0.5); !errors.Is(changed.Check(), fleet.ErrModel) {
		t.Error("a changed A passes, though predictions would not use it")
	}
}

func TestALaggedModelIsDescribedToo(t *testing.T) {
	rng := mattest.Seeded(10)
	r := drawRigs(rng, "tank", 1)[0].late(3)
	model, _ := fitAlone(t, fleet.Settings{}, r.log(rng, 3000))
	d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
	if gain := mattest.Must(r.DCGain()).At(0, 0); !holds(d.DCGains[0].Interval, gain) || *d.DCGains[0].High > 1.2*gain {
		t.Errorf("the gain is %g, and not %+v", gain, d.DCGains[0])
	}
	mattest.Within(t, "the dead time", d.Delays[0].Seconds, 3*cmp.Or(model.Dt, 1), 1e-9)
}

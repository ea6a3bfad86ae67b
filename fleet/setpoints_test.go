package fleet_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// thermostat logs x1, its setpoint x2 and u1 of an oven under a PID, each rounded to a step.
func thermostat(rng *rand.Rand, name string, rows int, g fleet.Tuning, step float64) datasets.Trajectory {
	m, setpoints := oven(rng, 2), linalg.New(rows, 1)
	held, integral, before := linalg.Gaussian(rng, rows, 1).Scale(3), 0.0, m.level
	log := m.run(rng, name, rows, nil, func(k int, y []float64) []float64 {
		r := 24 + held.Data[k/70]
		setpoints.Data[k], integral = r, integral+r-y[0]
		u := 2 + g.Kp*(g.SetpointWeight*(r-24)-(y[0]-24)) + g.Ki*integral - g.Kd*(y[0]-before)
		before = y[0]
		return []float64{u}
	})
	table := linalg.Beside(linalg.From(log.States), setpoints, linalg.From(log.Inputs))
	for i := 0; i < len(table.Data) && step > 0; i++ {
		table.Data[i] = step * math.Round(table.Data[i]/step)
	}
	log.States, log.Inputs = table.ColRange(0, 2).Dense(), table.ColRange(2, 3).Dense()
	return log
}

var (
	onError = fleet.Settings{Setpoints: map[string]string{"X2": "x1"}}
	plainPI = fleet.Tuning{Kp: 1, Ki: 0.04, SetpointWeight: 1}
)

func thermostats(t *testing.T, rng *rand.Rand, g fleet.Tuning, step float64) *fleet.Model {
	var logs datasets.Trajectories
	for i := range 8 {
		own := g
		own.Kp, own.Ki = scattered(rng, g.Kp), scattered(rng, g.Ki)
		logs = append(logs, thermostat(rng, fmt.Sprint("zone", i), 1000, own, step))
	}
	return reloaded(t, train(t, logs, onError))
}

func expectGains(t *testing.T, model *fleet.Model, want fleet.Tuning, tolerance float64) {
	t.Helper()
	f := model.Following(&model.Plants[0])[0]
	if !f.OnError || f.Integrates != (want.Ki > 0) || f.Integrates != (len(f.Tunings) == 1) {
		t.Fatalf("%+v is imitated as %+v", want, f)
	}
	for _, got := range f.Tunings {
		mattest.Within(t, "Kp", got.Kp, want.Kp, tolerance*want.Kp)
		mattest.Within(t, "Ki", got.Ki, want.Ki, 2*tolerance*want.Ki)
		mattest.Within(t, "Kd", got.Kd, want.Kd, 3*tolerance*want.Kd)
		mattest.Within(t, "the setpoint's weight", got.SetpointWeight, want.SetpointWeight, tolerance)
	}
}

func TestExpertsGetTheirFormsAndGains(t *testing.T) {
	tunings := []fleet.Tuning{plainPI, {Kp: 1, SetpointWeight: 1}, {Kp: 1.5, Ki: 0.06, Kd: 3, SetpointWeight: 0.5}}
	for step, tolerance := range map[float64]float64{0: 1e-4, 0.02: 0.08} {
		for _, usual := range tunings[:2] {
			rng := mattest.Seeded(1)
			model := thermostats(t, rng, usual, step)
			for _, own := range tunings {
				expectGains(t, reloaded(t, fewShot(t, model, datasets.Trajectories{thermostat(rng, "new", 600, own, step)})),
					own, tolerance)
			}
		}
	}
}

func TestAnImitatedPIFromCoarseLogsLeavesNoError(t *testing.T) {
	rng := mattest.Seeded(2)
	model := thermostats(t, rng, plainPI, 0.2)
	policy := mattest.Must(fewShot(t, model, datasets.Trajectories{thermostat(rng, "new", 100, plainPI, 0.2)}).
		Policy(fleet.PolicySettings{Limits: unlimited}))
	m := oven(rng, 2)
	m.noise = 0
	y := m.run(rng, "", 2000, nil, func(k int, y []float64) []float64 {
		if k == 1000 {
			_ = policy.Setpoint([]float64{30}) // It is finite.
		}
		return []float64{mattest.Must(policy.Step([]float64{y[0], 26}, nil))[0] - 5}
	}).States
	mattest.Within(t, "the temperature at the logged setpoint", y.At(999, 0), 26, 1e-6)
	mattest.Within(t, "the temperature at one that was set", y.At(1999, 0), 30, 1e-6)

	loops := mattest.Must(fleet.CloseLoops(model, mattest.Must(fleet.FittedDynamics(ovens())),
		fleet.LoopSettings{Plant: "oven0"}))
	if !loops[0].Stable || loops[0].Stability == nil {
		t.Errorf("the loop is %+v", loops[0])
	}
}

func TestTrackingKeepsAnExpertsForm(t *testing.T) {
	rng := mattest.Seeded(3)
	model, retuned := thermostats(t, rng, plainPI, 0.05), fleet.Tuning{Kp: 1.4, Ki: 0.03, SetpointWeight: 1}
	for _, settings := range []fleet.TrackSettings{{Plant: "new"}, {Plant: "zone0", Memory: 500}} {
		tracker := mattest.Must(fleet.NewTracker(model, settings))
		mattest.Must(tracker.Follow(t.Context(), datasets.Trajectories{thermostat(rng, "new", 4000, retuned, 0.05)}, nil))
		expectGains(t, reloaded(t, mattest.Must(tracker.Model())), retuned, 0.08)
	}
}

func TestSetpointsMustPairTwoStates(t *testing.T) {
	logs := datasets.Trajectories{thermostat(mattest.Seeded(1), "zone", 200, plainPI, 0)}
	for _, setpoints := range []map[string]string{{"x1": "x1"}, {"x1": "u1"}, {"x3": "x1"}, {"x1": "x2", "x2": "x1"}} {
		_, err := fleet.Fit(t.Context(), logs, fleet.Settings{Kind: datasets.Imitation, Setpoints: setpoints})
		if !errors.Is(err,
			datasets.ErrColumn) {
			t.Errorf("%v gave %v", setpoints, err)
		}
	}
	if _, err := fleet.Fit(t.Context(), logs, onError); !errors.Is(err, datasets.ErrSetting) {
		t.Errorf("an identification gave %v", err)
	}
}

func TestAPIThatSaturatesKeepsItsGainsWhateverItsAntiWindup(t *testing.T) {
	want := fleet.Tuning{Kp: 4, Ki: 0.25, SetpointWeight: 1}
	for name, wound := range map[string]func(sum, e, asked, applied float64) float64{
		"none":             func(sum, e, _, _ float64) float64 { return sum + want.Ki*e },
		"back-calculation": func(sum, e, asked, applied float64) float64 { return sum + want.Ki*e + (applied-asked)/5 },
		"clamping": func(sum, e, asked, applied float64) float64 {
			if asked != applied {
				return sum
			}
			return sum + want.Ki*e
		},
	} {
		rng, rows, y, sum, r := mattest.Seeded(1), linalg.New(1500, 3), 20.0, 0.0, 0.0
		for k := range rows.Rows {
			if k%100 == 0 {
				r = 25 + 45*rng.Float64()
			}
			measured := y + 0.05*rng.NormFloat64()
			asked := (want.Kp+want.Ki)*(r-measured) + sum
			applied := min(max(asked, 0), 100)
			copy(rows.Row(k), []float64{measured, r, applied})
			sum, y = wound(sum, r-measured, asked, applied), y+(20+0.8*applied-y)/20
		}
		logs := datasets.Trajectories{
			{Plant: name, Dt: 1, States: rows.ColRange(0, 2).Dense(), Inputs: rows.ColRange(2, 3).Dense()},
		}
		settings := onError
		expectWarning(t, name, &train(t, logs, settings).Plants[0], fleet.Saturated, "seems to saturate")
		settings.Limits = map[string]fleet.Limit{"u1": {Low: 0, High: 100}}
		model := train(t, logs, settings)
		expectGains(t, model, want, 1e-3)
		tracker := mattest.Must(fleet.NewTracker(model, fleet.TrackSettings{Plant: "new"}))
		mattest.Must(tracker.Follow(t.Context(), logs, nil))
		expectGains(t, mattest.Must(tracker.Model()), want, 0.01)
	}
}

func TestRoundingLeavesAPIDsGainsApart(t *testing.T) {
	want := fleet.Tuning{Kp: 1.5, Ki: 0.04, Kd: 6, SetpointWeight: 1}
	for seed := range 4 {
		log := thermostat(mattest.Seeded(seed), "it", 900, want, 0.02)
		expectGains(t, train(t, datasets.Trajectories{log}, onError), want, 0.05)
	}
}

// filteredPID logs x1, its setpoint x2 and u1 of an oven under a PID whose derivative acts on the error.
func filteredPID(rng *rand.Rand, g fleet.Tuning) datasets.Trajectory {
	const rows = 800
	m, setpoints := oven(rng, 2), linalg.New(rows, 1)
	held, integral, slope, before := linalg.Gaussian(rng, rows, 1).Scale(3), 0.0, 0.0, 0.0
	log := m.run(rng, "it", rows, nil, func(k int, y []float64) []float64 {
		setpoints.Data[k] = 24 + held.Data[k/70]
		e := setpoints.Data[k] - y[0]
		integral, slope, before = integral+e, (g.Filter*slope+e-before)/(1+g.Filter), e
		return []float64{math.Round(100*(g.Kp*e+g.Ki*integral+g.Kd*slope)) / 100}
	})
	log.States = linalg.Beside(linalg.From(log.States), setpoints).Dense()
	return log
}

func TestADerivativesFilterIsFoundByDefault(t *testing.T) {
	for filter, inputLags := range map[float64]int{0: 1, 0.6: 2} {
		want := fleet.Tuning{Kp: 1.5, Ki: 0.06, Kd: 6, Filter: filter, SetpointWeight: 1}
		model := train(t, datasets.Trajectories{filteredPID(mattest.Seeded(1), want)}, onError)
		if expectGains(t, model, want, 0.02); model.InputLags != inputLags {
			t.Errorf("a filter of %g gave %d input lags", filter, model.InputLags)
		}
	}
}

func TestAGainThatIsUnstableByItselfIsNotExported(t *testing.T) {
	limits := fleet.PolicySettings{Limits: map[string]fleet.Limit{"u1": {Low: -99, High: 99}}}
	for pole, isSound := range map[float64]bool{1: true, 1.03: false} {
		rng, u, before := mattest.Seeded(1), 0.0, 24.0
		log := oven(rng, 0).run(rng, "it", 800, nil, func(_ int, y []float64) []float64 {
			u, before = pole*u-2*(y[0]-24)+1.85*(before-24)+0.05*rng.NormFloat64(), y[0]
			return []float64{u}
		})
		_, err := train(t, datasets.Trajectories{log}, fleet.Settings{Lags: 2, InputLags: 1, Horizon: 1}).Policy(limits)
		if isSound != (err == nil) || !isSound && !strings.Contains(err.Error(), "unstable by itself") {
			t.Errorf("with a pole at %g: %v", pole, err)
		}
	}
}

func TestAKickThatALimitCutsShortIsNotTakenBack(t *testing.T) {
	for _, filter := range []float64{0, 0.6} {
		g := fleet.Tuning{Kp: 1.5, Ki: 0.06, Kd: 6, Filter: filter}
		model := train(t, datasets.Trajectories{filteredPID(mattest.Seeded(1), g)}, onError)
		policy := mattest.Must(model.Policy(fleet.PolicySettings{Limits: map[string]fleet.Limit{"u1": {Low: -10, High: 10}}}))
		before := mattest.Must(policy.Step([]float64{24, 24}, nil))[0]
		for k := range 10 {
			if u := mattest.Must(policy.Step([]float64{24, 29}, nil))[0]; u <= before {
				t.Errorf("with a filter of %g, %d steps after the setpoint rose the input is %g, from %g", filter, k, u, before)
			}
		}
	}
}

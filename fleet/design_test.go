package fleet_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// identified is a true machine, and its model from one log.
type identified struct {
	machine
	model *fleet.Model
}

func identify(m machine, settings fleet.Settings) func() identified {
	return sync.OnceValue(func() identified {
		log := m.shaken(mattest.Seeded(1), "rig", 1500, 15)
		if inputs := linalg.From(log.Inputs); settings.Disturbances != nil {
			log.Inputs, log.Disturbances = inputs.ColRange(0, 1).Dense(), inputs.ColRange(1, 2).Dense()
		}
		return identified{m, mattest.Must(fleet.Fit(context.Background(), datasets.Trajectories{log}, settings))}
	})
}

func (m machine) late(delay int) machine {
	m.delay = delay
	return m
}

var (
	secondOrder  = fleet.Settings{Outputs: []string{"x1"}, Inputs: []string{"u1"}, Order: 2}
	servoMachine = machineOf(0.1, 2, []float64{0, 1, 0, -1.5}, []float64{0, 1.5}, []float64{1, 0})
	tanksMachine = machineOf(1, 2, []float64{-0.08, 0.02, 0.02, -0.05},
		[]float64{0.1, 0.03, 0.02, 0.08}, []float64{1, 0, 0, 1})
	servo = identify(servoMachine.late(2), secondOrder)
	// A boiler's level first goes the wrong way: (1 − 6s)/((1 + 12s)(1 + 4s)).
	boiler = identify(machineOf(1, 2, []float64{-1. / 12, 0, 0, -1. / 4}, []float64{1. / 12, 1. / 4},
		[]float64{2.25, -1.25}),
		secondOrder)
	tanks = identify(tanksMachine.late(3),
		fleet.Settings{Outputs: []string{"x1", "x2"}, Inputs: []string{"u1", "u2"}, Order: 2})
	laggedTanks = identify(tanksMachine, fleet.Settings{})
	// A room's second input is the weather.
	room = identify(machineOf(1, 1, []float64{-0.05}, []float64{0.1, 0.08}, []float64{1}),
		fleet.Settings{Outputs: []string{"x1"}, Inputs: []string{"u1"}, Disturbances: []string{"d1"}, Order: 1})
)

func policyOf(t *testing.T, d *fleet.Design, limits map[string]fleet.Limit) *fleet.Policy {
	all := maps.Clone(unlimited)
	maps.Copy(all, limits)
	return mattest.Must(reloaded(t, d.Model).Policy(fleet.PolicySettings{Limits: all, Force: true}))
}

// follow runs a policy on the true machine with no noise. Halfway through, a load is added to every input.
func (m machine) follow(policy *fleet.Policy, rows int, setpoints []float64, load float64) linalg.Matrix {
	m.noise = 0
	return linalg.From(m.run(mattest.Seeded(1), "", rows, nil, func(k int, y []float64) []float64 {
		if err := policy.Setpoint(setpoints); err != nil {
			panic(err)
		}
		u := slices.Clone(mattest.Must(policy.Step(y, nil)))
		floats.AddConst(load*float64(2*k/rows), u)
		return u
	}).States)
}

// peakSensitivity is that of a design with one input and one output, on the true machine.
func (m machine) peakSensitivity(d *fleet.Design) (peak float64) {
	frequencies := floats.LogSpan(make([]float64, 600), 1e-4/m.Dt, math.Pi/m.Dt)
	controller := mattest.Must(d.Model.Controller(&d.Model.Plants[0]).FrequencyResponse(frequencies))
	for k, plant := range mattest.Must(m.FrequencyResponse(frequencies)) {
		loop := plant.At(0, 0) * controller[k].At(0, 0) * cmplx.Rect(1, -frequencies[k]*m.Dt*float64(m.delay))
		peak = max(peak, 1/cmplx.Abs(1+loop))
	}
	return peak
}

func TestLoopsSettleAtTheirSetpointsUnderLoad(t *testing.T) {
	lqr := func(model *fleet.Model) (*fleet.Design, error) {
		return fleet.LQR(model, fleet.LQRSettings{Integral: []string{"x*"}})
	}
	pid := func(derivative bool) func(*fleet.Model) (*fleet.Design, error) {
		return func(model *fleet.Model) (*fleet.Design, error) {
			return fleet.PID(model, fleet.PIDSettings{Output: "x1", Input: "u1", Derivative: derivative})
		}
	}
	for plant, rig := range map[string]func() identified{
		"servo": servo, "boiler": boiler, "tanks": tanks, "lagged tanks": laggedTanks,
	} {
		for method, design := range map[string]func(*fleet.Model) (*fleet.Design, error){
			"LQR": lqr, "PI": pid(false), "PID": pid(true),
		} {
			t.Run(plant+", "+method, func(t *testing.T) {
				const rows = 1600
				r := rig()
				d := mattest.Must(design(r.model))
				if !d.Vouched || len(d.Steps) != len(d.Controlled) {
					t.Errorf("there are the doubts %q, and %d steps", d.Doubts, len(d.Steps))
				}
				setpoints := []float64{3, 2}[:len(d.Controlled)]
				y := r.follow(policyOf(t, d, map[string]fleet.Limit{"*": {Low: -2, High: 3.5}}), rows, setpoints, 0.3)
				for i, wanted := range setpoints {
					mattest.Within(t, "the output before the load", y.At(rows/2-1, i), wanted, 1e-3)
					mattest.Within(t, "the output under load", y.At(rows-1, i), wanted, 1e-3)
					mattest.Within(t, "the highest output", slices.Max(y.Col(i)[:rows/2]), wanted, 0.1*wanted)
				}
				if len(r.model.States) == 1 {
					mattest.Within(t, "the true peak sensitivity", r.peakSensitivity(d), d.PeakSensitivities[0],
						0.1*d.PeakSensitivities[0])
				}
				if d.Tuning != nil && d.PeakSensitivities[0] > 1.61 {
					t.Errorf("the peak sensitivity is %g", d.PeakSensitivities[0])
				}
			})
		}
	}
}

func TestStepFiguresAreThoseOfTheLoop(t *testing.T) {
	r := boiler()
	d := mattest.Must(fleet.PID(r.model, fleet.PIDSettings{}))
	y, step := r.follow(policyOf(t, d, nil), 600, []float64{1}, 0).Col(0), d.Steps[0]
	mattest.Within(t, "the undershoot", -100*slices.Min(y), step.Undershoot, 1)
	mattest.Within(t, "the overshoot", 100*(slices.Max(y)-1), step.Overshoot, 1)
	slices.Reverse(y)
	settled := len(y) - slices.IndexFunc(y, func(v float64) bool { return math.Abs(v-1) > 0.02 })
	mattest.Within(t, "the settling time", float64(settled), step.Settling, 0.2*step.Settling)
}

func TestATuningIsItsPolicy(t *testing.T) {
	d := mattest.Must(fleet.PID(servo().model, fleet.PIDSettings{Derivative: true}))
	policy, g, dt := policyOf(t, d, nil), d.Tuning, d.Model.Dt
	start := []float64{d.Setpoint["x1"]}
	signals, rest := linalg.Gaussian(mattest.Seeded(1), 50, 2), mattest.Must(policy.Step(start, nil))[0]
	var integral, slope, before float64
	for k := range signals.Rows {
		r, y := signals.At(k, 0), signals.At(k, 1)
		integral, slope, before = integral+(r-y)*dt, (g.Filter*slope+y-before)/(g.Filter+dt), y
		if err := policy.Setpoint([]float64{start[0] + r}); err != nil {
			t.Fatal(err)
		}
		got := mattest.Must(policy.Step([]float64{start[0] + y}, nil))[0]
		mattest.Within(t, "the input", got, rest+g.Kp*(g.SetpointWeight*r-y)+g.Ki*integral-g.Kd*slope, 1e-8)
	}
}

func TestATakeoverHasNoBump(t *testing.T) {
	r := tanks()
	for _, integral := range [][]string{nil, {"x1"}, {"x*"}} {
		policy := policyOf(t, mattest.Must(fleet.LQR(r.model, fleet.LQRSettings{Integral: integral})), nil)
		inputs := []float64{1, -0.5}
		outputs := linalg.From(mattest.Must(r.DCGain())).MulVec(inputs)
		bump := floats.Distance(mattest.Must(policy.Step(outputs, nil)), inputs, math.Inf(1))
		err := errors.Join(policy.Start(outputs, nil, inputs), policy.Setpoint(outputs[:len(policy.Controlled)]))
		if err != nil {
			t.Fatal(err)
		}
		for k, tolerance := range []float64{0, bump / 10} {
			if u := mattest.Must(policy.Step(outputs, nil)); floats.Distance(u, inputs, math.Inf(1)) > tolerance {
				t.Errorf("with integrals of %q, step %d gives %v", integral, k, u)
			}
		}
	}
}

func TestAMeasuredDisturbanceIsMetBeforeItShows(t *testing.T) {
	r := room()
	r.noise = 0
	for _, d := range []*fleet.Design{
		mattest.Must(fleet.LQR(r.model, fleet.LQRSettings{
			Integral: []string{"x1"}, Setpoint: map[string]float64{"x1": 0, "d1": 0},
		})),
		mattest.Must(fleet.PID(r.model, fleet.PIDSettings{Setpoint: map[string]float64{"x1": 0, "d1": 0}})),
	} {
		policy := policyOf(t, d, nil)
		worst := func(told float64) float64 {
			policy.Reset()
			return linalg.From(r.run(mattest.Seeded(1), "", 200, nil, func(k int, y []float64) []float64 {
				weather := float64(min(k/50, 1))
				return []float64{mattest.Must(policy.Step(y, []float64{told * weather}))[0], weather}
			}).States).RowRange(50, 200).MaxAbs()
		}
		if with, without := worst(1), worst(0); with > without/5 {
			t.Errorf("the largest error is %g with feedforward, and %g without", with, without)
		}
	}
}

// heatedRoom also follows the weather through a lag.
func heatedRoom(weatherLag, weatherSize float64) datasets.Trajectories {
	rng, y, u := mattest.Seeded(1), linalg.New(900, 1), linalg.New(900, 2)
	levels, heat, weather := linalg.Gaussian(rng, 30, 2), 0.0, 0.0
	for k := range y.Rows {
		y.Data[k] = heat + weather + 0.01*rng.NormFloat64()
		copy(u.Row(k), []float64{levels.At(k/47, 0), weatherSize * levels.At(k/71, 1)})
		heat, weather = heat+(2*u.At(max(k-3, 0), 0)-heat)/20, weather+(u.At(k, 1)-weather)/weatherLag
	}
	return datasets.Trajectories{{
		Plant: "room", Dt: 1, States: y.Dense(), Inputs: u.ColRange(0, 1).Dense(), Disturbances: u.ColRange(1, 2).Dense(),
	}}
}

var roomOutputs = fleet.Settings{Outputs: []string{"x1"}, Inputs: []string{"u1"}, Disturbances: []string{"d1"}}

func TestAnLQRIgnoresADisturbanceThatHardlyMoved(t *testing.T) {
	lagged := roomOutputs
	lagged.States, lagged.Outputs = lagged.Outputs, nil
	for _, settings := range []fleet.Settings{roomOutputs, lagged} {
		for size, isIgnored := range map[float64]bool{1: false, 1e-4: true} {
			model := mattest.Must(fleet.Fit(t.Context(), heatedRoom(20, size), settings))
			for _, integral := range [][]string{nil, {"x1"}} {
				d := mattest.Must(fleet.LQR(model, fleet.LQRSettings{Integral: integral}))
				answer := func(weather float64) (u []float64) {
					policy := mattest.Must(reloaded(t, d.Model).Policy(fleet.PolicySettings{Limits: unlimited}))
					for k := range 30 {
						u = mattest.Must(policy.Step([]float64{0}, []float64{weather * float64(min(k, 1))}))
					}
					return u
				}
				if move := answer(1)[0] - answer(0)[0]; (move == 0) != isIgnored || (len(d.Ignored) > 0) != isIgnored {
					t.Errorf("with %d lags, integrals %v and a disturbance of %g, the input moves by %g, and %v is ignored",
						model.Lags, integral, size, move, d.Ignored)
				}
			}
		}
	}
}

func TestAnLQRReadsADisturbanceWhoseEffectPasses(t *testing.T) {
	rng := mattest.Seeded(1)
	y, u, heat, settled := linalg.Gaussian(rng, 900, 1).Scale(0.01), steps(rng, 900, 23, 37), 0.0, 0.0
	for k := 1; k < y.Rows; k++ {
		heat += (2*u.At(k-1, 0) - heat) / 5
		y.Data[k] += heat + 3*(u.At(k-1, 1)-settled)
		settled += (u.At(k-1, 1) - settled) / 30
	}
	logs := datasets.Trajectories{{
		Plant: "room", Dt: 1, States: y.Dense(), Inputs: u.ColRange(0, 1).Dense(), Disturbances: u.ColRange(1, 2).Dense(),
	}}
	model := mattest.Must(fleet.Fit(t.Context(), logs, roomOutputs))
	if d := mattest.Must(fleet.LQR(model, fleet.LQRSettings{Integral: []string{"x1"}})); len(d.Ignored) > 0 {
		t.Errorf("%v is ignored", d.Ignored)
	}
}

func TestAPIDFeedsForwardOnlyAsFarAsThatHelps(t *testing.T) {
	tuned := func(weatherLag, weatherSize float64) float64 {
		model := mattest.Must(fleet.Fit(t.Context(), heatedRoom(weatherLag, weatherSize), roomOutputs))
		d := mattest.Must(fleet.PID(model, fleet.PIDSettings{}))
		mattest.Must(reloaded(t, d.Model).Policy(fleet.PolicySettings{Limits: unlimited}))
		return d.Feedforward[0]
	}
	mattest.Within(t, "the feedforward of a disturbance as quick as the input", tuned(20, 1), -0.5, 0.05)
	mattest.Within(t, "that of a far slower one", tuned(200, 1), -0.08, 0.06)
	mattest.Within(t, "that of one that hardly moved", tuned(20, 1e-4), 0, 0)
}

func TestAnAngleGoesTheShortWayRound(t *testing.T) {
	r := servo()
	model := *r.model
	model.Angles, r.noise = map[string]float64{"x1": 0}, 0
	for _, d := range []*fleet.Design{
		mattest.Must(fleet.LQR(&model, fleet.LQRSettings{Integral: []string{"x1"}})),
		mattest.Must(fleet.PID(&model, fleet.PIDSettings{Derivative: true})),
	} {
		const rows = 600
		turn := func(wrap func(float64) float64) datasets.Trajectory {
			policy := policyOf(t, d, nil)
			return r.run(mattest.Seeded(1), "", rows, []float64{3, 0}, func(k int, y []float64) []float64 {
				_ = policy.Setpoint([]float64{wrap(3 + 0.4*float64(min(k/100, 1)))}) // It is finite.
				return mattest.Must(policy.Step([]float64{wrap(y[0])}, nil))
			})
		}
		wrapped, whole := turn(func(angle float64) float64 { return math.Remainder(angle, 2*math.Pi) }),
			turn(func(angle float64) float64 {
				return angle
			})
		mattest.Within(t, "the last angle", wrapped.States.At(rows-1, 0), 3.4, 1e-3)
		mattest.Near(t, "the inputs", wrapped.Inputs, whole.Inputs, 1e-6)
	}
}

func TestDesignsRefuseWhatTheyCannotDo(t *testing.T) {
	// No input can hold the speed of a servo that stands still.
	states := mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{
		machineOf(0.1, 2, []float64{0, 1, 0, -1.5}, []float64{0, 1.5}, []float64{1, 0, 0, 1}).shaken(mattest.Seeded(1),
			"rig", 1500, 15),
	}, fleet.Settings{}))
	lqr := func(model *fleet.Model, integral ...string) error {
		_, err := fleet.LQR(model, fleet.LQRSettings{Integral: integral})
		return err
	}
	pid := func(model *fleet.Model, settings fleet.PIDSettings) error {
		_, err := fleet.PID(model, settings)
		return err
	}
	for _, c := range []struct {
		err, want error
		says      string
	}{
		{lqr(states, "x2"), fleet.ErrNoEquilibrium, "hardly moves"},
		{lqr(states, "x*"), fleet.ErrNoEquilibrium, "an input of its own"},
		{lqr(states, "u1"), datasets.ErrColumn, "measured columns"},
		{pid(states, fleet.PIDSettings{}), datasets.ErrColumn, "[PIDSettings.Output]"},
		{pid(tanks().model, fleet.PIDSettings{Output: "x1"}), datasets.ErrColumn, "[PIDSettings.Input]"},
		{pid(servo().model, fleet.PIDSettings{MaxSensitivity: 1}), datasets.ErrSetting, "over 1"},
		{pid(servo().model, fleet.PIDSettings{MaxSensitivity: math.NaN()}), datasets.ErrSetting, "over 1"},
		{pid(servo().model, fleet.PIDSettings{MaxSensitivity: 1.0001}), fleet.ErrNoTuning, "[PIDSettings.MaxSensitivity]"},
		{pid(nil, fleet.PIDSettings{}), fleet.ErrModel, "no model"},
	} {
		if !errors.Is(c.err, c.want) || !strings.Contains(c.err.Error(), c.says) {
			t.Errorf("got %v, want %v and %q", c.err, c.want, c.says)
		}
	}
}

func TestADamagedControllerIsRefused(t *testing.T) {
	text := string(
		mattest.Must(mattest.Must(fleet.LQR(servo().model, fleet.LQRSettings{Integral: []string{"x1"}})).Model.MarshalJSON()))
	for whole, damaged := range map[string]string{
		`"law":`: `"lost":`, `"own_states":[`: `"own_states":["more",`,
		`"controlled":["x1"]`: `"controlled":["u1"]`, `"next":`: `"lost":`,
		`{"column":1,"lag":1}`: `{"column":7,"lag":1}`, `"tracking":`: `"tracking":2,"lost":`, `"follows":`: `"lost":`,
	} {
		err := new(fleet.Model).UnmarshalJSON([]byte(strings.Replace(text, whole, damaged, 1)))
		if !errors.Is(err, fleet.ErrModel) {
			t.Errorf("%s in the place of %s gave %v", damaged, whole, err)
		}
	}
}

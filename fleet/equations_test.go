package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func shipped(name string) *fleet.Equations {
	return mattest.Must(fleet.ReadEquations("../examples/equations/" + name + ".toml"))
}

var fittedArms = sync.OnceValue(func() *fleet.Model {
	return mattest.Must(fleet.Fit(context.Background(), datasets.Files{Paths: []string{"../examples/arms/*.csv"}},
		fleet.Settings{Outputs: []string{"angle"}, Inputs: []string{"volts"}, Equations: shipped("arm")}))
})

func parametersOf(model *fleet.Model, plant string) map[string]fleet.Parameter {
	byName := map[string]fleet.Parameter{}
	for _, p := range mattest.Must(model.Describe(fleet.DescribeSettings{Plant: plant})).Parameters {
		byName[p.Name] = p
	}
	return byName
}

func fitEquations(t *testing.T, text string, log datasets.Trajectory) *fleet.Model {
	t.Helper()
	_, measured := log.States.Dims()
	model, err := fleet.Fit(t.Context(), datasets.Trajectories{log},
		fleet.Settings{Outputs: []string{"x1", "x2"}[:measured], Equations: &fleet.Equations{Text: text}})
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func checkConstants(t *testing.T, got map[string]fleet.Parameter, want map[string]float64, tolerance float64) {
	t.Helper()
	for name, value := range want {
		if !(math.Abs(got[name].Value/value-1) < tolerance) {
			t.Errorf("%s is %.4g, want %.4g", name, got[name].Value, value)
		}
	}
}

func TestEquationsGiveAFleetsConstantsAndANewcomers(t *testing.T) {
	model, arms, covered := reloaded(t, fittedArms()), exampleArms(), 0
	for i, p := range model.Plants {
		found := parametersOf(model, p.Name)
		checkConstants(t, found, arms[i].constants, 0.04)
		for name, value := range arms[i].constants {
			if *found[name].Low <= value && value <= *found[name].High {
				covered++
			}
		}
	}
	if trial := model.PhysicsTrial(); covered < 29 || trial.Misses || trial.Error > trial.BlackBox/5 {
		t.Errorf("%d intervals of 32 hold, and the trial is %+v", covered, trial)
	}
	newcomer := mattest.Must(fleet.FewShot(t.Context(), model, datasets.Files{Paths: []string{"../examples/arms/new"}},
		fleet.FewShotSettings{}))
	found := parametersOf(newcomer, "")
	checkConstants(t, found, arms[8].constants, 0.08)
	if kV := found["kV"]; kV.Unit != "V s/rad" || kV.Fleet.Below != 7.0/8 {
		t.Errorf("the second most viscous arm has %+v, and %+v", kV, kV.Fleet)
	}
}

func TestAControllerAppliesTheInputThatHoldsItsSetpoint(t *testing.T) {
	kG, plant := exampleArms()[0].constants["kG"], "arm-01"
	at := map[string]float64{"angle": 0.3}
	for name, model := range map[string]*fleet.Model{
		"an observer": mattest.Must(fleet.LQR(fittedArms(), fleet.LQRSettings{Plant: plant, Setpoint: at})).Model,
		"a PID": mattest.Must(fleet.PID(fittedArms(), fleet.PIDSettings{Plant: plant, Setpoint: at, Derivative: true})).
			Model,
	} {
		policy := mattest.Must(reloaded(t, model).Policy(fleet.PolicySettings{Plant: plant, Limits: unlimited}))
		for _, angle := range []float64{-3, -1.2, 0, 0.3, 1.5, 2.5} {
			policy.Reset()
			if err := policy.Setpoint([]float64{angle}); err != nil {
				t.Fatal(err)
			}
			for step := range 50 {
				if u := mattest.Must(policy.Step([]float64{angle}, nil))[0]; math.Abs(u-kG*math.Cos(angle)) > 0.02 {
					t.Fatalf("%s gives %.3f V at %g rad in step %d, want %.3f", name, u, angle, step, kG*math.Cos(angle))
				}
			}
		}
		// With no friction to stop it short, the arm itself gets there.
		a := exampleArms()[0]
		a.constants["kS"] = 0
		for range 1000 {
			a.drive(mattest.Must(policy.Step([]float64{a.reading()}, nil))[0])
		}
		if math.Abs(a.angle-2.5) > 0.01 {
			t.Errorf("%s stops at %.3f", name, a.angle)
		}
	}
}

func TestEquationsFindADeadTime(t *testing.T) {
	rng := mattest.Seeded(2)
	a := drawArm(rng)
	model := fitEquations(t, armEquations.Text, a.swing(rng, "late", 600, 4))
	if delay := mattest.Must(model.Describe(fleet.DescribeSettings{})).Delays[0].Seconds; math.Abs(delay/armDt-4) > 0.2 {
		t.Errorf("the dead time is %g s", delay)
	}
	checkConstants(t, parametersOf(model, ""), a.constants, 0.04)
}

func TestParametersThatTheLogsCannotFixAreNamed(t *testing.T) {
	rng := mattest.Seeded(3)
	a := drawArm(rng)
	log := a.swing(rng, "arm", 500, 0)
	text := strings.NewReplacer("kA = ", "length = { guess = 2, min = 0 }\nmass = ", "/ kA", "/ (mass*length)").
		Replace(armEquations.Text)
	found := parametersOf(fitEquations(t, text, log), "")
	checkConstants(t, found, map[string]float64{"length*mass": a.constants["kA"]}, 0.03)
	if !slices.Equal(found["length*mass"].Of, []string{"length", "mass"}) || found["mass"].High != nil ||
		found["kV"].High == nil {
		t.Errorf("got %+v", found)
	}
	found = parametersOf(fitEquations(t,
		strings.Replace(armEquations.Text, "guess = 3, min = 0", "guess = 3, min = 2.5", 1), log), "")
	if !found["kV"].OnBound || found["kA"].OnBound {
		t.Errorf("got %+v", found)
	}
}

func TestEquationsThatLackALagAreSaidToMissSomething(t *testing.T) {
	log := mattest.Must(mattest.Must(datasets.Simulate(datasets.Simulation{Heaters: true})).Log(0, 0, 1000))
	oneLag := "[parameters]\ngain = 1\nlag = 100\n[derivatives]\nx1 = '(gain*u1 - x1) / lag'"
	if trial := fitEquations(t, oneLag, log).PhysicsTrial(); !trial.Misses {
		t.Errorf("one lag has %+v", trial)
	}
	if trial := fitEquations(t, strings.NewReplacer("temp_C", "x1", "power_pct", "u1").Replace(shipped("heater").Text),
		log).PhysicsTrial(); trial.Misses {
		t.Errorf("two have %+v", trial)
	}
}

func TestTheShippedMotorAndElevatorFitTheirMachines(t *testing.T) {
	const rows, substeps = 600, 200
	for name, c := range map[string]struct {
		dt        float64
		names     *strings.Replacer
		measured  int
		constants map[string]float64
		rates     func(p map[string]float64, x [2]float64, volts float64) [2]float64
	}{
		"motor": {
			0.002, strings.NewReplacer("current", "x1", "speed", "x2", "volts", "u1"), 2,
			map[string]float64{"resistance": 1.2, "inductance": 0.009, "k": 0.08, "inertia": 2e-4, "viscous": 4e-4, "dry": 0.02},
			func(p map[string]float64, x [2]float64, volts float64) [2]float64 {
				return [2]float64{
					(volts - p["resistance"]*x[0] - p["k"]*x[1]) / p["inductance"],
					(p["k"]*x[0] - p["viscous"]*x[1] - math.Copysign(p["dry"], x[1])) / p["inertia"],
				}
			},
		},
		"elevator": {
			0.02, strings.NewReplacer("height", "x1", "volts", "u1"), 1,
			map[string]float64{"kS": 0.5, "kV": 9, "kA": 1.1, "kG": 1.3},
			func(p map[string]float64, x [2]float64, volts float64) [2]float64 {
				return [2]float64{x[1], (volts - p["kG"] - p["kV"]*x[1] - math.Copysign(p["kS"], x[1])) / p["kA"]}
			},
		},
	} {
		rng, x, volts := mattest.Seeded(4), [2]float64{}, 0.0
		outputs, inputs := linalg.Gaussian(rng, rows, c.measured).Scale(2e-4), linalg.New(rows, 1)
		for k := range rows {
			if k%25 == 0 {
				volts = 1 + 5*rng.NormFloat64()
			}
			for i := range c.measured {
				outputs.Row(k)[i] += x[i]
			}
			inputs.Data[k] = volts
			for range substeps {
				rates := c.rates(c.constants, x, volts)
				x = [2]float64{x[0] + rates[0]*c.dt/substeps, x[1] + rates[1]*c.dt/substeps}
			}
		}
		log := datasets.Trajectory{Plant: name, States: outputs.Dense(), Inputs: inputs.Dense(), Dt: c.dt}
		checkConstants(t, parametersOf(fitEquations(t, c.names.Replace(shipped(name).Text), log), ""), c.constants, 0.02)
	}
}

func TestBadEquationsAreRefusedAtTheirLine(t *testing.T) {
	_, logs := swingArms(mattest.Seeded(1), 1, 200)
	for _, c := range []struct{ old, new, want string }{
		{"(u1 -", "(u2 -", `arm.toml, line 10, "v"|"u2"|"u1"`},
		{`x1 = "v"`, `x1 = "speed"`, `line 9, "x1"|"speed"|states that have a derivative`},
		{`x1 = "v"`, `x2 = "v"`, `"x1"`},
		{"kG = 0.5", "kG = 0.5\nspare = 1", `line 7, "spare"|never used`},
		{"guess = 3, min = 0", "guess = 3, max = 2", `line 4, "kV"|outside its bounds`},
		{"guess = 3, min = 0", "guess = 3, minimum = 0", `line 4, "kV"|a parameter is`},
		{"kG = 0.5", "kG = 0,5", "line 6"},
		{"[derivatives]", "[derivative]", `line 8, "derivative"|none of the tables`},
		{"cos(x1)", "sqrt(-1 - x1^2)", `line 10, "v"|diverges`},
		{"- kV*v", "+ 1000*kV*v^3", `line 10, "v"|diverges`},
		{"cos(x1)", "diff(x1)", "no diff"},
		{"cos(x1)", "sum(map(1..9, #))", `line 10, "v"`},
		{"cos(x1)", strings.Repeat("x1+", 9000) + "1", "limit"},
		{"cos(x1)", strings.Repeat("(", 1e6), "limit of 64 kB"},
	} {
		bad := &fleet.Equations{Name: armEquations.Name, Text: strings.Replace(armEquations.Text, c.old, c.new, 1)}
		_, err := fleet.Fit(t.Context(), logs, fleet.Settings{Outputs: []string{"x1"}, Equations: bad})
		for want := range strings.SplitSeq(c.want, "|") {
			if !errors.Is(err, datasets.ErrSetting) || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40s: got %.300v, want %s", c.new, err, want)
			}
		}
	}
}

func TestASetpointThatIsAskedForHoldsWhereverTheGainAims(t *testing.T) {
	model, elsewhere := fittedArms(), map[string]float64{"angle": -0.5}
	tuned := mattest.Must(fleet.PID(model, fleet.PIDSettings{
		Plant: "arm-02", Derivative: true, Setpoint: map[string]float64{"angle": -1.2},
	})).Model
	var rates []*mat.Dense
	for _, m := range []*fleet.Model{model, tuned} {
		linear := mattest.Must(m.Linearize(mattest.Must(m.Plant("arm-02")), elsewhere))
		mattest.Near(t, "the system's A", m.System(linear).A, linear.A, 1e-12)
		rates = append(rates, mattest.Must(m.Continuous(linear)).A)
	}
	mattest.Near(t, "the continuous A", rates[1], rates[0], 1e-9)
}

func TestEquationsFindANewcomerThatIsLateByHalfOfItsLog(t *testing.T) {
	const delay = 70
	rng := mattest.Seeded(1)
	logged := func(name string, rows, delay int) datasets.Trajectory {
		own := path{gain: scattered(rng, 1.1), lag: scattered(rng, 40), delay: delay}
		return through(rng, name, steps(rng, rows, 23), 0.006, []path{own})
	}
	var logs datasets.Trajectories
	for i := range 5 {
		logs = append(logs, logged(fmt.Sprint(i), 200, 4+i%3))
	}
	known := mattest.Must(fleet.Fit(t.Context(), logs, fleet.Settings{Outputs: []string{"x1"}, Equations: &fleet.Equations{
		Text: "[parameters]\ngain = 1\nlag = { guess = 30, min = 0 }\n[derivatives]\nx1 = \"(gain*u1 - x1)/lag\"",
	}}))
	for range 3 {
		model := fewShot(t, known, datasets.Trajectories{logged("new", 150, delay)})
		mattest.Within(t, "the dead time", mattest.Must(model.Describe(fleet.DescribeSettings{})).Delays[0].Seconds, delay, 2)
	}
}

func TestTheErrorBarsOfEquationsAllowForALoad(t *testing.T) {
	text := strings.NewReplacer("temp_C", "x1", "power_pct", "u1").Replace(shipped("heater").Text)
	for seed := range 12 {
		u, own := steps(mattest.Seeded(seed), 500, 60), path{gain: 1, lag: 19, damping: 1.7, delay: 4}
		gain := parametersOf(fitEquations(t, text, withLoad(seed, u, own, 0.5, 130)), "")["gain"]
		if *gain.Low > 1.03 || *gain.High < 0.97 {
			t.Errorf("seed %d gives a gain from %g to %g", seed, *gain.Low, *gain.High)
		}
	}
}

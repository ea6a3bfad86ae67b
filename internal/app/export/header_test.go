package export_test

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// The driver reads calls, each a letter and then the values of every argument.
const driver = `
#include <stdio.h>
#include "2 rig-7.h"
#if GAIN_2_RIG_7_DISTURBANCES
#define MEASURED v, v + GAIN_2_RIG_7_STATES
#else
#define MEASURED v
#endif
enum { measured = GAIN_2_RIG_7_STATES + GAIN_2_RIG_7_DISTURBANCES };
int main(void) {
    static gain_2_rig_7_controller controller;
    GAIN_2_RIG_7_REAL v[measured + GAIN_2_RIG_7_INPUTS];
    double value;
    char call;
    int i;
    while (scanf(" %c", &call) == 1) {
        for (i = 0; i < measured + GAIN_2_RIG_7_INPUTS && scanf("%lf", &value) == 1; i++) v[i] = (GAIN_2_RIG_7_REAL)value;
        if (call == 'R') gain_2_rig_7_reset(&controller);
        if (call == 'T') gain_2_rig_7_start(&controller, MEASURED, v + measured);
#if GAIN_2_RIG_7_SETPOINTS
        if (call == 'P') gain_2_rig_7_setpoint(&controller, v);
#endif
        if (call != 'S') continue;
        printf("%d\n", gain_2_rig_7_step(&controller, MEASURED, v + measured));
        for (i = 0; i < GAIN_2_RIG_7_INPUTS; i++) printf("%.17g\n", (double)v[measured + i]);
    }
    return 0;
}
`

const pythonDriver = `
import sys, loop
controller, n = loop.Controller(), len(loop.STATES)
measured = n + len(loop.DISTURBANCES)
for line in sys.stdin:
    call, v = line[0], [float(word) for word in line.split()[1:]]
    if call == "R": controller.reset()
    if call == "T": controller.start(v[:n], v[n:measured], v[measured:])
    if call == "P": controller.setpoint(v[:len(loop.SETPOINTS)])
    if call == "S":
        u = controller.step(v[:n], v[n:measured])
        print(controller.status, *u)
`

func numbersIn(text string, rows, cols int) *mat.Dense {
	got := linalg.New(rows, cols)
	for k, word := range strings.Fields(text) {
		mattest.Must(fmt.Sscan(word, &got.Data[k]))
	}
	return got.Dense()
}

// controllers returns one of every kind.
func controllers(t *testing.T) map[string]*fleet.Model {
	lagged, expert := fitted(t, datasets.Identification), fitted(t, datasets.Imitation)
	wrapping := func(model fleet.Model, turn float64) *fleet.Model {
		model.Angles = map[string]float64{}
		for _, name := range slices.Concat(model.States, model.Disturbances) {
			model.Angles[name] = turn
		}
		return &model
	}
	lqr := func(model *fleet.Model, integral ...string) *fleet.Model {
		return mattest.Must(fleet.LQR(model, fleet.LQRSettings{Integral: integral})).Model
	}
	heaterLog := mattest.Must(mattest.Must(datasets.Simulate(datasets.Simulation{Heaters: true})).Log(0, 0, 600))
	heater := mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{heaterLog},
		fleet.Settings{Outputs: []string{"T"}, Inputs: []string{"u"}, Order: 2}))
	drive := mattest.Must(fleet.Fit(t.Context(),
		datasets.Trajectories{mattest.Must(mattest.Must(datasets.Simulate(datasets.Simulation{})).Log(0, 0, 2000))},
		fleet.Settings{}))
	pid := mattest.Must(fleet.PID(heater, fleet.PIDSettings{Derivative: true})).Model

	states, actions := linalg.Gaussian(mattest.Seeded(1), 300, 2), linalg.New(300, 1)
	for k := 1; k < states.Rows; k++ {
		actions.Data[k] = actions.Data[k-1] + 1.1*(states.At(k, 0)-states.At(k, 1)) - (states.At(k-1, 0) - states.At(k-1, 1))
	}
	following := mattest.Must(fleet.Fit(t.Context(),
		datasets.Trajectories{{Plant: "loop", States: states.Dense(), Inputs: actions.Dense()}},
		fleet.Settings{Kind: datasets.Imitation, Setpoints: map[string]string{"x1": "x2"}}))
	nonlinear := mattest.Must(fleet.Fit(t.Context(),
		datasets.Trajectories{{Plant: "loop", States: states.Dense(), Inputs: actions.Dense()}},
		fleet.Settings{Kind: datasets.Imitation, InputLags: 1, Degree: 2, Terms: []string{
			"x1*abs(x1), sign(diff(x2)), sin(x1) - cos(2*x2)/exp(-x1/4), tanh(x1)^3, min(x1, 1)*max(x2, -1), " +
				"abs(x2)^1.5, sqrt(abs(x1))",
		}}))
	// A loss that grows faster than the temperature bends the feedforward.
	radiating := mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{heaterLog}, fleet.Settings{
		Outputs: []string{"T"}, Inputs: []string{"u"}, Equations: &fleet.Equations{Text: `
			[parameters]
			gain = 1
			lag = 100
			sensor = 20
			[derivatives]
			block = "(gain*u - block - block^2/2000) / lag"
			T = "(block - T) / sensor"`},
	}))
	rooted := *nonlinear
	rooted.Terms = append(slices.Clone(rooted.Terms[:len(rooted.Terms)-1]), "max(sqrt(x1+0.8), 0)")
	return map[string]*fleet.Model{
		"an expert with terms": nonlinear, "a term that is not always finite": &rooted,
		"equations with an observer": lqr(radiating),
		"equations with a PID":       mattest.Must(fleet.PID(radiating, fleet.PIDSettings{})).Model,
		"a regulator":                lagged, "an expert": expert, "a regulator on angles": wrapping(*lagged, 2),
		"an expert on angles": wrapping(*expert, 2),
		"integrals on lags":   lqr(lagged, awkward[3]), "two inputs": lqr(drive, "x4"), "an observer": lqr(heater),
		"an observer with an integral": wrapping(*lqr(heater, "T"), 20), "a PID": pid,
		"a PID on an angle":         wrapping(*pid, 20),
		"a plain P":                 mattest.Must(fleet.PID(heater, fleet.PIDSettings{Gains: &fleet.Gains{Kp: 1}})).Model,
		"an expert with a setpoint": following, "an expert that follows an angle": wrapping(*following, 2),
	}
}

// exercise makes random calls of a policy.
// It returns them as the driver reads them, with the status and the inputs that came back.
func exercise(policy *fleet.Policy, model *fleet.Model) (string, linalg.Matrix) {
	rng, n, measured := mattest.Seeded(1), len(model.States), len(model.States)+len(model.Disturbances)
	spreads, _ := model.Prior.Spreads()
	var point, sizes []float64
	for _, name := range slices.Concat(model.States, model.Disturbances, model.Inputs) {
		at := slices.IndexFunc(model.Regressors(), func(r datasets.Regressor) bool { return r.Name == name })
		point, sizes = append(point, model.Plants[0].OperatingPoint[at]), append(sizes, spreads[at]/2)
	}
	var calls strings.Builder
	var inputs []float64
	letters := "RTPP" + strings.Repeat("S", 30)
	for k := range 600 {
		v := linalg.Gaussian(rng, 1, len(point)).ScaleCols(sizes).AddToRows(1, point).Data
		// Some outages last past the hold.
		if rng.IntN(15) == 0 || k%100 < 20 {
			v[rng.IntN(measured)] = []float64{math.NaN(), math.Inf(1), -1e35}[rng.IntN(3)]
		}
		call := string(letters[rng.IntN(len(letters))])
		switch call {
		case "R":
			policy.Reset()
		case "T":
			if policy.Start(v[:n], v[n:measured], v[measured:]) != nil {
				policy.Reset()
			}
		case "P":
			for i, name := range policy.Controlled {
				v[i] = v[slices.Index(model.States, name)]
			}
			_ = policy.Setpoint(v[:len(policy.Controlled)]) // Both pass over what is not finite.
		default:
			u, err := policy.Step(v[:n], v[n:measured])
			status := 1 + slices.IndexFunc([]error{fleet.ErrHolding, fleet.ErrSafe}, func(class error) bool {
				return errors.Is(err, class)
			})
			inputs = append(append(inputs, float64(status)), u...)
		}
		fmt.Fprintln(&calls, call, strings.Trim(fmt.Sprint(v), "[]"))
	}
	return calls.String(), linalg.Shaped(len(inputs)/(1+len(model.Inputs)), 1+len(model.Inputs), inputs)
}

var doubleFunction = regexp.MustCompile(` (pow|sqrt|exp|tanh|sin|cos|fabs)\b`)

func TestCAndPythonActAsGoDoes(t *testing.T) {
	mattest.Need(t, "python3", "--version")
	mattest.Need(t, "gcc", "--version")
	t.Chdir(t.TempDir())
	for name, model := range controllers(t) {
		// The limits cut off about half of what the controller asks for.
		free := mattest.Must(model.Policy(fleet.PolicySettings{
			Limits: map[string]fleet.Limit{"*": fleet.Limit(actuator.Unlimited)}, Force: true,
		}))
		free.Safe = free.Rest
		_, asked := exercise(free, model)
		settings := fleet.PolicySettings{Limits: map[string]fleet.Limit{}, Force: true}
		for i, input := range model.Inputs {
			moves := linalg.Shaped(asked.Rows, 1, asked.Col(1+i)).AddToRows(-1, free.Rest[i:i+1]).Abs().Data
			slices.Sort(moves)
			settings.Limits[input] = fleet.Limit{
				Low: free.Rest[i] - moves[len(moves)/2], High: free.Rest[i] + moves[len(moves)/2],
			}
		}
		if free.Forced {
			t.Fatalf("%s is not vouched for: %q", name, free.Cautions)
		}
		spreads, _ := model.Prior.Spreads()
		settings.Limits[model.States[0]] = fleet.Limit{
			Low: math.Inf(-1), High: model.Plants[0].OperatingPoint[0] + spreads[0],
		}
		calls, want := exercise(mattest.Must(model.Policy(settings)), model)
		limit := settings.Limits[model.Inputs[0]]
		if slices.Min(want.Col(1)) != limit.Low || slices.Max(want.Col(1)) != limit.High {
			t.Errorf("%s does not try its limits", name)
		}
		write(t, "loop.py", model, settings)
		mattest.Near(t, name+" in Python",
			numbersIn(run(t, calls, "python3", "-B", "-c", pythonDriver), want.Rows, want.Cols), want.Dense(), 1e-10)
		write(t, "2 rig-7.h", model, settings)
		for _, build := range []struct {
			precision, optimise string
			tolerance           float64
		}{{"double", "-O0", 1e-10}, {"float", "-O0", 2e-4}, {"double", "-Ofast", 1e-10}} {
			precision, tolerance := build.precision, build.tolerance
			// Only a reading that is not finite is sure to be seen under -ffast-math, and not such a term.
			if build.optimise == "-Ofast" && model.HasTerms() {
				continue
			}
			run(t, driver, "gcc", "-std=c99", build.optimise, "-Wall", "-Wextra", "-Wshadow", "-Wconversion",
				"-Wdouble-promotion", "-pedantic", "-Werror",
				"-DGAIN_2_RIG_7_REAL="+precision, "-I.", "-x", "c", "-o", "driver", "-", "-lm")
			if calls := doubleFunction.FindString(run(t, "", "nm", "-u", "driver")); precision == "float" && calls != "" {
				t.Errorf("%s calls%s in single precision", name, calls)
			}
			mattest.Near(t, name+" in "+precision, numbersIn(run(t, calls, "./driver"), want.Rows, want.Cols),
				want.Dense(), tolerance)
		}
	}
}

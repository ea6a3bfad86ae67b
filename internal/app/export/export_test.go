package export_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/cmplx"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/export"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

var awkward = []string{"=1+1", `*/ #error "no" /*`, "température °C", "trigraph ??/"}

// fitted returns a model with a gain, lags and awkward names. An identified one has a disturbance too.
func fitted(t *testing.T, kind datasets.Kind) *fleet.Model {
	log := mattest.Must(mattest.Must(datasets.Simulate(datasets.Simulation{Kind: kind})).Log(0, 0, 2000))
	log.Plant = "rig */ 7\n#error"
	settings := fleet.Settings{Kind: kind, States: awkward, Inputs: []string{"@volts"}, Lags: 3}
	if kind == datasets.Imitation {
		settings.InputLags = 2
		return mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{log}, settings))
	}
	inputs := linalg.From(log.Inputs)
	log.Inputs, log.Disturbances = inputs.ColRange(0, 1).Dense(), inputs.ColRange(1, 2).Dense()
	return mattest.Must(fleet.LQR(mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{log}, settings)),
		fleet.LQRSettings{})).Model
}

func write(t *testing.T, path string, model *fleet.Model, settings fleet.PolicySettings) {
	if err := os.WriteFile(path,
		mattest.Must(mattest.Must(export.For(path)).Content(model, export.Settings{PolicySettings: settings})),
		0o666); err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}

const reader = `
import json, sys, numpy, scipy.io
mat, npz = scipy.io.loadmat("plant.mat"), numpy.load("plant.npz")
for file, names in (mat, [cell.item() for cell in mat["states"].ravel()]), (npz, npz["states"].tolist()):
    matrices = {key: file[key].tolist() for key in ("A", "B", "Bd", "K", "std")}
    print(json.dumps(dict(matrices, States=names, Dt=file["dt"].item(), Offset=file["gain_offset"].ravel().tolist(), Open=bool(numpy.isinf(file["limits"][0, 0])))))
`

func TestSciPyAndNumPyReadTheExports(t *testing.T) {
	mattest.Need(t, "python3", "-c", "import scipy.io")
	t.Chdir(t.TempDir())
	model, settings := fitted(t, datasets.Identification),
		fleet.PolicySettings{Limits: map[string]fleet.Limit{"*": {Low: math.Inf(-1), High: 24}}}
	write(t, "plant.mat", model, settings)
	write(t, "plant.npz", model, settings)
	type content struct {
		A, B, Bd, K, Std linalg.Matrix
		States           []string
		Offset           []float64
		Dt               float64
		Open             bool
	}
	p := model.Plants[0]
	want := content{
		linalg.From(p.A), linalg.From(p.B), linalg.From(p.Bd), linalg.From(p.Gain.K), linalg.From(p.Std()),
		awkward, p.Gain.Offset, 0.01,
		true,
	}
	decoder := json.NewDecoder(strings.NewReader(run(t, reader, "python3", "-")))
	for _, format := range []string{"mat", "npz"} {
		var got content
		if err := decoder.Decode(&got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, and the states %q", format, err, got.States)
		}
	}
}

func TestASpreadsheetSeesNamesAsText(t *testing.T) {
	model := fitted(t, datasets.Imitation)
	rows := mattest.Must(
		csv.NewReader(strings.NewReader(string(mattest.Must(mattest.Must(export.For("k.CSV")).Content(model,
			export.Settings{}))))).ReadAll())
	want := []string{"K", "'@volts", "'=1+1", fmt.Sprint(model.Plants[0].K.At(0, 0))}
	if !slices.Equal(rows[2], want) {
		t.Errorf("the first entry is %q, want %q", rows[2], want)
	}
}

func TestTheContinuousPlantAndItsPIDOpenElsewhere(t *testing.T) {
	mattest.Need(t, "python3", "-c", "import scipy.io")
	mattest.Need(t, "octave-cli", "--eval", "pkg load control")
	t.Chdir(t.TempDir())
	log := mattest.Must(mattest.Must(datasets.Simulate(datasets.Simulation{Heaters: true})).Log(0, 0, 600))
	model := mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{log}, fleet.Settings{
		Outputs: []string{"T"}, Inputs: []string{"u"}, Equations: &fleet.Equations{Text: `
[parameters]
gain = 1
lag = 100
sensor = 20
room = 20
[derivatives]
block = "(gain*u + room - block) / lag"
T = "(block - T) / sensor"`},
	}))
	model = mattest.Must(fleet.PID(model, fleet.PIDSettings{Derivative: true})).Model
	write(t, "plant.mat", model, fleet.PolicySettings{})
	write(t, "plant.npz", model, fleet.PolicySettings{})
	described := mattest.Must(model.Describe(fleet.DescribeSettings{}))
	value := map[string]float64{"late": described.Delays[0].Seconds}
	for _, p := range described.Parameters {
		value[p.Name] = p.Value
	}
	s, pid := 0.01i, model.Plants[0].Gain.Tuning
	g := complex(value["gain"], 0) * cmplx.Exp(-s*complex(value["late"], 0)) / (1 + s*complex(value["lag"], 0)) /
		(1 + s*complex(value["sensor"], 0))
	want := []float64{pid.Kp, pid.Ki, pid.Kd, pid.Filter, pid.SetpointWeight, value["lag"], real(g), imag(g)}
	mattest.Near(t, "SciPy", numbersIn(run(t, inSciPy, "python3", "-"), 2, 8),
		mat.NewDense(2, 8, slices.Repeat(want, 2)), 1e-8)
	printed := mattest.Must(exec.Command("octave-cli", "--eval", inOctave).Output())
	mattest.Near(t, "Octave", numbersIn(string(printed), 1, 8), mat.NewDense(1, 8, want), 1e-8)
}

// Each prints the gains, a parameter, and the response of the continuous plant at 0.01 rad/s.
const (
	inSciPy = `
import numpy, scipy.io, scipy.signal
for m in scipy.io.loadmat("plant.mat"), numpy.load("plant.npz"):
    plant = scipy.signal.StateSpace(*(m["continuous_" + name] for name in "ABCD"))
    g = (plant.C @ numpy.linalg.solve(0.01j * numpy.eye(len(plant.A)) - plant.A, plant.B) + plant.D).item()
    g *= numpy.exp(-0.01j * m["input_delay"].item())
    print(*(m[name].item() for name in ("kp", "ki", "kd", "filter", "setpoint_weight", "parameter_lag")), g.real, g.imag)
`
	inOctave = `
pkg load control
m = load("plant.mat");
[num, den] = padecoef(m.input_delay, 3);
sys = ss(m.continuous_A, m.continuous_B, m.continuous_C, m.continuous_D) * tf(num, den);
loop = feedback(sys * pid(m.kp, m.ki, m.kd, m.filter));
assert(isstable(loop) && any(strcmp(m.parameter_names, "lag")));
g = freqresp(sys, 0.01);
printf("%.17g ", m.kp, m.ki, m.kd, m.filter, m.setpoint_weight, m.parameter_lag, real(g), imag(g));
`
)

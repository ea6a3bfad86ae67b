package export_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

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
	return mattest.Must(fleet.LQR(mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{log}, settings)), fleet.LQRSettings{})).Model
}

func write(t *testing.T, path string, model *fleet.Model, settings fleet.PolicySettings) {
	if err := os.WriteFile(path, mattest.Must(mattest.Must(export.For(path)).Content(model, export.Settings{PolicySettings: settings})),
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
		linalg.From(p.A), linalg.From(p.B), linalg.From(p.Bd), linalg.From(p.Gain.K), linalg.From(p.Std()), awkward, p.Gain.Offset, 0.01,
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
	rows := mattest.Must(csv.NewReader(strings.NewReader(string(mattest.Must(mattest.Must(export.For("k.CSV")).Content(model,
		export.Settings{}))))).ReadAll())
	want := []string{"K", "'@volts", "'=1+1", fmt.Sprint(model.Plants[0].K.At(0, 0))}
	if !slices.Equal(rows[2], want) {
		t.Errorf("the first entry is %q, want %q", rows[2], want)
	}
}

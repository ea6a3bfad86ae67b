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
	return mattest.Must(fleet.LQR(mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{log}, settings)), fleet.LQRSettings{})).Model
}

func write(t *testing.T, path string, model *fleet.Model, settings fleet.PolicySettings) {
	if err := os.WriteFile(path, mattest.Must(mattest.Must(export.For(path))(model, settings)), 0o666); err != nil {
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
	rows := mattest.Must(csv.NewReader(strings.NewReader(string(mattest.Must(mattest.Must(export.For("k.CSV"))(model,
		fleet.PolicySettings{}))))).ReadAll())
	want := []string{"K", "'@volts", "'=1+1", fmt.Sprint(model.Plants[0].K.At(0, 0))}
	if !slices.Equal(rows[2], want) {
		t.Errorf("the first entry is %q, want %q", rows[2], want)
	}
}

const driver = `
#include <stdio.h>
#include "2 rig-7.h"
int main(void) {
    gain_2_rig_7_controller controller;
    double x[5], u[GAIN_2_RIG_7_INPUTS];
    gain_2_rig_7_reset(&controller);
    while (scanf("%lf %lf %lf %lf %lf", x, x + 1, x + 2, x + 3, x + 4) == 5) {
#if GAIN_2_RIG_7_DISTURBANCES
        gain_2_rig_7_step(&controller, x, x + 4, u);
#else
        gain_2_rig_7_step(&controller, x, u);
#endif
        printf("%.17g\n", u[0]);
    }
    return 0;
}
`

func TestTheHeaderActsAsGoDoes(t *testing.T) {
	mattest.Need(t, "gcc", "--version")
	t.Chdir(t.TempDir())
	for _, kind := range []datasets.Kind{datasets.Identification, datasets.Imitation} {
		model, settings := fitted(t, kind), fleet.PolicySettings{Limits: map[string]fleet.Limit{"@volts": {Low: 11, High: 13}}}
		write(t, "2 rig-7.h", model, settings)
		run(t, driver, "gcc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I.", "-x", "c", "-o", "driver", "-")

		const steps = 100
		policy, point := mattest.Must(model.Policy(settings)), append(slices.Clone(model.Plants[0].OperatingPoint[:4]), 0.1)
		measured := linalg.Gaussian(mattest.Seeded(1), steps, 5).ScaleCols([]float64{0.3, 2, 0.02, 2, 0.02}).AddToRows(1, point)
		want, got := mat.NewVecDense(steps, nil), mat.NewVecDense(steps, nil)
		for k, line := range strings.Fields(run(t, strings.Trim(fmt.Sprint(measured.Data), "[]"), "./driver")) {
			want.SetVec(k, mattest.Must(policy.Step(measured.Row(k)[:4], measured.Row(k)[4:][:len(model.Disturbances)]))[0])
			mattest.Must(fmt.Sscan(line, &got.RawVector().Data[k]))
		}
		mattest.Near(t, "the actions", got, want, 1e-12)
		if mat.Max(want) != 13 || mat.Min(want) != 11 {
			t.Errorf("the actions span %g to %g, and do not try the limits", mat.Min(want), mat.Max(want))
		}
	}
}

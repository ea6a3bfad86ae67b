package datasets_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestSimulatedLogsFollowTheirTruth(t *testing.T) {
	for _, s := range []datasets.Simulation{{}, {Feedback: true}, {Paper: true}, {Kind: datasets.Imitation},
		{Kind: datasets.Imitation, Paper: true}} {
		s.Plants = 2
		truth, saved := mattest.Must(datasets.Simulate(s)), new(datasets.Truth)
		if err := json.Unmarshal(mattest.Must(json.Marshal(truth)), saved); err != nil {
			t.Fatal(err)
		}
		const rows = 8000
		log, plant := mattest.Must(truth.Log(2, 0, rows)), saved.Plants[2]
		x, u := linalg.From(log.States), linalg.From(log.Inputs)
		noise := x.RowRange(1, rows).Clone().AddMulT(-1, x.RowRange(0, rows-1), linalg.From(plant.A)).AddMulT(-1,
			u.RowRange(0, rows-1),
			linalg.From(plant.B))
		mattest.Near(t, "the process noise", linalg.Gram(noise).Scale(1.0/rows).Dense(), plant.Noise.Process, 0.06)
		if plant.K != nil {
			u.AddMulT(1, x, linalg.From(plant.K))
			mattest.Near(t, "the gain", plant.K, mattest.Must(control.LQR(plant.System, plant.Cost)).K, 1e-9)
		}
		var dither mat.SymDense
		stat.CovarianceMatrix(&dither, u.Dense(), nil)
		mattest.Near(t, "the dither", &dither, plant.Noise.Input, 0.1)
		if log.Plant != datasets.Newcomer || !reflect.DeepEqual(log, mattest.Must(truth.Log(2, 0, rows))) ||
			reflect.DeepEqual(log, mattest.Must(truth.Log(2, 1, rows))) {
			t.Errorf("%+v: a run's number does not decide it", s)
		}
	}
}

func TestSimulationErrors(t *testing.T) {
	for _, s := range []datasets.Simulation{{Plants: -1}, {Kind: "other"}, {Diversity: 5},
		{SensorNoise: map[string]float64{"twist*": -1}}} {
		if _, err := datasets.Simulate(s); !errors.Is(err, datasets.ErrSetting) {
			t.Errorf("%+v gave %v", s, err)
		}
	}
	if _, err := datasets.Simulate(datasets.Simulation{SensorNoise: map[string]float64{"twist": 1}}); !errors.Is(err,
		datasets.ErrColumn) {
		t.Errorf("an unknown sensor gave %v", err)
	}
}

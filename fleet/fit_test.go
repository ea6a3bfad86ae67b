package fleet_test

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// simulated is a fleet with known truth, whose last plant is the newcomer.
type simulated struct{ *datasets.Truth }

func simulate(s datasets.Simulation) simulated { return simulated{mattest.Must(datasets.Simulate(s))} }

func (s simulated) logs(rows int) (logs datasets.Trajectories) {
	for plant := range len(s.Plants) - 1 {
		logs = append(logs, mattest.Must(s.Log(plant, 0, rows)))
	}
	return logs
}

func (s simulated) newcomer() datasets.TruePlant { return s.Plants[len(s.Plants)-1] }

func (s simulated) newLog(run, rows int) datasets.Trajectories {
	return datasets.Trajectories{mattest.Must(s.Log(len(s.Plants)-1, run, rows))}
}

func (s simulated) fit(t *testing.T, rows int, settings fleet.Settings) *fleet.Model {
	t.Helper()
	settings.States, settings.Inputs = s.States, s.Inputs
	model, err := fleet.Fit(t.Context(), s.logs(rows), settings)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func fewShot(t *testing.T, model *fleet.Model, logs datasets.Source) *fleet.Model {
	t.Helper()
	fitted, err := fleet.FewShot(t.Context(), model, logs, fleet.FewShotSettings{})
	if err != nil {
		t.Fatal(err)
	}
	return fitted
}

func relativeError(got, want mat.Matrix) float64 {
	return linalg.From(got).Add(-1, linalg.From(want)).Norm() / linalg.From(want).Norm()
}

func TestTwentyRowsGoFarWithAFleet(t *testing.T) {
	world := simulate(datasets.Simulation{Paper: true, Diversity: 1})
	model := world.fit(t, 101, fleet.Settings{})
	plant, truth := fewShot(t, model, world.newLog(0, 21)).Plants[0], world.newcomer()
	want := linalg.Beside(linalg.From(truth.A), linalg.From(truth.B)).Dense()
	withFleet, alone := relativeError(linalg.Beside(linalg.From(plant.A), linalg.From(plant.B)).Dense(), want),
		relativeError(plant.Own.M, want)
	if model.Rank() != 6 || model.Lags != 1 || plant.Samples != 20 || withFleet > 0.7*alone {
		t.Errorf("rank %d, %d lags, %d samples: the error is %g with the fleet and %g alone",
			model.Rank(), model.Lags, plant.Samples, withFleet, alone)
	}
}

// The lagged state-space model, run by package control, must do what Predict does.
func TestFreeRunIsTheStateSpaceModel(t *testing.T) {
	world := simulate(datasets.Simulation{Plants: 5})
	split := func(logs datasets.Trajectories) datasets.Trajectories {
		for i, log := range logs {
			inputs := linalg.From(log.Inputs)
			logs[i].Inputs, logs[i].Disturbances = inputs.ColRange(0, 1).Dense(), inputs.ColRange(1, 2).Dense()
		}
		return logs
	}
	model := fewShot(t, mattest.Must(fleet.Fit(t.Context(), split(world.logs(200)), fleet.Settings{Lags: 2})),
		split(world.newLog(0, 100)))
	log, p := world.newLog(1, 40), model.Plants[0]
	x, u := linalg.From(log[0].States), linalg.From(log[0].Inputs)
	drives := linalg.Beside(linalg.From(p.B), linalg.From(p.Bd), linalg.Shaped(len(p.Offset), 1, p.Offset))
	inputs := linalg.Beside(u.RowRange(1, 40), linalg.Shaped(39, 1, slices.Repeat([]float64{1}, 39)))
	want := linalg.From(mattest.Must(control.System{A: p.A, B: drives.Dense()}.Simulate(39,
		slices.Concat(x.Row(1), x.Row(0), u.Row(0)),
		inputs.Dense())).States)

	predict := func(horizon int) (rows []float64) {
		mattest.Must(fleet.Predict(t.Context(), model, split(slices.Clone(log)), fleet.PredictSettings{Horizon: horizon},
			func(p fleet.Prediction) error {
				rows = append(rows, p.Predicted...)
				return nil
			}))
		return rows
	}
	mattest.Near(t, "the free run", mat.NewDense(38, 4, predict(fleet.FreeRun)), want.Block(1, 0, 38, 4).Dense(), 1e-11)
	mattest.Near(t, "the first prediction at 7 steps", mat.NewDense(1, 4, predict(7)[:4]),
		want.Block(7, 0, 1, 4).Dense(), 1e-11)
}

func TestEvaluateFindsTheNoise(t *testing.T) {
	world := simulate(datasets.Simulation{})
	model := fewShot(t, world.fit(t, 200, fleet.Settings{}), world.newLog(0, 2000))
	scores := mattest.Must(fleet.Evaluate(t.Context(), model, slices.Concat(world.newLog(1, 2000), world.newLog(2, 1000)),
		fleet.EvaluateSettings{})).Plants[0]
	if scores.Samples != 2998 || len(scores.Scores) != 12 {
		t.Fatalf("%d scores on %d samples", len(scores.Scores), scores.Samples)
	}
	for _, s := range scores.Scores[:4] {
		ratio := s.RMS[1] / math.Sqrt(world.newcomer().Noise.Process.At(1, 1))
		if near := math.Abs(ratio-1) < 0.05; near != (s.Method == fleet.Fitted || s.Method == fleet.OwnData) {
			t.Errorf("%s has %.3f times the noise as its error", s.Method, ratio)
		}
	}
}

func TestAModelSurvivesItsFile(t *testing.T) {
	world, path := simulate(datasets.Simulation{Plants: 4}), filepath.Join(t.TempDir(), "model.json")
	model := mattest.Must(fleet.LQR(world.fit(t, 100, fleet.Settings{Lags: 2}), fleet.LQRSettings{Plant: "servo-02"})).
		Model
	if err := fleet.Save(path, model); err != nil {
		t.Fatal(err)
	}
	loaded := mattest.Must(fleet.Load(path))
	for _, pair := range [][2]*fleet.Model{{model, loaded},
		{fewShot(t, model, world.newLog(0, 9)), fewShot(t, loaded, world.newLog(0, 9))}} {
		if !bytes.Equal(mattest.Must(pair[0].MarshalJSON()), mattest.Must(pair[1].MarshalJSON())) {
			t.Error("the loaded model differs")
		}
	}

	text := string(mattest.Must(os.ReadFile(path)))
	model.Plants[0].A.Set(0, 0, math.NaN())
	if err := fleet.Save(path, model); !errors.Is(err, fleet.ErrModel) || string(mattest.Must(os.ReadFile(path))) != text {
		t.Errorf("saving a NaN gave %v, or changed the old file", err)
	}
	for says, c := range map[string]struct {
		text string
		want error
	}{
		"cut short":         {text[:len(text)/2], fleet.ErrModel},
		"version 4":         {strings.Replace(text, `"version":3`, `"version":4`, 1), fleet.ErrNewerModel},
		"not a model":       {`{"A": []}`, fleet.ErrModel},
		"line 1, column 2":  {"time,x1\n", fleet.ErrModel},
		"regressors":        {strings.Replace(text, `"lags":2`, `"lags":3`, 1), fleet.ErrModel},
		"null":              {strings.Replace(text, `"offset":[`, `"offset":[null,`, 1), fleet.ErrModel},
		`"servo-01": B is `: {strings.Replace(text, `"B":[`, `"B":[[0,0],`, 1), fleet.ErrModel},
	} {
		err := new(fleet.Model).UnmarshalJSON([]byte(c.text))
		if !errors.Is(err, c.want) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %v that says %q", err, c.want, says)
		}
	}
}

func TestLogsMustSuitTheModel(t *testing.T) {
	world := simulate(datasets.Simulation{Plants: 3})
	model, log := world.fit(t, 100, fleet.Settings{}), world.newLog(0, 30)
	if _, err := fleet.Evaluate(t.Context(), model, log,
		fleet.EvaluateSettings{}); !errors.Is(err, fleet.ErrUnknownPlant) ||
		!strings.Contains(err.Error(), "servo-03") {
		t.Errorf("an unknown plant gave %v", err)
	}
	log[0].Dt = 0.02
	if _, err := fleet.FewShot(t.Context(), model, log, fleet.FewShotSettings{}); !errors.Is(err, datasets.ErrSampleTime) {
		t.Errorf("another sample time gave %v", err)
	}
}

func TestMixingOfAFittedPlant(t *testing.T) {
	world := simulate(datasets.Simulation{Paper: true, Plants: 1})
	plant, truth := world.fit(t, 20_000, fleet.Settings{}).Plants[0], world.Plants[0]
	got, want := mattest.Must(plant.Mixing()), mattest.Must(truth.PinskerMixing(truth.Noise)).Time(plant.Samples)
	mattest.Within(t, "the mixing time over the true one", float64(got.Pinsker.Steps)/float64(want.Steps), 1, 0.1)
	if got.Geometric == nil || got.Geometric.Steps < got.Pinsker.Steps {
		t.Errorf("the geometric bound is %+v", got.Geometric)
	}
	plant.A.Scale(2, plant.A)
	if _, err := plant.Mixing(); !errors.Is(err, control.ErrUnstable) {
		t.Errorf("an unstable plant gave %v", err)
	}
}

func TestAPlantThatDoesNotSuitTheModelGivesNothing(t *testing.T) {
	world := simulate(datasets.Simulation{})
	model, lagged := world.fit(t, 50, fleet.Settings{Lags: 1}), world.fit(t, 50, fleet.Settings{Lags: 2})
	for _, p := range []*fleet.Plant{nil, {}, &lagged.Plants[0]} {
		if _, err := model.Poles(p); err == nil || model.Coefficients(p) != nil || model.Draws(p, 1) != nil ||
			model.System(p).A != nil ||
			model.Controller(p).D != nil {
			t.Errorf("got a result for %v", p)
		}
	}
	model.System(&model.Plants[0]).A.Zero()
	if model.Plants[0].A.At(0, 0) == 0 {
		t.Error("a system shares its A with the model")
	}
	_, noEmit := fleet.Predict(t.Context(), model, world.newLog(0, 20), fleet.PredictSettings{}, nil)
	_, noSource := fleet.Fit(t.Context(), (*datasets.Files)(nil), fleet.Settings{})
	_, noWeight := fleet.LQR(model, fleet.LQRSettings{Plant: "servo-01", Q: (*mat.Dense)(nil).T()})
	if !errors.Is(noEmit, datasets.ErrSetting) || !errors.Is(noSource, datasets.ErrSetting) || noWeight != nil {
		t.Errorf("got %v, %v and %v", noEmit, noSource, noWeight)
	}
}

func TestAnEvaluationKnowsTheRowsThatWereFittedFromAsManyOthers(t *testing.T) {
	world := simulate(datasets.Simulation{Plants: 3})
	model := reloaded(t, mattest.Must(fleet.Fit(t.Context(), world.logs(200), fleet.Settings{})))
	for run, want := range []int{199, 0} {
		logs := datasets.Trajectories{mattest.Must(world.Log(0, run, 200))}
		if seen := mattest.Must(fleet.Evaluate(t.Context(), model, logs, fleet.EvaluateSettings{})).
			Plants[0].Seen; seen != want {
			t.Errorf("of run %d, %d samples were seen", run, seen)
		}
	}
}

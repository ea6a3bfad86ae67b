package fleet_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestOutliersAreNamedAndSpoilNothing(t *testing.T) {
	world := simulate(datasets.Simulation{})
	run := 1
	spoilt := func(name string, spoil func(x linalg.Matrix)) datasets.Trajectory {
		run++
		log := world.newLog(run, 200)[0]
		x := linalg.From(log.States)
		spoil(x)
		log.Plant, log.States = name, x.Dense()
		return log
	}
	milliamps := spoilt("in milliamps", func(x linalg.Matrix) { x.ColRange(0, 1).Scale(1000) })
	logs := append(world.logs(200), milliamps,
		spoilt("one bad run", func(linalg.Matrix) {}), spoilt("one bad run", func(x linalg.Matrix) {
			x.ColRange(1, 2).Scale(60)
		}),
		spoilt("reversed sensor", func(x linalg.Matrix) { x.ColRange(2, 3).Scale(-8) }))
	model, want := mattest.Must(fleet.Fit(t.Context(), logs, fleet.Settings{})),
		mattest.Must(fleet.Fit(t.Context(), world.logs(200), fleet.Settings{}))
	if !slices.Equal(model.LagTrials, want.LagTrials) {
		t.Errorf("the evidence on lags is %+v, and %+v without the outliers", model.LagTrials, want.LagTrials)
	}
	for _, p := range model.Plants {
		if p.Has(fleet.Outlier) == strings.HasPrefix(p.Name, "servo") {
			t.Errorf("%s has the warnings %q", p.Name, p.Warnings)
		}
	}
	details := mattest.Must(model.Plant("one bad run")).Details[fleet.Outlier]
	if !strings.Contains(details, "in trajectory 14") {
		t.Errorf("the bad run is not named in %q", details)
	}
	mattest.Near(t, "a newcomer's A", fewShot(t, model, world.newLog(1, 20)).Plants[0].A,
		fewShot(t, want, world.newLog(1, 20)).Plants[0].A,
		1e-12)
	if newcomer := fewShot(t, want, datasets.Trajectories{milliamps}).Plants[0]; !newcomer.Has(fleet.Outlier) {
		t.Errorf("a newcomer in other units has the warnings %q", newcomer.Warnings)
	}
}

func TestInspectFindsWhatAFitCannotUse(t *testing.T) {
	log := simulate(datasets.Simulation{}).newLog(0, 500)
	x, u := linalg.From(log[0].States), linalg.From(log[0].Inputs)
	x.ColRange(0, 1).Zero()
	u.ColRange(1, 2).Copy(x.ColRange(3, 4)).Scale(0.01)
	log[0].States, log[0].Inputs = x.Dense(), u.Dense()
	got := mattest.Must(fleet.Inspect(t.Context(), log, fleet.Settings{})).Plants[0]
	if !slices.Equal(got.Constant, []string{"x1"}) || !slices.Equal(got.Collinear, []string{"x4", "u2"}) ||
		got.Excitations[0].Free < 0.9 ||
		got.Excitations[1].Sufficient() {
		t.Errorf("%+v", got)
	}
}

func FuzzModel(f *testing.F) {
	logs := map[datasets.Kind]datasets.Trajectories{}
	for _, kind := range []datasets.Kind{datasets.Identification, datasets.Imitation} {
		logs[kind] = simulate(datasets.Simulation{Kind: kind, Plants: 1}).logs(30)
		logs[kind][0].States = linalg.From(logs[kind][0].States).ColRange(3, 4).Dense()
		f.Add(
			mattest.Must(mattest.Must(fleet.Fit(f.Context(), logs[kind], fleet.Settings{Kind: kind, Lags: 1})).MarshalJSON()))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		model, again := new(fleet.Model), new(fleet.Model)
		if model.UnmarshalJSON(text) != nil {
			return
		}
		saved := mattest.Must(model.MarshalJSON())
		if err := again.UnmarshalJSON(saved); err != nil || !bytes.Equal(saved, mattest.Must(again.MarshalJSON())) {
			t.Fatalf("a model that loads does not survive saving: %v", err)
		}
		// Whatever loads may be refused by these, but must not make them panic.
		_, _ = fleet.FewShot(t.Context(), model, logs[model.Kind], fleet.FewShotSettings{})
		_, _ = fleet.Evaluate(t.Context(), model, logs[model.Kind], fleet.EvaluateSettings{})
		_, _ = fleet.LQR(model, fleet.LQRSettings{})
		_, _ = model.Plants[0].Mixing()
	})
}

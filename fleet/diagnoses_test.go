package fleet_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func fitAlone(t *testing.T, settings fleet.Settings, logs ...linalg.Matrix) (*fleet.Model, *fleet.Plant) {
	var runs datasets.Trajectories
	for _, log := range logs {
		runs = append(runs, named("it", log))
	}
	model := mattest.Must(fleet.Fit(t.Context(), runs, settings))
	return model, &model.Plants[0]
}

func expectWarning(t *testing.T, what string, p *fleet.Plant, warning fleet.Warning, says string) {
	t.Helper()
	if !p.Has(warning) || !strings.Contains(p.Details[warning], says) {
		t.Errorf("%s: got %q, want %s with %q", what, p.Details, warning, says)
	}
}

func TestEveryEntryPointNamesTheSameFault(t *testing.T) {
	rng := mattest.Seeded(1)
	rigs := drawRigs(rng, "oscillator", 6)
	others := logsOf(rng, rigs[1:], 300)
	known := mattest.Must(fleet.Fit(t.Context(), others, fleet.Settings{}))
	wild := rigs[0].log(rng, 2000)
	wild.Set(1500, 2, 999)
	dead, _ := deadFrom(0)(rng, rigs[0])
	for entry, fit := range entryPoints {
		plantOf := func(log linalg.Matrix) *fleet.Plant {
			return mattest.Must(mattest.Must(fit(t.Context(), datasets.Trajectories{named("it", log)}, others, known)).
				Plant("it"))
		}
		p := plantOf(wild)
		expectWarning(t, entry, p, fleet.Wild, `line 1501, column "u1": 999`)
		if p.Samples != 1999 || p.Doubts() != nil || relativeError(p.B, rigs[0].B) > 0.02 {
			t.Errorf("%s: %d samples give B = %v, and the doubts %q", entry, p.Samples, p.B.RawMatrix().Data, p.Doubts())
		}
		expectWarning(t, entry, plantOf(dead), fleet.Stuck, "x1 never changes")
		// Where the lags are open they reach past the dead time, and elsewhere it is a doubt.
		if p = plantOf(rigs[0].late(25).log(rng, 2000)); len(p.Offset) < 25 {
			expectWarning(t, entry, p, fleet.Delayed, "u1 acts with a delay of 25 samples")
		} else if p.Doubts() != nil {
			t.Errorf("%s: with lags past the dead time, the doubts are %q", entry, p.Doubts())
		}
	}
}

func TestRealEventsAreKept(t *testing.T) {
	rng := mattest.Seeded(2)
	for _, kind := range []string{"oscillator", "tank"} {
		r := drawRigs(rng, kind, 1)[0]
		for _, dither := range []float64{0, 1e-3, 1} {
			for _, length := range []int{1, 5, 60, 700} {
				inputs := linalg.Gaussian(rng, 1, 1200).Scale(dither).Data
				floats.AddConst(200, inputs[500:500+length])
				for delay, plant := range map[int]rig{0: r, 3: r.late(3)} {
					if _, p := fitAlone(t, fleet.Settings{Lags: 1}, plant.drive(rng, inputs)); p.Has(fleet.Wild) ||
						p.Has(fleet.Unconfirmed) {
						t.Errorf("a %s with a delay of %d, a pulse of %d rows and dither of %g: %q", kind, delay,
							length, dither, p.Details)
					}
				}
			}
		}
		heavy := make([]float64, 5000)
		for k := range heavy {
			heavy[k] = rng.NormFloat64() / rng.NormFloat64()
		}
		if _, p := fitAlone(t, fleet.Settings{}, r.drive(rng, heavy)); len(p.Warnings) > 1 {
			t.Errorf("a %s under Cauchy inputs: %q", kind, p.Details)
		}
	}
}

func TestACellThatCannotBeCheckedIsADoubt(t *testing.T) {
	rng := mattest.Seeded(3)
	log := drawRigs(rng, "tank", 1)[0].late(5).log(rng, 1000)
	log.Set(400, 1, 1e6)
	_, p := fitAlone(t, fleet.Settings{}, log)
	expectWarning(t, "a delayed plant", p, fleet.Unconfirmed, "line 401")
}

func TestASensorThatFlickersOrDiesIsStuck(t *testing.T) {
	rng := mattest.Seeded(10)
	r := drawRigs(rng, "oscillator", 1)[0]
	flickering, _ := deadFrom(0)(rng, r)
	flickering.Set(400, 0, 0.1)
	dying, _ := deadFrom(300)(rng, r)
	for says, log := range map[string]linalg.Matrix{"x1 all but never": flickering, "x1 stops changing": dying} {
		_, p := fitAlone(t, fleet.Settings{Lags: 1}, log)
		expectWarning(t, says, p, fleet.Stuck, says)
	}
}

func TestANewPlantWithNoFleetHasNothingToDriftFrom(t *testing.T) {
	rng := mattest.Seeded(11)
	r := drawRigs(rng, "oscillator", 1)[0]
	known, _ := fitAlone(t, fleet.Settings{}, r.log(rng, 300))
	_, driftedAt := track(t, known, fleet.TrackSettings{Plant: "other"}, named("any", r.log(rng, 1000)))
	if driftedAt > 0 {
		t.Errorf("it drifted at sample %d", driftedAt)
	}
}

func TestLagsReachADelay(t *testing.T) {
	rng := mattest.Seeded(4)
	r := drawRigs(rng, "tank", 1)[0]
	for _, delay := range []int{1, 4, 9, 15} {
		model, p := fitAlone(t, fleet.Settings{}, r.late(delay).log(rng, 1500))
		if model.Lags != delay+1 || p.Doubts() != nil {
			t.Errorf("a delay of %d gives %d lags, and the doubts %q", delay, model.Lags, p.Doubts())
		}
		mattest.Near(t, "the steady-state gain", mattest.Must(model.System(p).DCGain()), mattest.Must(r.DCGain()), 0.1)
	}
}

func TestAShortLogWithShiftedInputsIsNoticed(t *testing.T) {
	world := simulate(datasets.Simulation{})
	model, log := world.fit(t, 200, fleet.Settings{}), world.newLog(0, 33)[0]
	for first, says := range map[int]string{0: "1 row late", 1: "", 2: "1 row early"} {
		moved := log
		moved.States, moved.Inputs = linalg.From(log.States).RowRange(1, 31).Dense(),
			linalg.From(log.Inputs).RowRange(first, first+30).Dense()
		if p := fewShot(t, model, datasets.Trajectories{moved}).Plants[0]; says != "" {
			expectWarning(t, says, &p, fleet.Misaligned, says)
		} else if p.Warnings != nil {
			t.Errorf("the log as it is: %q", p.Details)
		}
	}
}

func TestRepeatedRowsCountOnce(t *testing.T) {
	rng := mattest.Seeded(5)
	rigs := drawRigs(rng, "oscillator", 5)
	log := rigs[0].log(rng, 400)
	_, want := fitAlone(t, fleet.Settings{}, log)
	for what, first := range map[string]linalg.Matrix{"a copy": log, "its shorter self": log.RowRange(0, 250)} {
		runs := datasets.Trajectories{named("it", first), named("it", log)}
		for _, entry := range []string{"alone", "summary", "site"} {
			got := &mattest.Must(entryPoints[entry](t.Context(), runs, nil, nil)).Plants[0]
			expectWarning(t, what+", by "+entry, got, fleet.Repeated, "count once")
			mattest.Near(t, what+", by "+entry, got.Std(), want.Std(), 1e-9)
		}
	}
	logs := logsOf(rng, rigs, 200)
	distinct := mattest.Must(fleet.Fit(t.Context(), logs, fleet.Settings{}))
	twin := logs[1]
	twin.Plant = "twin"
	model := mattest.Must(fleet.Fit(t.Context(), append(logs, twin), fleet.Settings{}))
	expectWarning(t, "a twin", &model.Plants[5], fleet.Repeated, "only rig1 counts")
	mattest.Near(t, "the twin's A", model.Plants[5].A, distinct.Plants[1].A, 0)
	mattest.Near(t, "phi", model.Phi, distinct.Phi, 0)
}

func TestTheCauseOfPoorExcitationIsTheRightOne(t *testing.T) {
	rng := mattest.Seeded(6)
	r, step, sweep := drawRigs(rng, "oscillator", 1)[0], slices.Repeat([]float64{1}, 300), make([]float64, 1000)
	step[0] = 0
	for k := range sweep {
		sweep[k] = math.Sin(0.02*float64(k) + 5e-5*float64(k*k))
	}
	held := drawRigs(rng, "levitator", 1)[0]
	for says, log := range map[string]linalg.Matrix{
		"2 rows before the step": r.drive(rng, step), "slow sweep": r.drive(rng, sweep),
		"feedback": held.drive(rng, make([]float64, 500)),
	} {
		lags := map[bool]int{true: 4, false: 2}[says == "slow sweep"]
		_, p := fitAlone(t, fleet.Settings{Lags: lags}, log)
		expectWarning(t, says, p, fleet.Unidentifiable, says)
	}
}

func TestAnIntegratorIsNotCalledUnstable(t *testing.T) {
	rng := mattest.Seeded(7)
	for pole, want := range map[float64]bool{1: true, 0.9: false, 1.02: false} {
		for range 20 {
			r := rig{control.System{A: mattest.Scalar(pole), B: mattest.Scalar(0.02)}, 1, linalg.New(1, 1)}
			model, p := fitAlone(t, fleet.Settings{Lags: 1}, r.log(rng, 300))
			if got := mattest.Must(model.Poles(p))[0]; got.Integrates != want {
				t.Errorf("a pole at %g gives %+v", pole, got)
			}
		}
	}
}

func TestTrackingKeepsItsDoubtsAndItsPlantsApart(t *testing.T) {
	rng := mattest.Seeded(8)
	rigs := drawRigs(rng, "oscillator", 6)
	known := mattest.Must(fleet.Fit(t.Context(), logsOf(rng, rigs[1:], 300), fleet.Settings{}))
	first := fewShot(t, known, datasets.Trajectories{named("first", rigs[0].log(rng, 500))})
	reversed, _ := spoilers["a lead reversed"](rng, rigs[0])
	tracked, _ := track(t, first, fleet.TrackSettings{}, named("any", reversed))
	expectWarning(t, "a reversed lead", &tracked.Plants[0], fleet.Drifted, "opposite way")
	alien := rigs[0].log(rng, 60)
	alien.ColRange(0, 1).Scale(-3)
	noisy := rigs[0].log(rng, 300)
	noisy.ColRange(0, 2).Add(0.1, linalg.Gaussian(rng, 300, 2))
	for warning, log := range map[fleet.Warning]linalg.Matrix{fleet.PoorFit: noisy, fleet.Stranger: alien} {
		tracked, _ = track(t, first, fleet.TrackSettings{}, named("any", log))
		expectWarning(t, "other rows", &tracked.Plants[0], warning, "")
	}
	tracked, _ = track(t, first, fleet.TrackSettings{Plant: "second"}, named("any", rigs[1].log(rng, 101)))
	if p := tracked.Plants[0]; p.Name != "second" || p.Samples != 100 {
		t.Errorf("%s has %d samples", p.Name, p.Samples)
	}
}

func TestSaturationShowsInSummariesAndAtAnyOrigin(t *testing.T) {
	demonstration, k, limit := saturating(mattest.Seeded(9), "e", 3000, 0.1)
	settings := fleet.Settings{Kind: datasets.Imitation, Lags: 1}
	summary := mattest.Must(fleet.Summarize(t.Context(), datasets.Trajectories{demonstration},
		fleet.SummarySettings{Settings: settings}))
	model := mattest.Must(fleet.FitSummaries(t.Context(), []*fleet.Summary{summary}, nil, settings))
	expectWarning(t, "a summary", &model.Plants[0], fleet.Saturated, "u1 seems to saturate")

	const origin = 1e6
	demonstration.Inputs = linalg.From(demonstration.Inputs).AddToRows(1, []float64{origin}).Dense()
	settings.Limits = map[string]fleet.Limit{"u1": {Low: origin - limit, High: origin + limit}}
	model = train(t, datasets.Trajectories{demonstration}, settings)
	mattest.Within(t, "the share of the gain", linalg.Dot(linalg.From(model.Plants[0].K), k), 1, 0.02)
}

func TestAReversedInputIsNotTakenForAShiftedOne(t *testing.T) {
	rng := mattest.Seeded(1)
	logOf := func(name string, gain float64) datasets.Trajectory {
		x, u := linalg.Gaussian(rng, 100, 1).Scale(0.05), linalg.Gaussian(rng, 100, 1)
		for k := range x.Rows - 1 {
			x.Data[k+1] += 0.8*x.Data[k] + gain*u.Data[k]
		}
		return datasets.Trajectory{Plant: name, States: x.Dense(), Inputs: u.Dense()}
	}
	var logs datasets.Trajectories
	for i := range 8 {
		logs = append(logs, logOf(fmt.Sprint(i), scattered(rng, 0.2)))
	}
	model, log := mattest.Must(fleet.Fit(t.Context(), logs, fleet.Settings{})), logOf("new", -0.2)
	if p := fewShot(t, model, datasets.Trajectories{log}).Plants[0]; p.Has(fleet.Misaligned) || !p.Has(fleet.Stranger) {
		t.Errorf("its warnings are %q", p.Details)
	}
}

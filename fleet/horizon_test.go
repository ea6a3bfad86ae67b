package fleet_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// noisyLog holds its inputs for some rows at a time, and has noise on its sensors.
func (r rig) noisyLog(rng *rand.Rand, rows int) linalg.Matrix {
	inputs := linalg.Gaussian(rng, 1, rows).Data
	for k := range inputs {
		inputs[k] = inputs[k-k%8]
	}
	log := r.drive(rng, inputs)
	log.ColRange(0, r.measured).Add(0.15, linalg.Gaussian(rng, rows, r.measured))
	return log
}

func noisyLogs(rng *rand.Rand, rigs []rig, rows int) (logs datasets.Trajectories) {
	for i, r := range rigs {
		logs = append(logs, named(fmt.Sprintf("rig%02d", i), r.noisyLog(rng, rows)))
	}
	return logs
}

func freeRunError(t *testing.T, model *fleet.Model, logs datasets.Trajectories) (mean float64) {
	plants := mattest.Must(fleet.Evaluate(t.Context(), model, logs, fleet.EvaluateSettings{WarmUp: 20})).Plants
	for _, plant := range plants {
		at := slices.IndexFunc(plant.Scores, func(s fleet.Score) bool {
			return s.Method == fleet.Fitted && s.Horizon == fleet.FreeRun
		})
		mean += *cmp.Or(plant.Scores[at].Relative, new(math.Inf(1))) / float64(len(plants))
	}
	return mean
}

func TestAFitForSimulationSimulates(t *testing.T) {
	rng := mattest.Seeded(1)
	rigs := drawRigs(rng, "oscillator", 70)
	known, newcomers := noisyLogs(rng, rigs[:10], 600), rigs[10:]
	oneStep := mattest.Must(fleet.Fit(t.Context(), known, fleet.Settings{Lags: 1, Horizon: 1}))
	free := new(fleet.Model)
	text := mattest.Must(mattest.Must(fleet.Fit(t.Context(), known, fleet.Settings{Lags: 1, Horizon: fleet.FreeRun})).
		MarshalJSON())
	if err := free.UnmarshalJSON(text); err != nil || free.Horizon != fleet.FreeRun ||
		!bytes.Contains(text, []byte(`"version":3`)) {
		t.Fatalf("the saved model gives %v, and the horizon %d", err, free.Horizon)
	}
	given, later := noisyLogs(rng, newcomers, 100), noisyLogs(rng, newcomers, 300)
	fitted := fewShot(t, free, given)
	got, biased := freeRunError(t, fitted, later), freeRunError(t, fewShot(t, oneStep, given), later)
	if got > 0.7*biased {
		t.Errorf("the free run's error is %.3f, and %.3f when fitted for one step", got, biased)
	}
}

func TestOverlappingWindowsLeaveErrorBarsThatCover(t *testing.T) {
	sweep(t)
	var coefficients, predictions share
	for seed := range 4 {
		rng := mattest.Seeded(seed)
		rigs := drawRigs(rng, []string{"oscillator", "tank"}[seed%2], 40)
		// Noise with memory makes a multi-step fit the one to choose, and its errors correlated far past a window.
		logs := func(rigs []rig, rows int) (logs datasets.Trajectories) {
			for i, r := range rigs {
				log, drift := r.log(rng, rows), make([]float64, r.measured)
				for k := range rows {
					floats.AddScaledTo(drift, linalg.Gaussian(rng, 1, r.measured).Scale(0.01).Data, 0.9, drift)
					floats.Add(log.Row(k)[:r.measured], drift)
				}
				logs = append(logs, named(fmt.Sprintf("rig%02d", i), log))
			}
			return logs
		}
		known := mattest.Must(fleet.Fit(t.Context(), logs(rigs[:10], 600), fleet.Settings{Lags: 1, Horizon: fleet.FreeRun}))
		fitted := fewShot(t, known, logs(rigs[10:], 200))
		for i, p := range fitted.Plants {
			errors := coefficientErrors(p, datasets.TruePlant{System: rigs[10+i].System})
			for j, std := range linalg.From(p.Std()).Data {
				coefficients.add(math.Abs(errors.Data[j]) <= 1.96*std)
			}
		}
		settings := fleet.PredictSettings{Horizon: fleet.FreeRun, ErrorBars: true, WarmUp: 5}
		mattest.Must(fleet.Predict(t.Context(), fitted, logs(rigs[10:], 300), settings, func(p fleet.Prediction) error {
			for i, std := range p.Std {
				predictions.add(math.Abs(p.Predicted[i]-p.Measured[i]) <= 1.96*std)
			}
			return nil
		}))
	}
	coefficients.expect(t, "coefficients", 0.92, 0.98)
	predictions.expect(t, "free runs", 0.92, 0.98)
}

func TestNeitherNamesNorUnitsMoveAFitForAHorizon(t *testing.T) {
	rng := mattest.Seeded(2)
	rigs := drawRigs(rng, "tank", 7)
	logs, settings := noisyLogs(rng, rigs, 300), fleet.Settings{Horizon: 10}
	want := mattest.Must(fleet.Fit(t.Context(), logs, settings))
	for i := range logs {
		logs[i].Plant = fmt.Sprint("other", 3*i%7)
		logs[i].States = linalg.From(logs[i].States).Scale(1000).AddToRows(1, []float64{273}).Dense()
	}
	got := mattest.Must(fleet.Fit(t.Context(), logs, settings))
	gainOf := func(m *fleet.Model, name string) float64 {
		return mattest.Must(m.System(mattest.Must(m.Plant(name))).DCGain()).At(0, 0)
	}
	mattest.Within(t, "a steady-state gain", gainOf(got, "other3")/1000, gainOf(want, "rig01"), 1e-6)
	mattest.Within(t, "that gain over the truth", gainOf(want, "rig01")/mattest.Must(rigs[1].DCGain()).At(0, 0), 1, 0.15)
}

func TestOnePlantIsFittedForItsHorizonAlone(t *testing.T) {
	rng := mattest.Seeded(3)
	r := drawRigs(rng, "tank", 1)[0].late(5)
	model, p := fitAlone(t, fleet.Settings{Horizon: fleet.FreeRun}, r.noisyLog(rng, 2000))
	want := mattest.Must(r.DCGain()).At(0, 0)
	mattest.Within(t, "the steady-state gain over the truth",
		mattest.Must(model.System(p).DCGain()).At(0, 0)/want, 1, 0.05)
	if d, stable := r.judge(model); d.Vouched && !stable || model.Lags < 4 {
		t.Errorf("%d lags give a gain that is vouched for: %v, and stable: %v", model.Lags, d.Vouched, stable)
	}
}

func TestAPlantFromAnotherFleetLeavesThePriorForTheHorizon(t *testing.T) {
	rng := mattest.Seeded(4)
	known := mattest.Must(fleet.Fit(t.Context(), logsOf(rng, drawRigs(rng, "tank", 6), 300), fleet.Settings{Horizon: 10}))
	alien := sampledRig(1, 1, []float64{-0.5}, []float64{-0.6})
	p := fewShot(t, known, datasets.Trajectories{named("it", alien.log(rng, 300))}).Plants[0]
	mattest.Within(t, "B", p.B.At(0, 0), alien.B.At(0, 0), 0.02)
}

func TestFeedbackThatBiasesAFitForAHorizonIsADoubt(t *testing.T) {
	rng := mattest.Seeded(6)
	rigs := drawRigs(rng, "levitator", 5)
	model := mattest.Must(fleet.Fit(t.Context(), logsOf(rng, rigs, 400), fleet.Settings{Lags: 1, Horizon: fleet.FreeRun}))
	for i, p := range model.Plants {
		errors := coefficientErrors(p, datasets.TruePlant{System: rigs[i].System})
		for j, std := range linalg.From(p.Std()).Data {
			if math.Abs(errors.Data[j]) > 4*std {
				t.Errorf("%s is off by %g ± %g, with the warnings %q", p.Name, errors.Data[j], std, p.Warnings)
			}
		}
		if off := relativeError(p.A, rigs[i].A); off > 0.05 && !p.Has(fleet.Feedback) {
			t.Errorf("%s has an A that is off by %g, with the warnings %q", p.Name, off, p.Warnings)
		}
	}
}

func TestScrapsOfRunsDoNotSpoilTheChoice(t *testing.T) {
	rng := mattest.Seeded(7)
	rigs := drawRigs(rng, "tank", 5)
	logs := logsOf(rng, rigs, 300)
	for range 3 {
		logs = append(logs, logsOf(rng, rigs, 3)...)
	}
	for _, horizon := range []int{10, fleet.FreeRun} {
		for _, trial := range mattest.Must(fleet.Fit(t.Context(), logs, fleet.Settings{Horizon: horizon})).HorizonTrials() {
			if trial.Error > 0.15 {
				t.Errorf("at a horizon of %d: %+v", horizon, trial)
			}
		}
	}
}

func TestWhatCannotServeAHorizonSaysSo(t *testing.T) {
	rng := mattest.Seeded(5)
	logs := noisyLogs(rng, drawRigs(rng, "tank", 4), 3000)
	fromSummary := func(horizon int, noExcerpts bool) (*fleet.Model, error) {
		settings := fleet.SummarySettings{Settings: fleet.Settings{Lags: 2}, Excerpts: !noExcerpts}
		summaries := []*fleet.Summary{mattest.Must(fleet.Summarize(t.Context(), logs, settings))}
		return fleet.FitSummaries(t.Context(), summaries, nil, fleet.Settings{Horizon: horizon})
	}
	model := mattest.Must(fromSummary(10, false))
	failure := func(_ *fleet.Model, err error) error { return err }
	_, warmUp := fleet.Evaluate(t.Context(), model, logs, fleet.EvaluateSettings{WarmUp: 1})
	for says, err := range map[string]error{
		"lack the rows": failure(fromSummary(10, true)),
		"needs 500":     failure(fromSummary(500, false)),
		"log longer runs": failure(fleet.Fit(t.Context(), noisyLogs(rng, drawRigs(rng, "tank", 4), 50),
			fleet.Settings{Horizon: 100})),
		"physical one-step":  failure(fleet.Fit(t.Context(), logs, fleet.Settings{Horizon: 10, Instruments: true})),
		"is not from 1 to":   failure(fleet.Fit(t.Context(), logs, fleet.Settings{Horizon: 2000, Kind: datasets.Imitation})),
		"state needs 2 rows": warmUp,
	} {
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error that says %q", err, says)
		}
	}
}

func TestNoGainOnAFitForAHorizonIsVouchedForAndUnstable(t *testing.T) {
	sweep(t)
	vouched := 0
	for seed, kind := range slices.Sorted(maps.Keys(rigKinds)) {
		rng := mattest.Seeded(seed)
		known := mattest.Must(fleet.Fit(t.Context(), logsOf(rng, drawRigs(rng, kind, 5), 300), fleet.Settings{Horizon: 10}))
		for _, fault := range slices.Sorted(maps.Keys(spoilers)) {
			log, truth := spoilers[fault](rng, drawRigs(rng, kind, 1)[0])
			d, stable := truth.judge(fewShot(t, known, datasets.Trajectories{named("it", log)}))
			if d.Vouched {
				vouched++
			}
			if d.Vouched && !stable {
				t.Errorf("a %s with %s: an unstable gain is vouched for", kind, fault)
			}
		}
	}
	if 4*vouched < len(rigKinds)*len(spoilers) {
		t.Errorf("only %d gains are vouched for", vouched)
	}
}

package fleet_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// troubled fits one step test of an oven, with the step at row 50, after some trouble has been added to its outputs.
func troubled(t *testing.T, seed int, load func(k int) float64,
	spoil func(y []float64)) (machine, *fleet.Model, *fleet.Description) {
	rng := mattest.Seeded(seed)
	m, logged := oven(rng, 6), linalg.New(400, 1)
	log := m.run(rng, "it", logged.Rows, nil, func(k int, _ []float64) []float64 {
		logged.Data[k] = float64(min(k/50, 1))
		return []float64{logged.Data[k] + load(k)}
	})
	y := linalg.From(log.States)
	spoil(y.Data)
	log.States, log.Inputs = y.Dense(), logged.Dense()
	model := fitHidden(t, datasets.Trajectories{log}, nil)
	d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
	if len(d.DCGains) == 0 || len(d.Doubts) > 0 {
		t.Fatalf("%s gives %+v", model.Form(), d)
	}
	return m, model, d
}

func noLoad(int) float64 { return 0 }

func TestAHeldReadingCountsOnceAndItsAgeIsDeadTime(t *testing.T) {
	for _, hold := range []int{5, 10} {
		m, model, d := troubled(t, hold, noLoad, func(y []float64) {
			for k := range y {
				y[k] = y[k-k%hold]
			}
		})
		mattest.Within(t, "the gain", d.DCGains[0].Value/m.gain(), 1, 0.05)
		// A short lag and a dead time trade off, so their sum is what the test shows.
		lateness := d.Delays[0].Seconds
		for _, lag := range d.TimeConstants {
			lateness += lag.Seconds
		}
		poles := mattest.Must(m.Poles())
		want := 6 + float64(hold-1)/2 - 1/math.Log(real(poles[0].Z)) - 1/math.Log(real(poles[1].Z))
		mattest.Within(t, "the dead time and the lags", lateness, want, 2)
		if design := mattest.Must(fleet.PID(model, fleet.PIDSettings{})); !design.Vouched || model.Order() > 2 {
			t.Errorf("%s has the doubts %q", model.Form(), design.Doubts)
		}
	}
}

func TestALoadIsNotTakenForTheResponse(t *testing.T) {
	for _, from := range []int{130, 250} {
		m, model, d := troubled(t, from, func(k int) float64 { return -0.5 * float64(min(k/from, 1)) }, func([]float64) {})
		mattest.Within(t, "the gain", d.DCGains[0].Value/m.gain(), 1, 0.05)
		expectWarning(t, "a load", &model.Plants[0], fleet.Loaded, "load")
	}
}

func TestATestThatIsLoggedFastGivesItsGainOrSaysToResample(t *testing.T) {
	for lag, isTooLong := range map[int]bool{2000: false, 7000: true} {
		u := stepsAt(6*lag, 3*lag/2).Add(-1, stepsAt(6*lag, 4*lag))
		model := fitChannels(t, through(mattest.Seeded(1), "it", u, 0.02, []path{{gain: 2, lag: float64(lag), delay: 40}}))
		if isTooLong {
			expectWarning(t, "a long log", &model.Plants[0], fleet.Oversampled, "Resample")
		} else {
			mattest.Within(t, "the gain", mattest.Must(model.Describe(fleet.DescribeSettings{})).DCGains[0].Value, 2, 0.04)
		}
	}
}

func TestADriftIsNoIntegrator(t *testing.T) {
	for seed, slope := range []float64{0.002, -0.002} {
		m, _, d := troubled(t, seed, noLoad, func(y []float64) {
			for k := range y {
				y[k] += slope * float64(k)
			}
		})
		mattest.Within(t, "the gain", d.DCGains[0].Value/m.gain(), 1, 0.06)
	}
}

func TestAStepInTheFirstRowCountsOnlyFromRest(t *testing.T) {
	for seed := range 4 {
		for _, level := range []float64{0, 20} {
			rng := mattest.Seeded(seed)
			m := oven(rng, 6)
			m.level = level
			log := m.run(rng, "it", 300, nil, func(int, []float64) []float64 { return []float64{1} })
			d := mattest.Must(fitHidden(t, datasets.Trajectories{log}, nil).Describe(fleet.DescribeSettings{}))
			if isKnown := len(d.Doubts) == 0; isKnown != (level == 0) {
				t.Errorf("from a level of %g, the doubts are %q", level, d.Doubts)
			} else if isKnown {
				mattest.Within(t, "the gain", d.DCGains[0].Value/m.gain(), 1, 0.05)
			}
		}
	}
}

func TestCommandsAreClippedToTheActuator(t *testing.T) {
	rng := mattest.Seeded(23)
	m := oven(rng, 4)
	log := m.shaken(rng, "it", 400, 40)
	applied := linalg.From(log.Inputs)
	top := slices.Max(applied.Data)
	asked := applied.Clone()
	for k, u := range asked.Data {
		if u == top {
			asked.Data[k] = 3 * top
		}
	}
	log.Inputs = asked.Dense()
	actuator := map[string]fleet.Limit{"u1": {Low: -5, High: top}}
	tuned := func(limits map[string]fleet.Limit) *fleet.Model {
		model := fitHidden(t, datasets.Trajectories{log}, func(s *fleet.Settings) { s.Limits = limits })
		return mattest.Must(fleet.PID(model, fleet.PIDSettings{Force: true})).Model
	}
	model := tuned(actuator)
	mattest.Within(t, "the gain", mattest.Must(model.Describe(fleet.DescribeSettings{})).DCGains[0].Value/m.gain(),
		1, 0.03)
	if got := mattest.Must(model.Policy(fleet.PolicySettings{})).Limits[0]; got != actuator["u1"] {
		t.Errorf("the controller's limits are %v", got)
	}
	for high, want := range map[float64]error{0.9 * top: nil, 2 * top: datasets.ErrSetting} {
		_, err := model.Policy(fleet.PolicySettings{Limits: map[string]fleet.Limit{"u1": {Low: -5, High: high}}})
		if !errors.Is(err, want) {
			t.Errorf("a limit of %g gives %v", high, err)
		}
	}
	unaware := tuned(nil)
	if _, err := unaware.Policy(fleet.PolicySettings{Limits: actuator}); !strings.Contains(fmt.Sprint(err),
		"the fit is wrong") {
		t.Errorf("limits that the commands went past give %v", err)
	}
	mattest.Must(unaware.Policy(fleet.PolicySettings{Limits: actuator, Force: true}))
}

func TestDescribeListsOnlyWhatTheLogsSupport(t *testing.T) {
	rng := mattest.Seeded(24)
	for kind, modes := range map[string]int{"tank": 0, "oscillator": 1} {
		log := drawRigs(rng, kind, 1)[0].log(rng, 3000)
		log = linalg.Beside(log.ColRange(0, 1).Clone().Add(0.02, linalg.Gaussian(rng, log.Rows, 1)),
			log.ColRange(log.Cols-1, log.Cols))
		model, _ := fitAlone(t, fleet.Settings{Lags: 16, Horizon: 1}, log)
		d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
		if len(d.Modes) != modes || len(d.TimeConstants) != 1-modes || len(d.Zeros) > 0 {
			t.Errorf("a %s has %+v", kind, d)
		}
	}
}

func TestAFreeRunTrustsADriftOnlyAsFarAsItHasSeenIt(t *testing.T) {
	const slope, warmUp, rows = 0.002, 60, 1500
	m, model, _ := troubled(t, 0, noLoad, func(y []float64) {
		for k := range y {
			y[k] += slope * float64(k)
		}
	})
	later := m.run(mattest.Seeded(5), "it", rows, nil, func(int, []float64) []float64 { return []float64{0} })
	y := linalg.From(later.States)
	for k := range y.Data {
		y.Data[k] += slope * float64(min(k, warmUp))
	}
	later.States = y.Dense()
	var last fleet.Prediction
	mattest.Must(fleet.Predict(t.Context(), model, datasets.Trajectories{later},
		fleet.PredictSettings{Horizon: fleet.FreeRun, WarmUp: warmUp, ErrorBars: true},
		func(p fleet.Prediction) error {
			last.Predicted, last.Std = slices.Clone(p.Predicted), slices.Clone(p.Std)
			return nil
		}))
	if miss := math.Abs(last.Predicted[0] - y.Data[rows-1]); miss > 3*slope*warmUp || 2*last.Std[0] < slope*rows {
		t.Errorf("it misses by %.3g, with a standard error of %.3g, where a drift that went on would add %g",
			miss, last.Std[0], slope*rows)
	}
}

// lagStep is one step of a lag of 60 samples and a gain of 2, behind a dead time, as a noisy sensor reads it.
func lagStep(seed, delay, rows int) datasets.Trajectories {
	m := machineOf(1, 1, []float64{-1.0 / 60}, []float64{2.0 / 60}, []float64{1})
	m.delay, m.noise = delay, 0
	rng := mattest.Seeded(seed)
	log := m.run(rng, "it", rows, nil, func(k int, _ []float64) []float64 { return []float64{10 * float64(min(k/30, 1))} })
	log.States = linalg.From(log.States).Add(0.1, linalg.Gaussian(rng, rows, 1)).Dense()
	return datasets.Trajectories{log}
}

func TestARegressionOnOneStepAllowsForTheDeadTimeThatItCannotSee(t *testing.T) {
	truth, vouched := machineOf(1, 1, []float64{-1.0 / 60}, []float64{2.0 / 60}, []float64{1}).System, 0
	for seed, delay := range []int{0, 0, 2, 2, 3, 3, 5, 5, 12, 12} {
		model := reloaded(t,
			mattest.Must(fleet.Fit(t.Context(), lagStep(seed, delay, 90), fleet.Settings{Horizon: 1, Lags: 1})))
		if delay == 12 && !model.Plants[0].Has(fleet.Delayed) {
			t.Errorf("a dead time of 12 gives the warnings %v", model.Plants[0].Warnings)
		}
		d, err := fleet.PID(model, fleet.PIDSettings{})
		if err != nil || !d.Vouched {
			continue
		}
		vouched++
		margin := mattest.Must(control.Margins(truth, d.Model.Controller(&d.Model.Plants[0])))[0]
		if !(margin.Delay > float64(delay)) {
			t.Errorf("with a dead time of %d, it vouches for a loop that can take only %.1f", delay, margin.Delay)
		}
	}
	if vouched < 3 {
		t.Errorf("it vouches for only %d loops", vouched)
	}
}

func TestAPlantThatHasMovedByUnderAFifthIsNotAveragedWithItsPast(t *testing.T) {
	rng := mattest.Seeded(1)
	m := oven(rng, 4)
	model := fitHidden(t, datasets.Trajectories{m.stepTest(rng, "it", 400)}, nil)
	m.B = linalg.From(m.B).Clone().Scale(0.86).Dense()
	later := datasets.Trajectories{m.shaken(rng, "it", 1500, 60)}
	c := mattest.Must(fleet.Compare(t.Context(), model, later, fleet.CompareSettings{})).Plants[0]
	if c.Status != fleet.Unchanged ||
		!strings.Contains(c.Reason, "too little to matter") {
		t.Errorf("it is %s: %s", c.Status, c.Reason)
	}
	tracker := mattest.Must(fleet.NewTracker(model, fleet.TrackSettings{Memory: 500}))
	mattest.Must(tracker.Follow(t.Context(), later, nil))
	for _, after := range []*fleet.Model{
		mattest.Must(fleet.Update(t.Context(), model, later, fleet.UpdateSettings{})).Model, mattest.Must(tracker.Model()),
	} {
		mattest.Within(t, "the gain", mattest.Must(after.Describe(fleet.DescribeSettings{})).DCGains[0].Value/m.gain(),
			1, 0.02)
	}
}

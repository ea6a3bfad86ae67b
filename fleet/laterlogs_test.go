package fleet_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// onADay logs an input that has long stood at its first value, with the output moved by some level.
func onADay(seed int, name string, u linalg.Matrix, own path, level float64) datasets.Trajectory {
	const settling = 1000
	before := linalg.New(settling, 1).AddToRows(1, u.Row(0))
	log := after(settling, through(mattest.Seeded(seed), name, linalg.Stacked(before, u), 0.008, []path{own}))
	log.States = linalg.From(log.States).AddToRows(level, []float64{1}).Dense()
	return log
}

func onlyGain(model *fleet.Model) fleet.DCGain {
	return mattest.Must(model.Describe(fleet.DescribeSettings{})).DCGains[0]
}

func TestAnotherDaysLevelIsNotTakenForGain(t *testing.T) {
	own, rng := path{gain: 1, lag: 22, damping: 1.7, delay: 6}, mattest.Seeded(1)
	var logs datasets.Trajectories
	for i := range 6 {
		other := path{gain: scattered(rng, 1), lag: scattered(rng, 22), damping: 1.7, delay: 6}
		logs = append(logs, onADay(i, fmt.Sprint(i), steps(rng, 400, 47), other, 5))
	}
	known, up, high := fitChannels(t, logs...), stepsAt(160, 10), stepsAt(160, 0)
	first, down := onADay(10, "new", up, own, 5), onADay(11, "new", high.Clone().Add(-1, up), own, 5.25)
	both := fewShot(t, known, datasets.Trajectories{first, down})
	mattest.Within(t, "the gain from both days", onlyGain(both).Value, 1, 0.05)

	short := fitChannels(t, rowsOf(first, 0, 70))
	was := onlyGain(short)
	model, _ := track(t, short, fleet.TrackSettings{}, onADay(12, "new", high, own, 5.25))
	if is := onlyGain(model); *is.Low > 1 || is.High != nil && *is.High < 1 || *is.Low > *was.Low+0.1 {
		t.Errorf("quiet rows take a gain of %g, from %g up, to %g, from %g up", was.Value, *was.Low, is.Value, *is.Low)
	}
	d := mattest.Must(fleet.PID(model, fleet.PIDSettings{Setpoint: map[string]float64{"x1": 6.25}}))
	mattest.Within(t, "the input that holds the latest level", d.Setpoint["u1"], 1, 0.05)
}

// wholeState logs a lag of one state, with a gain of 2, about some level.
func wholeState(rng *rand.Rand, u linalg.Matrix, level float64) datasets.Trajectory {
	x := linalg.Gaussian(rng, u.Rows, 1).Scale(0.02)
	for k := 1; k < u.Rows; k++ {
		x.Data[k] += 0.9*x.Data[k-1] + 0.2*u.Data[k-1] + 0.1*level
	}
	return datasets.Trajectory{Plant: "it", States: x.Dense(), Inputs: u.Dense(), Dt: 1}
}

func TestARegressionTakesNoRowsFromAnotherLevel(t *testing.T) {
	rng := mattest.Seeded(1)
	first := wholeState(rng, steps(rng, 500, 31), 0)
	model := mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{first}, fleet.Settings{}))
	for want, u := range map[fleet.Outcome]linalg.Matrix{
		fleet.Quiet: stepsAt(1500, 0), fleet.Restarted: steps(rng, 1500, 31).AddToRows(2, []float64{1}),
	} {
		after, plants := updated(t, model, wholeState(mattest.Seeded(2), u, 1))
		if mattest.Within(t, "the gain", onlyGain(after).Value, 2, 0.05); plants[0].Outcome != want {
			t.Errorf("got %+v, want %s", plants[0], want)
		}
	}
}

// twoDays logs a lag of one state, whose gain is 1 on the first day.
func twoDays(laterGain float64) (days datasets.Trajectories) {
	rng := mattest.Seeded(1)
	for day, gain := range []float64{1, laterGain} {
		ambient := 3 * float64(day)
		// The input is about what holds the same output on either day.
		u, x := steps(rng, 150, 25).AddToRows(-ambient, []float64{1}), linalg.Gaussian(rng, 150, 1).Scale(0.01)
		for k := 1; k < x.Rows; k++ {
			x.Data[k] += 0.95*x.Data[k-1] + 0.05*gain*(u.Data[k-1]+ambient)
		}
		days = append(days, datasets.Trajectory{Plant: "it", States: x.Dense(), Inputs: u.Dense(), Dt: 1})
	}
	return days
}

func TestRunsWithDifferentGainsAreNotShiftedToOneLevel(t *testing.T) {
	p := mattest.Must(fleet.Fit(t.Context(), twoDays(2), fleet.Settings{Horizon: 1})).Plants[0]
	if p.Has(fleet.Levelled) || p.Doubts() == nil {
		t.Errorf("it has the warnings %v", p.Warnings)
	}
}

func TestARegressionGoesByTheMovesWithinEachDay(t *testing.T) {
	days := twoDays(1)
	model := reloaded(t, mattest.Must(fleet.Fit(t.Context(), days, fleet.Settings{})))
	expectWarning(t, "two days", &model.Plants[0], fleet.Levelled, "different days")
	if mattest.Within(t, "the gain", onlyGain(model).Value, 1, 0.1); model.Plants[0].Doubts() != nil {
		t.Errorf("it has the doubts %q", model.Plants[0].Doubts())
	}
	summary := mattest.Must(fleet.Summarize(t.Context(), days, fleet.SummarySettings{Settings: fleet.Settings{Lags: 1}}))
	model = mattest.Must(fleet.FitSummaries(t.Context(), []*fleet.Summary{summary}, nil, fleet.Settings{}))
	if model.Plants[0].Doubts() == nil {
		t.Errorf("summaries give a gain of %g with no doubt", onlyGain(model).Value)
	}
}

func TestAnExpertKeepsItsGainAcrossSetpointsThatAreNotLogged(t *testing.T) {
	rng := mattest.Seeded(1)
	var runs datasets.Trajectories
	for _, setpoint := range []float64{2, 5, 9} {
		x, u := linalg.Gaussian(rng, 300, 1).Scale(0.1), linalg.Gaussian(rng, 300, 1).Scale(0.02)
		x.Data[0] = setpoint
		for k := range x.Rows {
			if u.Data[k] -= 2 * (x.Data[k] - setpoint); k+1 < x.Rows {
				x.Data[k+1] += x.Data[k] + 0.1*u.Data[k]
			}
		}
		runs = append(runs, datasets.Trajectory{Plant: "it", States: x.Dense(), Inputs: u.Dense(), Dt: 1})
	}
	p := &mattest.Must(fleet.Fit(t.Context(), runs, fleet.Settings{Kind: datasets.Imitation})).Plants[0]
	expectWarning(t, "three setpoints", p, fleet.Levelled, "setpoints")
	mattest.Within(t, "the gain", p.K.At(0, 0), 2, 0.02)
	settings := fleet.Settings{Kind: datasets.Imitation, Lags: 1}
	summary := mattest.Must(fleet.Summarize(t.Context(), runs, fleet.SummarySettings{Settings: settings}))
	unshifted := mattest.Must(fleet.FitSummaries(t.Context(), []*fleet.Summary{summary}, nil, settings)).Plants[0]
	if !p.NeedsForce() || !unshifted.NeedsForce() {
		t.Errorf("a law for no logged setpoint would be exported, with the warnings %v or %v", p.Warnings, unshifted.Warnings)
	}
}

func TestAFewQuietRowsNeitherChangeNorReplaceARegression(t *testing.T) {
	rng := mattest.Seeded(1)
	log := func(rows int, size, level float64) datasets.Trajectory {
		return wholeState(rng, steps(rng, rows, 7).Scale(size), level)
	}
	model := mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{log(3000, 1, 0)}, fleet.Settings{}))
	alarms := 0
	for range 500 {
		if compared(t, model, log(30, 0.02, 0))[0].Status == fleet.Changed {
			alarms++
		}
	}
	if alarms > 5 {
		t.Errorf("%d false alarms in 500, where the manual allows one in 100", alarms)
	}
	if after, plants := updated(t, model, log(25, 1, 5)); after.Plants[0].Samples < 2999 {
		t.Errorf("a few rows at another level give %+v", plants[0])
	}
}

func TestALoopIsInDoubtOnceLaterRowsShowAChange(t *testing.T) {
	own, rng := path{gain: 1, lag: 15, delay: 3}, mattest.Seeded(1)
	model := fitChannels(t, onADay(1, "it", steps(rng, 600, 31), own, 0))
	model = mattest.Must(fleet.PID(model, fleet.PIDSettings{})).Model
	asBefore := onADay(4, "it", steps(rng, 300, 31), own, 0)
	own.gain = -1
	rejected, plants := updated(t, model, onADay(2, "it", steps(rng, 400, 31), own, 0))
	own.gain = 3
	tracked, _ := track(t, model, fleet.TrackSettings{}, onADay(3, "it", stepsAt(70, 30).Scale(0.1), own, 0))
	for _, p := range []fleet.Plant{rejected.Plants[0], tracked.Plants[0]} {
		if !p.Has(fleet.Drifted) || p.Gain.Vouched || plants[0].Outcome != fleet.Rejected {
			t.Errorf("after %+v, a plant has the warnings %v, and its loop the doubts %q", plants[0], p.Warnings, p.Gain.Doubts)
		}
	}
	if mended, plants := updated(t, rejected, asBefore); !mended.Plants[0].Gain.Vouched {
		t.Errorf("logs as before give %+v, and leave the warnings %v", plants[0], mended.Plants[0].Warnings)
	}
	if c := compared(t, rejected, onADay(5, "it", steps(rng, 300, 31), own, 0)); c[0].Status != fleet.Changed {
		t.Errorf("the doubt hides a later change: %+v", c[0])
	}
	if model.Plants[0].Has(fleet.Drifted) || !model.Plants[0].Gain.Vouched {
		t.Error("the model that was given has changed")
	}
}

func TestOnlyTellingRowsSettleWhatAnEarlierLogLeftOpen(t *testing.T) {
	own := path{gain: 1, lag: 22, damping: 1.7, delay: 40}
	unsure := reloaded(t, fitChannels(t, withLoad(0, stepsAt(200, 20), own, -1.2, 30)))
	quiet := onADay(1, "it", stepsAt(300, 0), own, -1.2)
	extended, _ := updated(t, unsure, quiet)
	tracked, _ := track(t, unsure, fleet.TrackSettings{}, quiet)
	for _, model := range []*fleet.Model{extended, tracked} {
		if mattest.Must(fleet.PID(model, fleet.PIDSettings{})).Vouched {
			t.Errorf("quiet rows give a vouched loop on a gain of %g", onlyGain(model).Value)
		}
	}
	thereAndBack := onADay(2, "it", stepsAt(700, 20).Add(-1, stepsAt(700, 200)), own, -1.2)
	restarted, plants := updated(t, unsure, thereAndBack)
	tracked, _ = track(t, unsure, fleet.TrackSettings{}, thereAndBack)
	for _, model := range []*fleet.Model{restarted, tracked} {
		mattest.Within(t, "the gain", onlyGain(model).Value, 1, 0.05)
		if d := mattest.Must(fleet.PID(model, fleet.PIDSettings{})); !d.Vouched || plants[0].Outcome != fleet.Restarted {
			t.Errorf("a step there and back gives %+v, and the doubts %q", plants[0], d.Doubts)
		}
	}
}

func TestATrackedPlantKeepsItsLoopAndKnowsItsRows(t *testing.T) {
	rng, own := mattest.Seeded(1), []path{{gain: 1, lag: 15}}
	first, u := through(rng, "it", steps(rng, 400, 31), 0.001, own), steps(rng, 2500, 31)
	later := through(rng, "it", u, 0.001, own)
	lagged := mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{first}, fleet.Settings{Horizon: 1}))
	for _, model := range []*fleet.Model{lagged, fitChannels(t, first)} {
		d := mattest.Must(fleet.PID(model, fleet.PIDSettings{}))
		tracked, _ := track(t, d.Model, fleet.TrackSettings{}, later)
		p := tracked.Plants[0]
		if p.Gain == nil || math.Abs(p.Gain.Tuning.Kp/d.Tuning.Kp-1) > 1e-12 {
			t.Errorf("the loop became %+v", p.Gain)
		}
		if len(p.Commands) != 1 || p.Commands[0] != (fleet.Limit{Low: slices.Min(u.Data), High: slices.Max(u.Data)}) {
			t.Errorf("the commands went from %v to %v", model.Plants[0].Commands, p.Commands)
		}
		if after, plants := updated(t, tracked, first, later); plants[0].Outcome != fleet.Repeats || after.Tracking == nil {
			t.Errorf("the rows that were fitted and tracked give %+v, and leave the tracking %v", plants[0], after.Tracking)
		}
	}
}

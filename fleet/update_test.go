package fleet_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func updated(t *testing.T, model *fleet.Model, logs ...datasets.Trajectory) (*fleet.Model, []fleet.PlantUpdate) {
	t.Helper()
	u := mattest.Must(fleet.Update(t.Context(), model, datasets.Trajectories(logs), fleet.UpdateSettings{}))
	return reloaded(t, u.Model), u.Plants
}

func rowsOf(log datasets.Trajectory, from, to int) datasets.Trajectory {
	log.States, log.Inputs = linalg.From(log.States).RowRange(from, to).Dense(),
		linalg.From(log.Inputs).RowRange(from, to).Dense()
	return log
}

func errorAt(t *testing.T, model *fleet.Model, logs datasets.Source, horizon int) float64 {
	var logErrors []float64
	for _, plant := range mattest.Must(fleet.Evaluate(t.Context(), model, logs, fleet.EvaluateSettings{Horizon: horizon})).
		Plants {
		at := slices.IndexFunc(plant.Scores, func(s fleet.Score) bool {
			return s.Method == fleet.Fitted && s.Horizon == horizon
		})
		logErrors = append(logErrors, math.Log(*plant.Scores[at].Relative))
	}
	return math.Exp(stat.Mean(logErrors, nil))
}

func TestAFleetBuiltByTenUpdatesServesNewcomersAsOneFittedAtOnce(t *testing.T) {
	sweep(t)
	const known, newcomers = 22, 40
	generated := func(s datasets.Simulation) func(plant, run, rows int) datasets.Trajectory {
		s.Plants = known + newcomers
		world := simulate(s)
		return func(plant, run, rows int) datasets.Trajectory { return mattest.Must(world.Log(plant, run, rows)) }
	}
	for what, c := range map[string]struct {
		log                func(plant, run, rows int) datasets.Trajectory
		settings           fleet.Settings
		rows, few, horizon int
	}{
		"servos":        {generated(datasets.Simulation{}), fleet.Settings{}, 200, 15, 1},
		"paper":         {generated(datasets.Simulation{Paper: true, Diversity: 1}), fleet.Settings{}, 101, 21, 1},
		"servos, ahead": {generated(datasets.Simulation{}), fleet.Settings{Horizon: 10}, 200, 30, 10},
		"experts": {
			generated(datasets.Simulation{Kind: datasets.Imitation}), fleet.Settings{Kind: datasets.Imitation}, 75, 6, 1,
		},
		"heaters": {generated(datasets.Simulation{Heaters: true}), fromOutputs, 500, 80, 30},
	} {
		var logs, given, later datasets.Trajectories
		for plant := range known + newcomers {
			if plant < known {
				logs = append(logs, c.log(plant, 0, c.rows))
			} else {
				given, later = append(given, c.log(plant, 0, c.few)), append(later, c.log(plant, 1, c.rows))
			}
		}
		atOnce := errorAt(t, fewShot(t, mattest.Must(fleet.Fit(t.Context(), logs, c.settings)), given), later, c.horizon)
		for _, first := range []int{2, 4} {
			model, rest := mattest.Must(fleet.Fit(t.Context(), logs[:first], c.settings)), logs[first:]
			for call := range 10 {
				model, _ = updated(t, model, rest[call*len(rest)/10:(call+1)*len(rest)/10]...)
			}
			if got := errorAt(t, fewShot(t, model, given), later, c.horizon); got > 1.1*atOnce || len(model.Plants) != known {
				t.Errorf("%s, from %d plants: the error is %.3g times that of a fit at once", what, first, got/atOnce)
			}
		}
	}
}

func TestRowsThatTheModelHasSeenAreNotCountedTwice(t *testing.T) {
	world := simulate(datasets.Simulation{})
	whole, logs := mattest.Must(world.Log(0, 0, 1000)), world.logs(200)
	logs[0] = rowsOf(whole, 200, 600)
	model := reloaded(t, mattest.Must(fleet.Fit(t.Context(), logs, fleet.Settings{})))
	for _, c := range []struct{ from, to, unseen int }{
		{200, 600, 0}, {300, 500, 0}, {200, 1000, 400}, {450, 900, 300}, {570, 900, 300}, {0, 400, 199},
		{0, 1000, 599}, {600, 1000, 399},
	} {
		after, plants := updated(t, model, rowsOf(whole, c.from, c.to))
		if plants[0].Samples != c.unseen || after.Plants[0].Samples != 399+c.unseen {
			t.Errorf("rows %d to %d give %+v, and a plant of %d samples; want %d more", c.from, c.to, plants[0],
				after.Plants[0].Samples, c.unseen)
		}
		if _, again := updated(t, after, rowsOf(whole, c.from, c.to)); again[0].Outcome != fleet.Repeats {
			t.Errorf("rows %d to %d give %+v the second time", c.from, c.to, again[0])
		}
	}
	renamed := logs[3]
	renamed.Plant = "copy"
	if after, plants := updated(t, model, renamed); plants[0].Outcome != fleet.Repeats ||
		len(after.Plants) != len(model.Plants) {
		t.Errorf("a copy under another name gives %+v", plants[0])
	}
	grown, _ := updated(t, model, rowsOf(whole, 200, 1000))
	gap := relativeError(grown.Plants[0].A, fewShot(t, model, datasets.Trajectories{rowsOf(whole, 200, 1000)}).Plants[0].A)
	if gap > 1e-6 {
		t.Errorf("a log that has grown is fitted %g from the same log at once", gap)
	}
}

func TestNewRunsNarrowAPlantUnlessItHasChanged(t *testing.T) {
	kilns, model := kilnFleet()
	rng, aged := mattest.Seeded(2), kilns[1]
	aged.gain *= 0.7
	shared := mattest.Must(fleet.SharedPID(t.Context(), model, fleet.PIDSettings{Plant: "kiln[01]"}))
	before := mattest.Must(fleet.LQR(shared.Model, fleet.LQRSettings{Plant: "kiln2"})).Model
	before = mattest.Must(fleet.LQR(before, fleet.LQRSettings{Plant: "kiln3"})).Model
	after, plants := updated(t, before,
		kilns[0].inService(rng, "kiln0", 2000, 2), aged.inService(rng, "kiln1", 800, 2),
		kilns[2].inService(rng, "kiln2", 300, 0), kilns[3].inService(rng, "kiln3", 800, 2))
	gainOf := func(model *fleet.Model, plant string) fleet.DCGain {
		return mattest.Must(model.Describe(fleet.DescribeSettings{Plant: plant})).DCGains[0]
	}
	if was, is := gainOf(before, "kiln0"), gainOf(after, "kiln0"); plants[0].Outcome != fleet.Extended ||
		*is.High-*is.Low > 0.7*(*was.High-*was.Low) {
		t.Errorf("%+v: its gain was within %g, and is within %g", plants[0], *was.High-*was.Low, *is.High-*is.Low)
	}
	if is := gainOf(after, "kiln1"); plants[1].Outcome != fleet.Restarted || math.Abs(is.Value/aged.gain-1) > 0.02 {
		t.Errorf("%+v: its gain is %g, want %g", plants[1], is.Value, aged.gain)
	}
	if is := gainOf(after, "kiln2"); plants[2].Outcome != fleet.Quiet || is.Value != gainOf(before, "kiln2").Value {
		t.Errorf("%+v: after an idle run its gain is %+v", plants[2], is)
	}
	if after.Plants[2].Gain == nil || !plants[3].LostGain || after.Plants[3].Gain != nil {
		t.Errorf("an LQR's gain should go with its fit, and only then: %+v", plants[2:])
	}
	if reviewed := mattest.Must(after.Reviewed()); math.Abs(reviewed.Plants[1].Gain.Tuning.Kp/shared.Tuning.Kp-1) > 1e-12 {
		t.Errorf("the gains in use became %+v", reviewed.Plants[1].Gain.Tuning)
	}
}

func TestUpdatesServeEveryKindOfExpert(t *testing.T) {
	rng := mattest.Seeded(3)
	pi := fleet.Tuning{Kp: 2, Ki: 0.1, SetpointWeight: 1}
	model, plants := updated(t, thermostats(t, rng, pi, 0), thermostat(rng, "added", 1000, pi, 0))
	if plants[0].Outcome != fleet.Added {
		t.Errorf("a new loop: %+v", plants[0])
	}
	expectGains(t, model, pi, 0.1)
	if model, plants = updated(t, model, thermostat(rng, "added", 1000, pi, 0)); plants[0].Outcome != fleet.Extended {
		t.Errorf("the same loop again: %+v", plants[0])
	}
	expectGains(t, model, pi, 0.1)
	if pi.Ki *= 2; compared(t, model, thermostat(rng, "added", 1000, pi, 0))[0].Status != fleet.Changed {
		t.Error("twice the integral gain is no change")
	}

	replayed, _ := operators()
	first, later := demonstrations(1, 9, 900)
	model, plants = updated(t, replayed, later[0], first[8])
	gap := relativeError(model.Plants[0].K, fewShot(t, replayed, datasets.Trajectories{first[0], later[0]}).Plants[0].K)
	if gap > 0.2 || plants[0].Outcome != fleet.Extended || !model.Plants[8].Has(fleet.Replayed) {
		t.Errorf("a replayed gain is %g from a fit at once: %+v", gap, plants)
	}
}

func TestAModelThatKeepsNoPastSaysSo(t *testing.T) {
	world := simulate(datasets.Simulation{})
	forgetful, _ := track(t, world.fit(t, 100, fleet.Settings{}), fleet.TrackSettings{Plant: "new", Memory: 50},
		world.newLog(0, 200)...)
	_, err := fleet.Update(t.Context(), forgetful, world.newLog(1, 100), fleet.UpdateSettings{})
	if !errors.Is(err, fleet.ErrNoPast) {
		t.Errorf("got %v", err)
	}
}

func TestACopyHasNoSayInAPriorThatIsLearntAgain(t *testing.T) {
	world := simulate(datasets.Simulation{})
	logs := world.logs(100)
	twin := logs[1]
	twin.Plant = "twin"
	pooled := func(logs datasets.Trajectories) *mat.Dense {
		model, _ := updated(t, mattest.Must(fleet.Fit(t.Context(), logs[1:], fleet.Settings{Lags: 1})), logs[0])
		return model.Prior.Pooled().M
	}
	mattest.Near(t, "the pooled fit", pooled(append(slices.Clone(logs), twin)), pooled(logs), 1e-9)
}

package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// operator keeps a tank's level x1 against an outflow x2.
// It answers the level through a slow filter that no log shows, and its hand wanders.
type operator struct{ gain, level, lag, wander float64 }

func drawOperator(rng *rand.Rand) operator {
	return operator{scattered(rng, 0.5), 2 + 0.3*rng.NormFloat64(), scattered(rng, 6), 0.02}
}

func (o operator) demonstrate(rng *rand.Rand, name string, rows int) datasets.Trajectory {
	states, actions := linalg.New(rows, 2), linalg.New(rows, 1)
	level, outflow, seen, hand := o.level, 0.0, 0.0, 0.0
	for k := range rows {
		seen, hand = seen+(outflow-o.gain*(level-o.level)-seen)/o.lag, 0.95*hand+o.wander*rng.NormFloat64()
		states.Data[2*k], states.Data[2*k+1], actions.Data[k] = level, outflow, seen+hand
		level, outflow = level+0.1*(actions.Data[k]-outflow)+0.001*rng.NormFloat64(), 0.99*outflow+0.1*rng.NormFloat64()
	}
	return datasets.Trajectory{Plant: name, States: states.Dense(), Inputs: actions.Dense(), Dt: 1}
}

func demonstrations(seed, count, rows int) (first, later datasets.Trajectories) {
	rng := mattest.Seeded(seed)
	for i := range count {
		o, name := drawOperator(rng), fmt.Sprint("operator", i)
		first, later = append(first, o.demonstrate(rng, name, rows)), append(later, o.demonstrate(rng, name, 1500))
	}
	return first, later
}

var operators = sync.OnceValues(func() (replayed, oneStep *fleet.Model) {
	logs, _ := demonstrations(1, 8, 900)
	return mattest.Must(fleet.Fit(context.Background(), logs, fleet.Settings{Kind: datasets.Imitation})),
		mattest.Must(fleet.Fit(context.Background(), logs, fleet.Settings{Kind: datasets.Imitation, Horizon: 1}))
})

// drivenLevels are those of the true tank under a gain, with the demonstration's own residuals.
func drivenLevels(p fleet.Plant, log datasets.Trajectory) (strays []float64) {
	rows, _ := log.States.Dims()
	stray := 0.0
	for k := range rows {
		strays = append(strays, stray)
		action := p.Offset[0] - p.K.At(0, 0)*(log.States.At(k, 0)+stray) - p.K.At(0, 1)*log.States.At(k, 1)
		stray += 0.1 * (action - log.Inputs.At(k, 0))
	}
	return strays
}

func TestAGainFittedOnItsReplayDrivesBetter(t *testing.T) {
	replayed, oneStep := operators()
	first, later := demonstrations(2, 10, 100)
	var errors [2]float64
	for i, model := range []*fleet.Model{reloaded(t, replayed), oneStep} {
		for j, p := range mattest.Must(fleet.FewShot(t.Context(), model, first, fleet.FewShotSettings{})).Plants {
			if errors[i] += rootMeanSquare(drivenLevels(p, later[j])); p.Has(fleet.Replayed) != (i == 0) {
				t.Errorf("%s has %v", p.Name, p.Warnings)
			}
		}
	}
	if t.Log(errors); errors[0] > 0.8*errors[1] {
		t.Errorf("the level strays by %.3g, and after a one-step fit by %.3g", errors[0]/10, errors[1]/10)
	}
}

func TestAReplayIsThatOfTheTruePlant(t *testing.T) {
	model, _ := operators()
	_, later := demonstrations(1, 8, 900)
	want, row := drivenLevels(model.Plants[0], later[0]), 0
	mattest.Must(fleet.Predict(t.Context(), model, later[:1], fleet.PredictSettings{Horizon: fleet.FreeRun},
		func(p fleet.Prediction) error {
			stray := p.States[0] - later[0].States.At(row, 0)
			if math.Abs(stray-want[row]) > 0.02 || p.States[1] != later[0].States.At(row, 1) {
				return fmt.Errorf("row %d has %v, and the level should stray by %g", row, p.States, want[row])
			}
			row++
			return nil
		}))
	r := mattest.Must(fleet.Evaluate(t.Context(), model, later[:1], fleet.EvaluateSettings{})).Plants[0].Replay
	if row != len(want) || !r.Vouched || len(r.Strays) != 1 ||
		math.Abs(r.Strays[0].Typical/rootMeanSquare(want)-1) > 0.03 {
		t.Errorf("got %d rows and %+v, want a stray of %g", row, r, rootMeanSquare(want))
	}
}

func TestAGainThatDoesNotDriveLikeItsLogsIsRefused(t *testing.T) {
	model, _ := operators()
	rng := mattest.Seeded(3)
	far := drawOperator(rng)
	far.level = 8
	if r := mattest.Must(fleet.Evaluate(t.Context(), model, datasets.Trajectories{far.demonstrate(rng, "operator0", 500)},
		fleet.EvaluateSettings{})).Plants[0].Replay; !r.Fails || !r.Strays[0].LeavesRange {
		t.Errorf("on another level it has %+v", r)
	}
	opposite := operator{gain: -0.2, level: 2, lag: 2, wander: 0.04}
	_, oneStep := operators()
	newcomer := reloaded(t, mattest.Must(fleet.FewShot(t.Context(), oneStep,
		datasets.Trajectories{opposite.demonstrate(rng, "opposite", 250)}, fleet.FewShotSettings{})))
	_, err := newcomer.Policy(fleet.PolicySettings{})
	if !errors.Is(err, fleet.ErrNotVouched) || !strings.Contains(err.Error(), "unstable") {
		t.Errorf("got %v", err)
	}
}

func TestAReplayedFitAtSitesIsTheLocalOne(t *testing.T) {
	logs, _ := demonstrations(1, 8, 900)
	want, _ := operators()
	got := mattest.Must(fleet.FitSites(t.Context(), atSites(logs), fleet.Settings{Kind: datasets.Imitation}))
	if got.Plants[3].K.At(0, 0) != want.Plants[3].K.At(0, 0) ||
		fmt.Sprint(got.Plants[3].Replay) != fmt.Sprint(want.Plants[3].Replay) {
		t.Errorf("got %v, want %v", got.Plants[3].Replay, want.Plants[3].Replay)
	}
}

func TestExactExpertsKeepTheirGains(t *testing.T) {
	truth := mattest.Must(datasets.Simulate(datasets.Simulation{Plants: 8, Kind: datasets.Imitation}))
	var logs datasets.Trajectories
	for plant := range 8 {
		logs = append(logs, mattest.Must(truth.Log(plant, 0, 1000)))
	}
	learnt, oneStep := train(t, logs, fleet.Settings{}), train(t, logs, fleet.Settings{Horizon: 1})
	truth.States, truth.Inputs = learnt.States, learnt.Inputs
	for i, p := range train(t, logs, fleet.Settings{Dynamics: fleet.TrueDynamics(truth)}).Plants {
		if !p.Replay.Vouched || p.K.At(0, 0) != oneStep.Plants[i].K.At(0, 0) || learnt.Plants[i].K.At(0, 0) != p.K.At(0, 0) {
			t.Errorf("%s has %+v and %v", p.Name, p.Replay, p.Warnings)
		}
		if r := learnt.ReplayOf(&learnt.Plants[i]); r.Fails || r.Vouched && len(r.Strays) != len(p.Replay.Strays) {
			t.Errorf("%s has %+v on the plant that was learnt, and %+v on its own", p.Name, r, p.Replay)
		}
	}
}

func TestOneExactExpertLeavesItsLoopUnchecked(t *testing.T) {
	states, actions := linalg.New(600, 1), linalg.New(600, 1)
	for k, rng := 1, mattest.Seeded(1); k < states.Rows; k++ {
		states.Data[k] = states.Data[k-1] + 0.1*actions.Data[k-1] + rng.NormFloat64()
		actions.Data[k] = -2 * states.Data[k]
	}
	logs := datasets.Trajectories{{Plant: "it", States: states.Dense(), Inputs: actions.Dense()}}
	model := train(t, logs, fleet.Settings{})
	policy := mattest.Must(model.Policy(fleet.PolicySettings{}))
	r := model.ReplayOf(&model.Plants[0])
	if r.Vouched || r.Fails || !strings.Contains(fmt.Sprint(policy.Cautions), "unchecked") {
		t.Errorf("got %+v and %q", r, policy.Cautions)
	}
	_, err := fleet.Fit(t.Context(), logs, fleet.Settings{Kind: datasets.Imitation, Horizon: 20})
	if !errors.Is(err, datasets.ErrSetting) {
		t.Errorf("a horizon with no plant gives %v", err)
	}
}

func TestAnEditedGainLosesItsVerdict(t *testing.T) {
	fitted, _ := operators()
	model := reloaded(t, fitted)
	p := &model.Plants[slices.IndexFunc(model.Plants, func(p fleet.Plant) bool { return model.ReplayOf(&p).Vouched })]
	if p.K.Scale(-1, p.K); model.ReplayOf(p).Vouched || !strings.Contains(fmt.Sprint(p.Cautions()), "unchecked") {
		t.Errorf("it has %q", p.Cautions())
	}
}

func TestShortRunsAndLoneExpertsAreReplayedOrUnchecked(t *testing.T) {
	tank := fleet.TrueDynamics(&datasets.Truth{
		Columns: datasets.Columns{States: []string{"x1", "x2"}, Inputs: []string{"u1"}}, Dt: 1,
		Plants: []datasets.TruePlant{
			{System: control.System{
				A: linalg.Diagonal([]float64{1, 0}).Dense(), B: linalg.Shaped(2, 1, []float64{0.1, 0}).Dense(),
			}},
		},
	})
	for _, c := range []struct{ experts, runs, rows, lags int }{
		{1, 1, 600, 1}, {2, 1, 300, 2}, {4, 40, 4, 3}, {4, 30, 7, 3}, {4, 60, 2, 1}, {5, 1, 25, 2},
	} {
		var logs datasets.Trajectories
		rng := mattest.Seeded(c.rows)
		for expert := range c.experts {
			o := drawOperator(rng)
			for range c.runs {
				logs = append(logs, o.demonstrate(rng, fmt.Sprint(expert), c.rows))
			}
		}
		for _, dynamics := range []*fleet.Dynamics{nil, tank} {
			model := reloaded(t, train(t, logs, fleet.Settings{Lags: c.lags, InputLags: c.lags - 1, Dynamics: dynamics}))
			newcomer := mattest.Must(fleet.FewShot(t.Context(), model, logs[:min(c.runs, 8)], fleet.FewShotSettings{}))
			r := newcomer.ReplayOf(&newcomer.Plants[0])
			if r.Vouched == (r.Reason != "") || !linalg.From(newcomer.Plants[0].K).Finite() {
				t.Errorf("%+v gives %+v", c, r)
			}
		}
	}
}

package fleet_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestANewcomerWithMoreDeadTimeKeepsItsOwnAndIsToldSo(t *testing.T) {
	rng := mattest.Seeded(11)
	for range 4 {
		late := oven(rng, 35)
		fitted := fewShot(t, ovens(), datasets.Trajectories{late.stepTest(rng, "it", 110)})
		d := mattest.Must(fitted.Describe(fleet.DescribeSettings{}))
		mattest.Within(t, "its dead time", d.Delays[0].Seconds, 35, 2)
		mattest.Within(t, "its gain", d.DCGains[0].Value/late.gain(), 1, 0.1)
		expectWarning(t, "a late oven", &fitted.Plants[0], fleet.Stranger, "its dead time of u1 is 3")
	}
}

func TestAFleetDoesNotMoveAMemberFromWhatItsOwnLogShows(t *testing.T) {
	rng := mattest.Seeded(12)
	heavy := machineOf(1, 2, []float64{-1.0 / 90, 0, 1.0 / 6, -1.0 / 6}, []float64{2.0 / 90, 0}, []float64{0, 1})
	heavy.delay, heavy.level = 5, 20
	logs := datasets.Trajectories{heavy.shaken(rng, "heavy", 300, 30)}
	for i := range 8 {
		logs = append(logs, oven(rng, 5).shaken(rng, fmt.Sprint("oven", i), 300, 30))
	}
	d := mattest.Must(fitHidden(t, logs, func(s *fleet.Settings) {
		s.Order = 2
	}).Describe(fleet.DescribeSettings{Plant: "heavy"}))
	mattest.Within(t, "its slow time constant", d.TimeConstants[0].Seconds, 90, 9)
}

func TestARunThatContradictsTheOthersIsNamedAndLeftOut(t *testing.T) {
	for says, factor := range map[string]float64{"the opposite way": -1, "times as far": 0.1} {
		rng := mattest.Seeded(13)
		m := oven(rng, 8)
		logs := datasets.Trajectories{
			m.shaken(rng, "it", 400, 30), m.shaken(rng, "it", 400, 30), m.shaken(rng, "it", 400, 30),
		}
		if p := fitHidden(t, logs, nil).Plants[0]; p.Doubts() != nil {
			t.Fatalf("runs that agree have the doubts %q", p.Doubts())
		}
		logs[1].Inputs = linalg.From(logs[1].Inputs).Scale(factor).Dense()
		model := fitHidden(t, logs, nil)
		expectWarning(t, says, &model.Plants[0], fleet.Contradicted, says)
		expectWarning(t, says, &model.Plants[0], fleet.Contradicted, "leaves out trajectory 1;")
		mattest.Within(t, "the gain", mattest.Must(model.Describe(fleet.DescribeSettings{})).DCGains[0].Value/m.gain(),
			1, 0.05)
	}
}

func TestTheDefaultHorizonIsOneStepOnlyWhereThatLeavesNoMemory(t *testing.T) {
	rng := mattest.Seeded(14)
	rigs := drawRigs(rng, "oscillator", 6)
	exact := mattest.Must(fleet.Fit(t.Context(), logsOf(rng, rigs, 400), fleet.Settings{Lags: 1}))
	noisy := noisyLogs(rng, rigs, 400)
	want := mattest.Must(fleet.Fit(t.Context(), noisy, fleet.Settings{Lags: 1}))
	got := mattest.Must(fleet.FitSites(t.Context(), atSites(noisy), fleet.Settings{Lags: 1}))
	if exact.Horizon != 0 || want.Horizon != fleet.FreeRun || got.Horizon != fleet.FreeRun {
		t.Errorf("the horizon is %d on exact logs, %d on noisy ones, and %d at a site", exact.Horizon,
			want.Horizon, got.Horizon)
	}
}

func TestTheLagsGoOnPastADeadTime(t *testing.T) {
	rng := mattest.Seeded(15)
	r := drawRigs(rng, "tank", 1)[0].late(30)
	model, p := fitAlone(t, fleet.Settings{}, r.log(rng, 3000))
	if model.Lags <= 30 || model.Horizon != 0 || p.Doubts() != nil {
		t.Errorf("it has %d lags, the horizon %d, and the doubts %q", model.Lags, model.Horizon, p.Doubts())
	}
}

func TestAnAngleThatWrapsIsUnwrapped(t *testing.T) {
	rng := mattest.Seeded(16)
	m := oven(rng, 3)
	m.level = 359
	log := m.shaken(rng, "it", 400, 60)
	y := linalg.From(log.States)
	for k, v := range y.Data {
		y.Data[k] = math.Mod(v, 360)
	}
	log.States = y.Dense()
	model := fitHidden(t, datasets.Trajectories{log}, nil)
	mattest.Within(t, "a full turn", model.Angles["x1"], 360, 0)
	_, err := fleet.Summarize(t.Context(), datasets.Trajectories{log},
		fleet.SummarySettings{Settings: fleet.Settings{Lags: 2}})
	if !strings.Contains(fmt.Sprint(err), "[Settings.Angles] 'x1=360'") {
		t.Errorf("a summary of it gives %v", err)
	}
	mattest.Within(t, "the gain", mattest.Must(model.Describe(fleet.DescribeSettings{})).DCGains[0].Value/m.gain(),
		1, 0.05)
}

func TestDoubtCostsAPIDStiffnessAndNotItsVerdict(t *testing.T) {
	rng := mattest.Seeded(17)
	m := oven(rng, 4)
	tuned := func(noise float64) *fleet.Design {
		m.noise = noise
		model := fitHidden(t, datasets.Trajectories{m.shaken(rng, "it", 250, 40)}, func(s *fleet.Settings) { s.Order = 2 })
		return mattest.Must(fleet.PID(model, fleet.PIDSettings{Derivative: true}))
	}
	sure, unsure := tuned(0.002), tuned(0.5)
	if !sure.Vouched || !unsure.Vouched || unsure.Gentler <= sure.Gentler {
		t.Errorf("a quiet log costs %.2f, with the doubts %q, and a noisy one %.2f, with %q",
			sure.Gentler, sure.Doubts, unsure.Gentler, unsure.Doubts)
	}
}

// The heaters' noise has the plant's own slow pole, so that a log holds few swings of it.
func TestIntervalsHoldUnderASlowDisturbance(t *testing.T) {
	sweep(t)
	const plants, rows = 12, 500
	var gains, delays, lags share
	for seed := range uint64(10) {
		truth := mattest.Must(datasets.Simulate(datasets.Simulation{Heaters: true, Plants: plants, Seed: 700 + seed}))
		var logs datasets.Trajectories
		for i := range plants {
			logs = append(logs, mattest.Must(truth.Log(i, 0, rows)))
		}
		model := mattest.Must(fleet.Fit(t.Context(), logs, fleet.Settings{Outputs: []string{"x1"}}))
		for _, p := range truth.Plants[:plants] {
			d, a := mattest.Must(model.Describe(fleet.DescribeSettings{Plant: p.Name})), linalg.From(p.A)
			gains.add(holds(d.DCGains[0].Interval, mattest.Must(p.System.DCGain()).At(0, 0)))
			delays.add(holds(d.Delays[0].Interval, p.Dt*float64(a.Rows-2)))
			lags.add(holds(d.TimeConstants[0].Interval, -p.Dt/math.Log(a.At(0, 0))))
		}
	}
	gains.expect(t, "gains", 0.92, 0.98)
	delays.expect(t, "dead times", 0.92, 1)
	lags.expect(t, "time constants", 0.92, 0.98)
}

func TestABlackBoxLooksPastItsFleetsDeadTimeToo(t *testing.T) {
	rng := mattest.Seeded(18)
	log := func(name string, delay int) datasets.Trajectory {
		m := oven(rng, delay)
		m.C = linalg.Identity(2).Dense()
		m.D = nil
		return m.shaken(rng, name, 300, 12)
	}
	var logs datasets.Trajectories
	for i := range 5 {
		logs = append(logs, log(fmt.Sprint("oven", i), 4+i%3))
	}
	known := fitHidden(t, logs, func(s *fleet.Settings) { s.Outputs, s.Order = []string{"x1", "x2"}, 2 })
	fitted := fewShot(t, known, datasets.Trajectories{log("it", 40)})
	mattest.Within(t, "its dead time", mattest.Must(fitted.Describe(fleet.DescribeSettings{})).Delays[0].Seconds, 40, 1)
	expectWarning(t, "a late oven", &fitted.Plants[0], fleet.Stranger, "dead time")
}

func TestAnUpdateSaysHowAStrangerDiffers(t *testing.T) {
	rng := mattest.Seeded(11)
	model, _ := updated(t, ovens(), oven(rng, 35).stepTest(rng, "late", 110))
	expectWarning(t, "a late oven", mattest.Must(model.Plant("late")), fleet.Stranger, "its dead time of u1 is 3")
}

func TestSensorNoiseIsRefusedForANewcomerWithHiddenStates(t *testing.T) {
	rng := mattest.Seeded(11)
	_, err := fleet.FewShot(t.Context(), ovens(), datasets.Trajectories{oven(rng, 5).stepTest(rng, "it", 110)},
		fleet.FewShotSettings{SensorNoise: map[string]float64{"x1": 0.05}})
	if !errors.Is(err, datasets.ErrSetting) {
		t.Errorf("got %v", err)
	}
}

package fleet_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

var cyclingPath = path{gain: 2, lag: 13, damping: 1.3, delay: 4}

func withCycle(seed, rows int, period, size float64) datasets.Trajectory {
	rng := mattest.Seeded(seed)
	log, phase := through(rng, fmt.Sprint(seed), steps(rng, rows, 67), 0.03, []path{cyclingPath}), 6*rng.Float64()
	y := linalg.From(log.States)
	for k := range y.Data {
		y.Data[k] += size * math.Sin(phase+2*math.Pi*float64(k)/period)
	}
	log.States = y.Dense()
	return log
}

func expectNoCycleInThePlant(t *testing.T, model *fleet.Model) {
	t.Helper()
	d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
	if loop := mattest.Must(fleet.PID(model, fleet.PIDSettings{})); !loop.Vouched || d.Integrates || len(d.Modes) > 0 {
		t.Fatalf("the plant is %+v, and its loop has the doubts %q", d, loop.Doubts)
	}
	mattest.Within(t, "the gain", d.DCGains[0].Value, cyclingPath.gain, 0.1)
}

func TestAHumOrADailyCycleIsNoPartOfThePlant(t *testing.T) {
	for seed, period := range []float64{7.3, 288} {
		expectNoCycleInThePlant(t, reloaded(t, fitChannels(t, withCycle(seed, 1500, period, 0.6))))
	}
}

func TestANewcomerMayHumAtAnotherPitch(t *testing.T) {
	known := fitChannels(t, withCycle(0, 600, 10, 0.4), withCycle(1, 600, 11, 0.4), withCycle(2, 600, 12, 0.4))
	expectNoCycleInThePlant(t, reloaded(t, fewShot(t, known, datasets.Trajectories{withCycle(3, 250, 17, 0.4)})))
}

func TestRingingIsNotTakenForACycle(t *testing.T) {
	var logs datasets.Trajectories
	for seed := range 4 {
		ringing := path{gain: 0.2, lag: 3, damping: 0.02, delay: 4}
		log := through(mattest.Seeded(seed), fmt.Sprint(seed), stepsAt(500, 20, 20), 0.04, []path{cyclingPath, ringing})
		log.Inputs = stepsAt(500, 20).Dense()
		logs = append(logs, log)
	}
	if hasCycle(fitChannels(t, logs...)) {
		t.Error("the model has a cycle")
	}
}

func hasCycle(model *fleet.Model) bool {
	return strings.Contains(string(mattest.Must(model.MarshalJSON())), `"cycle"`)
}

func TestASquareWaveIsNotTakenForACycle(t *testing.T) {
	u := linalg.New(1200, 1)
	for k := range u.Data {
		u.Data[k] = float64(k / 40 % 2)
	}
	model := fitChannels(t, through(mattest.Seeded(1), "it", u, 0.01, []path{cyclingPath}))
	if expectNoCycleInThePlant(t, model); hasCycle(model) {
		t.Error("the model has a cycle")
	}
}

package fleet_test

import (
	"fmt"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestAStepJustBeforeTheLogBiasesNoGain(t *testing.T) {
	const unlogged = 49
	paths := []path{{gain: 1, lag: 30, delay: 20}, {gain: -1, lag: 60, delay: 12}}
	for seed := range 3 {
		rng := mattest.Seeded(seed)
		log := after(unlogged, through(rng, "it", steps(rng, 400, 40, 44), 0.005, paths))
		for i, gain := range mattest.Must(fitChannels(t, log).Describe(fleet.DescribeSettings{})).DCGains {
			mattest.Within(t, "a gain", gain.Value, paths[i].gain, 0.05)
		}
	}
}

func TestASlowInputKeepsItsGainInALogThatIsCutFromService(t *testing.T) {
	const unlogged = 300
	paths := []path{{gain: 1.2, lag: 55, damping: 1.9, delay: 10}, {gain: -0.7, lag: 4, delay: 2}}
	for seed := range 4 {
		rng := mattest.Seeded(seed)
		log := after(unlogged, through(rng, "it", steps(rng, 2*unlogged, 37, 43), 0.015, paths))
		gain := mattest.Must(fitChannels(t, log).Describe(fleet.DescribeSettings{})).DCGains[0]
		if gain.Low != nil && *gain.Low > 1.3 || gain.High != nil && *gain.High < 1.1 || gain.Value < 0.3 {
			t.Errorf("seed %d gives a gain of %g", seed, gain.Value)
		}
	}
}

func TestAGoodModelIsNotBlamedForStepsFromBeforeALaterLog(t *testing.T) {
	const unlogged = 85
	rng, paths := mattest.Seeded(1), []path{{gain: 1, lag: 40, delay: 5}, {gain: -1, lag: 12, delay: 28}}
	model := fitChannels(t, through(rng, "it", steps(rng, 600, 41, 47), 0.01, paths))
	later := after(unlogged, through(rng, "it", steps(rng, 400, 53, 40), 0.01, paths))
	scores := mattest.Must(fleet.Evaluate(t.Context(), model, datasets.Trajectories{later}, fleet.EvaluateSettings{}))
	for _, s := range scores.Plants[0].Scores {
		if s.Method == fleet.Fitted && s.Horizon != 1 && !(s.RMS[0] < 0.1*s.Std[0]) {
			t.Errorf("%d steps ahead it misses by %g of %g", s.Horizon, s.RMS[0], s.Std[0])
		}
	}
}

func TestQuickStepsShowADeadTimeFarBeyondTheFleets(t *testing.T) {
	const unlogged, delay = 300, 38
	rng := mattest.Seeded(1)
	draw := func(delay int) []path {
		return []path{{gain: scattered(rng, 1.2), lag: scattered(rng, 19), damping: 1.7, delay: delay}}
	}
	var logs datasets.Trajectories
	for i := range 6 {
		logs = append(logs, through(rng, fmt.Sprint(i), steps(rng, 400, 37), 0.015, draw(7)))
	}
	known := fitChannels(t, logs...)
	for range 12 {
		u := linalg.New(700, 1)
		for k, level := 0, 1.0; k < u.Rows; level = -level {
			for end := min(k+3+rng.IntN(12), u.Rows); k < end; k++ {
				u.Data[k] = level
			}
		}
		log := after(unlogged, through(rng, "new", u, 0.015, draw(delay)))
		d := mattest.Must(fewShot(t, known, datasets.Trajectories{log}).Describe(fleet.DescribeSettings{}))
		mattest.Within(t, "the dead time", d.Delays[0].Seconds, delay, 3)
	}
}

func TestASquareWaveDoesNotTurnTheSignOfALatePlant(t *testing.T) {
	const steady, half, delay = 30, 100, 250
	for seed := range 4 {
		rng, u := mattest.Seeded(seed), linalg.New(1500, 1)
		for k := range u.Rows - steady {
			u.Data[steady+k] = float64(1 - k/half%2*2)
		}
		log := through(rng, "it", u, 0.04, []path{{gain: 2, lag: 30, delay: delay}})
		d := mattest.Must(fitChannels(t, log).Describe(fleet.DescribeSettings{}))
		mattest.Within(t, "the gain", d.DCGains[0].Value, 2, 0.1)
		mattest.Within(t, "the dead time", d.Delays[0].Seconds, delay, 2)
	}
}

// withLoad logs one input. A load of some size passes through the same lags, from a row on.
func withLoad(seed int, u linalg.Matrix, own path, size float64, at int) datasets.Trajectory {
	load := own
	load.gain, load.delay = size, 0
	log := through(mattest.Seeded(seed), "it", linalg.Beside(u, stepsAt(u.Rows, at)), 0.008, []path{own, load})
	log.Inputs = u.Dense()
	return log
}

func TestAMoveBeforeTheOnlyStepIsNotTakenForItsResponse(t *testing.T) {
	own := path{gain: 1, lag: 22, damping: 1.7, delay: 36}
	for seed, size := range []float64{1.5, -1.5, 1, -0.7} {
		model := fitChannels(t, withLoad(seed, stepsAt(260, 30), own, size, 14))
		d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
		mattest.Within(t, "the gain", d.DCGains[0].Value, own.gain, 0.15)
		mattest.Within(t, "the dead time", d.Delays[0].Seconds, float64(own.delay), 6)
	}
}

func TestNoLoopRestsOnWhichOfTwoMovesWasTheResponse(t *testing.T) {
	own := path{gain: 1, lag: 22, damping: 1.7, delay: 40}
	for seed := range 2 {
		model := reloaded(t, fitChannels(t, withLoad(seed, stepsAt(200, 20), own, -1.2, 30)))
		expectWarning(t, "two moves", &model.Plants[0], fleet.Loaded, "there and back")
		if d := mattest.Must(fleet.PID(model, fleet.PIDSettings{})); d.Vouched {
			t.Errorf("seed %d vouches for a loop on a gain of %g", seed,
				mattest.Must(model.Describe(fleet.DescribeSettings{})).DCGains[0].Value)
		}
		thereAndBack := stepsAt(300, 20).Add(-1, stepsAt(300, 150))
		model = fitChannels(t, withLoad(seed, thereAndBack, own, -1.2, 30))
		mattest.Within(t, "the gain", mattest.Must(model.Describe(fleet.DescribeSettings{})).DCGains[0].Value, 1, 0.1)
		if d := mattest.Must(fleet.PID(model, fleet.PIDSettings{})); !d.Vouched {
			t.Errorf("seed %d doubts a step there and back: %q", seed, d.Doubts)
		}
	}
}

func TestALagBehindASlowResonanceIsNotTakenForALoad(t *testing.T) {
	ringing := linalg.Shaped(500, 1, path{gain: 1, lag: 7, damping: 0.12}.response(stepsAt(500, 20).Data))
	for seed := range 4 {
		log := through(mattest.Seeded(seed), "it", ringing, 0.01*float64(1+seed%4), []path{{gain: 2, lag: 27, delay: 1}})
		log.Inputs = stepsAt(500, 20).Dense()
		mattest.Within(t, fmt.Sprint("the gain from seed ", seed), onlyGain(fitChannels(t, log)).Value, 2, 0.1)
	}
}

func TestADriftIsNotTakenForTheAnswerToAStep(t *testing.T) {
	const logs = 12
	for gain, want := range map[float64][2]int{0: {logs - 1, logs}, 5: {0, 0}} {
		unidentified := 0
		for seed := range logs {
			rng, drift := mattest.Seeded(seed), 0.0
			log := through(rng, "it", stepsAt(300, 40), 0.1, []path{{gain: gain, lag: 30, delay: 4}})
			y := linalg.From(log.States)
			for k := range y.Rows {
				drift += 0.04 * rng.NormFloat64()
				y.Data[k] += 50 + drift
			}
			if log.States = y.Dense(); fitChannels(t, log).Plants[0].Has(fleet.Unidentifiable) {
				unidentified++
			}
		}
		if unidentified < want[0] || unidentified > want[1] {
			t.Errorf("with a gain of %g, %d of %d logs are unidentifiable", gain, unidentified, logs)
		}
	}
}

func TestASensorThatIsSlowerThanTheFleetsCountsAsDeadTime(t *testing.T) {
	const scan, delay = 11, 2
	rng := mattest.Seeded(1)
	test := func(name string) datasets.Trajectory {
		return through(rng, name, steps(rng, 20*scan+1, 37), 0.01, []path{{gain: scattered(rng, 1), lag: 5, delay: delay}})
	}
	known := fitChannels(t, test("a"), test("b"), test("c"), test("d"))
	for _, drawnInLines := range []float64{0, 1} {
		log := test("new")
		y := linalg.From(log.States)
		for k := range y.Rows - 1 {
			from := k - k%scan
			y.Data[k] = y.Data[from] + drawnInLines*(y.Data[from+scan]-y.Data[from])*float64(k-from)/scan
		}
		log.States = y.Dense()
		model := reloaded(t, fewShot(t, known, datasets.Trajectories{log}))
		d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
		mattest.Within(t, "the dead time", d.Delays[0].Seconds, delay+(scan-1)/2, 0.5)
	}
}

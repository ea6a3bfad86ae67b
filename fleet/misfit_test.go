package fleet_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// The shaft of a flexible motor rings at a quarter of a radian a sample.
func motorOf(rng *rand.Rand, isFlexible bool) machine {
	gain, lag, omega := scattered(rng, 3), scattered(rng, 50), scattered(rng, 0.25)
	m := machineOf(1, 1, []float64{-1 / lag}, []float64{gain / lag}, []float64{1})
	if isFlexible {
		m = machineOf(1, 3, []float64{-1 / lag, 0, 0, omega, -0.12 * omega, -omega, 0, omega, 0},
			[]float64{gain / lag, 0, 0}, []float64{0, 0, 1})
	}
	m.delay, m.noise = 2, 0.03
	return m
}

// isStableUnder reports whether a machine of one input and one output is, under the PI of a design.
func (m machine) isStableUnder(rng *rand.Rand, d *fleet.Design) bool {
	integral := 0.0
	log := m.run(rng, "loop", 3000, nil, func(_ int, y []float64) []float64 {
		integral -= d.Tuning.Ki * (y[0] - m.level)
		return []float64{integral - d.Tuning.Kp*(y[0]-m.level)}
	})
	return linalg.From(log.States).AddToRows(-1, []float64{m.level}).MaxAbs() < 100*m.noise
}

func TestALoopAllowsForAResonanceThatItsFleetLacks(t *testing.T) {
	rng := mattest.Seeded(1)
	var logs datasets.Trajectories
	for i := range 8 {
		logs = append(logs, motorOf(rng, false).shaken(rng, fmt.Sprint("motor", i), 600, 80))
	}
	rigid := fitHidden(t, logs, nil)
	for i := range 6 {
		m := motorOf(rng, true)
		log := m.run(rng, "it", 300, nil, func(k int, _ []float64) []float64 { return []float64{float64((k + 50) / 80 % 2)} })
		d := mattest.Must(fleet.PID(reloaded(t, fewShot(t, rigid, datasets.Trajectories{log})), fleet.PIDSettings{}))
		if !d.Vouched || !m.isStableUnder(rng, d) {
			t.Errorf("motor %d: a Kp of %.3g has the doubts %q, or is unstable", i, d.Tuning.Kp, d.Doubts)
		}
	}
}

func TestANewcomersDeadTimeMayTakeHalfItsLog(t *testing.T) {
	rng := mattest.Seeded(2)
	for range 4 {
		late := oven(rng, 100)
		d := mattest.Must(fewShot(t, ovens(), datasets.Trajectories{late.stepTest(rng, "it", 220)}).
			Describe(fleet.DescribeSettings{}))
		mattest.Within(t, "its dead time", d.Delays[0].Seconds, 100, 3)
	}
}

func TestAFleetOfTanksGetsNoBoundOnItsGains(t *testing.T) {
	rng := mattest.Seeded(3)
	var logs datasets.Trajectories
	for i := range 12 {
		m := machineOf(1, 2, []float64{-1 / scattered(rng, 8), 0, 1, 0}, []float64{scattered(rng, 0.005), 0}, []float64{0, 1})
		m.delay, m.noise = 4, 0
		log, drift := m.run(rng, fmt.Sprint("tank", i), 1200, nil, func(k int, _ []float64) []float64 {
			return []float64{math.Sin(float64(i + k/100*(k/100)))}
		}), 0.0
		levels := linalg.From(log.States)
		for k := range levels.Data {
			drift = 0.99*drift + 0.014*rng.NormFloat64()
			levels.Data[k] += drift + 0.05*rng.NormFloat64()
		}
		log.States = levels.Dense()
		logs = append(logs, log)
	}
	model := fitHidden(t, logs, nil)
	for _, p := range model.Plants {
		if d := mattest.Must(model.Describe(fleet.DescribeSettings{Plant: p.Name})); !d.Integrates &&
			d.DCGains[0].High != nil {
			t.Errorf("%s has a gain of at most %g", p.Name, *d.DCGains[0].High)
		}
	}
}

func TestAZeroThatOnlyStandsForDeadTimeIsCountedAsThat(t *testing.T) {
	expectDeadTimesBesideZeros(t, 2, "hidden states")
	expectDeadTimesBesideZeros(t, 3, "a zero")
}

// expectDeadTimesBesideZeros fits a fleet in which so many plants first turn the wrong way.
func expectDeadTimesBesideZeros(t *testing.T, inverse int, form string) {
	rng := mattest.Seeded(4)
	var logs datasets.Trajectories
	for i := range 10 {
		lag := scattered(rng, 40)
		m := machineOf(1, 1, []float64{-1 / lag}, []float64{scattered(rng, 1.2) / lag}, []float64{1})
		if i < inverse {
			m = machineOf(1, 2, []float64{-1 / lag, 0, 0.1, -0.1}, []float64{1.2 / lag, 0}, []float64{-2, 3})
		}
		m.delay, m.noise = 5, 0.01
		logs = append(logs, m.shaken(rng, fmt.Sprint("p", i), 1000, 100))
	}
	model := fitHidden(t, logs, nil)
	if !strings.Contains(model.Form(), form) {
		t.Fatalf("they have %s, which tests nothing", model.Form())
	}
	for _, p := range model.Plants {
		mattest.Within(t, "the dead time of "+p.Name,
			mattest.Must(model.Describe(fleet.DescribeSettings{Plant: p.Name})).Delays[0].Seconds, 5, 1)
	}
}

func TestADeadTimesIntervalAllowsForNoiseThatWanders(t *testing.T) {
	var longer share
	for seed := range 40 {
		rng := mattest.Seeded(seed)
		m := machineOf(1, 1, []float64{-1.0 / 60}, []float64{1.0 / 60}, []float64{1})
		m.delay, m.noise = 12, 0.002
		log, wander := m.stepTest(rng, "it", 200), linalg.Gaussian(rng, 200, 1).Scale(0.012)
		for k := 1; k < wander.Rows; k++ {
			wander.Data[k] += 0.97 * wander.Data[k-1]
		}
		log.States = wander.Add(1, linalg.From(log.States)).Dense()
		model := fitHidden(t, datasets.Trajectories{log}, func(s *fleet.Settings) { s.Order = 1 })
		if delay := mattest.Must(model.Describe(fleet.DescribeSettings{})).Delays[0]; delay.High != nil {
			longer.add(*delay.High >= 12)
		}
	}
	longer.expect(t, "intervals that reach up to the dead time", 0.9, 1)
}

func TestAGainsIntervalAllowsForALagThatTheOrderLacks(t *testing.T) {
	rng := mattest.Seeded(1)
	m := machineOf(1, 3, []float64{0, 0.5, 0, -0.5, -0.05, 0, 0, 0, -0.1}, []float64{0.5, 0, 0.06}, []float64{1, 0, 1})
	m.noise = 0.02
	model := fitHidden(t, datasets.Trajectories{m.shaken(rng, "it", 1500, 3)}, func(s *fleet.Settings) { s.Order = 2 })
	gain := mattest.Must(model.Describe(fleet.DescribeSettings{})).DCGains[0]
	if gain.Value > m.gain()/2 || gain.High == nil || !holds(gain.Interval, m.gain()) {
		t.Errorf("a gain of %.3g is fitted as %s", m.gain(), mattest.Must(json.Marshal(gain)))
	}
}

package fleet_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// kettle has a lag of 60 rows, and a gain.
type kettle struct {
	gain  float64
	delay int
}

// run takes the command from the row and its output, and a load that wanders by so much.
func (p kettle) run(rng *rand.Rand, name string, rows int, wander float64,
	command func(k int, y float64) float64) datasets.Trajectory {
	y, u, applied := linalg.Gaussian(rng, rows, 1).Scale(0.1), linalg.New(rows, 1), make([]float64, p.delay)
	x, load := 0.0, 0.0
	for k := range rows {
		y.Data[k] += x
		u.Data[k], load = command(k, y.Data[k]), 0.995*load+0.1*wander*rng.NormFloat64()
		applied = append(applied, u.Data[k]+load)
		x += (p.gain*applied[k] - x) / 60
	}
	return datasets.Trajectory{Plant: name, States: y.AddToRows(1, []float64{70}).Dense(),
		Inputs: u.AddToRows(1, []float64{50}).Dense(), Dt: 1}
}

// inService is under a PI, with steps of its setpoint and a load that is about as large.
func (p kettle) inService(rng *rand.Rand, name string) datasets.Trajectory {
	integral := 0.0
	return p.run(rng, name, 900, 4, func(k int, y float64) float64 {
		miss := []float64{0, 5, -3, 4, -5, 2}[(k+140)/175] - y
		integral += miss / 60
		return 1.2 * (miss + integral)
	})
}

func kettlesFrom(settings fleet.Settings) func(*testing.T) *fleet.Model {
	var once sync.Once
	var model *fleet.Model
	return func(t *testing.T) *fleet.Model {
		once.Do(func() {
			rng, logs := mattest.Seeded(1), datasets.Trajectories{}
			for i := range 6 {
				levels := linalg.Gaussian(rng, 10, 1).Scale(12).Data
				logs = append(logs, kettle{1 + 0.08*float64(i), 8 + i%3}.run(rng, fmt.Sprint(i), 500, 0,
					func(k int, _ float64) float64 { return levels[k/55] * float64(min(k/10, 1)) }))
			}
			model = mattest.Must(fleet.Fit(t.Context(), logs, settings))
		})
		return model
	}
}

var kettles = kettlesFrom(fleet.Settings{Outputs: []string{"x1"}, Inputs: []string{"u1"}})

func TestALoopInServiceUnderLoadsGetsItsOwnGainAndALoop(t *testing.T) {
	truth := kettle{1.2, 9}
	for seed := range 4 {
		log := truth.inService(mattest.Seeded(seed), "new")
		for _, model := range []*fleet.Model{
			fitChannels(t, log), reloaded(t, fewShot(t, kettles(t), datasets.Trajectories{log})),
		} {
			d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
			// Loads hide the slowest motion, so what the logs must show is the slope that a step starts with.
			mattest.Within(t, "the logarithm of the slope",
				math.Log(d.FirstOrders[0].Gain/d.FirstOrders[0].TimeConstant*60/truth.gain), 0, 0.25)
			mattest.Must(fleet.PID(model, fleet.PIDSettings{RequireStable: true}))
		}
	}
}

func TestLoadsInServiceAreNoChangeAndHideNone(t *testing.T) {
	lagged := kettlesFrom(fleet.Settings{States: []string{"x1"}, Inputs: []string{"u1"}})
	for _, model := range []*fleet.Model{kettles(t), lagged(t)} {
		rng, logs := mattest.Seeded(2), datasets.Trajectories{}
		for i := range 6 {
			logs = append(logs, kettle{1 + 0.08*float64(i), 8 + i%3 + 12*(i/5)}.inService(rng, fmt.Sprint(i)))
		}
		for _, c := range mattest.Must(fleet.Compare(t.Context(), model, logs, fleet.CompareSettings{})).Plants {
			if (c.Status == fleet.Changed) != (c.Name == "5") {
				t.Errorf("with %d lags, plant %s is %s: %s", model.Lags, c.Name, c.Status, c.Reason)
			}
		}
	}
}

// No noise model leaves white errors after steps of a load, but under feedback the nearest one is still the least wrong.
func TestStepsOfALoadUnderFeedbackLeaveAPlantThatSettles(t *testing.T) {
	const rows = 1500
	for seed := range 6 {
		rng := mattest.Seeded(seed)
		m, loads := oven(rng, 5), linalg.Gaussian(rng, 4, 1).Scale(2).Data
		m.noise = 0.05
		commands, filtered, integral := linalg.New(rows, 1), 0.0, 0.0
		log := m.run(rng, "oven", rows, nil, func(k int, y []float64) []float64 {
			filtered += (y[0] - m.level - filtered) / 4
			miss := []float64{0, 10, 0, -8, 4, 0, 0}[(k+160)/260] - filtered
			integral += miss / 30
			commands.Data[k] = 0.55 * (miss + integral)
			return []float64{commands.Data[k] + loads[k/420]}
		})
		log.Inputs = commands.Dense()
		model := fitChannels(t, log)
		d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
		if d.Integrates || !mattest.Must(fleet.PID(model, fleet.PIDSettings{})).Vouched {
			t.Errorf("with seed %d: %+v, and the doubts %v", seed, d.FirstOrders, d.Doubts)
		}
	}
}

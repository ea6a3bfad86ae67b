package fleet_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// regulated logs a kiln as a historian does: under a PI and a wandering load, to two decimals. The setpoint makes one
// step. With rereads, the logged output is another reading than the controller saw.
func (k kiln) regulated(rng *rand.Rand, name string, step float64, rereads bool) datasets.Trajectory {
	const rows = 3000
	m, rounded := k.machine(), func(value float64) float64 { return math.Round(100*value) / 100 }
	noise := m.noise
	m.noise = 0
	readings, commands, load, integral := linalg.New(rows, 1), linalg.New(rows, 1), 0.0, 0.0
	log := m.run(rng, name, rows, nil, func(row int, y []float64) []float64 {
		seen := y[0] + noise*rng.NormFloat64()
		e := 20 + step*float64(min(row/1000, 1)) - seen
		if integral += 0.02 * e; rereads {
			seen = y[0] + noise*rng.NormFloat64()
		}
		readings.Data[row], commands.Data[row] = rounded(seen), rounded(integral+0.8*e)
		load = 0.99*load + 0.1*rng.NormFloat64()
		return []float64{min(max(integral+0.8*e, -20), 20) + load}
	})
	log.States, log.Inputs = readings.Dense(), commands.Dense()
	return log
}

func TestALoopWithAFixedSetpointTellsNothingOfItsPlant(t *testing.T) {
	kilns, model := kilnFleet()
	rng := mattest.Seeded(7)
	for i, k := range kilns[:4] {
		log := k.regulated(rng, fmt.Sprint("kiln", i), 0, i%2 == 1)
		if c := compared(t, model, log)[0]; c.Status != fleet.Unknown {
			t.Errorf("kiln %d is %s: %s", i, c.Status, c.Reason)
		}
		if p := mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{log}, fromOutputs)).Plants[0]; p.Doubts() == nil {
			t.Errorf("kiln %d alone has no doubts", i)
		}
	}
}

func TestOneStepOfTheSetpointIdentifiesALoopUnderLoads(t *testing.T) {
	kilns, _ := kilnFleet()
	rng := mattest.Seeded(8)
	for i, k := range kilns[:2] {
		model := fitHidden(t, datasets.Trajectories{k.regulated(rng, "kiln", 6, i%2 == 1)}, nil)
		d := mattest.Must(fleet.PID(model, fleet.PIDSettings{}))
		if !d.Vouched || !k.machine().isStableUnder(rng, d) {
			t.Errorf("kiln %d: %+v", i, d.Doubts)
		}
	}
}

func TestARelayTestIdentifiesAResonantPlant(t *testing.T) {
	m := machineOf(1, 2, []float64{0, 0.3, -0.3, -0.06}, []float64{0, 0.6}, []float64{1, 0})
	m.delay, m.noise = 2, 0.05
	log := m.run(mattest.Seeded(1), "it", 500, nil, func(_ int, y []float64) []float64 {
		return []float64{math.Copysign(1, m.level-y[0])}
	})
	d := mattest.Must(fitHidden(t, datasets.Trajectories{log}, nil).Describe(fleet.DescribeSettings{}))
	if len(d.Doubts) > 0 || math.Abs(d.DCGains[0].Value/m.gain()-1) > 0.1 {
		t.Errorf("a gain of %g is fitted as %+v", m.gain(), d)
	}
}

func TestAPlantThatIsReversedAndStrongerIsNamedFromItsSetpointsSteps(t *testing.T) {
	kilns, model := kilnFleet()
	k := kilns[0]
	k.gain *= 1.7
	log := k.inService(mattest.Seeded(9), "kiln0", 800, 2)
	log.Inputs = linalg.From(log.Inputs).Scale(-1).Dense()
	if c := compared(t, model, log)[0]; c.Fault != fleet.ReversedInput {
		t.Errorf("got %+v", c)
	}
}

package fleet_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// carriage has a gain of 2, a lag of 25 samples, a dead time of 2 and a friction of 1.
type carriage struct {
	load                   float64
	deadZone, logsItsPlace bool
}

func (c carriage) run(rng *rand.Rand, volts []float64) datasets.Trajectory {
	const gain, lag, delay, dt, substeps = 2, 25, 2, 0.02, 20
	beyond := func(v, level float64) float64 { return math.Copysign(max(math.Abs(v)-level, 0), v) }
	y, speed, place := linalg.New(len(volts), 1), 0.0, 0.0
	for k := range volts {
		if y.Data[k] = speed + 0.05*rng.NormFloat64(); c.logsItsPlace {
			y.Data[k] = place + 0.002*rng.NormFloat64()
		}
		push := volts[max(k-delay, 0)] + c.load
		for range substeps {
			if c.deadZone {
				speed += (gain*beyond(push, 1) - speed) / (lag * substeps)
			} else {
				speed = beyond(speed+(gain*push-speed)/(lag*substeps), gain/float64(lag*substeps))
			}
			place += speed * dt / substeps
		}
	}
	return datasets.Trajectory{Plant: "it", Dt: dt, States: y.Dense(), Inputs: linalg.Shaped(len(volts), 1, volts).Dense()}
}

func TestFrictionIsFoundWhereAMachineCoastsAndReverses(t *testing.T) {
	levels := func(rng *rand.Rand, _ int) float64 { return 12*rng.Float64() - 6 }
	for name, c := range map[string]struct {
		carriage
		level func(rng *rand.Rand, step int) float64
	}{
		"both ways":    {carriage{}, levels},
		"on and off":   {carriage{}, func(_ *rand.Rand, step int) float64 { return float64(step / 3 % 2 * 4) }},
		"two levels":   {carriage{}, func(rng *rand.Rand, _ int) float64 { return float64(8*rng.IntN(2) - 4) }},
		"under a load": {carriage{load: -2}, levels},
		"a position":   {carriage{logsItsPlace: true}, levels},
		"a dead zone":  {carriage{deadZone: true}, levels},
	} {
		t.Run(name, func(t *testing.T) {
			rng, volts := mattest.Seeded(1), make([]float64, 900)
			for k := 30; k < len(volts); k++ {
				if volts[k] = volts[k-1]; k%30 == 0 {
					volts[k] = c.level(rng, k/30)
				}
			}
			model := fitHidden(t, datasets.Trajectories{c.run(rng, volts)}, nil)
			d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
			if d.Integrates != c.logsItsPlace || len(d.Parameters) != 1 {
				t.Fatalf("%s gives %+v", model.Form(), d)
			}
			mattest.Within(t, "the friction", d.Parameters[0].Value, 1, 0.04)
			mattest.Within(t, "the time constant", d.TimeConstants[0].Seconds, 0.5, 0.01)
			if !d.Integrates {
				mattest.Within(t, "the gain while it moves", d.DCGains[0].Value, 2, 0.03)
			}
		})
	}
}

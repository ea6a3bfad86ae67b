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

// held returns an input that stays at each of some levels for so many rows.
func held(rows int, levels ...float64) (volts []float64) {
	for _, level := range levels {
		volts = append(volts, slices.Repeat([]float64{level}, rows)...)
	}
	return volts
}

func TestTwoPulsesGiveAPositionsFriction(t *testing.T) {
	for seed := range 3 {
		log := carriage{logsItsPlace: true}.run(mattest.Seeded(seed), held(20, 0, 5, 0, 0, 0, -5, 0, 0, 0))
		model := fitHidden(t, datasets.Trajectories{log}, nil)
		if d := mattest.Must(model.Describe(fleet.DescribeSettings{})); !d.Integrates || len(d.Parameters) != 1 {
			t.Errorf("seed %d gives %s", seed, model.Form())
		} else {
			mattest.Within(t, "the friction", d.Parameters[0].Value, 1, 0.1)
		}
	}
}

func TestANewcomerThatShowsFrictionWhichItsFleetCouldNotIsDoubted(t *testing.T) {
	rng := mattest.Seeded(1)
	var steps datasets.Trajectories
	for i := range 5 {
		steps = append(steps, carriage{}.run(rng, held(40, 0, 5, 5, 5)))
		steps[i].Plant = fmt.Sprint("carriage", i)
	}
	model := reloaded(t, fitHidden(t, steps, nil))
	reversing := fewShot(t, model, datasets.Trajectories{carriage{}.run(rng, held(70, 0, 4, -4, 4, -4))})
	expectWarning(t, "a test that reverses", &reversing.Plants[0], fleet.Friction, "dry friction")
	p := &fewShot(t, model, datasets.Trajectories{carriage{}.run(rng, held(40, 0, 5, 5))}).Plants[0]
	if p.Doubts() != nil {
		t.Errorf("one more step has the doubts %q", p.Doubts())
	}
}

func TestARoughRiseIsNoLoad(t *testing.T) {
	for seed := range 4 {
		rng, volts, speed := mattest.Seeded(seed), held(10, append([]float64{0}, held(29, 6)...)...), 0.0
		y := linalg.New(len(volts), 1)
		for k := range volts {
			y.Data[k] = speed + 0.002*rng.NormFloat64()
			speed += 0.08 * math.Tanh((0.2*volts[max(k-3, 0)]-speed)/0.24) * (1 + 0.3*rng.NormFloat64())
		}
		log := datasets.Trajectory{
			Plant: "it", Dt: 0.02, States: y.Dense(), Inputs: linalg.Shaped(len(volts), 1, volts).Dense(),
		}
		if p := fitHidden(t, datasets.Trajectories{log}, nil).Plants[0]; p.Has(fleet.Loaded) {
			t.Errorf("seed %d: %s", seed, p.Details[fleet.Loaded])
		}
	}
}

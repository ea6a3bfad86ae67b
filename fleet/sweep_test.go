package fleet_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/mattest"
)

// twoMasses is a motor's speed, with a load of its own inertia on a soft shaft. It rings at an angle.
func twoMasses(angle float64) machine {
	const friction, damping = 0.01, 0.03
	k, c := angle*angle/2, damping*angle
	m := machineOf(1, 3, []float64{0, 1, -1, -k, -c - friction, c, k, c, -c}, []float64{0, 1, 0}, []float64{0, 1, 0})
	m.delay, m.noise = 2, 0.01
	return m
}

// swept logs a sine whose angle rises steadily to some radians a sample.
func (m machine) swept(rng *rand.Rand, fastest float64) datasets.Trajectories {
	const rows = 2000
	return datasets.Trajectories{m.run(rng, "it", rows, nil, func(k int, _ []float64) []float64 {
		return []float64{0.1 * math.Sin(fastest*float64(k*k)/(2*rows))}
	})}
}

func TestASweepFindsAShaftsResonance(t *testing.T) {
	for _, angle := range []float64{0.3, 0.4} {
		m := twoMasses(angle)
		model := fitHidden(t, m.swept(mattest.Seeded(1), 1.2), nil)
		modes := mattest.Must(model.Describe(fleet.DescribeSettings{})).Modes
		if len(modes) != 1 {
			t.Fatalf("it has the modes %v", modes)
		}
		mattest.Within(t, "the resonance", 2*math.Pi*modes[0].Hertz, angle, 0.005)
		if d := mattest.Must(fleet.PID(model, fleet.PIDSettings{})); !d.Vouched || d.Gentler > 0.5 {
			t.Errorf("its loop is %.2f gentler, with the doubts %q", d.Gentler, d.Doubts)
		}
	}
}

func TestALoopStaysWithinTheFrequenciesThatWereTested(t *testing.T) {
	rng, m := mattest.Seeded(1), twoMasses(0.35)
	model := fitHidden(t, m.swept(rng, 0.02), nil)
	d := mattest.Must(fleet.PID(model, fleet.PIDSettings{}))
	if !d.Vouched || !m.isStableUnder(rng, d) || d.Test == nil {
		t.Errorf("a Kp of %.3g has the doubts %q, or is unstable, or comes with no next test", d.Tuning.Kp, d.Doubts)
	}
}

func TestAStepLiftsTheLimitThatASlowSweepLeft(t *testing.T) {
	rng := mattest.Seeded(1)
	m := motorOf(rng, false)
	model := fitHidden(t, m.swept(rng, 0.02), nil)
	stepped, _ := updated(t, model, m.stepTest(rng, "it", 400))
	sweptAgain, _ := updated(t, stepped, m.swept(rng, 0.02)...)
	gentle := mattest.Must(fleet.PID(model, fleet.PIDSettings{})).Tuning.Kp
	for _, later := range []*fleet.Model{stepped, sweptAgain} {
		if own := mattest.Must(fleet.PID(later, fleet.PIDSettings{})).Tuning.Kp; own < 3*gentle {
			t.Errorf("Kp went from %.3g to %.3g", gentle, own)
		}
	}
}

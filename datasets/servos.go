package datasets

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

const servoDt = 0.01

// servo returns a DC motor that turns a braked load through a flexible shaft, with
// its parameters scattered about their nominal values in SI units.
func servo(scattered func(nominal float64) float64) control.Continuous {
	resistance, inductance, torque := scattered(2), scattered(0.02), scattered(0.1)
	motor, load, stiffness := scattered(0.002), scattered(0.004), scattered(2)
	shaftDamping, motorFriction, loadFriction := scattered(0.004), scattered(0.001), scattered(0.002)
	return control.Continuous{
		A: mat.NewDense(4, 4, []float64{
			-resistance / inductance, -torque / inductance, 0, 0,
			torque / motor, -(shaftDamping + motorFriction) / motor, -stiffness / motor, shaftDamping / motor,
			0, 1, 0, -1,
			0, shaftDamping / load, stiffness / load, -(shaftDamping + loadFriction) / load,
		}),
		B: mat.NewDense(4, 2, []float64{1 / inductance, 0, 0, 0, 0, 0, 0, -1 / load}),
	}
}

func variances(deviations ...float64) *mat.SymDense {
	return linalg.Diagonal(deviations).ScaleRows(deviations).Sym()
}

func servos(s Simulation) (*Truth, error) {
	count, scatter := cmp.Or(s.Plants, 12), cmp.Or(s.Diversity, 0.2)
	if !(scatter > 0 && scatter <= 1) {
		return nil, fault.Of(ErrSetting, "a diversity of %g is not between 0 and 1", scatter)
	}
	truth := &Truth{
		Columns: Columns{States: []string{"current_A", "motor_rad_s", "twist_rad", "load_rad_s"},
			Inputs: []string{"voltage_V", "brake_Nm"}},
		Dt: servoDt, hold: 3,
	}
	means, dither := []float64{12, 0.1}, []float64{2, 0.03}
	if s.Kind == Imitation {
		// An expert sets the voltage alone, with a slightly unsteady hand.
		truth.Inputs, truth.hold, means, dither = truth.Inputs[:1], 1, means[:1], []float64{0.3}
	}
	rng := rand.New(rand.NewPCG(s.Seed, 0))
	scattered := func(nominal float64) float64 { return nominal * math.Exp(scatter*rng.NormFloat64()) }
	for i := range count + 1 {
		system, err := servo(scattered).Sample(servoDt)
		if err != nil {
			return nil, err
		}
		plant := TruePlant{
			Name:   plantName("servo", i, count),
			System: control.System{A: system.A, B: linalg.From(system.B).ColRange(0, len(means)).Dense(), Dt: servoDt},
			Noise:  control.Noise{Input: variances(dither...), Process: variances(0.05, 0.2, 0.002, 0.2)},
			Offset: append([]float64{}, means...),
		}
		cost := control.Cost{
			Q: variances(0.1, scattered(0.3), 10, scattered(1)), R: variances([]float64{0.5, 100}[:len(means)]...),
		}
		if s.Feedback || s.Kind == Imitation {
			if err := plant.regulate(cost); err != nil {
				return nil, err
			}
		}
		truth.Plants = append(truth.Plants, plant)
	}
	return truth, nil
}

package control_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
)

// A whole design: balance a pole on a cart from two noisy encoders.
func ExampleLQG() {
	cartPole, err := control.Continuous{
		A: mat.NewDense(4, 4, []float64{0, 0, 1, 0, 0, 0, 0, 1, 0, -2, -0.1, 0, 0, 24, 0.2, 0}),
		B: mat.NewDense(4, 1, []float64{0, 0, 1, -2}),
		C: mat.NewDense(2, 4, []float64{1, 0, 0, 0, 0, 1, 0, 0}),
	}.Sample(0.01)
	if err != nil {
		log.Fatal(err)
	}
	cost := control.Cost{Q: mat.NewDiagDense(4, []float64{10, 10, 1, 1}), R: mat.NewDiagDense(1, []float64{1})}
	noise := control.Noise{Input: mat.NewDiagDense(1, []float64{0.1}), Sensor: mat.NewDiagDense(2, []float64{1e-6, 1e-6})}
	controller, err := control.LQG(cartPole, cost, noise)
	if err != nil {
		log.Fatal(err)
	}
	margins, err := control.Margins(cartPole, controller)
	if err != nil {
		log.Fatal(err)
	}
	mean, err := control.ClosedLoopCost(cartPole, controller, cost, noise)
	if err != nil {
		log.Fatal(err)
	}
	m := margins[0]
	fmt.Printf("gain %.2f to %.2f, phase %.0f°, delay %.0f ms, cost %.3f\n", m.LowerGain, m.UpperGain,
		m.Phase, 1000*m.Delay, mean)
	// Output: gain 0.60 to 4.11, phase 34°, delay 72 ms, cost 0.124
}

// From a transfer function to a reduced, discretised and checked controller, for a servo with a resonance.
func Example() {
	motor := must(control.TransferFunction{Numerator: []float64{40}, Denominator: []float64{1, 4, 0}}.Continuous())
	shaft := must(control.TransferFunction{Numerator: []float64{3600}, Denominator: []float64{1, 3, 3600}}.Continuous())
	plant := must(control.Series(motor, shaft))

	pid := must(control.PID{Kp: 1.2, Ki: 1, Kd: 0.25, Filter: 0.008}.Continuous())
	notch := must(control.TransferFunction{
		Numerator: []float64{1, 3, 3600}, Denominator: []float64{1, 90, 3600},
	}.Continuous())
	lead := must(control.ZerosPolesGain{Zeros: []complex128{-100}, Poles: []complex128{-130}, Gain: 1.3}.Continuous())
	reduced, bound, err := must(control.Series(pid, notch, lead)).Truncate(4)
	if err != nil {
		log.Fatal(err)
	}

	// Prewarping keeps the notch on the resonance. The computation costs a sample of delay.
	const dt = 0.002
	controller := must(control.Series(must(reduced.Tustin(dt, 60)), must(control.Delay(1, dt))))
	sampled := must(plant.Sample(dt))
	disk, loop := must(control.DiskMargins(sampled, controller))[0], must(control.Sensitivities(sampled, controller))
	peak, frequency, err := loop.Sensitivity.HInfNorm()
	if err != nil {
		log.Fatal(err)
	}
	step := must(loop.Complementary.StepInfo())[0][0]
	fmt.Printf("reduced to within %.2f\n", bound)
	fmt.Printf("peak sensitivity %.2f at %.0f rad/s; disk margin %.0f°\n", peak, frequency, disk.Phase)
	fmt.Printf("overshoot %.0f%%, settled in %.2f s\n", step.Overshoot, step.Settling)
	// Output:
	// reduced to within 0.05
	// peak sensitivity 1.37 at 27 rad/s; disk margin 57°
	// overshoot 7%, settled in 1.84 s
}

func must[T any](result T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return result
}

func ExampleLQR() {
	cart := control.System{
		A: mat.NewDense(2, 2, []float64{1, 0.1, 0, 1}), B: mat.NewDense(2, 1, []float64{0.005, 0.1}), Dt: 0.1,
	}
	regulator, err := control.LQR(cart,
		control.Cost{Q: mat.NewDiagDense(2, []float64{1, 0}), R: mat.NewDiagDense(1, []float64{1})})
	if err != nil {
		log.Fatal(err)
	}
	pole := regulator.Poles[0]
	fmt.Printf("K = %.3f: %.2f rad/s, damping %.2f\n", mat.Formatted(regulator.K), pole.Frequency, pole.Damping)
	// Output: K = [0.932  1.365]: 1.00 rad/s, damping 0.71
}

// How much of a log from a slow plant counts as independent samples?
func ExampleSystem_PinskerMixing() {
	plant := control.System{A: mat.NewDense(1, 1, []float64{0.9})}
	mixing, err := plant.PinskerMixing(control.Noise{Process: mat.NewDense(1, 1, []float64{1})})
	if err != nil {
		log.Fatal(err)
	}
	time := mixing.Time(10_000)
	fmt.Printf("%d steps, so %.0f samples\n", time.Steps, time.EffectiveSamples)
	// Output: 110 steps, so 91 samples
}

package control_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/mattest"
)

func factored(zeros, poles []complex128, gain float64) control.Continuous {
	return mattest.Must(control.ZerosPolesGain{Zeros: zeros, Poles: poles, Gain: gain}.Continuous())
}

// chainOfLags has a gain of 1, and links of 1 between its states whatever their rate, as a textbook writes it.
func chainOfLags(count int, rate float64) control.Continuous {
	plant := rational(row{math.Pow(rate, float64(count))}, row{1, rate})
	for range count - 1 {
		plant = mattest.Must(control.Series(plant, rational(row{1}, row{1, rate})))
	}
	return plant
}

func TestASlowLoopHasTheMarginsOfAFastOne(t *testing.T) {
	figures := func(rate float64, delay int) row {
		plant := mattest.Must(control.Series(mattest.Must(control.Delay(delay, 1e-3/rate)),
			mattest.Must(chainOfLags(5, rate).Sample(1e-3/rate))))
		controller := mattest.Must(control.PID{Kp: 0.4, Ki: 0.1 * rate}.Discrete(1e-3 / rate))
		margins := mattest.Must(control.Margins(plant, controller))[0]
		return row{margins.UpperGain, margins.Phase, margins.Crossover / rate,
			mattest.Must(plant.Bandwidth()).At(0, 0) / rate}
	}
	for _, delay := range []int{0, 3} {
		nearValues(t, "the margins and bandwidth", figures(1e-3, delay), figures(1, delay), 1e-5)
	}
}

func TestSlowSectionsCloseALoopAroundADeadTime(t *testing.T) {
	figures := func(rate float64) row {
		poles := []complex128{0, -0.2, -8.6, -1.3e-3 + 0.5i, -1.3e-3 - 0.5i, -0.015 + 1.65i, -0.015 - 1.65i}
		for i := range poles {
			poles[i] *= complex(rate, 0)
		}
		plant := mattest.Must(control.Series(mattest.Must(control.Pade(0.38/rate, 8)),
			factored(nil, poles, 4100*math.Pow(rate, 7))))
		margins := mattest.Must(plant.Margins(mattest.Must(control.PID{Kp: 5.15e-5, Ki: 5.4e-6 * rate}.Continuous())))[0]
		return row{margins.LowerGain, margins.UpperGain, margins.Phase}
	}
	nearValues(t, "the margins", figures(1e-3), figures(1), 1e-5)
}

func TestSamplingFastHidesNoMode(t *testing.T) {
	plant := factored([]complex128{-6}, []complex128{-7, -7, -8, -200, -2500}, 1)
	for _, dt := range (row{1e-4, 1e-5, 1e-6}) {
		sampled := mattest.Must(plant.Sample(dt))
		states, _ := mattest.Must(sampled.Minimal()).A.Dims()
		if structure := mattest.Must(sampled.Structure()); states != 5 || !structure.Controllable || !structure.Observable {
			t.Errorf("at %g s, %d of 5 states are left, and the structure is %+v", dt, states, structure)
		}
	}
}

func TestTruncationKeepsItsBoundInAPoorBasis(t *testing.T) {
	whole := factored([]complex128{-.064 + .49i, -.064 - .49i, -.0044, -.00093 + .055i, -.00093 - .055i,
		-.00014 + .0016i, -.00014 - .0016i}, []complex128{-.0004 + .0017i, -.0004 - .0017i, -.72, -.2, -.2, -.2, -.84}, 9000)
	for order := 4; order <= 7; order++ {
		reduced, bound, err := whole.Truncate(order)
		for _, frequency := range (row{0, 0.0016, 0.055}) {
			nearResponse(t, fmt.Sprint("the response of order ", order), responseAt(mattest.Must(reduced, err), frequency),
				responseAt(whole, frequency), bound+1e-5)
		}
	}
}

func TestRoundingBringsNoZeroInFromInfinity(t *testing.T) {
	const a, b, first, second = -6.068397128365455, -0.07359391506673167, 33.397832219887086, 19.302282128516158
	plant := control.Continuous{
		A: mattest.Rows(row{a, -first, 0, 0, 0}, row{first, a, 0, 0, 0}, row{0, 1 / first, b, -second, 0},
			row{0, 0, second, b, 0}, row{0, 0, 0, 1 / second, -34.710209667464966}),
		B: mattest.Rows(row{1}, row{0}, row{0}, row{0}, row{0}), C: mattest.Rows(row{0, 0, 0, 0, 325458.1622361876}),
	}
	if zeros := mattest.Must(plant.Zeros()); len(zeros) > 0 {
		t.Errorf("a plant with no zeros has %v", zeros)
	}
}

func TestStepInfoFollowsALongRinging(t *testing.T) {
	const frequency = math.Pi / 2
	plant := mattest.Must(rational(row{frequency * frequency}, row{1, 1e-3 * frequency, frequency * frequency}).Sample(1))
	sum := 0.0
	for _, y := range mattest.Must(plant.Step(30000))[0].Outputs.RawMatrix().Data {
		sum += math.Abs(y - 1)
	}
	mattest.Within(t, "the absolute error", mattest.Must(plant.StepInfo())[0][0].AbsoluteError, sum, 1e-3*sum)
}

package control_test

import (
	"errors"
	"math"
	"testing"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/mattest"
)

func TestStepInfoAndBandwidthOfALag(t *testing.T) {
	// The second takes two million samples to settle.
	for _, dt := range []float64{1e-2, 1e-5} {
		const tau = 5.0
		lag := mattest.Must(control.Continuous{A: mattest.Scalar(-1 / tau), B: mattest.Scalar(-3 / tau)}.Sample(dt))
		info := mattest.Must(lag.StepInfo())[0][0]
		mattest.Within(t, "the final value", info.Final, -3, 1e-8)
		mattest.Within(t, "the rise", info.Rise, tau*math.Log(9), 0.03)
		mattest.Within(t, "the settling time", info.Settling, tau*math.Log(50), 0.03)
		mattest.Within(t, "the absolute error", info.AbsoluteError, 3*tau, 0.03)
		mattest.Within(t, "overshoot and undershoot", info.Overshoot+info.Undershoot, 0, 0)
		mattest.Within(t, "the bandwidth", mattest.Must(lag.Bandwidth()).At(0, 0), math.Sqrt(math.Pow(10, 0.3)-1)/tau, 1e-6)
	}
}

func TestStepInfoAndBandwidthOfAResonance(t *testing.T) {
	const damping = 0.3
	s := mattest.Must(control.Continuous{
		A: mattest.Rows([]float64{0, 1}, []float64{-4, -4 * damping}), B: mattest.Rows([]float64{0}, []float64{4}),
	}.Sample(1e-3))
	infos, bandwidths := mattest.Must(s.StepInfo()), mattest.Must(s.Bandwidth())
	mattest.Within(t, "the overshoot", infos[0][0].Overshoot,
		100*math.Exp(-math.Pi*damping/math.Sqrt(1-damping*damping)), 1e-3)
	b := 1 - 2*damping*damping
	mattest.Within(t, "the bandwidth", bandwidths.At(0, 0), 2*math.Sqrt(b+math.Sqrt(b*b+math.Pow(10, 0.3)-1)), 1e-5)
	if speed := infos[1][0]; speed.Final != 0 || speed.Rise != 0 || speed.Peak <= 0 || bandwidths.At(1, 0) != 0 {
		t.Errorf("the speed has %+v, and the bandwidth %g", speed, bandwidths.At(1, 0))
	}
}

func TestStepInfoNeedsAStableSystem(t *testing.T) {
	for _, pole := range []float64{1, -1, 1.1} {
		_, err := (control.System{A: mattest.Scalar(pole), B: mattest.Scalar(1)}).StepInfo()
		if !errors.Is(err, control.ErrUnstable) {
			t.Errorf("a pole at %g gave %v", pole, err)
		}
	}
}

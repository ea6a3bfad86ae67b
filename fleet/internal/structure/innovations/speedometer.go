package innovations

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
)

// speedometer reads the speed with which a body starts a run. The output, or an integrator's first step, is gain times
// the speed plus level. It is the zero value where several drives share the output.
type speedometer struct {
	gain, level, noise float64
	integrates         bool
}

// newSpeedometer takes the standard deviation of e. An integrator is the last state, and the output.
func (s *System) newSpeedometer(noise float64, integrates bool) speedometer {
	if s.Drives != 1 || s.Friction[0].Coast == 0 {
		return speedometer{}
	}
	lags := s.Order
	if integrates {
		lags, noise = lags-1, math.Sqrt2*noise
	}
	steady, settles := linalg.Solve(linalg.Identity(lags).Add(-1, s.M.Block(0, 0, lags, lags)),
		s.M.Block(0, s.Order, lags, 2).Clone())
	if !settles {
		return speedometer{}
	}
	line := s.M.Block(lags, s.Order, 1, 2).Clone().AddMul(1, s.M.Block(lags, 0, 1, lags), steady).Data
	return speedometer{line[0], line[1] + line[0]*s.Friction[0].Centre, noise, integrates}
}

// bounds returns the speeds that a run's first two readings allow. The second is NaN until it is known.
func (m speedometer) bounds(first, second float64) (least, most float64) {
	const deviations = 3
	if m.integrates {
		first = second - first
	}
	if m.gain == 0 || math.IsNaN(first) {
		return math.Inf(-1), math.Inf(1)
	}
	speed, margin := (first-m.level)/m.gain, deviations*m.noise/math.Abs(m.gain)
	return speed - margin, speed + margin
}

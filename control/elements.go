package control

import (
	"fmt"
	"math"

	"github.com/kindred/kindred/internal/linalg"
)

// PID is Kp + Ki/s + Kd·s/(1 + Filter·s), in the parallel form. A term whose gain is 0 has no state.
type PID struct{ Kp, Ki, Kd, Filter float64 }

// Continuous returns the controller. A derivative needs a Filter, and with none gives [ErrUndefined].
func (p PID) Continuous() (Continuous, error) { return result[Continuous](p.realised(continuousTime)) }

// Discrete returns it with the backward difference s = (1 − 1/z)/dt, as most PLCs and sysid pid have it: the integral
// includes the present error, and a derivative needs no Filter. A dt of 0 is one sample. For the trapezoid rule, use
// [Continuous.Tustin].
func (p PID) Discrete(dt float64) (System, error) { return result[System](p.realised(clock{dt: dt})) }

func (p PID) realised(own clock) (system, error) {
	switch {
	case !linalg.Shaped(1, 4, []float64{p.Kp, p.Ki, p.Kd, p.Filter}).Finite():
		return system{}, fmt.Errorf("%w: the gains are %+v", ErrNotFinite, p)
	case p.Filter < 0:
		return system{}, fmt.Errorf("%w: the filter's time is %g", ErrSetting, p.Filter)
	case own.isContinuous() && p.Kd != 0 && p.Filter == 0:
		return system{},
			fmt.Errorf("%w: a pure derivative has no state-space form; give it a Filter, such as a tenth of Kd/Kp", ErrUndefined)
	}
	// In place of s stands (z − 1)/(dt·z), or s/1.
	top, bottom := []float64{1, -1}, []float64{own.period(), 0}
	if own.isContinuous() {
		top, bottom = []float64{1, 0}, []float64{0, 1}
	}
	scaled := func(factor float64, p []float64) []float64 { return []float64{factor * p[0], factor * p[1]} }
	s := static(linalg.Identity(1).Scale(p.Kp), own)
	if p.Ki != 0 {
		s = s.plus(canonical(scaled(p.Ki, bottom), top, own))
	}
	if p.Kd != 0 {
		s = s.plus(canonical(scaled(p.Kd, top), []float64{bottom[0] + p.Filter*top[0], bottom[1] + p.Filter*top[1]}, own))
	}
	return s, own.checkProper(0, 0)
}

// Delay returns y[k] = u[k − samples], for one signal.
func Delay(samples int, dt float64) (System, error) {
	if samples < 0 {
		return System{}, fmt.Errorf("%w: the delay is %d samples", ErrSetting, samples)
	}
	if err := (clock{dt: dt}).checkProper(0, samples); err != nil {
		return System{}, err
	}
	return result[System](canonical([]float64{1}, append([]float64{1}, make([]float64, samples)...), clock{dt: dt}), nil)
}

// Pade returns the all-pass approximation of exp(−s·seconds) with so many states.
// Its phase holds up to about ω = order/seconds.
//
// It is built as (1 − T)/(1 + T), with T the continued fraction of tanh(s·seconds/2), whose tridiagonal form is sound
// at any order.
func Pade(seconds float64, order int) (Continuous, error) {
	if !(seconds >= 0) || math.IsInf(seconds, 0) || order < 1 || order > mostOrder {
		return Continuous{}, fmt.Errorf("%w: the delay is %g s, and the order %d", ErrSetting, seconds, order)
	}
	s := static(linalg.Identity(1), continuousTime)
	if seconds == 0 {
		return result[Continuous](s, nil)
	}
	// With x = 2/(s·seconds), T is 1/(x + 1/(3x + 1/(5x + ⋯))).
	// This ladder has 1/s in the place of s, so it is turned over.
	ladder, first := linalg.New(order, order), linalg.New(order, 1).AddDiagonal(1)
	ladder.Set(0, 0, -1)
	for k := 1; k < order; k++ {
		link := 1 / math.Sqrt(float64(4*k*k-1))
		ladder.Set(k-1, k, link)
		ladder.Set(k, k-1, -link)
	}
	s.a, _ = linalg.Solve(ladder, linalg.Identity(order)) // Its symmetric part makes it stable.
	s.b, s.c = linalg.Mul(s.a, first).Scale(2/seconds), linalg.TMul(first, s.a).Scale(2)
	s.d.Data[0] += s.c.Data[0]
	s.a.Scale(2 / seconds)
	return result[Continuous](s, nil)
}

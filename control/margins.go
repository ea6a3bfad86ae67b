package control

import (
	"math"
	"math/cmplx"

	"github.com/kindred/kindred/internal/linalg"
)

// Margin says how far one input may change, with the others as they are, before the loop is unstable.
type Margin struct {
	// The loop is stable while the input is multiplied by a factor between LowerGain and
	// UpperGain. LowerGain is 0 if the input may fade away, and UpperGain is +Inf above a million.
	LowerGain, UpperGain float64
	// Phase is the least shift of phase, either way, in degrees. It is +Inf if the loop's gain is nowhere 1.
	Phase float64
	// Crossover is the frequency at which Phase holds, or 0 if there is none.
	Crossover float64
	// Delay is the least added delay, or +Inf. Fractions of a sample count as pure lags of phase.
	Delay float64
}

// Margins returns the margins of u = −K(z) y at each of the plant's inputs. The closed loop
// must be stable; the plant need not be. For state feedback, pass [Gain] and a plant with a nil C.
func Margins(plant, controller System) ([]Margin, error) {
	l, err := closeLoop(plant, controller)
	if err != nil {
		return nil, err
	}
	closed := l.fromInput(l.input)
	closed.a, closed.b, closed.c = linalg.WithoutCopies(closed.a, closed.b, closed.c)
	sensitivity, err := closed.transfer()
	if err != nil {
		return nil, err
	}
	poles := sensitivity.schur.Eigenvalues()
	if err := checkDecay("the closed loop", poles); err != nil {
		return nil, err
	}
	angles := resolvingAngles(poles)
	margins := make([]Margin, closed.inputs())
	for input := range margins {
		margins[input] = sweep(angles, func(angle float64) complex128 {
			sensitivity.excite(input, angle)
			return 1 - sensitivity.read(input)
		})
		margins[input].Crossover /= closed.period()
		margins[input].Delay *= closed.period()
	}
	return margins, nil
}

// resolvingAngles covers 0 to π in steps over which no pole can turn a response far.
func resolvingAngles(poles []complex128) []float64 {
	var angles []float64
	for angle := 0.0; angle < math.Pi; {
		angles = append(angles, angle)
		nearness := 1.0
		for _, pole := range poles {
			nearness += 1 / max(cmplx.Abs(cmplx.Rect(1, angle)-pole), 1e-12)
		}
		angle += max(0.1/nearness, 1e-15)
	}
	return append(angles, math.Pi)
}

// point is the closed loop's T = L/(1 + L) at an angle, where L is the loop's gain at one
// input. Unlike L it is finite everywhere. L is real where T is, and |L| = 1 where Re T = ½.
type point struct {
	angle float64
	t     complex128
}

// faint is the size of T under which a crossing would mean a gain margin of over a million.
const faint = 1e-6

// marginSearch narrows a margin at each crossing that it finds.
type marginSearch struct {
	Margin
	response func(angle float64) complex128
}

func sweep(angles []float64, response func(angle float64) complex128) Margin {
	s := marginSearch{Margin{UpperGain: math.Inf(1), Phase: math.Inf(1), Delay: math.Inf(1)}, response}
	previous := s.at(0)
	s.limitGain(previous)
	for _, angle := range angles[1:] {
		next := s.at(angle)
		s.search(previous, next, 12)
		previous = next
	}
	s.limitGain(previous)
	return s.Margin
}

func (s *marginSearch) at(angle float64) point { return point{angle, s.response(angle)} }

// search halves an interval while zeros, which the angles do not allow for, turn T quickly in it.
func (s *marginSearch) search(from, to point, halvings int) {
	if size := max(cmplx.Abs(from.t), cmplx.Abs(to.t)); halvings > 0 && size > faint && cmplx.Abs(to.t-from.t) > 0.02*size {
		middle := s.at((from.angle + to.angle) / 2)
		s.search(from, middle, halvings-1)
		s.search(middle, to, halvings-1)
		return
	}
	if crossing, found := s.bisect(from, to, func(t complex128) bool { return imag(t) > 0 }); found {
		s.limitGain(crossing)
	}
	if crossing, found := s.bisect(from, to, func(t complex128) bool { return real(t) > 0.5 }); found {
		s.limitPhase(crossing)
	}
}

func (s *marginSearch) bisect(from, to point, side func(complex128) bool) (point, bool) {
	if side(from.t) == side(to.t) {
		return point{}, false
	}
	for range 45 {
		if middle := s.at((from.angle + to.angle) / 2); side(middle.t) == side(from.t) {
			from = middle
		} else {
			to = middle
		}
	}
	return to, true
}

// limitGain takes a point where L is real, so that the factor −1/L puts a pole on the unit circle.
func (s *marginSearch) limitGain(p point) {
	if factor := 1 - 1/real(p.t); real(p.t) < -faint {
		s.UpperGain = min(s.UpperGain, factor)
	} else if real(p.t) > 1+1e-9 {
		s.LowerGain = max(s.LowerGain, factor)
	}
}

// limitPhase takes a point where |L| = 1.
func (s *marginSearch) limitPhase(p point) {
	lag := cmplx.Phase(p.t / (p.t - 1))
	if degrees := math.Abs(lag) * 180 / math.Pi; degrees < s.Phase {
		s.Phase, s.Crossover = degrees, p.angle
	}
	s.Delay = min(s.Delay, math.Mod(lag+2*math.Pi, 2*math.Pi)/p.angle)
}

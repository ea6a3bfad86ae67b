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
func Margins(plant, controller System) ([]Margin, error) { return margins(plant, controller) }

// Margins returns the margins of u = −K(s) y at each of the plant's inputs, as [Margins] does.
func (c Continuous) Margins(controller Continuous) ([]Margin, error) { return margins(c, controller) }

// stableInputSensitivity returns the map from a signal added to a stable loop's inputs to those inputs.
func stableInputSensitivity[S Linear](plant, controller S) (system, *transfer, error) {
	l, err := closeLoop(plant, controller)
	if err != nil {
		return system{}, nil, err
	}
	closed := l.fromInput(l.input)
	if !closed.isContinuous() {
		closed.a, closed.b, closed.c = linalg.WithoutCopies(closed.a, closed.b, closed.c)
	}
	t, err := closed.transfer()
	if err != nil {
		return closed, nil, err
	}
	return closed, t, closed.checkDecay("the closed loop", t.poles)
}

func margins[S Linear](plant, controller S) ([]Margin, error) {
	closed, sensitivity, err := stableInputSensitivity(plant, controller)
	if err != nil {
		return nil, err
	}
	angles, margins := sensitivity.resolvingAngles(), make([]Margin, closed.inputs())
	for input := range margins {
		margins[input] = sweep(angles, sensitivity.frequency, func(angle float64) complex128 {
			sensitivity.excite(input, sensitivity.at(angle))
			return 1 - sensitivity.read(input)
		})
	}
	return margins, nil
}

// DiskMargin says how far one input's gain and phase may change together, with the others as they are.
// The loop is stable for every factor (2 + δ)/(2 − δ) with |δ| under Size.
type DiskMargin struct {
	// Size is 1/‖S − ½‖∞, with S that input's sensitivity, and Frequency is where it is least.
	Size, Frequency float64
	// LowerGain and UpperGain are the disk's real factors, and Phase its shift in degrees at a gain of 1.
	LowerGain, UpperGain, Phase float64
}

// DiskMargins returns the balanced disk margin of u = −K y at each of the plant's inputs.
// The closed loop must be stable.
func DiskMargins[S Linear](plant, controller S) ([]DiskMargin, error) {
	closed, _, err := stableInputSensitivity(plant, controller)
	if err != nil {
		return nil, err
	}
	margins := make([]DiskMargin, closed.inputs())
	for input := range margins {
		own := closed.channels([]int{input}, []int{input})
		own.d.AddDiagonal(-0.5)
		peak, err := own.peak()
		if err != nil {
			return nil, err
		}
		half := 0.5 / peak.gain
		lower := max((2*peak.gain-1)/(2*peak.gain+1), 0)
		margins[input] = DiskMargin{2 * half, peak.frequency, lower, 1 / lower, 2 * math.Atan(half) * 180 / math.Pi}
	}
	return margins, nil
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
	frequency func(angle float64) float64
	response  func(angle float64) complex128
}

func sweep(angles []float64, frequency func(angle float64) float64, response func(angle float64) complex128) Margin {
	s := marginSearch{Margin{UpperGain: math.Inf(1), Phase: math.Inf(1), Delay: math.Inf(1)}, frequency, response}
	previous := s.at(0)
	s.limitGain(previous)
	for _, angle := range angles[1:] {
		next := s.at(angle)
		s.search(previous, next, 12)
		previous = next
	}
	s.limitGain(previous)
	// In continuous time, any delay upsets a loop whose gain stays over 1 at the highest frequencies.
	if math.IsInf(frequency(math.Pi), 1) && real(previous.t) > 0.5 {
		s.Delay = 0
	}
	return s.Margin
}

func (s *marginSearch) at(angle float64) point { return point{angle, s.response(angle)} }

// search halves an interval while zeros, which the angles do not allow for, turn T quickly in it.
func (s *marginSearch) search(from, to point, halvings int) {
	size := max(cmplx.Abs(from.t), cmplx.Abs(to.t))
	if halvings > 0 && size > faint && cmplx.Abs(to.t-from.t) > 0.02*size {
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
		s.Phase, s.Crossover = degrees, s.frequency(p.angle)
	}
	s.Delay = min(s.Delay, math.Mod(lag+2*math.Pi, 2*math.Pi)/s.frequency(p.angle))
}

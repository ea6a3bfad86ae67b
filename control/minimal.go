package control

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Minimal returns the same C (zI − A)⁻¹B + D without the modes that no input moves or no output shows, to within
// rounding. For modes that only nearly cancel, use [System.Truncate].
//
// States are dropped only where the frequency response is verified to stay as it was, and a mode that can neither be
// dropped nor told from a hidden one gives [ErrIllConditioned]. A minimal system comes back unchanged.
func (s System) Minimal() (System, error) { return result[System](withInputs(s, system.minimal)) }

// Minimal is as [System.Minimal].
func (c Continuous) Minimal() (Continuous, error) {
	return result[Continuous](withInputs(c, system.minimal))
}

func (s system) minimal() (system, error) {
	if _, err := s.eigenvalues(s.a); err != nil {
		return s, err
	}
	least, isSure := s.cutDown()
	if !isSure {
		return s, fmt.Errorf("%w: a mode is hidden to within rounding, yet the response changes without it; use Truncate",
			ErrIllConditioned)
	}
	return least, nil
}

func (s system) withoutHidden() system {
	least, _ := s.cutDown()
	return least
}

// cutDown reports false if it had to keep a mode that seems hidden.
func (s system) cutDown() (least system, isSure bool) {
	least = s
	// A repeated mode may show only once another copy of it has gone, and each cut adds to the rounding of what is left.
	for _, slack := range []float64{1, 30, 1000} {
		for before := -1; least.states() != before; {
			var isMoved, isSeen bool
			before = least.states()
			least, isMoved = least.reachablePart(slack, s)
			least, isSeen = least.dual().reachablePart(slack, s.dual())
			least, isSure = least.dual(), isMoved && isSeen
		}
		if least.states() == s.states() && isSure {
			break
		}
	}
	return least, isSure
}

// reachablePart returns the system itself, and false, if that part does not have the response of the original.
func (s system) reachablePart(slack float64, original system) (system, bool) {
	if s.states() == 0 {
		return s, true
	}
	kept, whole := linalg.Reachable(s.time.Origin(), s.a, s.b, slack)
	if len(kept) == s.states() {
		return s, true
	}
	part := system{
		withoutRounding(s.a.Pick(kept, linalg.Indices(s.states())), whole), s.b.Pick(kept, linalg.Indices(s.inputs())),
		withoutRounding(s.c, whole), s.d, s.clock,
	}
	if !original.agreesWith(part) {
		return s, false
	}
	return part, true
}

// withoutRounding returns a·b, with zeros where its terms cancel.
// What is left there would pass for a path in other units.
func withoutRounding(a, b linalg.Matrix) linalg.Matrix {
	const cancelled = 1e-12
	product, terms := linalg.Mul(a, b), linalg.Mul(a.Abs(), b.Abs())
	for i, v := range product.Data {
		if math.Abs(v) <= cancelled*terms.Data[i] {
			product.Data[i] = 0
		}
	}
	return product
}

// agreesWith reports whether another system has the same response in each channel, beside the size of its terms.
func (s system) agreesWith(other system) bool {
	const tolerance, rounding = 1e-8, 1e-14
	own, ownErr := s.transfer()
	others, othersErr := other.transfer()
	if ownErr != nil || othersErr != nil {
		return false
	}
	for _, point := range own.testPoints() {
		for input := range s.inputs() {
			own.excite(input, point)
			others.excite(input, point)
			x, theirs := own.refined(point), others.refined(point)
			for output := range s.outputs() {
				gain := own.readFrom(x, output)
				size := cmplx.Abs(gain) + floats.Sum(x.Abs().MulVec(own.balanced.c.RowRange(output, output+1).Abs().Data))
				if !(cmplx.Abs(gain-others.readFrom(theirs, output)) <= tolerance*size+rounding*own.terms(output)) {
					return false
				}
			}
		}
	}
	return true
}

// testPoints returns a point at the frequency of each pole, a little past the edge of stability, and clear of all the
// poles.
func (t *transfer) testPoints() (points []complex128) {
	// Rounding scatters a repeated integrator by about still. Its point goes where the response has its digits.
	const outward, still, slow, clear = 0.1, 1e-7, 1e-4, 0.02
	for _, pole := range append([]complex128{0}, t.poles...) {
		rate, unit := cmplx.Abs(pole), t.rate
		if !t.isContinuous() {
			rate = min(cmplx.Abs(cmplx.Log(pole)), math.Pi)
		}
		if rate < still*unit {
			rate = slow * unit
		}
		point := complex(outward*rate, rate)
		if !t.isContinuous() {
			point = cmplx.Exp(point)
		}
		isClose := func(pole complex128) bool { return cmplx.Abs(pole-point) < clear*rate }
		if imag(pole) >= 0 && !slices.ContainsFunc(t.poles, isClose) {
			points = append(points, point)
		}
	}
	return points
}

package control

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/kindred/kindred/internal/linalg"
)

// Pole is an eigenvalue z of A, described by s = log(z)/Dt. In continuous time Z is s itself.
type Pole struct {
	Z complex128
	// Frequency is the natural frequency |s|. It is +Inf at z = 0.
	Frequency float64
	// Damping is −Re(s)/|s|: 1 for a plain decay, 0 on the edge of stability, and negative past it.
	Damping float64
}

// Poles returns the poles in descending order of magnitude, so the first gives the spectral radius.
func (s System) Poles() ([]Pole, error) { return with(s, system.poles) }

// Poles returns the poles in descending order of their real parts, so the first is the least stable.
func (c Continuous) Poles() ([]Pole, error) { return with(c, system.poles) }

func (s system) poles() ([]Pole, error) {
	values, err := s.eigenvalues(s.a)
	if err != nil {
		return nil, err
	}
	poles := make([]Pole, len(values))
	for i, z := range values {
		rate := z
		if !s.isContinuous() {
			rate = cmplx.Log(z)
		}
		switch {
		case rate == 0:
			poles[i] = Pole{z, 0, 0}
		case z == 0:
			poles[i] = Pole{z, math.Inf(1), 1}
		default:
			poles[i] = Pole{z, cmplx.Abs(rate) / s.period(), -real(rate) / cmplx.Abs(rate)}
		}
	}
	return poles, nil
}

// eigenvalues returns the least stable first.
func (c clock) eigenvalues(a linalg.Matrix) ([]complex128, error) {
	values := c.modes(a)
	if slices.ContainsFunc(values, func(z complex128) bool { return cmplx.IsNaN(z) || cmplx.IsInf(z) }) {
		return nil, overflow("an eigenvalue of A")
	}
	c.sort(values)
	return values, nil
}

// modes returns the eigenvalues in no order, or NaNs if they overflow.
func (c clock) modes(a linalg.Matrix) []complex128 {
	a = a.Clone()
	linalg.BalanceAbout(c.time.Origin(), a)
	return linalg.Eigenvalues(a)
}

func (c clock) sort(modes []complex128) {
	slices.SortFunc(modes, func(a, b complex128) int {
		return cmp.Or(cmp.Compare(c.growth(b), c.growth(a)), cmp.Compare(real(b), real(a)), cmp.Compare(imag(b), imag(a)))
	})
}

// growth is the magnitude of a mode, or in continuous time its real part.
func (c clock) growth(mode complex128) float64 {
	if c.isContinuous() {
		return real(mode)
	}
	return cmplx.Abs(mode)
}

// decays reports whether a mode is stable by more than rounding explains, in a system with some largest mode.
func (c clock) decays(mode complex128, largest float64) bool {
	const ofOwn, ofLargest = 1e-12, 16 * linalg.Epsilon
	if c.isContinuous() {
		return real(mode) < -ofOwn*cmplx.Abs(mode)-ofLargest*largest
	}
	return linalg.Decays(mode)
}

func largestOf(modes []complex128) float64 { return cmplxs.Norm(modes, math.Inf(1)) }

// stableRadius returns the spectral radius of a, with an error unless its modes decay.
func stableRadius(what string, a linalg.Matrix) (float64, error) {
	radius := largestOf(clock{}.modes(a))
	return radius, clock{}.checkDecay(what, []complex128{complex(radius, 0)})
}

func (c clock) checkDecay(what string, poles []complex128) error {
	largest := largestOf(poles)
	for _, pole := range poles {
		if c.decays(pole, largest) {
			continue
		}
		if c.isContinuous() {
			return fmt.Errorf("%w: %s has a pole at %.9g", ErrUnstable, what, pole)
		}
		return fmt.Errorf("%w: the spectral radius of %s is %.9g", ErrUnstable, what, max(largest, cmplx.Abs(pole)))
	}
	return nil
}

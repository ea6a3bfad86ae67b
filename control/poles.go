package control

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// Pole is an eigenvalue z of A, described by s = log(z)/Dt.
type Pole struct {
	Z complex128
	// Frequency is the natural frequency |s|. It is +Inf at z = 0.
	Frequency float64
	// Damping is −Re(s)/|s|: 1 for a plain decay, 0 on the unit circle, and negative outside it.
	Damping float64
}

// Poles returns the poles in descending order of magnitude, so the first gives the spectral radius.
func (s System) Poles() ([]Pole, error) {
	checked, err := s.withStates()
	if err != nil {
		return nil, err
	}
	return checked.poles()
}

func (s system) poles() ([]Pole, error) {
	values := linalg.Eigenvalues(s.a)
	if slices.ContainsFunc(values, func(z complex128) bool { return cmplx.IsNaN(z) || cmplx.IsInf(z) }) {
		return nil, overflow("an eigenvalue of A")
	}
	slices.SortFunc(values, func(a, b complex128) int {
		return cmp.Or(cmp.Compare(cmplx.Abs(b), cmplx.Abs(a)), cmp.Compare(real(b), real(a)), cmp.Compare(imag(b), imag(a)))
	})
	poles := make([]Pole, len(values))
	for i, z := range values {
		switch rate := cmplx.Log(z); z {
		case 0:
			poles[i] = Pole{z, math.Inf(1), 1}
		case 1:
			poles[i] = Pole{z, 0, 0}
		default:
			poles[i] = Pole{z, cmplx.Abs(rate) / s.period(), -real(rate) / cmplx.Abs(rate)}
		}
	}
	return poles, nil
}

// stableRadius returns the spectral radius of a, with an error unless its modes decay.
func stableRadius(what string, a linalg.Matrix) (float64, error) {
	radius := linalg.SpectralRadius(a)
	return radius, checkDecay(what, []complex128{complex(radius, 0)})
}

func checkDecay(what string, poles []complex128) error {
	radius := 0.0
	for _, pole := range poles {
		radius = max(radius, cmplx.Abs(pole))
	}
	if !linalg.Decays(complex(radius, 0)) {
		return fmt.Errorf("%w: the spectral radius of %s is %.9g", ErrUnstable, what, radius)
	}
	return nil
}

package control

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// TransferFunction is a ratio of polynomials in s or z, each with its highest power first.
type TransferFunction struct{ Numerator, Denominator []float64 }

// ZerosPolesGain is Gain·∏(s − zero)/∏(s − pole), or the same in z. Complex zeros and poles come in conjugate pairs.
// Past a few poles it holds a system far more accurately than a [TransferFunction] can.
type ZerosPolesGain struct {
	Zeros, Poles []complex128
	Gain         float64
}

// mostOrder keeps a mistaken size from exhausting memory.
const mostOrder = 1 << 13

// Continuous returns the controllable canonical form, in balanced units. More zeros than poles give [ErrUndefined].
func (f TransferFunction) Continuous() (Continuous, error) {
	return result[Continuous](f.realised(continuousTime))
}

// Discrete is Continuous for a function of z, with a sample time that may be 0.
func (f TransferFunction) Discrete(dt float64) (System, error) {
	return result[System](f.realised(clock{dt: dt}))
}

func (f TransferFunction) realised(own clock) (system, error) {
	trimmed := func(p []float64) []float64 {
		for len(p) > 0 && p[0] == 0 {
			p = p[1:]
		}
		return p
	}
	numerator, denominator := trimmed(f.Numerator), trimmed(f.Denominator)
	switch all := slices.Concat(numerator, denominator); {
	case !linalg.Shaped(1, len(all), all).Finite():
		return system{}, fmt.Errorf("%w: a coefficient is NaN or infinite", ErrNotFinite)
	case len(f.Numerator) == 0 || len(denominator) == 0:
		return system{}, fmt.Errorf("%w: the numerator is empty, or the denominator empty or zero", ErrShape)
	}
	if err := own.checkProper(len(numerator)-1, len(denominator)-1); err != nil {
		return system{}, err
	}
	s := canonical(numerator, denominator, own)
	if s.a.Finite() && s.c.Finite() {
		scales := linalg.BalanceAbout(own.time.Origin(), s.a)
		s.b.ScaleRows(linalg.Reciprocals(scales))
		s.c.ScaleCols(scales)
	}
	return s, nil
}

func (c clock) checkProper(zeros, poles int) error {
	switch {
	case !(c.dt >= 0) || math.IsInf(c.dt, 0):
		return fmt.Errorf("%w: the sample time is %g", ErrSetting, c.dt)
	case zeros > poles:
		return fmt.Errorf("%w: %d zeros and %d poles have no state-space form; add a filter's poles",
			ErrUndefined, zeros, poles)
	case poles > mostOrder:
		return fmt.Errorf("%w: %d states are over the limit of %d", ErrSetting, poles, mostOrder)
	}
	return nil
}

func canonical(numerator, denominator []float64, own clock) system {
	n := len(denominator) - 1
	top := floats.ScaleTo(make([]float64, n+1), 1/denominator[0],
		append(make([]float64, n+1-len(numerator)), numerator...))
	s := static(linalg.Shaped(1, 1, top[:1]), own)
	if n > 0 {
		s.a, s.b, s.c = linalg.New(n, n), linalg.New(n, 1).AddDiagonal(1), linalg.Shaped(1, n, top[1:])
		s.a.RowRange(1, n).AddDiagonal(1)
		floats.ScaleTo(s.a.Row(0), -1/denominator[0], denominator[1:])
		floats.AddScaled(s.c.Data, top[0], s.a.Row(0))
	}
	return s
}

// Continuous returns sections of one or two poles in series, each with the zeros nearest it.
// A is block triangular, so the poles are kept to the last digit. More zeros than poles give [ErrUndefined].
func (f ZerosPolesGain) Continuous() (Continuous, error) {
	return result[Continuous](f.realised(continuousTime))
}

// Discrete is Continuous for a function of z, with a sample time that may be 0.
func (f ZerosPolesGain) Discrete(dt float64) (System, error) {
	return result[System](f.realised(clock{dt: dt}))
}

// paired returns the real roots, and one of each conjugate pair.
func paired(what string, roots []complex128) (single, pairs []complex128, _ error) {
	const rounding = 1e-12
	var lower []complex128
	for _, root := range roots {
		switch {
		case cmplx.IsNaN(root) || cmplx.IsInf(root):
			return nil, nil, fmt.Errorf("%w: a %s is %g", ErrNotFinite, what, root)
		case math.Abs(imag(root)) <= rounding*cmplx.Abs(root):
			single = append(single, complex(real(root), 0))
		case imag(root) > 0:
			pairs = append(pairs, root)
		default:
			lower = append(lower, cmplx.Conj(root))
		}
	}
	for _, root := range pairs {
		at := slices.IndexFunc(lower, func(other complex128) bool {
			return cmplx.Abs(other-root) <= rounding*cmplx.Abs(root)
		})
		if at < 0 {
			return nil, nil, fmt.Errorf("%w: the %s %g lacks its conjugate", ErrSetting, what, root)
		}
		lower = slices.Delete(lower, at, at+1)
	}
	if len(lower) > 0 {
		return nil, nil, fmt.Errorf("%w: the %s %g lacks its conjugate", ErrSetting, what, cmplx.Conj(lower[0]))
	}
	return single, pairs, nil
}

// takeNearest removes the root nearest a point.
func takeNearest(roots *[]complex128, point complex128) complex128 {
	nearest := slices.MinFunc(*roots, func(a, b complex128) int {
		return cmp.Compare(cmplx.Abs(a-point), cmplx.Abs(b-point))
	})
	at := slices.Index(*roots, nearest)
	*roots = slices.Delete(*roots, at, at+1)
	return nearest
}

func (f ZerosPolesGain) realised(own clock) (system, error) {
	if err := own.checkProper(len(f.Zeros), len(f.Poles)); err != nil {
		return system{}, err
	}
	zeros, zeroPairs, zerosErr := paired("zero", f.Zeros)
	poles, polePairs, polesErr := paired("pole", f.Poles)
	if err := cmp.Or(zerosErr, polesErr); err != nil {
		return system{}, err
	}
	s, gain := static(linalg.Identity(1), own), f.Gain
	rates := slices.Clone(f.Poles)
	cmplxs.AddConst(-own.point(0), rates)
	typical := typicalRate(rates)
	add := func(poles []complex128, own ...complex128) {
		for len(own) < len(poles) && len(zeros) > 0 {
			own = append(own, takeNearest(&zeros, poles[0]))
		}
		// Sections are coupled at their own rates, or rounding would scatter the poles of a loop around them.
		next, rate := section(own, poles, s.clock), linalg.PowerOfTwo(cmp.Or(cmplx.Abs(poles[0]-s.point(0)), typical))
		size := math.Pow(rate, float64(len(poles)-len(own)))
		next.b.Scale(rate)
		next.c.Scale(size / rate)
		s, gain = s.then(next), gain/size
	}
	for _, zero := range zeroPairs {
		if len(polePairs) > 0 {
			pole := takeNearest(&polePairs, zero)
			add([]complex128{pole, cmplx.Conj(pole)}, zero, cmplx.Conj(zero))
		} else {
			add([]complex128{takeNearest(&poles, zero), takeNearest(&poles, zero)}, zero, cmplx.Conj(zero))
		}
	}
	for _, pole := range polePairs {
		add([]complex128{pole, cmplx.Conj(pole)})
	}
	for _, pole := range poles {
		add([]complex128{pole})
	}
	s.c.Scale(gain)
	s.d.Scale(gain)
	return s, nil
}

// section is the canonical form about the first pole's real part, where nearby roots keep their digits.
func section(zeros, poles []complex128, own clock) system {
	centre := complex(real(poles[0]), 0)
	about := func(roots []complex128) []float64 {
		roots = slices.Clone(roots)
		cmplxs.AddConst(-centre, roots)
		return expanded(roots)
	}
	s := canonical(about(zeros), about(poles), own)
	if width := imag(poles[0]); width != 0 {
		s.a.Set(0, 1, -width)
		s.a.Set(1, 0, width)
		s.c.Data[1] /= width
	}
	s.a.AddDiagonal(real(centre))
	return s
}

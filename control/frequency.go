package control

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
)

// DCGain returns C (I − A)⁻¹B + D, where the outputs of a stable system settle under constant inputs.
// A pole at 1, to within rounding, gives [ErrUndefined], unless no input moves it or no output shows it.
func (s System) DCGain() (*mat.Dense, error) { return withInputs(s, system.dcGain) }

// DCGain returns D − C A⁻¹B. A pole at 0 is treated as [System.DCGain] treats one at 1.
func (c Continuous) DCGain() (*mat.Dense, error) { return withInputs(c, system.dcGain) }

func (s system) dcGain() (*mat.Dense, error) {
	_, gain, err := s.steady()
	return gain.Dense(), err
}

// steady also returns the system, which is minimal if it had to be.
func (s system) steady() (system, linalg.Matrix, error) {
	gain, _, ok := s.responseAt(0)
	if !ok {
		s = s.withoutHidden()
		gain, _, ok = s.responseAt(0)
	}
	switch {
	case !ok:
		return s, linalg.Matrix{}, fmt.Errorf("%w: a system with a pole at %g has no DC gain", ErrUndefined, real(s.point(0)))
	case !gain.Finite():
		return s, linalg.Matrix{}, overflow("the DC gain")
	}
	return s, gain, nil
}

// resolvent returns the parts of (zI − A)⁻¹. It reports false if rounding in A's entries could put a pole at z, or if z
// is that near one, after losing so many more roundings. No change of units moves that verdict.
func resolvent(a linalg.Matrix, z complex128, roundings float64) (re, im linalg.Matrix, ok bool) {
	const mostCondition = 1e-3 / linalg.Epsilon
	n := a.Rows
	if n == 0 {
		return a, a, true
	}
	shifted := a.Clone().Scale(-1).AddDiagonal(real(z))
	if imag(z) == 0 {
		re, ok = linalg.Solve(shifted, linalg.Identity(n))
		im = linalg.New(n, n)
	} else if re, ok = linalg.Solve(linalg.Embedded(shifted, linalg.Identity(n).Scale(imag(z))),
		linalg.New(2*n, n).AddDiagonal(1)); ok {
		re, im = re.RowRange(0, n), re.RowRange(n, 2*n)
	}
	if !ok {
		return re, im, false
	}
	unsure := a.Abs().AddDiagonal(roundings * cmplx.Abs(z))
	return re, im, linalg.SpectralRadius(linalg.Mul(re.Abs().Add(1, im.Abs()), unsure)) < mostCondition
}

// responseAt is slower than a transfer, and holds nearer to a pole.
func (s system) responseAt(frequency float64) (re, im linalg.Matrix, ok bool) {
	roundings := 1.0
	if !s.isContinuous() {
		roundings = math.Abs(frequency * s.period())
	}
	if re, im, ok = resolvent(s.a, s.point(frequency), roundings); !ok {
		return re, im, false
	}
	return s.d.Clone().AddMul(1, s.c, linalg.Mul(re, s.b)), linalg.Mul(s.c, linalg.Mul(im, s.b)), true
}

// FrequencyResponse returns C (zI − A)⁻¹B + D at z = exp(iω·Dt) for each frequency ω.
// A frequency that falls on a pole, to within rounding, gives [ErrUndefined], unless no input moves that pole or no
// output shows it.
func (s System) FrequencyResponse(frequencies []float64) ([]*mat.CDense, error) {
	return overFrequencies(s, frequencies, complexOf)
}

// FrequencyResponse returns C (iωI − A)⁻¹B + D for each frequency ω, as [System.FrequencyResponse] does.
func (c Continuous) FrequencyResponse(frequencies []float64) ([]*mat.CDense, error) {
	return overFrequencies(c, frequencies, complexOf)
}

// SingularValues returns those of the frequency response at each frequency, largest first.
func (s System) SingularValues(frequencies []float64) ([][]float64, error) {
	return overFrequencies(s, frequencies, singularValues)
}

// SingularValues returns those of the frequency response at each frequency, largest first.
func (c Continuous) SingularValues(frequencies []float64) ([][]float64, error) {
	return overFrequencies(c, frequencies, singularValues)
}

func overFrequencies[S Linear, R *mat.CDense | []float64](public S, frequencies []float64,
	from func(re, im linalg.Matrix) R) ([]R, error) {
	s, err := driven(public)
	if err != nil {
		return nil, err
	}
	t, err := s.transfer()
	if err != nil {
		return nil, err
	}
	results := make([]R, len(frequencies))
	for f, frequency := range frequencies {
		if math.IsNaN(frequency) || math.IsInf(frequency, 0) {
			return nil, fmt.Errorf("%w: frequency %d is %g", ErrNotFinite, f, frequency)
		}
		re, im := t.response(s.point(frequency))
		ok := !t.isNearPole(s.point(frequency))
		if !ok {
			re, im, ok = s.responseAt(frequency)
		}
		if !ok {
			re, im, ok = s.withoutHidden().responseAt(frequency)
		}
		if !ok || !re.Finite() || !im.Finite() {
			return nil, fmt.Errorf("%w: the system has a pole at the frequency %g", ErrUndefined, frequency)
		}
		results[f] = from(re, im)
	}
	return results, nil
}

func complexOf(re, im linalg.Matrix) *mat.CDense {
	whole := mat.NewCDense(re.Rows, re.Cols, nil)
	for i := range re.Rows {
		for j := range re.Cols {
			whole.Set(i, j, complex(re.At(i, j), im.At(i, j)))
		}
	}
	return whole
}

func singularValues(re, im linalg.Matrix) (values []float64) {
	if re.Rows == 1 || re.Cols == 1 {
		return []float64{floats.Norm(slices.Concat(re.Data, im.Data), 2)}
	}
	// The real matrix has each value twice.
	for i, value := range linalg.SingularValues(linalg.Embedded(re, im)) {
		if i%2 == 0 {
			values = append(values, value)
		}
	}
	return values
}

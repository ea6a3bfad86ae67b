package control

import (
	"fmt"
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
)

// DCGain returns C (I − A)⁻¹B + D, where the outputs of a stable system settle under
// constant inputs. A pole at 1, to within rounding, gives [ErrUndefined].
func (s System) DCGain() (*mat.Dense, error) {
	checked, err := s.controlled()
	if err != nil {
		return nil, err
	}
	inverse, ok := linalg.Solve(checked.a.Clone().Scale(-1).AddDiagonal(1), linalg.Identity(checked.states()))
	// This measures the least relative change in A's entries that puts a pole at 1, in any units.
	if !ok || !(linalg.SpectralRadius(linalg.Mul(inverse.Abs(), checked.a.Abs())) < 1e-3/linalg.Epsilon) {
		return nil, fmt.Errorf("%w: a system with a pole at 1 has no DC gain", ErrUndefined)
	}
	if !checked.d.AddMul(1, checked.c, linalg.Mul(inverse, checked.b)).Finite() {
		return nil, overflow("the DC gain")
	}
	return checked.d.Dense(), nil
}

// FrequencyResponse returns C (zI − A)⁻¹B + D at z = exp(iω·Dt) for each frequency ω.
// A frequency that falls on a pole gives [ErrUndefined].
func (s System) FrequencyResponse(frequencies []float64) ([]*mat.CDense, error) {
	checked, err := s.controlled()
	if err != nil {
		return nil, err
	}
	t, err := checked.transfer()
	if err != nil {
		return nil, err
	}
	responses := make([]*mat.CDense, len(frequencies))
	for f, frequency := range frequencies {
		if math.IsNaN(frequency) || math.IsInf(frequency, 0) {
			return nil, fmt.Errorf("%w: frequency %d is %g", ErrNotFinite, f, frequency)
		}
		responses[f] = mat.NewCDense(checked.outputs(), checked.inputs(), nil)
		for input := range checked.inputs() {
			t.excite(input, frequency*checked.period())
			for output := range checked.outputs() {
				gain := t.read(output)
				if cmplx.IsNaN(gain) || cmplx.IsInf(gain) {
					return nil, fmt.Errorf("%w: the system has a pole at the frequency %g", ErrUndefined, frequency)
				}
				responses[f].Set(output, input, gain)
			}
		}
	}
	return responses, nil
}

// transfer is a system in the coordinates of its Schur form, where a frequency costs n² and not n³.
type transfer struct {
	schur   linalg.Schur
	b, c, d linalg.Matrix
	// re and im are the parts of the state's response to the input last excited.
	re, im []float64
	input  int
}

func (s system) transfer() (*transfer, error) {
	a := s.a.Clone()
	scales := linalg.Balance(a, nil, nil)
	schur, ok := linalg.FactorSchur(a)
	if !ok {
		return nil, overflow("an eigenvalue of A")
	}
	b, c := linalg.TMul(schur.Z, s.b.Clone().ScaleRows(linalg.Reciprocals(scales))), linalg.Mul(s.c.Clone().ScaleCols(scales), schur.Z)
	return &transfer{schur: schur, b: b, c: c, d: s.d, re: make([]float64, s.states()), im: make([]float64, s.states())}, nil
}

// excite drives one input at an angle in radians per sample.
func (t *transfer) excite(input int, angle float64) {
	for i := range t.re {
		t.re[i], t.im[i] = t.b.At(i, input), 0
	}
	t.input = input
	t.schur.Resolve(cmplx.Rect(1, angle), t.re, t.im)
}

func (t *transfer) read(output int) complex128 {
	return complex(t.d.At(output, t.input)+floats.Dot(t.c.Row(output), t.re), floats.Dot(t.c.Row(output), t.im))
}

package linalg

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// From ownEigenSize on, the kernels here are several times as quick as gonum's routine.
const ownEigenSize = 48

// EigenSym returns the eigenvalues of a symmetric s, largest first, and its eigenvectors as rows.
// They are NaN for a matrix that is not finite, and for the rare one on which the iteration does not converge.
func EigenSym(s Matrix) (values []float64, vectors Matrix) {
	n := s.Rows
	if n == 0 {
		return nil, Matrix{}
	}
	if !s.Finite() {
		return undefined(1, n).Data, undefined(n, n)
	}
	// gonum's routine can panic on entries near the ends of the range.
	unit, method := PowerOfTwo(s.MaxAbs()), byGonum
	if n >= ownEigenSize {
		method = byTridiagonalForm
	}
	values, vectors, ok := method(s.Clone().Scale(1 / unit).Symmetrize())
	if !ok {
		return undefined(1, n).Data, undefined(n, n)
	}
	floats.Scale(unit, values)
	return values, vectors
}

func byGonum(s Matrix) (values []float64, vectors Matrix, ok bool) {
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(s.Rows, s.Data), true) {
		return nil, Matrix{}, false
	}
	values, vectors = eigen.Values(nil), s
	slices.Reverse(values)
	for i := range s.Rows {
		mat.Col(vectors.Row(i), s.Rows-1-i, eigen.RawQ())
	}
	return values, vectors, true
}

// MapEigenvalues returns the symmetric matrix with the eigenvectors of s and eigenvalues f(λ).
func MapEigenvalues(s Matrix, f func(float64) float64) Matrix {
	values, vectors := EigenSym(s)
	for i, v := range values {
		values[i] = f(v)
	}
	return New(s.Rows, s.Rows).AddSymTMul(1, vectors, vectors.Clone().ScaleRows(values))
}

// tridiagonal is T = basis·S·basisᵀ, where beside[i] joins places i and i+1.
type tridiagonal struct {
	diagonal, beside []float64
	basis            Matrix
}

// byTridiagonalForm overwrites s, as byGonum does.
func byTridiagonalForm(s Matrix) (values []float64, vectors Matrix, ok bool) {
	n, rotation := s.Rows, Hessenberg(s)
	t := tridiagonal{s.Diag(), s.Block(0, 1, n-1, n-1).Diag(), rotation.transposed(n)}
	if !t.diagonalise() {
		return nil, Matrix{}, false
	}
	order := Indices(n)
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(t.diagonal[j], t.diagonal[i]) })
	values, vectors = make([]float64, n), s
	for i, place := range order {
		values[i] = t.diagonal[place]
		copy(vectors.row(i), t.basis.row(place))
	}
	return values, vectors, true
}

// diagonalise takes shifted QR steps on the last part of T that has not split, and reports whether that came to an end.
func (t *tridiagonal) diagonalise() bool {
	// T's entries are about 1, so one under tiny is far below their rounding, and its square does not underflow.
	const stepsPerValue, tiny = 30, 1e-100
	splitsAfter := func(i int) bool {
		return math.Abs(t.beside[i]) <= Epsilon/2*(math.Abs(t.diagonal[i])+math.Abs(t.diagonal[i+1]))+tiny
	}
	last := len(t.diagonal) - 1
	for range stepsPerValue * len(t.diagonal) {
		for last > 0 && splitsAfter(last-1) {
			last--
		}
		if last == 0 {
			return true
		}
		first := last - 1
		for first > 0 && !splitsAfter(first-1) {
			first--
		}
		t.step(first, last)
	}
	return false
}

// step chases a bulge from first to last.
// Its shift is Wilkinson's: the eigenvalue of the last 2×2 block that is nearer its corner.
func (t *tridiagonal) step(first, last int) {
	d, e := t.diagonal, t.beside
	half := (d[last-1] - d[last]) / 2
	shift := d[last] - e[last-1]*e[last-1]/(half+math.Copysign(math.Hypot(half, e[last-1]), half))
	kept, bulge := d[first]-shift, e[first]
	for i := first; i < last; i++ {
		length, cos, sin := math.Hypot(kept, bulge), 1.0, 0.0
		if length > 0 {
			cos, sin = kept/length, -bulge/length
		}
		if i > first {
			e[i-1] = length
		}
		turn := sin*(d[i]-d[i+1]) + 2*cos*e[i]
		d[i], d[i+1], e[i] = d[i]-sin*turn, d[i+1]+sin*turn, cos*turn-e[i]
		if i+1 < last {
			kept, bulge, e[i+1] = e[i], -sin*e[i+1], cos*e[i+1]
		}
		rotate(t.basis.row(i), t.basis.row(i+1), cos, sin)
	}
}

// Wider returns the covariance that is, along each axis that two share, the larger of them.
func Wider(a, b Matrix) Matrix {
	sum := a.Clone().Add(1, b)
	factor := FactorSemidefinite(sum.Clone())
	// In the basis in which their sum is I, one's eigenvalues are 1 less the other's.
	share := factor.Whiten(factor.Whiten(a.Clone()).T()).Symmetrize()
	return Congruence(factor.Whiten(sum), MapEigenvalues(share, func(own float64) float64 { return max(own, 1-own) }))
}

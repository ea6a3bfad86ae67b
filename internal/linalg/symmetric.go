package linalg

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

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
	unit := PowerOfTwo(s.MaxAbs())
	vectors = s.Clone().Scale(1 / unit).Symmetrize()
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(n, vectors.Data), true) {
		return undefined(1, n).Data, undefined(n, n)
	}
	values = eigen.Values(nil)
	slices.Reverse(values)
	floats.Scale(unit, values)
	for i := range n {
		mat.Col(vectors.Row(i), n-1-i, eigen.RawQ())
	}
	return values, vectors
}

// MapEigenvalues returns the symmetric matrix with the eigenvectors of s and eigenvalues f(λ).
func MapEigenvalues(s Matrix, f func(float64) float64) Matrix {
	values, vectors := EigenSym(s)
	for i, v := range values {
		values[i] = f(v)
	}
	return New(s.Rows, s.Rows).AddSymTMul(1, vectors, vectors.Clone().ScaleRows(values))
}

// Wider returns the covariance that is, along each axis that two share, the larger of them.
func Wider(a, b Matrix) Matrix {
	sum := a.Clone().Add(1, b)
	factor := FactorSemidefinite(sum.Clone())
	// In the basis in which their sum is I, one's eigenvalues are 1 less the other's.
	share := factor.Whiten(factor.Whiten(a.Clone()).T()).Symmetrize()
	return Congruence(factor.Whiten(sum), MapEigenvalues(share, func(own float64) float64 { return max(own, 1-own) }))
}

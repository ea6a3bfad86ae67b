package linalg

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"
)

// The routines here give NaN for a matrix that is not finite, on which gonum's
// may spin, and for the rare one on which they do not converge.

var lapackRoutines gonum.Implementation

func undefined(rows, cols int) Matrix { return New(rows, cols).Scale(math.NaN()) }

// Whitening returns W and L with W·s·Wᵀ = W·L = I and s = L·Lᵀ, for a semidefinite s. W has
// a row for each direction in which s is clear of rounding, whatever the units of its channels.
func Whitening(s Matrix) (whiten, colour Matrix) {
	correlation, scales := Correlation(s)
	values, vectors := EigenSym(correlation)
	var roots []float64
	for _, v := range values {
		if v > 1e-13*values[0] {
			roots = append(roots, math.Sqrt(v))
		}
	}
	kept := vectors.RowRange(0, len(roots))
	return kept.Clone().ScaleBoth(Reciprocals(roots), Reciprocals(scales)), kept.ScaleBoth(roots, scales).T()
}

// SingularValues returns the singular values of a, largest first.
func SingularValues(a Matrix) []float64 {
	count := min(a.Rows, a.Cols)
	var svd mat.SVD
	if count == 0 || !a.Finite() || !svd.Factorize(a.Dense(), mat.SVDNone) {
		return undefined(1, count).Data
	}
	return svd.Values(nil)
}

// FactorSVD returns a = left·diag(values)·rightᵀ, with both factors square and the largest value first.
func FactorSVD(a Matrix) (left Matrix, values []float64, right Matrix, ok bool) {
	var svd mat.SVD
	if a.Rows == 0 || a.Cols == 0 || !a.Finite() || !svd.Factorize(a.Dense(), mat.SVDFull) {
		return Identity(a.Rows), nil, Identity(a.Cols), a.Rows == 0 || a.Cols == 0
	}
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	return From(&u), svd.Values(nil), From(&v), true
}

// LeastNorm returns the shortest x that brings a·x nearest b, taking singular values
// up to the cutoff for zero, and an orthonormal basis of the x that a then ignores, as columns.
func LeastNorm(a, b Matrix, cutoff float64) (x, ignored Matrix) {
	left, values, right, ok := FactorSVD(a)
	if !ok {
		return undefined(a.Cols, b.Cols), New(a.Cols, 0)
	}
	kept := slices.DeleteFunc(values, func(s float64) bool { return s <= cutoff })
	rank := len(kept)
	return Mul(right.ColRange(0, rank), TMul(left.ColRange(0, rank), b).ScaleRows(Reciprocals(kept))),
		right.ColRange(rank, a.Cols)
}

// Narrowed returns an l with l·lᵀ = a·aᵀ and no more columns than rows, without forming that product.
func Narrowed(a Matrix) Matrix {
	if a.Cols <= a.Rows {
		return a
	}
	l, work := a.Clone(), make([]float64, 64*a.Rows+1)
	lapackRoutines.Dgelqf(l.Rows, l.Cols, l.Data, l.Stride, make([]float64, l.Rows), work, len(work))
	for i := range l.Rows {
		clear(l.Row(i)[i+1:])
	}
	return l.ColRange(0, l.Rows).Clone()
}

// OrthonormalRows returns the orthonormal factor of the thin QR factorisation
// of a's rows, of which there must be no more than columns. Each row keeps its
// sense, and dependent rows are replaced by new directions.
func OrthonormalRows(a Matrix) Matrix {
	q := a.Clone()
	if q.Rows == 0 {
		return q
	}
	tau, work := make([]float64, q.Rows), make([]float64, 64*q.Rows)
	lapackRoutines.Dgelqf(q.Rows, q.Cols, q.Data, q.Stride, tau, work, len(work))
	signs := make([]float64, q.Rows)
	for i := range signs {
		signs[i] = math.Copysign(1, q.At(i, i))
	}
	lapackRoutines.Dorglq(q.Rows, q.Cols, q.Rows, q.Data, q.Stride, tau, work, len(work))
	return q.ScaleRows(signs)
}

// RowSpaces returns orthonormal rows that span those of a, taking singular values up to the cutoff for zero, and rows
// that span the rest.
func RowSpaces(a Matrix, cutoff float64) (spanned, others Matrix) {
	_, values, right, _ := FactorSVD(a)
	rank, rows := len(slices.DeleteFunc(values, func(s float64) bool { return s <= cutoff })), right.T()
	return rows.RowRange(0, rank), rows.RowRange(rank, a.Cols)
}

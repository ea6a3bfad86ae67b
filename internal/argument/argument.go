// Package argument copies and checks the matrices that callers hand to the solvers,
// so that every package words a fault alike and shares one error for it.
package argument

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
)

// The public packages export these under the same names.
var (
	ErrShape           = errors.New("wrong shape")
	ErrNotFinite       = errors.New("not finite")
	ErrNotSymmetric    = errors.New("not symmetric")
	ErrNotSemidefinite = errors.New("not positive semidefinite")
)

// Free stands for a dimension that the matrix itself sets.
const Free = -1

// rounding is how far a matrix may stray from symmetric or semidefinite, relative
// to its own diagonal, so that no change of units changes the verdict.
const rounding = 1e-10

// Reader keeps the first fault that it finds. After one, its results are empty.
type Reader struct{ Err error }

// Matrix returns a copy of m, which must be finite and rows×cols.
func (r *Reader) Matrix(name string, m mat.Matrix, rows, cols int) linalg.Matrix {
	if r.Err != nil {
		return linalg.Matrix{}
	}
	a := linalg.From(m)
	fits := func(gotRows, gotCols int) bool {
		return (rows == Free || rows == gotRows) && (cols == Free || cols == gotCols)
	}
	switch {
	case a.Rows == 0:
		r.Err = fmt.Errorf("%w: %s is nil or empty", ErrShape, name)
	case !fits(a.Rows, a.Cols) && fits(a.Cols, a.Rows):
		r.Err = fmt.Errorf("%w: %s is %d×%d, want %[4]d×%[3]d; it seems to be transposed", ErrShape, name, a.Rows, a.Cols)
	case !fits(a.Rows, a.Cols):
		r.Err = fmt.Errorf("%w: %s is %d×%d, want %d×%d", ErrShape, name, a.Rows, a.Cols, cmp.Or(max(rows, 0), a.Rows),
			cmp.Or(max(cols, 0), a.Cols))
	case !a.Finite():
		at := 0
		for math.Abs(a.Data[at]) <= math.MaxFloat64 {
			at++
		}
		r.Err = fmt.Errorf("%w: %s[%d,%d] is %g", ErrNotFinite, name, at/a.Cols, at%a.Cols, a.Data[at])
	default:
		return a
	}
	return linalg.Matrix{}
}

// Optional is Matrix, but gives zeros for a nil matrix, and no rows or columns where those are Free.
func (r *Reader) Optional(name string, m mat.Matrix, rows, cols int) linalg.Matrix {
	if linalg.Absent(m) {
		return linalg.New(max(rows, 0), max(cols, 0))
	}
	return r.Matrix(name, m, rows, cols)
}

// Square is Matrix for as many columns as rows.
func (r *Reader) Square(name string, m mat.Matrix) linalg.Matrix {
	rows := 0
	if !linalg.Absent(m) {
		rows, _ = m.Dims()
	}
	return r.Matrix(name, m, rows, rows)
}

// Symmetric returns the symmetric part of an n×n matrix that is symmetric to within rounding.
func (r *Reader) Symmetric(name string, m mat.Matrix, n int) linalg.Matrix {
	a := r.Matrix(name, m, n, n)
	for i := range a.Rows {
		for j, lower := range a.Row(i)[:i] {
			upper := a.At(j, i)
			if lower == upper {
				continue
			}
			size := max(math.Sqrt(math.Abs(a.At(i, i)))*math.Sqrt(math.Abs(a.At(j, j))), math.Abs(lower))
			if math.Abs(lower-upper) > rounding*size {
				r.Err = fmt.Errorf("%w: %s[%d,%d] is %g, but %[2]s[%[4]d,%[3]d] is %[6]g", ErrNotSymmetric,
					name, i, j, lower, upper)
				return linalg.Matrix{}
			}
			a.Set(i, j, lower/2+upper/2)
			a.Set(j, i, lower/2+upper/2)
		}
	}
	return a
}

// Semidefinite is Symmetric for a matrix with no negative eigenvalue beyond rounding.
func (r *Reader) Semidefinite(name string, m mat.Matrix, n int) linalg.Matrix {
	a := r.Symmetric(name, m, n)
	scaled, _ := linalg.Correlation(a)
	_, ok := linalg.FactorCholesky(scaled.AddDiagonal(rounding * float64(n)))
	for i := range a.Rows {
		ok = ok && (a.At(i, i) != 0 || a.RowRange(i, i+1).MaxAbs() == 0)
	}
	if !ok {
		r.Err = fmt.Errorf("%w: %s has a negative eigenvalue", ErrNotSemidefinite, name)
		return linalg.Matrix{}
	}
	return a
}

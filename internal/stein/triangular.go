package stein

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// Triangular solves in the coordinates of a Schur form, for an F that need not be stable.
type Triangular struct {
	time        Time
	schur       linalg.Schur
	Eigenvalues []complex128
}

// NewTriangular reports false if the Schur form could not be found.
func (time Time) NewTriangular(f linalg.Matrix) (*Triangular, bool) {
	schur, ok := linalg.FactorSchur(f)
	if !ok {
		return nil, false
	}
	return &Triangular{time, schur, schur.Eigenvalues()}, true
}

// Closest returns the two eigenvalues whose product is nearest 1, or in continuous time whose sum is nearest 0.
// There the equation is singular, and it reports whether it is so to within their rounding.
func (t *Triangular) Closest() (first, second complex128, singular bool) {
	gap := math.Inf(1)
	for i, a := range t.Eigenvalues {
		for _, b := range t.Eigenvalues[:i+1] {
			distance := cmplx.Abs(1 - a*b)
			if t.time == Continuous {
				distance = cmplx.Abs(a+b) / max(cmplx.Abs(a)+cmplx.Abs(b), math.SmallestNonzeroFloat64)
			}
			if distance < gap {
				first, second, gap = a, b, distance
			}
		}
	}
	return first, second, gap <= 32*linalg.Epsilon
}

// IsStable reports whether every mode decays, and the equation is not singular.
func (t *Triangular) IsStable() bool {
	_, _, singular := t.Closest()
	return !singular && !slices.ContainsFunc(t.Eigenvalues, func(pole complex128) bool {
		return t.time == Continuous && real(pole) >= 0 || t.time == Discrete && cmplx.Abs(pole) >= 1
	})
}

// Solve overwrites q with X.
func (t *Triangular) Solve(q linalg.Matrix) linalg.Matrix {
	y := linalg.Congruence(t.schur.Z, q)
	t.time.Substitute(t.schur.T, t.schur.T, y)
	return q.Copy(linalg.Congruence(t.schur.Z.T(), y.Symmetrize()))
}

// Substitute overwrites c with the Y that solves Y = SᵀYT + C, or SᵀY + YT + C = 0, by halving the
// larger of the quasi-triangular S and T.
func (time Time) Substitute(s, t, c linalg.Matrix) {
	rows, cols := cut(s), cut(t)
	switch {
	case rows > 0 && (s.Rows >= t.Rows || cols == 0):
		rest := s.Rows - rows
		top, bottom := c.RowRange(0, rows), c.RowRange(rows, s.Rows)
		if time.Substitute(s.Block(0, 0, rows, rows), t, top); time == Discrete {
			top = linalg.Mul(top, t)
		}
		time.Substitute(s.Block(rows, rows, rest, rest), t, bottom.AddTMul(1, s.Block(0, rows, rows, rest), top))
	case cols > 0:
		rest := t.Rows - cols
		left, right := c.ColRange(0, cols), c.ColRange(cols, t.Rows)
		if time.Substitute(s, t.Block(0, 0, cols, cols), left); time == Discrete {
			left = linalg.TMul(s, left)
		}
		time.Substitute(s, t.Block(cols, cols, rest, rest), right.AddMul(1, left, t.Block(0, cols, cols, rest)))
	default:
		time.solveBlock(s, t, c)
	}
}

// cut returns a point near the middle that splits no 2×2 block, or 0 if there is none.
func cut(t linalg.Matrix) int {
	middle := t.Rows / 2
	if middle > 0 && t.At(middle, middle-1) != 0 {
		middle++
	}
	return middle % t.Rows
}

// solveBlock writes out the equation for at most four unknowns.
func (time Time) solveBlock(s, t, c linalg.Matrix) {
	count := c.Rows * c.Cols
	system, unit := linalg.Identity(count), linalg.Identity(2)
	for row := range count {
		for col := range count {
			left, right := s.At(col/c.Cols, row/c.Cols), t.At(col%c.Cols, row%c.Cols)
			if time == Continuous {
				system.Set(row, col, -left*unit.At(col%c.Cols, row%c.Cols)-unit.At(col/c.Cols, row/c.Cols)*right)
			} else {
				system.Set(row, col, math.FMA(-left, right, system.At(row, col)))
			}
		}
	}
	factors, ok := linalg.FactorLU(system)
	if !ok {
		c.Scale(math.NaN())
		return
	}
	c.Copy(linalg.Shaped(c.Rows, c.Cols, factors.Solve(linalg.Shaped(count, 1, c.Clone().Data)).Data))
}

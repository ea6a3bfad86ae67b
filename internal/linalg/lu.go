package linalg

import "math"

// LU is the factorisation of a square matrix with its rows exchanged for pivots.
type LU struct {
	// Precision is the precision of Factor and Solve.
	Precision Precision
	factors   Matrix
	// Step i exchanged rows i and pivots[i].
	pivots []int
}

// FactorLU factors a in place, and reports whether every pivot was finite and not zero.
func FactorLU(a Matrix) (LU, bool) {
	var f LU
	ok := f.Factor(a)
	return f, ok
}

// Factor is [FactorLU] that reuses f's memory.
func (f *LU) Factor(a Matrix) bool {
	f.factors = a
	if len(f.pivots) != a.Rows {
		f.pivots = make([]int, a.Rows)
	}
	return f.factorColumns(0, a.Rows)
}

// factorColumns halves the columns, which leaves nearly all of the work to the product.
func (f *LU) factorColumns(from, to int) bool {
	if to-from <= tileRows {
		return f.eliminate(from, to)
	}
	a, half := f.factors, splitPoint(to-from)
	middle := from + half
	if !f.factorColumns(from, middle) {
		return false
	}
	upper := a.Block(from, middle, half, to-middle)
	corner := a.Block(from, from, half, half)
	lower := corner.triangle(false, false, true)
	lower.precision = f.Precision
	lower.solve(&upper)
	f.Precision.AddMul(a.Block(middle, middle, a.Rows-middle, to-middle), -1,
		a.Block(middle, from, a.Rows-middle, half), upper)
	return f.factorColumns(middle, to)
}

func (f *LU) eliminate(from, to int) bool {
	data, stride, n := f.factors.Data, f.factors.Stride, f.factors.Rows
	for k := from; k < to; k++ {
		pivot, largest := k, 0.0
		for i := k; i < n; i++ {
			if size := math.Abs(data[i*stride+k]); size > largest {
				pivot, largest = i, size
			}
		}
		if largest == 0 || largest > math.MaxFloat64 {
			return false
		}
		f.pivots[k] = pivot
		f.factors.swapRows(k, pivot)
		leading := data[k*stride+k : k*stride+to]
		inverse := 1 / leading[0]
		for i := k + 1; i < n; i++ {
			row := data[i*stride+k:][:len(leading)]
			factor := row[0] * inverse
			row[0] = factor
			for j := 1; j < len(row); j++ {
				row[j] -= factor * leading[j]
			}
		}
	}
	return true
}

func (m *Matrix) swapRows(i, j int) {
	if i == j {
		return
	}
	first, second := m.row(i), m.row(j)
	for k := range first {
		first[k], second[k] = second[k], first[k]
	}
}

// Solve overwrites x with a⁻¹·x.
func (f *LU) Solve(x Matrix) Matrix {
	x.mustBe(f.factors.Rows, x.Cols)
	if x.Cols == 0 {
		return x
	}
	for i, pivot := range f.pivots {
		x.swapRows(i, pivot)
	}
	var t triangle
	t.view(&f.factors, false)
	t.unitDiagonal, t.precision = true, f.Precision
	t.solve(&x)
	t.unitDiagonal, t.upper = false, true
	t.solve(&x)
	return x
}

// Solve returns a⁻¹·b, and whether that is finite. It changes neither.
func Solve(a, b Matrix) (Matrix, bool) {
	factors, ok := FactorLU(a.Clone())
	if !ok {
		return Matrix{}, false
	}
	x := factors.Solve(b.Clone())
	return x, x.Finite()
}

package linalg

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Epsilon is the distance from 1 to the next float64.
const Epsilon = 0x1p-52

// Matrix is a row-major view of float64 entries.
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float64
}

// New returns a matrix of zeros.
func New(rows, cols int) Matrix {
	return Matrix{rows, cols, cols, make([]float64, rows*cols)}
}

// Shaped views data as a matrix, row after row.
func Shaped(rows, cols int, data []float64) Matrix {
	return Matrix{rows, cols, cols, data[:rows*cols]}
}

// Identity returns the n×n identity.
func Identity(n int) Matrix { return New(n, n).AddDiagonal(1) }

// Diagonal returns the square matrix with the given diagonal.
func Diagonal(entries []float64) Matrix {
	m := New(len(entries), len(entries))
	for i, v := range entries {
		m.Set(i, i, v)
	}
	return m
}

// At returns the entry in row i and column j.
func (m Matrix) At(i, j int) float64 { return m.Data[i*m.Stride+j] }

// Set writes the entry in row i and column j.
func (m Matrix) Set(i, j int, v float64) { m.Data[i*m.Stride+j] = v }

// Row returns a view of row i.
func (m Matrix) Row(i int) []float64 { return m.Data[i*m.Stride:][:m.Cols] }

// row is Row for loops: a receiver passed by value is copied at each call, even an inlined one.
func (m *Matrix) row(i int) []float64 { return m.Data[i*m.Stride:][:m.Cols] }

// Col returns a copy of column j.
func (m Matrix) Col(j int) []float64 {
	col := make([]float64, m.Rows)
	for i := range col {
		col[i] = m.At(i, j)
	}
	return col
}

// Diag returns a copy of the diagonal of a square matrix.
func (m Matrix) Diag() []float64 {
	diagonal := make([]float64, m.Rows)
	for i := range diagonal {
		diagonal[i] = m.At(i, i)
	}
	return diagonal
}

// Block returns a view of the rows×cols block whose corner is (i, j).
func (m Matrix) Block(i, j, rows, cols int) Matrix {
	if i+rows > m.Rows || j+cols > m.Cols {
		panic("linalg: block out of range")
	}
	if rows == 0 || cols == 0 {
		return Matrix{Rows: rows, Cols: cols, Stride: cols}
	}
	return Matrix{rows, cols, m.Stride, m.Data[i*m.Stride+j:]}
}

// RowRange returns a view of rows from up to, but not including, to.
func (m Matrix) RowRange(from, to int) Matrix { return m.Block(from, 0, to-from, m.Cols) }

// ColRange returns a view of columns from up to, but not including, to.
func (m Matrix) ColRange(from, to int) Matrix { return m.Block(0, from, m.Rows, to-from) }

// Clone returns a compact copy.
func (m Matrix) Clone() Matrix {
	if m.Stride == m.Cols {
		// The compiler makes one call of these two, which is quicker than slices.Clone.
		from := m.Data[:m.Rows*m.Cols]
		data := make([]float64, len(from))
		copy(data, from)
		return Matrix{m.Rows, m.Cols, m.Cols, data}
	}
	return New(m.Rows, m.Cols).Copy(m)
}

// T returns the transpose, as a copy.
func (m Matrix) T() Matrix { return New(m.Cols, m.Rows).CopyT(m) }

// Beside returns the matrices joined left to right.
func Beside(parts ...Matrix) Matrix { return Heap.Beside(parts...) }

// Stacked returns the matrices joined top to bottom.
func Stacked(parts ...Matrix) Matrix { return Heap.Stacked(parts...) }

// BlockDiagonal returns [a 0; 0 b].
func BlockDiagonal(a, b Matrix) Matrix {
	return Stacked(Beside(a, New(a.Rows, b.Cols)), Beside(New(b.Rows, a.Cols), b))
}

// Pick returns a copy of the entries in the given rows and columns.
func (m Matrix) Pick(rows, cols []int) Matrix {
	picked := New(len(rows), len(cols))
	for i, row := range rows {
		for j, col := range cols {
			picked.Set(i, j, m.At(row, col))
		}
	}
	return picked
}

// Abs returns the magnitudes of the entries, as a copy.
func (m Matrix) Abs() Matrix { return m.mapped(math.Abs) }

func (m Matrix) mapped(f func(float64) float64) Matrix {
	result := m.Clone()
	for i, v := range result.Data {
		result.Data[i] = f(v)
	}
	return result
}

func (m *Matrix) mustBe(rows, cols int) {
	if m.Rows != rows || m.Cols != cols {
		panic(fmt.Sprintf("linalg: a %d×%d matrix where %d×%d is needed", m.Rows, m.Cols, rows, cols))
	}
}

// Copy overwrites m with a. Like the other updates, it returns m for chaining.
func (m Matrix) Copy(a Matrix) Matrix {
	a.mustBe(m.Rows, m.Cols)
	if m.Stride == m.Cols && a.Stride == a.Cols {
		copy(m.Data[:m.Rows*m.Cols], a.Data)
		return m
	}
	copyBlock(a.Rows, a.Cols, a.Data, a.Stride, m.Data, m.Stride)
	return m
}

// CopyT overwrites m with aᵀ.
func (m Matrix) CopyT(a Matrix) Matrix {
	a.mustBe(m.Cols, m.Rows)
	transposeBlock(a.Rows, a.Cols, a.Data, a.Stride, m.Data, m.Stride)
	return m
}

// Zero clears m.
func (m Matrix) Zero() Matrix {
	if m.Stride == m.Cols {
		clear(m.Data[:m.Rows*m.Cols])
		return m
	}
	for i := range m.Rows {
		clear(m.row(i))
	}
	return m
}

// Scale multiplies m by alpha.
func (m Matrix) Scale(alpha float64) Matrix {
	if m.Stride == m.Cols {
		floats.Scale(alpha, m.Data[:m.Rows*m.Cols])
		return m
	}
	for i := range m.Rows {
		floats.Scale(alpha, m.row(i))
	}
	return m
}

// ScaleRows multiplies row i by factors[i].
func (m Matrix) ScaleRows(factors []float64) Matrix {
	for i := range m.Rows {
		floats.Scale(factors[i], m.row(i))
	}
	return m
}

// ScaleCols multiplies column j by factors[j].
func (m Matrix) ScaleCols(factors []float64) Matrix {
	for i := range m.Rows {
		floats.Mul(m.row(i), factors)
	}
	return m
}

// Add adds alpha·a to m.
func (m Matrix) Add(alpha float64, a Matrix) Matrix {
	a.mustBe(m.Rows, m.Cols)
	if m.Stride == m.Cols && a.Stride == a.Cols {
		floats.AddScaled(m.Data[:m.Rows*m.Cols], alpha, a.Data[:m.Rows*m.Cols])
		return m
	}
	for i := range m.Rows {
		floats.AddScaled(m.row(i), alpha, a.row(i))
	}
	return m
}

// AddDiagonal adds alpha to the diagonal of m.
func (m Matrix) AddDiagonal(alpha float64) Matrix {
	for i := range min(m.Rows, m.Cols) {
		m.Data[i*m.Stride+i] += alpha
	}
	return m
}

// AddOuter adds alpha·x·yᵀ to m.
func (m Matrix) AddOuter(alpha float64, x, y []float64) Matrix {
	return m.AddMul(alpha, Shaped(len(x), 1, x), Shaped(1, len(y), y))
}

// AddToRows adds alpha·x to each row of m.
func (m Matrix) AddToRows(alpha float64, x []float64) Matrix {
	for i := range m.Rows {
		floats.AddScaled(m.row(i), alpha, x)
	}
	return m
}

// Means returns the mean of each column of an m that has rows.
func (m Matrix) Means() []float64 {
	return m.TMulVec(slices.Repeat([]float64{1 / float64(m.Rows)}, m.Rows))
}

// Centre takes each column's mean from it. A constant column becomes exactly zero.
func (m Matrix) Centre() Matrix {
	m.AddToRows(-1, slices.Clone(m.row(0)))
	return m.AddToRows(-1, m.Means())
}

// Symmetrize replaces a square m by (m + mᵀ)/2.
func (m Matrix) Symmetrize() Matrix {
	for i := range m.Rows {
		row := m.row(i)
		for j := range i {
			mean := row[j]/2 + m.Data[j*m.Stride+i]/2
			row[j], m.Data[j*m.Stride+i] = mean, mean
		}
	}
	return m
}

// MulVec returns m·x.
func (m Matrix) MulVec(x []float64) []float64 { return m.MulVecTo(make([]float64, m.Rows), x) }

// MulVecTo writes m·x to y, and returns y.
func (m Matrix) MulVecTo(y, x []float64) []float64 {
	for i := range m.Rows {
		y[i] = Inner(m.row(i), x)
	}
	return y
}

// TMulVec returns mᵀ·x.
func (m Matrix) TMulVec(x []float64) []float64 { return Mul(Shaped(1, len(x), x), m).Data }

// Dot returns the sum of the products of like entries, tr(aᵀb).
func Dot(a, b Matrix) float64 {
	b.mustBe(a.Rows, a.Cols)
	if a.Stride == a.Cols && b.Stride == b.Cols {
		return Inner(a.Data[:a.Rows*a.Cols], b.Data[:a.Rows*a.Cols])
	}
	sum := 0.0
	for i := range a.Rows {
		sum += Inner(a.row(i), b.row(i))
	}
	return sum
}

// Norm returns the Frobenius norm. It overflows with entries past 1e154.
func (m Matrix) Norm() float64 { return math.Sqrt(Dot(m, m)) }

// MaxAbs returns the largest magnitude of an entry, or NaN if there is one.
func (m Matrix) MaxAbs() float64 {
	// With the sign cleared, floats order as their bits do, and NaN is on top.
	var largest uint64
	rows, cols := m.Rows, m.Cols
	if m.Stride == cols {
		rows, cols = 1, rows*cols
	}
	for i := range rows {
		for _, v := range m.Data[i*m.Stride:][:cols] {
			largest = max(largest, math.Float64bits(v)&^(1<<63))
		}
	}
	return math.Float64frombits(largest)
}

// Trace returns the sum of the diagonal of a square matrix.
func (m Matrix) Trace() float64 {
	sum := 0.0
	for i := range m.Rows {
		sum += m.Data[i*m.Stride+i]
	}
	return sum
}

// Finite reports whether no entry is NaN or infinite.
func (m Matrix) Finite() bool { return m.MaxAbs() <= math.MaxFloat64 }

// Reciprocals returns 1/v for each v.
func Reciprocals(values []float64) []float64 {
	inverse := make([]float64, len(values))
	for i, v := range values {
		inverse[i] = 1 / v
	}
	return inverse
}

// Variances returns each column's variance, with the number of rows as the divisor.
func (m Matrix) Variances() []float64 {
	means, variances := m.Means(), make([]float64, m.Cols)
	for i := range m.Rows {
		for j, v := range m.row(i) {
			variances[j] += (v - means[j]) * (v - means[j])
		}
	}
	return Shaped(1, m.Cols, variances).Scale(1 / float64(m.Rows)).Data
}

// SetCol sets column j to alpha times the first of a, in as many rows as that has.
func (m Matrix) SetCol(j int, alpha float64, a Matrix) {
	to, from, toStep, fromStep := m.Data, a.Data, m.Stride, a.Stride
	for i, end := 0, a.Rows*fromStep; i < end; i, j = i+fromStep, j+toStep {
		to[j] = alpha * from[i]
	}
}

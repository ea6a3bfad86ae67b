package linalg

import "runtime"

// Mul returns a·b.
func Mul(a, b Matrix) Matrix { return New(a.Rows, b.Cols).AddMul(1, a, b) }

// TMul returns aᵀ·b.
func TMul(a, b Matrix) Matrix { return New(a.Cols, b.Cols).AddTMul(1, a, b) }

// MulT returns a·bᵀ.
func MulT(a, b Matrix) Matrix { return New(a.Rows, b.Rows).AddMulT(1, a, b) }

// Gram returns aᵀ·a.
func Gram(a Matrix) Matrix { return New(a.Cols, a.Cols).AddSymTMul(1, a, a) }

// Outer returns a·aᵀ.
func Outer(a Matrix) Matrix { return New(a.Rows, a.Rows).AddSymMulT(1, a, a) }

// Congruence returns aᵀ·s·a for a symmetric s.
func Congruence(a, s Matrix) Matrix { return New(a.Cols, a.Cols).AddSymTMul(1, a, Mul(s, a)) }

// AddMul adds alpha·a·b to m.
func (m Matrix) AddMul(alpha float64, a, b Matrix) Matrix {
	accumulate(&m, alpha, &a, &b, 0)
	return m
}

// AddTMul adds alpha·aᵀ·b to m.
func (m Matrix) AddTMul(alpha float64, a, b Matrix) Matrix {
	accumulate(&m, alpha, &a, &b, transposeA)
	return m
}

// AddMulT adds alpha·a·bᵀ to m.
func (m Matrix) AddMulT(alpha float64, a, b Matrix) Matrix {
	accumulate(&m, alpha, &a, &b, transposeB)
	return m
}

// AddSymTMul adds alpha·aᵀ·b, known to be symmetric, to a symmetric m. It
// computes one triangle and mirrors it; with b = a it is the rank-k update.
func (m Matrix) AddSymTMul(alpha float64, a, b Matrix) Matrix {
	accumulate(&m, alpha, &a, &b, transposeA|symmetric)
	return m
}

// AddSymMul is AddSymTMul for alpha·a·b.
func (m Matrix) AddSymMul(alpha float64, a, b Matrix) Matrix {
	accumulate(&m, alpha, &a, &b, symmetric)
	return m
}

// AddSymMulT is AddSymTMul for alpha·a·bᵀ.
func (m Matrix) AddSymMulT(alpha float64, a, b Matrix) Matrix {
	accumulate(&m, alpha, &a, &b, transposeB|symmetric)
	return m
}

// AddToLower is AddSymTMul, but leaves what is above the diagonal unspecified.
func (m *Matrix) AddToLower(alpha float64, a, b Matrix) {
	var left, right operand
	left.view(&a, true)
	right.view(&b, false)
	multiply(m, alpha, &left, &right, symmetric)
}

// MirrorLower copies what is under the diagonal to above it.
func (m *Matrix) MirrorLower() {
	// Each band of rows is one block beside the diagonal, and a corner on it that is too small for vectors to pay.
	const band = 8
	data, stride, n := m.Data, m.Stride, m.Rows
	for top := 0; top < n; top += band {
		bottom := min(top+band, n)
		for j := top; j < bottom-1; j++ {
			first := j + 1
			row, from := data[j*stride+first:j*stride+bottom], first*stride+j
			for i := range row {
				row[i], from = data[from], from+stride
			}
		}
		if bottom < n {
			transposeBlock(n-bottom, band, data[bottom*stride+top:], stride, data[top*stride+bottom:], stride)
		}
	}
}

// form says how the factors of a product are taken, and what is known of it.
type form int

const (
	transposeA form = 1 << iota
	transposeB
	symmetric
	single
)

// operand is a factor of a product: a matrix or its transpose, without a copy.
type operand struct {
	data                         []float64
	rows, cols, rowStep, colStep int
}

func (o *operand) view(m *Matrix, transposed bool) {
	o.data, o.rows, o.cols, o.rowStep, o.colStep = m.Data, m.Rows, m.Cols, m.Stride, 1
	if transposed {
		o.rows, o.cols, o.rowStep, o.colStep = m.Cols, m.Rows, 1, m.Stride
	}
}

func (o *operand) at(i, j int) *float64 { return &o.data[i*o.rowStep+j*o.colStep] }

func (o *operand) from(i, j int) []float64 { return o.data[i*o.rowStep+j*o.colStep:] }

func (o *operand) block(i, j, rows, cols int) operand {
	return operand{o.from(i, j), rows, cols, o.rowStep, o.colStep}
}

func accumulate(c *Matrix, alpha float64, left, right *Matrix, f form) {
	var a, b operand
	a.view(left, f&transposeA != 0)
	b.view(right, f&transposeB != 0)
	multiply(c, alpha, &a, &b, f)
	if f&symmetric != 0 {
		c.MirrorLower()
	}
}

// multiply adds alpha·a·b to c. If that is symmetric, entries above the diagonal are left unspecified.
func multiply(c *Matrix, alpha float64, a, b *operand, f form) {
	if a.rows != c.Rows || b.cols != c.Cols || a.cols != b.rows {
		panic("linalg: the shapes of a product do not agree")
	}
	if c.Rows == 0 || c.Cols == 0 || a.cols == 0 {
		return
	}
	// The kernels check no bounds, so touch the far corners here.
	_, _, _ = a.at(a.rows-1, a.cols-1), b.at(b.rows-1, b.cols-1), c.Data[(c.Rows-1)*c.Stride+c.Cols-1]
	// A symmetric product of one vector's width has no half to skip.
	const oneVector = 8
	switch {
	case activeKernel == gonumKernel:
		accumulateWithGonum(c, alpha, a, b)
	case c.Cols <= int(activeKernel) && a.cols <= depthBlock && b.colStep == 1 &&
		(f&symmetric == 0 || a.cols < shallowest || c.Cols <= oneVector):
		panel(c.Rows, c.Cols, a.cols, alpha, &a.data[0], a.rowStep, a.colStep, &b.data[0], b.rowStep, &c.Data[0], c.Stride)
	case c.Rows*c.Cols*a.cols >= parallelWork && runtime.GOMAXPROCS(0) > 1:
		accumulateInBands(*c, alpha, *a, *b, f, min(runtime.GOMAXPROCS(0), 1+c.Rows/packRows))
	default:
		accumulateRows(c, alpha, a, b, f, 0, c.Rows)
	}
}

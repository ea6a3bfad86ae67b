package linalg

import (
	"math"
	"math/bits"
)

// Wide is a matrix held as the sum Hi + Lo, with nearly twice the digits of float64.
// It serves for residuals, whose leading digits cancel.
type Wide struct{ Hi, Lo Matrix }

// Rounded returns the nearest ordinary matrix.
func (w Wide) Rounded() Matrix { return w.Hi.Clone().Add(1, w.Lo) }

// Block returns a view, as [Matrix.Block] does.
func (w Wide) Block(i, j, rows, cols int) Wide {
	return Wide{w.Hi.Block(i, j, rows, cols), w.Lo.Block(i, j, rows, cols)}
}

// T returns the transpose, as a copy.
func (w Wide) T() Wide { return Wide{w.Hi.T(), w.Lo.T()} }

// Add adds sign·m to w, where sign is 1 or −1.
func (w Wide) Add(sign float64, m Matrix) Wide {
	m.mustBe(w.Hi.Rows, w.Hi.Cols)
	for i := range m.Rows {
		hi, lo := w.Hi.Row(i), w.Lo.Row(i)
		for j, v := range m.row(i) {
			v *= sign
			sum := hi[j] + v
			taken := sum - hi[j]
			hi[j], lo[j] = sum, lo[j]+((hi[j]-(sum-taken))+(v-taken))
		}
	}
	return w
}

// AddWide adds another to w.
func (w Wide) AddWide(other Wide) Wide { return w.Add(1, other.Hi).Add(1, other.Lo) }

// Mul returns w·b.
func (w Wide) Mul(b Matrix) Wide {
	product := WideMul(w.Hi, b)
	product.Lo.AddMul(1, w.Lo, b)
	return product
}

// WideCongruence returns aᵀ·s·a for a symmetric s.
func WideCongruence(a, s Matrix) Wide { return WideMul(s, a).T().Mul(a) }

// WideMul returns a·b. It cuts both into slices of so few bits that the ordinary
// kernels multiply the leading ones without rounding.
func WideMul(a, b Matrix) Wide {
	const fewProducts = 2000
	if a.Rows*a.Cols*b.Cols <= fewProducts {
		return wideMulByEntries(a, b)
	}
	left, right := a.Clone(), b.T()
	evenOut(left, right)
	width := (52 - bits.Len(uint(a.Cols))) / 2
	whole := right.T()
	a1, a2 := cutLeading(left, width), cutLeading(left, width)
	b1 := cutLeading(right, width).T()
	afterFirst := right.T()
	b2 := cutLeading(right, width).T()

	product := Wide{Mul(a1, b1), Mul(a1, right.T()).AddMul(1, a2, afterFirst).AddMul(1, left, whole)}
	return product.Add(1, Mul(a1, b2)).Add(1, Mul(a2, b1))
}

// wideMulByEntries keeps the rounding of each product and sum, which on small matrices costs less than the slicing.
func wideMulByEntries(a, b Matrix) Wide {
	b.mustBe(a.Cols, b.Cols)
	both := New(2*a.Rows, b.Cols)
	w := Wide{both.RowRange(0, a.Rows), both.RowRange(a.Rows, both.Rows)}
	for i := range a.Rows {
		hi, lo := w.Hi.Row(i), w.Lo.Row(i)
		for k, left := range a.Row(i) {
			if left == 0 {
				continue
			}
			for j, right := range b.Row(k) {
				// The conversion forbids the compiler to fuse this product with the sum.
				product := float64(left * right)
				sum := hi[j] + product
				taken := sum - hi[j]
				hi[j], lo[j] = sum, lo[j]+((hi[j]-(sum-taken))+(product-taken))+math.FMA(left, right, -product)
			}
		}
	}
	return w
}

// evenOut scales like columns of left and right against each other until they are
// equally large, so that the units of the inner dimension cost no bits.
func evenOut(left, right Matrix) {
	factors := make([]float64, left.Cols)
	leftSizes, rightSizes := left.columnSizes(), right.columnSizes()
	for k := range factors {
		factors[k] = PowerOfTwo(math.Sqrt(rightSizes[k]) / math.Sqrt(leftSizes[k]))
	}
	left.ScaleCols(factors)
	right.ScaleCols(Reciprocals(factors))
}

func (m Matrix) columnSizes() []float64 {
	sizes := make([]float64, m.Cols)
	for i := range m.Rows {
		for j, v := range m.row(i) {
			sizes[j] += math.Abs(v)
		}
	}
	return sizes
}

// cutLeading returns the leading bits of each row, counted from its largest entry, and leaves the rest in m.
func cutLeading(m Matrix, width int) Matrix {
	leading := New(m.Rows, m.Cols)
	for i := range m.Rows {
		_, exponent := math.Frexp(m.RowRange(i, i+1).MaxAbs())
		shift := math.Ldexp(1.5, exponent+52-width)
		to, row := leading.Row(i), m.row(i)
		for j, v := range row {
			to[j] = (v + shift) - shift
			row[j] = v - to[j]
		}
	}
	return leading
}

package linalg

import (
	"math"
	"slices"
)

// Cholesky is the factorisation UᵀU of a positive definite matrix.
type Cholesky struct {
	// upper holds U; what lies under its diagonal is unspecified.
	upper Matrix
}

// FactorCholesky factors a symmetric s in place, and reports whether it was positive definite.
func FactorCholesky(s Matrix) (Cholesky, bool) { return Cholesky{s}, factorUpper(s) }

// FactorSemidefinite factors, in place, a symmetric s that is positive
// semidefinite but for rounding. It raises the diagonal by a relative 1e-13,
// or by more if that is not enough. If s is not finite, neither is the factor.
func FactorSemidefinite(s Matrix) Cholesky {
	// The factor fills the upper triangle only, so the lower one and this restore s.
	var onStack [64]float64
	diagonal, data, step := onStack[:0], s.Data, s.Stride+1
	for i := range s.Rows {
		diagonal = append(diagonal, math.Abs(data[i*step]))
	}
	floor := 0.0
	for lift := 1e-13; lift < 1e3; lift *= 100 {
		for i, entry := range diagonal {
			data[i*step] = entry*(1+lift) + floor
		}
		if factorUpper(s) {
			return Cholesky{s}
		}
		s.MirrorLower()
		floor = lift*slices.Max(diagonal) + 1e-150
	}
	return Cholesky{s.Scale(math.NaN())}
}

// factorUpper works down in bands of rows, each updated by one product, and leaves the lower triangle alone.
func factorUpper(s Matrix) bool {
	n, stride := s.Rows, s.Stride
	if n <= tileRows {
		return factorTile(s.Data, n, stride)
	}
	for top := 0; top < n; top += tileRows {
		height := min(tileRows, n-top)
		band := Matrix{height, n - top, stride, s.Data[top*stride+top:]}
		var under [tileRows][tileRows]float64
		for i := 1; i < height; i++ {
			for j := range i {
				under[i][j] = band.Data[i*stride+j]
			}
		}
		multiply(&band, -1, &operand{s.Data[top:], height, top, 1, stride},
			&operand{s.Data[top:], top, n - top, stride, 1}, 0)
		for i := 1; i < height; i++ {
			for j := range i {
				band.Data[i*stride+j] = under[i][j]
			}
		}
		if !factorTile(band.Data, height, stride) {
			return false
		}
		if height < band.Cols {
			corner := triangle{operand: operand{band.Data, height, height, 1, stride}}
			corner.solveLeaf(&Matrix{height, band.Cols - height, stride, band.Data[height:]}, 0, height)
		}
	}
	return true
}

func factorTile(data []float64, n, stride int) bool {
	for i := range n {
		row := data[i*stride+i : i*stride+n]
		if !(row[0] > 0) {
			return false
		}
		root := math.Sqrt(row[0])
		inverse := 1 / root
		row[0] = root
		for j := 1; j < len(row); j++ {
			row[j] *= inverse
		}
		for k := 1; k < len(row); k++ {
			subtractScaled(data[(i+k)*stride+i+k:(i+k)*stride+n], row[k], row[k:])
		}
	}
	return true
}

// Whiten overwrites x with U⁻ᵀ·x.
func (c Cholesky) Whiten(x Matrix) Matrix {
	lower := c.upper.triangle(true, false, false)
	lower.solve(&x)
	return x
}

// Unwhiten overwrites x with U⁻¹·x.
func (c Cholesky) Unwhiten(x Matrix) Matrix {
	upper := c.upper.triangle(false, true, false)
	upper.solve(&x)
	return x
}

// Solve overwrites x with (UᵀU)⁻¹·x.
func (c Cholesky) Solve(x Matrix) Matrix {
	n, u, step := c.upper.Rows, c.upper.Data, c.upper.Stride
	if x.Cols != 1 || x.Stride != 1 || x.Rows != n || n > 2*tileRows {
		return c.Unwhiten(c.Whiten(x))
	}
	// For one short column, the kernels take longer to set up than to run.
	y := x.Data[:n]
	for i := range y {
		y[i] /= u[i*step+i]
		subtractScaled(y[i+1:], y[i], u[i*step+i+1:])
	}
	for i := n - 1; i >= 0; i-- {
		sum := y[i]
		for j, v := range u[i*step+i+1 : i*step+n] {
			sum -= v * y[i+1+j]
		}
		y[i] = sum / u[i*step+i]
	}
	return x
}

// SolveRight returns x·(UᵀU)⁻¹.
func (c Cholesky) SolveRight(x Matrix) Matrix { return c.Solve(x.T()).T() }

// Whitener returns U⁻ᵀ, which is lower triangular.
func (c Cholesky) Whitener() Matrix { return c.whitenerIn(Heap) }

func (c Cholesky) whitenerIn(room *Room) Matrix {
	n := c.upper.Rows
	whitener := room.New(n, n).AddDiagonal(1)
	// A band of columns is zero above its first.
	for left := 0; left < n; left += triangleBand {
		Cholesky{
			c.upper.Block(left, left, n-left, n-left),
		}.Whiten(whitener.Block(left, left, n-left, min(triangleBand, n-left)))
	}
	return whitener
}

const triangleBand = 48

// Inverse returns (UᵀU)⁻¹.
func (c Cholesky) Inverse() Matrix {
	room := TakeRoom()
	defer room.Release()
	whitener, n := c.whitenerIn(room), c.upper.Rows
	inverse := New(n, n)
	// A band of rows is zero beyond its last.
	for top := 0; top < n; top += triangleBand {
		end := min(top+triangleBand, n)
		band, corner := whitener.Block(top, 0, end-top, end), inverse.Block(0, 0, end, end)
		corner.AddToLower(1, band, band)
	}
	inverse.MirrorLower()
	return inverse
}

// Lower returns Uᵀ.
func (c Cholesky) Lower() Matrix {
	lower := c.upper.T()
	for i := range lower.Rows {
		clear(lower.Row(i)[i+1:])
	}
	return lower
}

// LogDet returns the logarithm of the determinant of UᵀU.
func (c Cholesky) LogDet() float64 {
	// One logarithm serves, if the product's exponent is kept apart.
	product, exponent := 1.0, 0
	for i := range c.upper.Rows {
		fraction, own := math.Frexp(product * c.upper.Data[i*(c.upper.Stride+1)])
		product, exponent = fraction, exponent+own
	}
	return 2 * (math.Log(product) + float64(exponent)*math.Ln2)
}

package innovations

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// quadratic returns the value of a quadratic form of [origin; 1].
func quadratic(form linalg.Matrix, origin []float64) float64 {
	size := len(origin)
	sum := form.Data[size*form.Stride+size]
	for i, x := range origin {
		row, own := form.Data[i*form.Stride:][:size+1], 0.0
		for j, y := range origin {
			own += row[j] * y
		}
		sum += x * (own + 2*row[size])
	}
	return sum
}

// least is a quadratic form of [origin; 1], factored as LDLᵀ. Validation needs millions of these, and they are too
// small for linalg's kernels.
type least struct {
	// lower has L under its diagonal, and D on it.
	lower []float64
	size  int
}

// leastOf factors the sum of two forms, in scratch space of the same size.
func leastOf(room []float64, a, b linalg.Matrix) least {
	// The lift keeps a pivot from being lost to rounding.
	const lift = 1e-13
	n := a.Rows
	var onStack [32]float64
	both := append(onStack[:0], make([]float64, 2*n)...)
	scaled, inverses := both[:n], both[n:]
	for i := range n {
		row, left, right := room[i*n:][:i+1], a.Data[i*n:][:i+1], b.Data[i*n:][:i+1]
		entry := left[i] + right[i]
		pivot := entry
		for j := range i {
			sum := left[j] + right[j]
			for k, above := range room[j*n:][:j] {
				sum -= scaled[k] * above
			}
			scaled[j], row[j] = sum, sum*inverses[j]
			pivot -= sum * row[j]
		}
		if i < n-1 {
			pivot = max(pivot, 0) + lift*entry
			inverses[i] = 1 / pivot
		}
		row[i] = pivot
	}
	return least{room[:n*n], n - 1}
}

// value is the form's minimum over the origin.
func (l least) value() float64 { return l.lower[len(l.lower)-1] }

// origin writes the origin at that minimum.
func (l least) origin(origin []float64) []float64 {
	n := l.size + 1
	for j, weight := range l.lower[l.size*n:][:l.size] {
		origin[j] = -weight
	}
	for i := l.size - 1; i > 0; i-- {
		for j, weight := range l.lower[i*n:][:i] {
			origin[j] -= weight * origin[i]
		}
	}
	return origin
}

// logDet is the log-determinant of the origin's precision.
func (l least) logDet() (sum float64) {
	const largest = 1e150
	product := 1.0
	for i := range l.size {
		if product *= l.lower[i*(l.size+2)]; product > largest || product < 1/largest {
			sum, product = sum+math.Log(product), 1
		}
	}
	return sum + math.Log(product)
}

// addCovariance adds so many times the origin's covariance to a sum. It overwrites inverse, which has that size.
func (l least) addCovariance(sum linalg.Matrix, times float64, inverse linalg.Matrix) {
	n, rows := l.size, inverse.Zero().AddDiagonal(1).Data
	for i := range n {
		row := rows[i*n:][:n]
		for k, weight := range l.lower[i*(n+1):][:i] {
			for j, above := range rows[k*n:][:k+1] {
				row[j] -= weight * above
			}
		}
	}
	for i := range n {
		floats.Scale(1/math.Sqrt(l.lower[i*(n+2)]), rows[i*n:][:n])
	}
	sum.AddTMul(times, inverse, inverse)
}

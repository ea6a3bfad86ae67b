package linalg

import "math"

// The loops here touch each number once. Each has a twin in assembly for some processors.

func copyBlock(rows, cols int, from []float64, fromStride int, to []float64, toStride int) {
	if copyByVectors(rows, cols, from, fromStride, to, toStride) {
		return
	}
	for i := range rows {
		to, from := to[i*toStride:][:cols], from[i*fromStride:][:cols]
		if cols > 4 {
			copy(to, from)
			continue
		}
		//lint:ignore S1001 For so few numbers, the call behind copy costs more than the loop.
		for j, v := range from {
			to[j] = v
		}
	}
}

// transposeBlock takes the shape of its source, which must not overlap its target.
func transposeBlock(rows, cols int, from []float64, fromStride int, to []float64, toStride int) {
	// A band of rows stays in the first cache while its columns are read.
	const band = 32
	for top := 0; top < rows && cols > 0; top += band {
		height, from, to := min(band, rows-top), from[top*fromStride:], to[top:]
		if transposeByVectors(height, cols, from, fromStride, to, toStride) {
			continue
		}
		for j := range cols {
			row := to[j*toStride:][:height]
			for i := range row {
				row[i] = from[i*fromStride+j]
			}
		}
	}
}

// Inner returns xᵀy, summed in an order that depends on the length alone.
func Inner(x, y []float64) float64 {
	if len(x) != len(y) {
		panic("linalg: vectors of different lengths")
	}
	if sum, done := dotByVectors(x, y); done {
		return sum
	}
	var s0, s1, s2, s3 float64
	for len(x) >= 4 && len(y) >= 4 {
		s0, s1, s2, s3 = s0+x[0]*y[0], s1+x[1]*y[1], s2+x[2]*y[2], s3+x[3]*y[3]
		x, y = x[4:], y[4:]
	}
	for i, v := range x {
		s0 += v * y[i]
	}
	return (s0 + s1) + (s2 + s3)
}

// Steps returns the sum and the largest of the sizes of each column's steps from row to row.
// A NaN makes the sum NaN, and leaves the largest unspecified.
func (m Matrix) Steps() (sums, largest []float64) {
	sums, largest = make([]float64, m.Cols), make([]float64, m.Cols)
	if stepsByVectors(&m, sums, largest) {
		return sums, largest
	}
	for i := 1; i < m.Rows; i++ {
		before := m.row(i - 1)
		for j, v := range m.row(i) {
			step := math.Abs(v - before[j])
			// Sizes order as their bits do, which needs no branch.
			sums[j], largest[j] = sums[j]+step, math.Float64frombits(max(math.Float64bits(largest[j]), math.Float64bits(step)))
		}
	}
	return sums, largest
}

// Shift takes a vector from each row, and returns the sums of the columns that are left.
func (m Matrix) Shift(by []float64) (sums []float64) {
	sums = make([]float64, m.Cols)
	for j := shiftByVectors(&m, by, sums); j < m.Cols; j++ {
		sum := 0.0
		for i := range m.Rows {
			entry := &m.Data[i*m.Stride+j]
			*entry -= by[j]
			sum += *entry
		}
		sums[j] = sum
	}
	return sums
}

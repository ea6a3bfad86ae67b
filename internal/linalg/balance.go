package linalg

import (
	"math"
	"slices"
)

// PowerOfTwo returns the power of two nearest v by ratio, or 1 if v is zero or not finite.
// Scaling by one is exact.
func PowerOfTwo(v float64) float64 {
	v = math.Abs(v)
	if !(v > 0x1p-1000 && v < 0x1p1000) {
		return 1
	}
	return math.Float64frombits(math.Float64bits(v*math.Sqrt2) &^ (1<<52 - 1))
}

// Balance replaces a by D⁻¹·a·D and returns the diagonal of D: powers of two that
// make each state's row about as large as its column, wherever either is above 1.
//
// Entry i of driven counts in row i, and of observed in column i, as those of B
// and C would; they are scaled along, and may be nil.
func Balance(a Matrix, driven, observed []float64) []float64 {
	return balance(a, driven, observed, func(int) float64 { return 1 })
}

// BalanceAbout is Balance down to each state's own rate, which is the distance of its diagonal entry from an origin:
// 1 for a transition, and 0 in continuous time. Couplings far above those rates would let rounding scatter slow poles.
func BalanceAbout(origin float64, a Matrix) []float64 {
	return balance(a, nil, nil, func(i int) float64 { return math.Abs(a.At(i, i) - origin) })
}

// balance leaves alone the couplings of a state that are under its floor.
func balance(a Matrix, driven, observed []float64, floor func(state int) float64) []float64 {
	const maxSweeps = 200
	n := a.Rows
	scales := slices.Repeat([]float64{1}, n)
	if driven == nil {
		driven = make([]float64, n)
		observed = driven
	}
	for sweep, changed := 0, true; changed && sweep < maxSweeps; sweep++ {
		changed = false
		for i := range n {
			row, column := floor(i)+driven[i], floor(i)+observed[i]
			for j, v := range a.row(i) {
				if j != i {
					row, column = row+math.Abs(v), column+math.Abs(a.Data[j*a.Stride+i])
				}
			}
			if row == 0 || column == 0 {
				row, column = row+1, column+1
			}
			if row < 4*column && column < 4*row {
				continue
			}
			factor := PowerOfTwo(math.Sqrt(row) / math.Sqrt(column))
			for j := range n {
				if j != i {
					a.Data[i*a.Stride+j] /= factor
					a.Data[j*a.Stride+i] *= factor
				}
			}
			scales[i], driven[i], observed[i] = scales[i]*factor, driven[i]/factor, observed[i]*factor
			changed = changed || factor != 1
		}
	}
	return scales
}

// ScaleBoth multiplies entry (i, j) by rows[i]·cols[j].
func (m Matrix) ScaleBoth(rows, cols []float64) Matrix {
	for i := range m.Rows {
		row, factor := m.row(i), rows[i]
		for j, other := range cols[:len(row)] {
			row[j] = row[j] * factor * other
		}
	}
	return m
}

// Correlation returns a symmetric s with a diagonal of ±1 or 0, and the scales that it was divided by.
func Correlation(s Matrix) (Matrix, []float64) {
	scales := s.Diag()
	for i, v := range scales {
		scales[i] = math.Sqrt(math.Abs(v))
		if v == 0 {
			scales[i] = 1
		}
	}
	inverse := Reciprocals(scales)
	return s.Clone().ScaleBoth(inverse, inverse), scales
}

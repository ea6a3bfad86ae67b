package moments

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Moments are the count, the means and the sums of centred products of pairs
// (z, y). Methods return new values, which may share entries with the old, and pass over a YY that is empty.
type Moments struct {
	Count int           `json:"count"`
	ZMean linalg.Vector `json:"z_mean"`
	YMean linalg.Vector `json:"y_mean"`
	ZZ    linalg.Matrix `json:"zz"`
	ZY    linalg.Matrix `json:"zy"`
	YY    linalg.Matrix `json:"yy"`
}

// MomentsOf summarises rows that hold z in their first columns, then y.
func MomentsOf(rows linalg.Matrix, regressors int) Moments {
	return momentsIn(linalg.Heap, rows, regressors)
}

func momentsIn(room *linalg.Room, rows linalg.Matrix, regressors int) Moments {
	passing := linalg.TakeRoom()
	defer passing.Release()
	rows = passing.Clone(rows)
	mean := centre(rows)
	scatter, d, p := room.Gram(rows), regressors, rows.Cols-regressors
	return Moments{
		rows.Rows, mean[:d:d], mean[d:], scatter.Block(0, 0, d, d), scatter.Block(0, d, d, p), scatter.Block(d, d, p, p),
	}
}

// centre subtracts the mean from at least one row, and returns that mean.
func centre(rows linalg.Matrix) []float64 {
	// Shifting by the first row first leaves a constant channel exactly zero.
	first := slices.Clone(rows.Row(0))
	mean := rows.Shift(first)
	floats.Scale(1/float64(rows.Rows), mean)
	rows.Shift(mean)
	floats.Add(mean, first)
	return mean
}

// Join returns the moments of all the parts' pairs together.
func Join(parts ...Moments) Moments { return joinIn(linalg.Heap, parts...) }

func joinIn(room *linalg.Room, parts ...Moments) Moments {
	var all Moments
	for _, part := range parts {
		switch {
		case part.Count == 0:
		case all.Count == 0:
			all = part.clone(room)
		default:
			all.absorb(part)
		}
	}
	return all
}

func (m Moments) clone(room *linalg.Room) Moments {
	return Moments{
		m.Count, slices.Clone(m.ZMean), slices.Clone(m.YMean), room.Clone(m.ZZ), room.Clone(m.ZY), room.Clone(m.YY),
	}
}

// withoutYY drops YY, which a fit does not need.
func (m Moments) withoutYY() Moments {
	m.YY = linalg.Matrix{}
	return m
}

// absorb is the pairwise update, which keeps its digits on a channel such as 101325 ± 2.
func (m *Moments) absorb(other Moments) {
	share := float64(other.Count) / float64(m.Count+other.Count)
	dz, dy := difference(other.ZMean, m.ZMean), difference(other.YMean, m.YMean)
	m.ZZ.Add(1, other.ZZ)
	m.ZY.Add(1, other.ZY)
	m.YY.Add(1, other.YY)
	m.addOuter(float64(m.Count)*share, dz, dy)
	floats.AddScaled(m.ZMean, share, dz)
	floats.AddScaled(m.YMean, share, dy)
	m.Count += other.Count
}

// absorbRows is absorb for rows (z, y), which it overwrites.
// It sums about the means so far, which keeps as many digits.
func (m *Moments) absorbRows(rows linalg.Matrix) {
	d, sums := len(m.ZMean), rows.Shift(slices.Concat(m.ZMean, m.YMean))
	z, y := rows.ColRange(0, d), rows.ColRange(d, rows.Cols)
	m.Count += rows.Rows
	share := 1 / float64(m.Count)
	m.addOuter(-share, sums[:d], sums[d:])
	m.ZZ.AddSymTMul(1, z, z)
	m.ZY.AddTMul(1, z, y)
	m.YY.AddSymTMul(1, y, y)
	floats.AddScaled(m.ZMean, share, sums[:d])
	floats.AddScaled(m.YMean, share, sums[d:])
}

func (m Moments) addOuter(weight float64, z, y []float64) Moments {
	m.ZZ.AddOuter(weight, z, z)
	m.ZY.AddOuter(weight, z, y)
	if m.YY.Rows > 0 {
		m.YY.AddOuter(weight, y, y)
	}
	return m
}

// uncentred returns the sums of products about zero.
func (m Moments) uncentred() Moments {
	return m.clone(linalg.Heap).addOuter(float64(m.Count), m.ZMean, m.YMean)
}

// residual returns the moments of (z, y − weightsᵀz).
func (m Moments) residual(room *linalg.Room, weights linalg.Matrix) Moments {
	if m.Count == 0 {
		return m
	}
	zy := room.Clone(m.ZY).AddMul(-1, m.ZZ, weights)
	if m.YY.Rows > 0 {
		m.YY = room.Clone(m.YY).AddTMul(-1, weights, room.Clone(zy).Add(1, m.ZY)).Symmetrize()
	}
	m.ZY, m.YMean = zy, m.missedBy(room, weights)
	return m
}

// missedBy returns the mean of y − weightsᵀz.
func (m Moments) missedBy(room *linalg.Room, weights linalg.Matrix) []float64 {
	return room.Clone(asRow(m.YMean)).AddMul(-1, asRow(m.ZMean), weights).Data
}

// project returns the moments of (basisᵀz, y).
func (m Moments) project(room *linalg.Room, basis linalg.Matrix) Moments {
	if m.Count == 0 {
		return m
	}
	m.ZMean, m.ZZ, m.ZY = room.Mul(asRow(m.ZMean), basis).Data, room.Congruence(basis, m.ZZ), room.TMul(basis, m.ZY)
	return m
}

func asRow(values []float64) linalg.Matrix { return linalg.Shaped(1, len(values), values) }

func difference(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }

// Channel returns the mean of one of z and then y, and its sum of squares about that.
func (m Moments) Channel(c int) (mean, scatter float64) {
	if y := c - len(m.ZMean); y >= 0 {
		return m.YMean[y], m.YY.At(y, y)
	}
	return m.ZMean[c], m.ZZ.At(c, c)
}

// Scatter returns the sums of centred products of z and y together.
func (m Moments) Scatter() linalg.Matrix {
	return linalg.Stacked(linalg.Beside(m.ZZ, m.ZY), linalg.Beside(m.ZY.T(), m.YY))
}

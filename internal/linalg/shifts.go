package linalg

import (
	"encoding/binary"
	"math"
	"slices"
)

// shiftSource returns the place of a row's only entry if that is 1, and otherwise −1.
func shiftSource(row []float64) int {
	isSet := func(v float64) bool { return v != 0 }
	source := slices.IndexFunc(row, isSet)
	if source < 0 || row[source] != 1 || slices.ContainsFunc(row[source+1:], isSet) {
		return -1
	}
	return source
}

// WithoutCopies returns x⁺ = A x + B u, y = C x with one state in the place of those that always equal it, as where a
// plant and its controller both keep a history. That loses only poles at 0, and keeps the order of the states.
func WithoutCopies(a, b, c Matrix) (_, _, _ Matrix) {
	original, byRow, bySource := Indices(a.Rows), map[string]int{}, map[int]int{}
	var kept []int
	for i := range a.Rows {
		row, isCopy := slices.Concat(a.Row(i), b.Row(i)), false
		var first int
		if source := shiftSource(row); source >= 0 && source < i {
			first, isCopy = bySource[original[source]]
			if !isCopy {
				bySource[original[source]] = i
			}
		} else if first, isCopy = byRow[keyOf(row)]; !isCopy {
			byRow[keyOf(row)] = i
		}
		if isCopy {
			original[i] = first
		} else {
			kept = append(kept, i)
		}
	}
	joined := func(m Matrix) Matrix {
		m = m.Clone()
		for i, first := range original {
			if first != i {
				m.ColRange(first, first+1).Add(1, m.ColRange(i, i+1))
			}
		}
		return m
	}
	return joined(a).Pick(kept, kept), b.Pick(kept, Indices(b.Cols)), joined(c).Pick(Indices(c.Rows), kept)
}

func keyOf(row []float64) string {
	var key []byte
	for _, v := range row {
		// Adding 0 makes −0 the same as 0.
		key = binary.LittleEndian.AppendUint64(key, math.Float64bits(v+0))
	}
	return string(key)
}

// Companion is a square matrix of which most rows only shift an earlier state. Its other rows, the heads, are all that
// its powers need: a row that lies d shifts behind a head is, in Aᵏ, that head's row in Aᵏ⁻ᵈ.
type Companion struct {
	// heads are in states that are divided by scales, so that their units do not matter.
	heads  Matrix
	scales []float64
	// These have an entry per row: its head, how far it lies behind that, and the state that it shifts, or −1.
	head, depth, source []int
}

// NewCompanion takes at least the first rows for heads.
func NewCompanion(a Matrix, firstHeads int) Companion {
	c := Companion{scales: Balance(a.Clone(), nil, nil)}
	var places []int
	for i := range a.Rows {
		if source := shiftSource(a.Row(i)); i >= firstHeads && source >= 0 && source < i {
			c.head, c.depth, c.source = append(c.head, c.head[source]), append(c.depth, c.depth[source]+1),
				append(c.source, source)
			c.scales[i] = c.scales[source]
		} else {
			c.head, c.depth, c.source = append(c.head, len(places)), append(c.depth, 0), append(c.source, -1)
			places = append(places, i)
		}
	}
	c.heads = a.Clone().ScaleBoth(Reciprocals(c.scales), c.scales).Pick(places, Indices(a.Cols))
	return c
}

// Plus returns the matrix with a change, which it overwrites, added to its first heads.
func (c Companion) Plus(change Matrix) Companion {
	c.heads = c.heads.Clone()
	c.heads.RowRange(0, change.Rows).Add(1, change.ScaleBoth(Reciprocals(c.scales[:change.Rows]), c.scales))
	return c
}

// Decays reports whether some power has a norm under 1, which proves stability at a fraction of the cost of
// eigenvalues. It gives up where rounding in the powers could make an unstable matrix look stable.
func (c Companion) Decays() bool {
	const smallSquare, largestGain = 0.5, 1e-5 / Epsilon
	size, deepest := len(c.head), slices.Max(c.depth)
	power, release := Borrow(size, size)
	defer release()
	heads, spare, weights := c.heads.Clone(), New(c.heads.Rows, size), New(c.heads.Rows, c.heads.Rows)
	// total is about Σ‖Aᵏ‖².
	for terms, total := 1.0, 0.0; total < largestGain; terms *= 2 {
		oldest := heads.Clone()
		for depth := deepest; ; depth-- {
			for i, own := range c.depth {
				if own == depth {
					copy(power.Row(i), heads.Row(c.head[i]))
				}
			}
			if depth == 0 {
				break
			}
			heads, spare = c.advance(spare, heads, weights), heads
		}
		square := Dot(power, power)
		if square <= smallSquare {
			return true
		}
		total += terms * square
		heads.Zero().AddMul(1, oldest, power)
	}
	return false
}

// advance overwrites next with rows·A.
func (c Companion) advance(next, rows, weights Matrix) Matrix {
	next.Zero()
	for r := range rows.Rows {
		from, to := rows.Row(r), next.Row(r)
		for i, source := range c.source {
			if source >= 0 {
				to[source] += from[i]
			} else {
				weights.Set(r, c.head[i], from[i])
			}
		}
	}
	return next.AddMul(1, weights, c.heads)
}

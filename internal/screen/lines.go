package screen

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// scan follows a state that a historian may have drawn in straight lines between the readings of a slow sensor. Such a
// line starts to rise before the plant does, so a fit would find too short a dead time, and too little noise. Holding
// each reading until the next undoes that.
type scan struct {
	// rows is the spacing of the readings, or 0 until lines are seen.
	rows int
	// held is the reading that the rows released so far ended on, or NaN if they were not drawn in lines.
	held float64
}

// hold rewrites a column in the first so many rows of a chunk.
func (s *scan) hold(c *chunk, column, count int) {
	// A glance shows the noise in most logs.
	const glance = 16
	if s.rows == 0 && c.rows.Rows > glance && !slices.Contains(c.afterGap[1:glance], true) &&
		gridOf(c.rows.RowRange(0, glance).Col(column), 0).rows == 1 {
		return
	}
	values := c.rows.Col(column)
	for from, to := 0, 0; from < count; from = to {
		for to = from + 1; to < len(values) && !c.afterGap[to] && !math.IsNaN(values[to]+values[to-1]); {
			to++
		}
		first, areLines := s.find(values[from:to], c.rows.Block(from, c.states, to-from, c.rows.Cols-c.states))
		if !areLines {
			s.held = math.NaN()
			continue
		}
		if from > 0 || c.afterGap[0] || math.IsNaN(s.held) {
			s.held = values[from]
		}
		for k := from; k < min(to, count); k++ {
			if (k-from)%s.rows == first {
				s.held = values[k]
			}
			c.rows.Set(k, column, s.held)
		}
	}
}

// find reports whether some values lie on straight lines between evenly spaced readings, and where those start.
func (s *scan) find(values []float64, drives linalg.Matrix) (first int, areLines bool) {
	// Chance puts so many bends on one grid once in 2^leastBits.
	const leastBits = 24
	g := gridOf(values, s.rows)
	if g.rows < 2 || g.bends == 0 || !liesOnLines(values[g.first%g.rows:], g.rows, g.rounding) {
		return 0, false
	}
	if g.rows != s.rows {
		// An integrator with no noise bends too, at each move of its drives.
		moves := movesOf(drives)
		if float64(g.bends-1)*math.Log2(float64(g.rows)) < leastBits || moves >= g.bends && moves <= len(values)/g.rows+1 {
			return 0, false
		}
	}
	s.rows = g.rows
	return g.first % g.rows, true
}

// grid is the widest spacing that holds all the bends which are clear of rounding.
type grid struct {
	first, rows, bends int
	rounding           float64
}

// gridOf takes a spacing that the result must divide, or 0.
func gridOf(values []float64, rows int) grid {
	// Rounding bends a line by up to two units of the last digit.
	const singlePrecision, clear = 5e-7, 2.5
	bend := func(k int) float64 { return math.Abs(values[k-1] - 2*values[k] + values[k+1]) }
	floor, digit := singlePrecision*floats.Norm(values, math.Inf(1)), math.Inf(1)
	for k := 1; k < len(values)-1; k++ {
		if size := bend(k); size > floor && size < digit {
			digit = size
		}
	}
	g := grid{rows: rows, rounding: digit + floor}
	for k := 1; k < len(values)-1 && g.rows != 1; k++ {
		if bend(k) > clear*digit {
			if g.bends++; g.bends == 1 {
				g.first = k
			}
			for gap := k - g.first; gap > 0; {
				g.rows, gap = gap, g.rows%gap
			}
		}
	}
	return g
}

func liesOnLines(values []float64, rows int, tolerance float64) bool {
	for ; len(values) > rows; values = values[rows:] {
		line := floats.Span(make([]float64, rows+1), values[0], values[rows])
		if floats.Distance(line, values[:rows+1], math.Inf(1)) > tolerance {
			return false
		}
	}
	return true
}

func movesOf(drives linalg.Matrix) (moves int) {
	for k := 1; k < drives.Rows; k++ {
		if !slices.Equal(drives.Row(k), drives.Row(k-1)) {
			moves++
		}
	}
	return moves
}

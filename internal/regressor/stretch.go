package regressor

import "github.com/kindred/kindred/internal/linalg"

// Stretch is the pairs that lie within consecutive rows of a log. No value in it is missing, or too large to square.
type Stretch struct {
	history *History
	rows    linalg.Matrix
}

// Gatherer is a consumer of pairs that can take many at once, at a fraction of the cost.
type Gatherer interface {
	// Gather does what adding each pair would, or reports false and does nothing. It follows at least one such pair.
	Gather(Stretch) bool
}

// StretchOf returns the pairs within some rows, for a layout with no terms.
func (h *History) StretchOf(rows linalg.Matrix) Stretch { return Stretch{h, rows} }

// Count returns the number of pairs.
func (s Stretch) Count() int { return s.rows.Rows - len(s.history.rows) + 1 }

// Fill overwrites rows (z, y) with the pairs from the first on.
func (s Stretch) Fill(pairs linalg.Matrix, first int) {
	newest, left := first+len(s.history.rows)-1, 0
	take := func(part span) {
		width := part.to - part.from
		pairs.ColRange(left, left+width).Copy(s.rows.Block(newest-part.lag, part.from, pairs.Rows, width))
		left += width
	}
	for _, part := range s.history.spans {
		take(part)
	}
	take(s.history.output)
}

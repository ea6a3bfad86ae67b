package regressor

import (
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/terms"
)

// Newer returns, for each entry of the stacked state, the place in z from which it is refilled after a step.
// That is −1 for the present states, and for an expert's last action, which z does not hold.
func (l Layout) Newer() []int { return Newer(l.Entries())[:l.StateSize()] }

// Newer returns, for each entry, the place among them of the same column one step later, or −1.
func Newer(entries []Entry) []int {
	places, newer := map[Entry]int{}, make([]int, len(entries))
	for i, entry := range entries {
		places[entry] = i
	}
	for i, entry := range entries {
		place, found := places[Entry{entry.Column, entry.Lag - 1}]
		if !found {
			place = -1
		}
		newer[i] = place
	}
	return newer
}

// StateSpace returns [A B Bd] on the stacked state, whose top rows are m without its terms.
func (l Layout) StateSpace(m linalg.Matrix) linalg.Matrix {
	whole := linalg.New(l.StateSize(), l.LinearWidth())
	whole.RowRange(0, m.Rows).Copy(m.ColRange(0, whole.Cols))
	for i, newer := range l.Newer() {
		if newer >= 0 {
			whole.Set(i, newer, 1)
		}
	}
	return whole
}

// FeedBack moves a simulation's z on by one step. Its first outputLags values of y are the
// simulation's own, of which predicted is the latest, and the rest comes from the logged z.
func FeedBack(z, predicted, logged []float64, outputLags int) {
	// These are mostly a few numbers, for which loops beat calls to copy.
	n, own := len(predicted), outputLags*len(predicted)
	for i := own - 1; i >= n; i-- {
		z[i] = z[i-n]
	}
	for i := 0; i < n && i < own; i++ {
		z[i] = predicted[i]
	}
	copy(z[own:], logged[own:])
}

// History holds the latest rows of a log, from which it forms a pair.
type History struct {
	// rows is a ring, which runs from the newest row to the oldest.
	rows   [][]float64
	newest int
	spans  []span
	output span
	z      []float64
	tape   *terms.Tape
}

// NewHistory returns a history of RowsPerPair rows of zeros.
func (l Layout) NewHistory() *History {
	n := len(l.States)
	h := &History{spans: l.spans(), output: span{from: n, to: n + len(l.Inputs)}, z: make([]float64, l.Width())}
	h.tape = l.Tape()
	if h.tape != nil {
		h.z = make([]float64, h.tape.Slots)
	}
	if !l.Imitation {
		// The newest row is k+1, and gives only y.
		h.output = span{to: n}
		for i := range h.spans {
			h.spans[i].lag++
		}
	}
	for range l.RowsPerPair() {
		h.rows = append(h.rows, make([]float64, len(l.Columns())))
	}
	return h
}

// Push copies in a row, with a value per column.
func (h *History) Push(row []float64) {
	if h.newest == 0 {
		h.newest = len(h.rows)
	}
	h.newest--
	copy(h.rows[h.newest], row)
}

func (h *History) values(s span) []float64 {
	place := h.newest + s.lag
	if place >= len(h.rows) {
		place -= len(h.rows)
	}
	return h.rows[place][s.from:s.to:s.to]
}

// Pair returns the pair that ends in the newest row. The next Push or Pair overwrites it.
func (h *History) Pair() (z, y []float64) {
	if len(h.spans) == 1 && h.tape == nil {
		// With one lag, z is part of a row that no later pair needs.
		return h.values(h.spans[0]), h.values(h.output)
	}
	z = h.z[:0]
	for _, s := range h.spans {
		z = append(z, h.values(s)...)
	}
	if h.tape != nil {
		h.tape.Run(h.z)
		z = h.z[:h.tape.Inputs+h.tape.Outputs]
	}
	return z, h.values(h.output)
}

// Drives returns an identification's inputs and disturbances in the newest row, or nil for an expert.
func (h *History) Drives() []float64 {
	if h.output.from > 0 {
		return nil
	}
	return h.rows[h.newest][h.output.to:]
}

// Lengthen turns an identification's consecutive pairs, as rows (z, y), into pairs with more lags. The first pairs,
// which lack that history, give no row. The pairs may have terms, and the result has none.
func (l Layout) Lengthen(pairs linalg.Matrix, lags int) linalg.Matrix {
	extra, own := lags-l.Lags, l.Entries()
	longer := l.WithLags(lags).Entries()
	rows := linalg.New(max(pairs.Rows-extra, 0), len(longer)+len(l.States))
	if rows.Rows == 0 {
		return rows
	}
	sources := make([]int, len(longer))
	for j, entry := range longer {
		lag := min(entry.Lag, l.Lags-1)
		sources[j] = (extra-(entry.Lag-lag))*pairs.Stride + slices.Index(own, Entry{entry.Column, lag})
	}
	for k := range rows.Rows {
		row, from := rows.Row(k), pairs.Data[k*pairs.Stride:]
		for j, source := range sources {
			row[j] = from[source]
		}
	}
	rows.ColRange(len(longer), rows.Cols).Copy(pairs.Block(extra, pairs.Cols-len(l.States), rows.Rows, len(l.States)))
	return rows
}

// Unbroken cuts an identification's rows (z, y) wherever a pair does not start where the one before it ended.
func Unbroken(outputs int, stretches ...linalg.Matrix) (unbroken []linalg.Matrix) {
	for _, rows := range stretches {
		from := 0
		for k := 1; k <= rows.Rows; k++ {
			if k == rows.Rows || !slices.Equal(rows.Row(k)[:outputs], rows.Row(k - 1)[rows.Cols-outputs:]) {
				unbroken = append(unbroken, rows.RowRange(from, k))
				from = k
			}
		}
	}
	return unbroken
}

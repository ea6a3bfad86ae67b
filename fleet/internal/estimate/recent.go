package estimate

import (
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/screen"
)

// Recent turns a stream's latest pairs back into rows, which can be fitted as any log is.
type Recent struct {
	layout  regressor.Layout
	entries []regressor.Entry
	// rows has a column for each of the layout's, and NaN at a gap.
	rows  linalg.Matrix
	blank []float64
	// dropped is of the rows that are no longer held.
	dropped *screen.Tally
	// dt is the sample time, or 0. The latest pair had this time and line.
	dt, time float64
	line     int
}

// NewRecent returns a Recent with no rows.
func NewRecent(layout regressor.Layout, dt float64) *Recent {
	columns := len(layout.Columns())
	blank := slices.Repeat([]float64{math.NaN()}, columns)
	return &Recent{
		layout: layout, entries: layout.Entries(), rows: linalg.Shaped(0, columns, nil), blank: blank,
		dropped: screen.NewTally(layout), dt: dt,
	}
}

// Rows counts the rows that are held.
func (r *Recent) Rows() int { return r.rows.Rows }

// Add takes the next pair.
func (r *Recent) Add(pair datasets.Pair) {
	for range r.rowsUpTo(pair) {
		r.rows.Rows, r.rows.Data = r.rows.Rows+1, append(r.rows.Data, r.blank...)
	}
	r.time, r.line = pair.Time, pair.Line
	last, states, latest := r.rows.Row(r.rows.Rows-1), len(r.layout.States), r.rows.Rows-1
	if r.layout.Imitation {
		copy(last[states:], pair.Y)
	} else {
		copy(last[copy(last, pair.Y):], pair.Drives)
		latest--
	}
	for i, entry := range r.entries {
		r.rows.Set(latest-entry.Lag, entry.Column, pair.Z[i])
	}
}

// rowsUpTo counts the rows that a pair adds. A fit fills short gaps, so each keeps its length. One whose length is not
// known is made too long for that.
func (r *Recent) rowsUpTo(pair datasets.Pair) int {
	own, since := r.layout.RowsPerPair(), float64(pair.Line-r.line)
	if steps := math.Round((pair.Time - r.time) / r.dt); r.dt > 0 && !math.IsNaN(steps) {
		since = steps
	}
	switch {
	case r.rows.Rows == 0:
		return own
	case pair.Follows && r.rows.Rows >= own:
		return 1
	case since > float64(own) && since <= float64(own+screen.LongestGap):
		return int(since)
	}
	return own + screen.LongestGap + 1
}

// Drop forgets so many of the oldest rows.
func (r *Recent) Drop(count int) {
	r.dropped.Add(r.rows.RowRange(0, count))
	r.rows.Rows, r.rows.Data = r.rows.Rows-count, slices.Delete(r.rows.Data, 0, count*r.rows.Cols)
}

// Notes are of all the rows that there have been.
func (r *Recent) Notes() screen.Notes { return r.dropped.With(r.rows) }

// Log returns the pairs that start in some of the rows, as a plant's log.
func (r *Recent) Log(plant string, from, to int) datasets.Trajectories {
	rows := r.rows.RowRange(from, min(to+r.layout.RowsPerPair()-1, r.rows.Rows))
	states, inputs := len(r.layout.States), len(r.layout.States)+len(r.layout.Inputs)
	return datasets.Trajectories{{
		Plant: plant, Dt: r.dt,
		States: rows.ColRange(0, states).Dense(), Inputs: rows.ColRange(states, inputs).Dense(),
		Disturbances: rows.ColRange(inputs, rows.Cols).Dense(),
	}}
}

// Package timebase puts a run's rows on one clock: it reads stamps, finds gaps, cuts a range of time, and resamples.
// It knows nothing of files, nor of what the columns mean.
package timebase

import (
	"math"
	"slices"
)

// Row is one instant of a run. Missing values are NaN.
// Steps that every row takes pass it by pointer, since copying it would cost as much as their work, and keep no such
// pointer.
type Row struct {
	Values []float64
	Place
}

// Place is where a row stands in its file and in time.
type Place struct {
	Line int
	Time float64
	// AfterGap says that the row does not follow from the one before.
	AfterGap bool
	// Lost counts the rows that the clock skipped in that gap, or is 0 if that is not known.
	Lost int
	// Filled says that some of its values were not logged.
	Filled bool
	// NewSegment is AfterGap, unless a clock runs on.
	NewSegment bool
	// Sparse says that the run's signals come in rows of their own, so that NaN is no reading, and not a missing one.
	Sparse bool
	// step is the run's usual one in seconds, or 0 if that is unknown.
	step float64
}

func (r Row) clone() Row {
	r.Values = slices.Clone(r.Values)
	return r
}

func whole(r Row) bool { return !slices.ContainsFunc(r.Values, math.IsNaN) }

package structure

import "github.com/kindred/kindred/internal/linalg"

// Holds says, in rows, how long a drive kept its first value, and the shortest and longest time between two of its
// steps.
type Holds struct{ First, steps, shortest, longest int }

// HoldsOf reads a drive's column.
func HoldsOf(rows linalg.Matrix, column int) Holds {
	h, values := Holds{First: rows.Rows, shortest: rows.Rows}, rows.Data[column:]
	for k, from := 1, 0; k < rows.Rows; k++ {
		if values[k*rows.Stride] == values[from*rows.Stride] {
			continue
		}
		if h.steps++; h.steps == 1 {
			h.First = k
		} else {
			h.shortest, h.longest = min(h.shortest, k-from), max(h.longest, k-from)
		}
		from = k
	}
	return h
}

// AreFew reports whether the steps are no more than a step test's. Between more, chance cannot pass for a response.
func (h Holds) AreFew() bool {
	const mostTestSteps = 3
	return h.steps <= mostTestSteps
}

// BeginWithTheLog reports whether the steps begin within the log, as in a test: they are few, or the wait before the
// first is longer than any between them. Otherwise the drive may have moved likewise before the log, and has enough
// steps to need no known start.
func (h Holds) BeginWithTheLog() bool {
	return h.AreFew() || h.First > h.longest
}

// MayEndJustBefore reports whether the drive's own pace puts a step within so many rows before its log. A step at the
// log's first row does no harm, since the origin has the value before it.
func (h Holds) MayEndJustBefore(reach int) bool {
	if h.BeginWithTheLog() {
		return false
	} else if h.First == h.longest {
		return h.shortest < reach
	}
	return h.shortest < h.First+reach
}

package innovations

import (
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// holds says, in rows, how long a drive kept its first value, and the shortest and longest time between two of its
// steps.
type holds struct{ steps, first, shortest, longest int }

func holdsOf(rows linalg.Matrix, column int) holds {
	h, values := holds{first: rows.Rows, shortest: rows.Rows}, rows.Data[column:]
	for k, from := 1, 0; k < rows.Rows; k++ {
		if values[k*rows.Stride] == values[from*rows.Stride] {
			continue
		}
		if h.steps++; h.steps == 1 {
			h.first = k
		} else {
			h.shortest, h.longest = min(h.shortest, k-from), max(h.longest, k-from)
		}
		from = k
	}
	return h
}

// beginWithTheLog reports whether the steps begin within the log, as in a test: they are few, or the wait before the
// first is longer than any between them. Otherwise the drive may have moved likewise before the log, and has enough
// steps to need no known start.
func (h holds) beginWithTheLog() bool {
	return h.steps <= structure.MostTestSteps || h.first > h.longest
}

// mayEndJustBefore reports whether the drive's own pace puts a step within so many rows before its log. A step at the
// log's first row does no harm, since the origin has the value before it.
func (h holds) mayEndJustBefore(reach int) bool {
	if h.beginWithTheLog() {
		return false
	} else if h.first == h.longest {
		return h.shortest < reach
	}
	return h.shortest < h.first+reach
}

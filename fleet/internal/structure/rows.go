package structure

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Rows are stretches of a plant's consecutive pairs (z, y), in standard units and without any terms.
// They must not be changed, and are safe for concurrent use.
type Rows struct {
	Layout    regressor.Layout
	Units     Units
	Stretches []linalg.Matrix
	// AfterLoad is 0, or the index of a stretch that goes on from the one before it, where an unlogged load arrives.
	// Its state and its level are its own, but the drives that are on their way are known.
	AfterLoad int
	// Runs counts the separate logs that the stretches are from, or is 0 if that is not known.
	Runs int

	mutex sync.Mutex
	// longer caches the latest result of Lagged.
	longer     []linalg.Matrix
	longerLags int
	// logs caches Logs with no feedthrough, and within caches the latest result of Within.
	logs   []linalg.Matrix
	within *Rows
	budget int
}

// With returns other stretches in the same layout and units.
func (r *Rows) With(stretches []linalg.Matrix) *Rows {
	return &Rows{Layout: r.Layout, Units: r.Units, Stretches: stretches}
}

// Pairs counts the pairs in some stretches.
func Pairs(stretches []linalg.Matrix) (count int) {
	for _, rows := range stretches {
		count += rows.Rows
	}
	return count
}

// Longest counts the pairs of the longest stretch, which a load does not end.
func (r *Rows) Longest() (pairs int) {
	for i, stretch := range r.Stretches {
		if i > 0 && i == r.AfterLoad {
			stretch.Rows += r.Stretches[i-1].Rows
		}
		pairs = max(pairs, stretch.Rows)
	}
	return pairs
}

// Lagged returns the stretches with so many lags, or with the layout's if those are more. Each stretch loses its first
// pairs, which lack that history.
func (r *Rows) Lagged(lags int) []linalg.Matrix {
	if lags <= r.Layout.Lags {
		return r.Stretches
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.longerLags != lags {
		r.longer, r.longerLags = nil, lags
		for _, rows := range r.Stretches {
			r.longer = append(r.longer, r.Layout.Lengthen(rows, lags))
		}
	}
	return r.longer
}

// Logs turns stretches with one lag into rows of the outputs and then the drives. No pair holds the last row's drives,
// so they repeat the row before. With feedthrough they would matter, and the last row is left out.
func (r *Rows) Logs(feedthrough bool) (logs []linalg.Matrix) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.logs != nil && !feedthrough {
		return r.logs
	}
	for _, pairs := range r.Stretches {
		rows := pairs.ColRange(0, pairs.Cols-len(r.Layout.States))
		if last := rows.Rows - 1; !feedthrough {
			rows = linalg.Stacked(rows, rows.RowRange(last, last+1))
			copy(rows.Row(last+1), pairs.Row(last)[rows.Cols:])
		}
		logs = append(logs, rows)
	}
	if !feedthrough {
		r.logs = logs
	}
	return logs
}

// Rejoined takes a log for each stretch, and returns the log after a load with the rows that lead up to it.
func (r *Rows) Rejoined(logs []linalg.Matrix) (log linalg.Matrix, leadUp int) {
	leadUp = r.Stretches[r.AfterLoad-1].Rows
	return linalg.Stacked(logs[r.AfterLoad-1].RowRange(0, leadUp), logs[r.AfterLoad]), leadUp
}

// PickColumns returns some columns of each log. It makes no copy where all the columns are picked.
func PickColumns(logs []linalg.Matrix, columns []int) (picked []linalg.Matrix) {
	for _, log := range logs {
		if !slices.Equal(columns, linalg.Indices(log.Cols)) {
			log = log.Pick(linalg.Indices(log.Rows), columns)
		}
		picked = append(picked, log)
	}
	return picked
}

// Within returns an evenly spread part of the rows with about so many pairs, or all the rows for a budget of 0.
func (r *Rows) Within(budget int) *Rows {
	total := Pairs(r.Stretches)
	if budget == 0 || total <= budget {
		return r
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.budget == budget {
		return r.within
	}
	stretches := slices.Clone(linalg.EvenlySpaced(r.Stretches, 1+len(r.Stretches)*budget/total))
	share := min(float64(budget)/float64(Pairs(stretches)), 1)
	for i, rows := range stretches {
		length := int(math.Ceil(share * float64(rows.Rows)))
		// A test that is logged fast may wait for longer than that before its first step.
		from := 0
		if still := r.stillPairs(rows); 2*still > length && still < rows.Rows {
			from = min(still-length/8, rows.Rows-length)
		}
		stretches[i] = rows.RowRange(from, from+length)
	}
	r.within, r.budget = r.With(stretches), budget
	r.within.Runs = min(r.Runs, len(stretches))
	return r.within
}

// stillPairs counts the first pairs of a stretch, in which no drive has moved.
func (r *Rows) stillPairs(stretch linalg.Matrix) (count int) {
	count = stretch.Rows
	for drive := range r.Layout.Drives() {
		count = min(count, HoldsOf(stretch, r.Layout.StateSize()+drive).First)
	}
	return count
}

// Motion is the mean variance of the outputs within the stretches.
func (r *Rows) Motion() float64 {
	sum, outputs := 0.0, len(r.Layout.States)
	for _, rows := range r.Stretches {
		sum += float64(rows.Rows) * floats.Sum(rows.ColRange(rows.Cols-outputs, rows.Cols).Variances())
	}
	return sum / float64(Pairs(r.Stretches)*outputs)
}

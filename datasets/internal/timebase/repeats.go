package timebase

import (
	"cmp"
	"math"
	"slices"
)

// isCopy reports whether a row says just what another does, at the same time.
func isCopy(r, of Row) bool {
	return r.Time == of.Time && sameValues(r, of)
}

func sameValues(r, other Row) bool {
	return slices.EqualFunc(r.Values, other.Values, func(a, b float64) bool { return cmp.Compare(a, b) == 0 })
}

// writesCopies reports whether rows that share a stamp are one sample, written again. Under a clock that is only too
// coarse for its rows, values change within a stamp as well as between stamps.
func writesCopies(rows []Row) bool {
	const rarely = 20
	copies, within, between := 0, 0, 0
	for i := 1; i < len(rows); i++ {
		switch r, before := rows[i], rows[i-1]; {
		case isCopy(r, before):
			copies++
		case r.Time == before.Time:
			within++
		case !sameValues(r, before):
			between++
		}
	}
	return copies > 0 && rarely*within < between
}

// coarseSteps returns the step between the stamps of a clock that gives several rows each, and that between those rows.
// Both are 0 unless the stamps have about as many rows each.
func coarseSteps(rows []Row) (tick, step float64) {
	var ticks, counts []float64
	for i, began := 1, 0; i < len(rows); i++ {
		if rise := rows[i].Time - rows[i-1].Time; rise > 0 {
			// The first stamp's rows may have begun before the log did.
			if began > 0 {
				ticks, counts = append(ticks, rise), append(counts, float64(i-began))
			}
			began = i
		}
	}
	if len(ticks) < fewestSteady {
		return 0, 0
	}
	tick, _ = usualOf(slices.Sorted(slices.Values(ticks)))
	count, _ := usualOf(slices.Sorted(slices.Values(counts)))
	var regular, total float64
	for i, own := range counts {
		if math.Abs(own-count) <= max(1, onGrid*count) && math.Abs(ticks[i]-tick) < onGrid*tick {
			regular, total = regular+1, total+own
		}
	}
	if regular < steadyShare*float64(len(counts)) {
		return 0, 0
	}
	return tick, tick * regular / total
}

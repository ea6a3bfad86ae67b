package screen

import (
	"math"
	"slices"
	"sort"

	"github.com/kindred/kindred/internal/linalg"
)

const (
	// A column is looked at closely only if its largest step is lumpyRatio times its mean one.
	// White noise reaches about 5.
	lumpyRatio = 8
	// A spike leaps by spikeRatio times the column's usual step, and is back within longestSpike rows.
	spikeRatio, longestSpike = 4, 8
	// bulkShare of a column's values or steps lie within its usual ones, at each end.
	bulkShare = 0.9
	// fewestRows is the least from which anything is usual.
	fewestRows = 8
)

// span is a range of values.
type span struct{ low, high float64 }

var noSpan = span{math.Inf(1), math.Inf(-1)}

func (s *span) include(v float64) {
	if v < s.low {
		s.low = v
	}
	if v > s.high {
		s.high = v
	}
}

func (s span) grosslyExcludes(v float64) bool {
	return s.low <= s.high && max(v-s.high, s.low-v) > grossRanges*(s.high-s.low)
}

// chunk is consecutive rows of a run.
type chunk struct {
	imitation bool
	states    int
	rows      linalg.Matrix
	afterGap  []bool
	// ranges holds each column's over the run so far, without its gross excursions.
	ranges []span
}

// excursion is the rows from..to−1 of a column, which leap away from an ordinary value and back.
type excursion struct {
	column, from, to int
	ordinary         float64
	// gross says that it lies far outside all the column's other values.
	gross bool
	// atEnd says that it has rows on one side only.
	atEnd   bool
	verdict verdict
}

// excursions returns the excursions of every column, and widens the ranges.
func (c *chunk) excursions() (found []excursion) {
	// rangeRows of a smooth column show its range well enough.
	const rangeRows = 64
	count := float64(c.rows.Rows)
	sums, largest := c.rows.Steps()
	for column, sum := range sums {
		// A missing value makes the sum NaN, and may hide a step.
		if c.rows.Rows >= fewestRows && !(largest[column]*count <= min(lumpyRatio, count/4)*sum) {
			found = append(found, c.excursionsOf(column)...)
			continue
		}
		for k := 0; k < c.rows.Rows; k += 1 + c.rows.Rows/rangeRows {
			c.ranges[column].include(c.rows.Data[k*c.rows.Cols+column])
		}
	}
	return found
}

func (c *chunk) excursionsOf(column int) (found []excursion) {
	var places []int
	var values []float64
	for k, v := range c.rows.Col(column) {
		if !math.IsNaN(v) {
			places, values = append(places, k), append(values, v)
		}
	}
	if len(values) < fewestRows {
		return nil
	}
	usual := usualStep(values, column >= c.states)
	away := farCells(values, usual)
	markSpikes(away, values, spikeRatio*usual)
	for end, inner := range map[int]int{0: 1, len(values) - 1: len(values) - 2} {
		away[end] = away[end] || !away[inner] && math.Abs(values[end]-values[inner]) > spikeRatio*usual
	}
	for k, v := range values {
		if !away[k] {
			c.ranges[column].include(v)
		}
	}
	others := c.ranges[column]
	for from := 0; from < len(values); from++ {
		if !away[from] {
			continue
		}
		length := slices.Index(away[from:], false)
		if length < 0 {
			length = len(values) - from
		}
		to, isShort := from+length, length <= longestSpike
		e := excursion{column: column, from: places[from], to: places[to-1] + 1}
		e.gross = slices.ContainsFunc(values[from:to], others.grosslyExcludes)
		// A real state fades back, where a wild one leaps. At either end of the rows that does not show.
		e.atEnd = from == 0 || to == len(values)
		counts := length < len(values) && (isShort || e.gross)
		if !e.atEnd {
			counts = counts && 2*math.Abs(values[to]-values[to-1]) > math.Abs(values[to-1]-values[from-1])
		} else if column >= c.states && !c.imitation {
			// An input that is otherwise constant is at a step's other level, and one in the last row is never used.
			counts = counts && others.low < others.high && from < len(values)-1 && !(from == 0 && risesFromRest(values[:to+1]))
		} else if !isShort {
			counts = counts && slices.Min(values[from:to]) == slices.Max(values[from:to])
		}
		if counts {
			e.ordinary = (values[neighbour(from-1, to, len(values))] + values[neighbour(to, from-1, len(values))]) / 2
			found = append(found, e)
		}
		if !counts || !e.gross || e.atEnd && !isShort {
			c.ranges[column].include(slices.Min(values[from:to]))
			c.ranges[column].include(slices.Max(values[from:to]))
		}
		from = to
	}
	return found
}

// risesFromRest says that values lie between zero and the last of them, as at the start of a step test.
func risesFromRest(values []float64) bool {
	level := values[len(values)-1]
	return slices.Min(values) >= min(0, level) && slices.Max(values) <= max(0, level)
}

// neighbour returns a place, or the other if that is past an end.
func neighbour(place, other, length int) int {
	if place < 0 || place >= length {
		return other
	}
	return place
}

// usualStep is at least the column's resolution, so that a sensor's last digit is no leap. An input that is
// constant but for one pulse has none.
func usualStep(values []float64, isInput bool) float64 {
	steps := make([]float64, len(values)-1)
	for k := range steps {
		steps[k] = math.Abs(values[k+1] - values[k])
	}
	slices.Sort(steps)
	moves := len(steps) - sort.SearchFloat64s(steps, math.SmallestNonzeroFloat64)
	if moves == 0 || isInput && moves <= 2 {
		return 0
	}
	// A spike makes two steps, which must not be usual however short the log.
	return steps[max(min(int(bulkShare*float64(len(steps))), len(steps)-3), len(steps)-moves)]
}

func farCells(values []float64, usualStep float64) []bool {
	sorted := slices.Sorted(slices.Values(values))
	tail := max(1, int((1-bulkShare)*float64(len(values))))
	bulk := span{sorted[tail] - usualStep/2, sorted[len(sorted)-1-tail] + usualStep/2}
	far := make([]bool, len(values))
	for k, v := range values {
		far[k] = bulk.grosslyExcludes(v)
	}
	return far
}

// markSpikes marks the values that leap from the one before, and then leap most of the way back.
func markSpikes(marks []bool, values []float64, leap float64) {
	const leftOver = 0.25
	for from := 1; from < len(values); from++ {
		size := math.Abs(values[from] - values[from-1])
		if size <= leap || marks[from-1] {
			continue
		}
		for to := from + 1; to <= min(from+longestSpike, len(values)-1); to++ {
			if math.Abs(values[to]-values[from-1]) > leftOver*size {
				continue
			}
			if math.Abs(values[to]-values[to-1]) > max(leap, size/2) {
				for ; from < to; from++ {
					marks[from] = true
				}
			}
			break
		}
	}
}

package screen

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/internal/linalg"
)

// A filter starts afresh after a gap, and knows neither its state nor the inputs that are on their way. A few lost rows
// in a hundred would so leave nothing of a slow plant's test, though the rows around them say what they held.

// Bridger is a consumer of pairs that may want short gaps filled.
type Bridger interface{ Bridges() bool }

// LongestGap is the most rows in a row that [Bridge] fills.
const LongestGap = 16

// gap is the rows from..to−1, each of which lacks a value. The rows on either side lack none.
type gap struct{ from, to int }

// Bridge fills the short gaps in some rows of an identification, whose first so many columns are measured. A gap stays
// as it is if the plant or its drives did something in it that the rows around it do not show.
func Bridge(rows linalg.Matrix, states int, afterGap []bool) {
	lacks := make([]bool, rows.Rows)
	for k := range lacks {
		lacks[k] = math.IsNaN(floats.Sum(rows.Row(k)))
	}
	filled, gaps := rows.Clone(), shortGaps(lacks, afterGap)
	for column := 0; column < rows.Cols && gaps != nil; column++ {
		s := newSeries(rows.Col(column), column >= states)
		for _, g := range gaps {
			s.fill(g)
		}
		filled.ColRange(column, column+1).Copy(linalg.Shaped(rows.Rows, 1, s.values))
	}
	r, isJudged := (&chunk{states: states, rows: rows, afterGap: afterGap}).regress(filled, lacks)
	for _, g := range gaps {
		own := filled.RowRange(g.from, g.to)
		if isJudged && own.Finite() && r.largestError(g.from-1, g.to) <= ordinaryError {
			rows.RowRange(g.from, g.to).Copy(own)
		}
	}
}

func shortGaps(lacks, afterGap []bool) (gaps []gap) {
	for from, to := 0, 0; from < len(lacks); from = to + 1 {
		for to = from; to < len(lacks) && lacks[to]; {
			to++
		}
		if from > 0 && from < to && to < len(lacks) && to-from <= LongestGap && !slices.Contains(afterGap[from:to+1], true) {
			gaps = append(gaps, gap{from, to})
		}
	}
	return gaps
}

// series is a column whose gaps are being filled.
type series struct {
	values  []float64
	isDrive bool
	// holds says that most rows repeat the one before, as with steps or a slow sensor.
	holds        bool
	mean, spread float64
	// moves has the mean change across each number of rows.
	moves [LongestGap + 2]float64
}

func newSeries(values []float64, isDrive bool) *series {
	s := &series{values: values, isDrive: isDrive}
	s.mean, s.spread = stat.PopMeanStdDev(slices.DeleteFunc(slices.Clone(values), math.IsNaN), nil)
	for span := 1; span < len(s.moves); span++ {
		var changes []float64
		for k := span; k < len(values); k++ {
			if change := math.Abs(values[k] - values[k-span]); !math.IsNaN(change) {
				changes = append(changes, change)
			}
		}
		if s.moves[span] = stat.Mean(changes, nil); span == 1 {
			s.holds = 2*floats.Count(func(change float64) bool { return change == 0 }, changes) > len(changes)
		}
	}
	return s
}

// fill gives the series a value in each row of a gap, where it can.
func (s *series) fill(g gap) {
	for from, to := g.from-1, g.from; to <= g.to; to++ {
		if !math.IsNaN(s.values[to]) {
			s.between(from, to)
			from = to
		}
	}
}

// between fills the rows between two that were logged.
func (s *series) between(from, to int) {
	// A step that is put in the middle of up to sureSpan rows is at most one row off. Across more, a drive must not move
	// by over calmShare of its spread.
	const sureSpan, calmShare = 3, 0.5
	first, last, span := s.values[from], s.values[to], to-from
	if s.isDrive && span > sureSpan && !(max(math.Abs(last-first), s.moves[span]) <= calmShare*s.spread) {
		return
	}
	for k := from + 1; k < to; k++ {
		share := float64(k-from) / float64(span)
		switch {
		// In the very middle, a drive moves early and a reading late, so that a dead time errs on the safe side.
		case s.holds && (share > 0.5 || share == 0.5 && s.isDrive):
			s.values[k] = last
		case s.holds:
			s.values[k] = first
		case s.isDrive && s.moves[1] > s.spread:
			// Its neighbours say nothing of it, and to follow them would shrink the gain.
			s.values[k] = s.mean
		default:
			s.values[k] = first + share*(last-first)
		}
	}
}

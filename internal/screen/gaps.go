package screen

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/internal/linalg"
)

// A filter starts afresh after a gap, and knows neither its state nor the inputs that are on their way. A few lost rows
// in a hundred would so leave nothing of a slow plant's test, though the rows around them say what they held.

// Bridger is a consumer of pairs that may want short gaps filled.
type Bridger interface{ Bridges() bool }

// Bridging makes a [Bridger] of a consumer that embeds it.
type Bridging bool

// Bridges implements [Bridger].
func (b Bridging) Bridges() bool { return bool(b) }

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
	// logged has none of the values that are filled in.
	values, logged []float64
	isDrive        bool
	// holds says that most rows repeat the one before, as with steps or a slow sensor.
	holds        bool
	mean, spread float64
	// noise is the standard deviation of white noise that would bend it as much from row to row.
	noise float64
	// moves has the mean change across each number of rows.
	moves [LongestGap + 2]float64
}

func newSeries(values []float64, isDrive bool) *series {
	s := &series{values: slices.Clone(values), logged: values, isDrive: isDrive}
	var bends []float64
	for k := 2; k < len(values); k++ {
		bends = append(bends, math.Abs(values[k]-2*values[k-1]+values[k-2]))
	}
	s.noise = stat.Mean(slices.DeleteFunc(bends, math.IsNaN), nil) / math.Sqrt(12/math.Pi)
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
	// A step or a bend that is put in the middle of up to sureSpan rows is at most one row off.
	const sureSpan = 3
	first, last, span := s.values[from], s.values[to], to-from
	if span > sureSpan && !s.isPlain(from, to) {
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

// isPlain reports whether a drive is calm between two rows, or a reading goes on as it did before. A line across the
// start of a response would pass for a shorter dead time.
func (s *series) isPlain(from, to int) bool {
	const calmShare = 0.5
	span := to - from
	if s.isDrive {
		return max(math.Abs(s.values[to]-s.values[from]), s.moves[span]) <= calmShare*s.spread
	}
	isStraight, slopes := s.lineIn(from-span, to+span)
	_, didSlope := s.lineIn(from-2*span, from)
	return isStraight && (didSlope || !slopes)
}

// lineIn tests, at 1%, whether the readings from one row to another lie on a straight line, and whether that slopes.
func (s *series) lineIn(from, to int) (isStraight, slopes bool) {
	const size = 0.01
	var times, values []float64
	for k := max(from, 0); k <= min(to, len(s.logged)-1); k++ {
		if !math.IsNaN(s.logged[k]) {
			times, values = append(times, float64(k)), append(values, s.logged[k])
		}
	}
	if len(values) < 3 {
		return false, false
	}
	byChance := func(degrees int) float64 {
		return s.noise * s.noise * distuv.ChiSquared{K: float64(degrees)}.Quantile(1-size)
	}
	_, slope := stat.LinearRegression(times, values, nil, false)
	count := float64(len(values))
	explained := count * slope * slope * stat.PopVariance(times, nil)
	return count*stat.PopVariance(values, nil)-explained <= byChance(len(values)-2), explained > byChance(1)
}

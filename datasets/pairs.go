package datasets

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Pair is one sample of the regression. Z and Y are overwritten by the next pair.
type Pair struct {
	Z, Y []float64
	// Line is where Y stands in its file, or its row in a trajectory, from 1.
	Line int
	// Time is the time of Y, in seconds or else in the clock's ticks. It is NaN with no clock.
	Time float64
	// Follows says that the pair before this one was the step before it.
	Follows bool
	// Drives holds, for identification, the inputs and disturbances in the row of Y. One that is missing there is NaN.
	Drives []float64
	// Filled says that a row of the pair was filled in, to carry a hidden state across a short gap. Only a fit and its
	// forecasts get such pairs.
	Filled bool
}

// pairer turns the rows of one run into pairs.
type pairer struct {
	consumer Consumer
	history  *regressor.History
	// A pair needs so many rows. Of the latest, joined are consecutive, whole lack no value, tame are not wild, and
	// logged were not filled in.
	needed, joined, whole, tame, logged int
	// leftOut counts the pairs that needed a wild row.
	leftOut int
	// follows is the next pair's Follows.
	follows bool
	counts  Counts
	names   []string
	// lacking is a channel that was missing before the first whole pair, or −1.
	lacking int
	layout  regressor.Layout
	// lines holds those of the latest rows, in a ring, if there are terms.
	lines []int
}

func newPairer(layout Layout, consumer Consumer) *pairer {
	regression := layout.regression()
	p := &pairer{
		consumer: consumer, history: regression.NewHistory(), needed: regression.RowsPerPair(),
		counts: Counts{Runs: 1}, names: layout.All(), lacking: -1, layout: regression,
	}
	if regression.HasTerms() {
		p.lines = make([]int, p.needed)
	}
	return p
}

func (p *pairer) add(values []float64, r *timebase.Place, wild bool) error {
	p.counts.Rows++
	if r.AfterGap {
		p.counts.Gaps++
		p.joined, p.follows = 0, false
	}
	p.history.Push(values)
	if p.lines != nil {
		p.lines[p.counts.Rows%len(p.lines)] = r.Line
	}
	p.joined++
	p.whole++
	p.tame++
	if p.logged++; r.Filled {
		p.logged = 0
	}
	if wild {
		p.tame = 0
	}
	if math.IsNaN(floats.Sum(values)) {
		p.whole = 0
	}
	if p.joined < p.needed {
		return nil
	}
	z, y := p.history.Pair()
	if p.whole < p.needed && math.IsNaN(floats.Norm(z[:p.layout.LinearWidth()], 1)+floats.Dot(y, y)) {
		p.counts.Dropped++
		if p.counts.Pairs == 0 {
			p.lacking = max(p.lacking, slices.IndexFunc(values, math.IsNaN))
		}
		p.follows = false
		return nil
	}
	p.counts.Pairs++
	if p.tame < p.needed {
		p.leftOut++
		p.follows = false
		return nil
	}
	if p.lines != nil {
		if err := p.checkTerms(z); err != nil {
			return err
		}
	}
	follows := p.follows
	p.follows = true
	return p.consumer.Add(Pair{z, y, r.Line, r.Time, follows, p.history.Drives(), p.logged < p.needed})
}

// addAtOnce takes the rest of some rows, of which the first pair has just been added, and reports true.
// It does nothing if any of them needs a closer look, or if the consumer wants its pairs one by one.
func (p *pairer) addAtOnce(rows linalg.Matrix, places []timebase.Place, wild []bool) bool {
	consumer, gathers := p.consumer.(regressor.Gatherer)
	if !gathers || !p.follows || p.lines != nil || slices.Contains(wild, true) ||
		slices.ContainsFunc(places[1:], func(place timebase.Place) bool { return place.AfterGap }) ||
		!(rows.Norm() <= largestValue/2) || !consumer.Gather(p.history.StretchOf(rows.RowRange(1, rows.Rows))) {
		return false
	}
	count := rows.Rows - p.needed
	p.counts.add(Counts{Rows: count, Pairs: count})
	p.joined, p.whole, p.tame, p.logged = p.joined+count, p.whole+count, p.tame+count, p.logged+count
	for k := count; k < rows.Rows; k++ {
		p.history.Push(rows.Row(k))
	}
	return true
}

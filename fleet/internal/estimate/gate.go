package estimate

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/screen"
)

const (
	// A value is suspect if it lies farSpreads of its column's standard deviations from where that has been, and the fit
	// then misses by wildError standard deviations. At absurdSpreads it is wild, whatever the fit says.
	farSpreads, absurdSpreads, wildError = 10, 1000, 6
	// followedShare is how much of a suspect's effect the plant must show, for it to be real.
	followedShare = 0.15
	// A value that is still there after longestBurst rows, and is not absurd, is where the plant now is.
	longestBurst = 8
	// term stands for the column of an entry that holds one. It is no cell, so it is never the wild one.
	term = -1
)

// Gate keeps wild cells out of a stream's fit. It cannot wait for many rows as package screen does, but it has a fit
// that knows what the plant should do. A suspect regressor is wild if the outputs do not follow it. A suspect
// output is held for one sample, and is wild if it then leaps back or stays frozen.
type Gate struct {
	// centre and spreads have an entry for each of z and then y, and noise has one for each of y. All three follow the
	// stream.
	centre, spreads, noise []float64
	// usual holds the fleet's spreads, which are a floor on the stream's.
	usual []float64
	// entries names the columns likewise, with lags counted from the row of y.
	entries []regressor.Entry
	names   []string
	// open says that some ordinary pair has come. Until then it may be the centre that is far off.
	open bool
	// shut counts the pairs that the latest wild cell has cost, up to longest.
	shut, longest int
	// held is a pair that waits for the next to show whether its entry suspect is wild. If suspect is −1, none waits.
	held     datasets.Pair
	suspect  int
	admitted []datasets.Pair
	notes    screen.Notes
}

// NewGate starts from the mean of z, the spreads of z and y in the fleet, and the variances of the noise.
func NewGate(fit arx.Fit, mean, spreads, noise []float64) Gate {
	layout := fit.Layout
	g := Gate{
		centre:  slices.Concat(mean, floats.AddTo(make([]float64, len(noise)), fit.M.MulVec(mean), fit.Offset)),
		spreads: slices.Clone(spreads), usual: spreads, noise: slices.Clone(noise),
		entries: layout.Entries(), names: layout.Columns(), longest: longestBurst + layout.RowsPerPair(), suspect: -1,
	}
	for i := range g.entries {
		if !layout.Imitation {
			g.entries[i].Lag++
		}
	}
	g.entries = append(g.entries, slices.Repeat([]regressor.Entry{{Column: term}}, layout.Width()-len(g.entries))...)
	for _, name := range layout.Outputs() {
		g.entries = append(g.entries, regressor.Entry{Column: slices.Index(g.names, name)})
	}
	return g
}

// Pass takes a pair with the fit's prediction, and the variance of that as a multiple of the noise's.
// It returns the pairs to fit now, until the next call, and any cell that it has just found wild.
func (g *Gate) Pass(pair datasets.Pair, predicted []float64,
	variance float64) (admitted []datasets.Pair, wild *screen.Cell) {
	g.admitted = g.admitted[:0]
	if suspect := g.suspect; suspect >= 0 {
		g.suspect = -1
		then, now := valueOf(g.held, suspect)-g.centre[suspect], valueOf(pair, suspect)-g.centre[suspect]
		if now != then && math.Abs(now) > followedShare*math.Abs(then) {
			g.admitted, g.shut = append(g.admitted, g.held), g.longest
		} else {
			wild = g.turnAway(g.held, suspect)
		}
	}
	worst, distance := g.furthest(pair)
	surprise, isFollowed := g.surprise(pair, predicted, variance)
	isSuspect := distance > farSpreads && surprise > wildError && g.shut < g.longest && len(g.admitted) == 0
	switch isOutput := worst >= len(pair.Z); {
	case distance > absurdSpreads && g.open, isSuspect && (g.shut > 0 || !isOutput && !isFollowed):
		return g.admitted, cmp.Or(g.turnAway(pair, worst), wild)
	case isSuspect && isOutput:
		g.held = datasets.Pair{Z: append(g.held.Z[:0], pair.Z...), Y: append(g.held.Y[:0], pair.Y...), Line: pair.Line}
		g.held.Follows = pair.Follows
		g.suspect = worst
		return g.admitted, wild
	case distance <= farSpreads:
		g.open, g.shut = true, 0
	}
	g.follow(pair, predicted, variance)
	g.admitted = append(g.admitted, pair)
	return g.admitted, wild
}

// LeftOut counts the pairs that have not been admitted.
func (g *Gate) LeftOut() int { return g.notes.LeftOut + min(g.suspect+1, 1) }

// Notes says what was left out. A pair that is still held counts as wild.
func (g Gate) Notes() screen.Notes {
	if g.suspect >= 0 {
		g.notes.Wild.First = slices.Clip(g.notes.Wild.First)
		g.turnAway(g.held, g.suspect)
	}
	return g.notes
}

func valueOf(pair datasets.Pair, entry int) float64 {
	if entry < len(pair.Z) {
		return pair.Z[entry]
	}
	return pair.Y[entry-len(pair.Z)]
}

func (g *Gate) furthest(pair datasets.Pair) (entry int, distance float64) {
	for i, centre := range g.centre {
		own := math.Abs(valueOf(pair, i)-centre) / max(g.spreads[i], g.usual[i])
		if own > distance && g.entries[i].Column != term {
			entry, distance = i, own
		}
	}
	return entry, distance
}

// surprise returns the largest error in standard deviations, and reports whether that output left its usual range as
// predicted.
func (g *Gate) surprise(pair datasets.Pair, predicted []float64, variance float64) (largest float64, isFollowed bool) {
	const usualRange = 4
	for i, measured := range pair.Y {
		if own := math.Abs(measured-predicted[i]) / math.Sqrt(g.noise[i]*variance); own > largest {
			at := len(pair.Z) + i
			moved := math.Abs(measured - g.centre[at])
			largest, isFollowed = own, moved > max(followedShare*math.Abs(predicted[i]-g.centre[at]),
				usualRange*max(g.spreads[at], g.usual[at]))
		}
	}
	return largest, isFollowed
}

// turnAway leaves a pair out. It returns the wild cell, but only for the first of the pairs that the cell spoils.
func (g *Gate) turnAway(pair datasets.Pair, entry int) *screen.Cell {
	g.notes.LeftOut++
	g.shut++
	if g.shut > 1 {
		return nil
	}
	cell := screen.Cell{
		Line: max(pair.Line-g.entries[entry].Lag, 0), Column: g.names[g.entries[entry].Column], Value: valueOf(pair, entry),
	}
	g.notes.Wild.Add(cell)
	return &cell
}

func (g *Gate) follow(pair datasets.Pair, predicted []float64, variance float64) {
	for i := range g.centre {
		gap := valueOf(pair, i) - g.centre[i]
		g.centre[i] += gap / recentSamples
		g.spreads[i] += (math.Abs(gap) - g.spreads[i]) / recentSamples
	}
	for i, measured := range pair.Y {
		g.noise[i] += ((measured-predicted[i])*(measured-predicted[i])/variance - g.noise[i]) / recentSamples
	}
}

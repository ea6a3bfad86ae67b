package estimate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/screen"
)

const (
	// A value is far out at farSpreads of its column's standard deviations from where that has been.
	// It is wild if the fit then misses by wildError standard deviations, or in any case at absurdSpreads.
	farSpreads, absurdSpreads, wildError = 10, 1000, 6
	// A value that is still there after longestBurst rows, and is not absurd, is where the plant now is.
	longestBurst = 8
)

// Gate keeps wild cells out of a stream's fit. It cannot wait for later rows as package screen
// does, but it has a fit that knows what the plant should do.
type Gate struct {
	// centre and spreads have an entry for each of z and then y, and noise one for each of y. They follow the stream.
	centre, spreads, noise []float64
	// usual holds the fleet's spreads, under which the stream's own do not count.
	usual []float64
	// entries names the columns likewise.
	entries []regressor.Entry
	names   []string
	// shut counts the latest pairs that were all turned away.
	shut, longest int
	// open says that some ordinary pair has come.
	open  bool
	Notes screen.Notes
}

// NewGate starts from the mean of z, the spreads of z and y in the fleet, and the variances of the noise.
func NewGate(fit lagged.Fit, mean, spreads, noise []float64) Gate {
	layout := fit.Layout
	g := Gate{
		centre:  slices.Concat(mean, floats.AddTo(make([]float64, len(noise)), fit.M.MulVec(mean), fit.Offset)),
		spreads: slices.Clone(spreads), usual: spreads, noise: slices.Clone(noise),
		entries: layout.Entries(), names: layout.Columns(), longest: longestBurst + layout.RowsPerPair(),
	}
	for i := range g.entries {
		if !layout.Imitation {
			g.entries[i].Lag++
		}
	}
	for _, name := range layout.Outputs() {
		g.entries = append(g.entries, regressor.Entry{Column: slices.Index(g.names, name)})
	}
	return g
}

// Admits takes a pair with the fit's prediction, and the variance of that as a multiple of the noise's.
// It returns the wild cell for the first of the pairs that one spoils.
func (g *Gate) Admits(pair datasets.Pair, predicted []float64, variance float64) (bool, *screen.Cell) {
	worst, distance, surprise := 0, 0.0, 0.0
	for i := range g.centre {
		if own := math.Abs(valueOf(pair, i)-g.centre[i]) / max(g.spreads[i], g.usual[i]); own > distance {
			worst, distance = i, own
		}
	}
	for i, measured := range pair.Y {
		surprise = max(surprise, math.Abs(measured-predicted[i])/math.Sqrt(g.noise[i]*variance))
	}
	// Before any pair has been let in, it may be the starting point that is far off.
	isAbsurd := distance > absurdSpreads && g.open
	if !isAbsurd && !(distance > farSpreads && surprise > wildError && g.shut < g.longest) {
		g.open = g.open || distance <= farSpreads
		g.follow(pair, predicted, variance)
		if distance <= farSpreads {
			g.shut = 0
		}
		return true, nil
	}
	g.Notes.LeftOut++
	g.shut++
	if g.shut > 1 {
		return false, nil
	}
	cell := screen.Cell{Line: max(pair.Line-g.entries[worst].Lag, 0), Column: g.names[g.entries[worst].Column], Value: valueOf(pair, worst)}
	g.Notes.Wild.Add(cell)
	return false, &cell
}

func valueOf(pair datasets.Pair, entry int) float64 {
	if entry < len(pair.Z) {
		return pair.Z[entry]
	}
	return pair.Y[entry-len(pair.Z)]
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

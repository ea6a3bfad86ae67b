package replay

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// Linearise implements [structure.Problem], as do the methods that follow. A replay goes back to the log every so many
// leads. Each state's strays are weighed by the fleet's variance, and not by the expert's own, which a short log can
// fit away.
func (d demonstrations) Linearise(o structure.Objective, theta []float64, inDetail bool) structure.Normal {
	const mostSpans = 48
	states, width, pairs := len(d.Layout.States), 1+len(theta), structure.Pairs(d.stretches)
	run, squares, weights := d.start(d.gainOf(theta), width), linalg.New(1, states), slices.Repeat([]float64{1}, states)
	for i := 0; i < states && o.Variances.Rows > 0; i++ {
		weights[i] = 1 / math.Sqrt(o.Variances.At(0, i))
	}
	// Each row has a stray and its derivatives.
	all := linalg.Shaped(0, width, make([]float64, 0, pairs*states*width))
	for _, rows := range d.stretches {
		for k := range rows.Rows {
			if k%o.Leads == 0 {
				run.Reset()
			}
			d.step(run, rows.Row(k))
			for i := range states {
				squares.Data[i] += run.history[i*width] * run.history[i*width]
			}
			all.Rows, all.Data = all.Rows+states, append(all.Data, run.history[:states*width]...)
		}
	}
	sum := linalg.Gram(all.ScaleRows(slices.Repeat(weights, pairs)))
	n := structure.Normal{
		Cost: sum.At(0, 0) / 2, Gradient: slices.Clone(sum.Row(0)[1:]),
		Information: sum.Block(1, 1, width-1, width-1).Clone(),
		Variances:   squares.Scale(1 / float64(max(pairs, 1))), Pairs: pairs, RemainingInflation: o.Inflation,
	}
	if floats.AddConst(structure.LeastVariance, n.Variances.Data); !sum.Finite() {
		n.Cost = math.Inf(1)
	}
	if inDetail {
		spanRows := states * max(2*o.Leads, pairs/mostSpans)
		bySpan := linalg.New(max(all.Rows-1, 0)/spanRows+1, width-1)
		for k := range all.Rows {
			floats.AddScaled(bySpan.Row(k/spanRows), all.At(k, 0), all.Row(k)[1:])
		}
		n.SetScatter(bySpan)
	}
	return n
}

// Guess is the regression of the actions.
func (d demonstrations) Guess() []float64 {
	const ridge = 1e-9
	all, width := linalg.Stacked(d.stretches...), d.Layout.Width()
	rows := linalg.Indices(all.Rows)
	z := linalg.WithOnes(all.Pick(rows, d.places[:width]))
	return linalg.LeastSquares(z, all.Pick(rows, d.places[width:]), ridge).T().Data
}

// Residuals are not examined, since the action's errors are not meant to be white.
func (demonstrations) Residuals(structure.Objective, []float64) []structure.Residuals { return nil }

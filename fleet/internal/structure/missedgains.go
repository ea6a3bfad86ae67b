package structure

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// MissedGains returns a [Fit.MissedGains]. A fit's drift takes up the response of any slow lag that its structure
// lacks, which leaves white errors and a gain that is narrow and wrong. A free run still misses that response. So each
// output's errors are regressed on the inputs' histories, and on their own, which stands for any noise.
func MissedGains(p Plant, layout regressor.Layout, stretches []linalg.Matrix, hold int) (missed linalg.Matrix) {
	const size, rowsPerWeight, ridge = 0.001, 4, 1e-10
	inputs := len(layout.Inputs)
	if undelayed, _ := p.Undelayed(); inputs == 0 || !(linalg.SpectralRadius(linalg.From(undelayed.A)) < 1) {
		return missed
	}
	scatters, rows := historyScatters(p, layout, stretches)
	width := (inputs + 1) * HistoryWidth
	spare := float64(rows - width)
	if rows-width < rowsPerWeight*width {
		return missed
	}
	least := distuv.StudentsT{Sigma: 1, Nu: spare}.Quantile(1 - size/2)
	// The gains' errors are dear, and seldom needed.
	fitted := sync.OnceValues(func() (traits.Traits, error) { return p.Traits(nil, 0) })
	for output, scatter := range scatters {
		block, cross := scatter.Block(0, 0, width, width), scatter.Row(width)[:width]
		weights := linalg.Regress(scatter, 1, ridge).Data
		inverse := linalg.FactorSemidefinite(linalg.Diagonal(block.Diag()).Scale(ridge).Add(1, block)).Inverse()
		variance := (scatter.At(width, width) - floats.Dot(weights, cross)) * float64(max(hold, 1)) / spare
		// A history's weights add up to its steady effect.
		leak := math.Abs(1 - floats.Sum(weights[width-HistoryWidth:]))
		for input := range inputs {
			first := input * HistoryWidth
			effect := math.Abs(floats.Sum(weights[first:][:HistoryWidth]))
			own := inverse.Block(first, first, HistoryWidth, HistoryWidth).Clone()
			deviation := math.Sqrt(variance * floats.Sum(own.Data))
			if !(effect > least*deviation) {
				continue
			}
			// A free run also misses by the gain's own error, which its interval already holds.
			t, err := fitted()
			isMissed := err == nil && t.Gains != nil &&
				effect > least*math.Hypot(deviation, leak*t.Gains[output][input].Deviation)
			if reach := (effect + linalg.Confidence*deviation) / leak; isMissed && reach < math.MaxFloat64 {
				if missed.Rows == 0 {
					missed = linalg.New(len(scatters), inputs)
				}
				missed.Set(output, input, reach)
			}
		}
	}
	return missed
}

// historyScatters returns, for each output, the scatter of the inputs' histories, that of its errors in a free run, and
// the next error. Each stretch has a level of its own, which takes one from the count of rows.
func historyScatters(p Plant, layout regressor.Layout, stretches []linalg.Matrix) (scatters []linalg.Matrix, rows int) {
	// From a state that is guessed, a resonance would ring through the errors.
	const warmUp, shareToWarm = 30, 8
	width := (len(layout.Inputs) + 1) * HistoryWidth
	for range layout.States {
		scatters = append(scatters, linalg.New(width+1, width+1))
	}
	for _, pairs := range stretches {
		errors := freeRunErrors(p, layout, pairs, min(warmUp, pairs.Rows/shareToWarm))
		count := errors.Rows - LatestValues
		if count < 2 {
			continue
		}
		table := linalg.New(count, width+1)
		for input := range layout.Inputs {
			history := HistoryOf(pairs.Col(layout.StateSize()+input), 0)
			table.ColRange(input*HistoryWidth, (input+1)*HistoryWidth).Copy(history.RowRange(pairs.Rows-count, pairs.Rows))
		}
		for output, scatter := range scatters {
			history := HistoryOf(errors.Col(output), 0)
			table.ColRange(width-HistoryWidth, width).Copy(history.RowRange(LatestValues-1, errors.Rows-1))
			table.ColRange(width, width+1).Copy(history.Block(LatestValues, 0, count, 1))
			scatter.Add(1, linalg.Gram(table.Centre()))
		}
		rows += count - 1
	}
	return scatters, rows
}

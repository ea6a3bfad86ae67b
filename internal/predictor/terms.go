package predictor

import (
	"iter"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// differentiateTerms is [Lagged.Differentiate] where the feedback Aₗ depends on the state, and so differs between
// windows.
//
// It is for standard units. A window that diverges is given a large error and starts again from the log, so that one
// such window does not leave a fit with no cost to descend.
func (l Lagged) differentiateTerms(windows []linalg.Matrix) iter.Seq2[int, Lead] {
	const diverged = 20
	return func(yield func(int, Lead) bool) {
		width, outputs := l.Weights.Rows, l.Weights.Cols
		parameters, m, count := width*outputs, l.Weights.T(), len(windows)
		// The leads take their turns in a ring, as the outputs do within each.
		ring, release := linalg.Borrow((l.OutputLags+1)*outputs*count, parameters)
		defer release()
		jacobians := func(lead, output int) int { return (lead%(l.OutputLags+1)*outputs + output) * count }
		states, predicted := linalg.New(count, l.Terms.Slots), linalg.New(count, outputs)
		before, slopes := make([]float64, l.Terms.Slots), make([]float64, l.Terms.Slots)
		starts := make([]int, count)
		at := Lead{Errors: linalg.New(count, outputs), Jacobians: make([]linalg.Matrix, outputs)}
		for lead, active := 0, count; ; lead++ {
			active = reaching(windows[:active], lead)
			if active == 0 {
				return
			}
			for i, window := range windows[:active] {
				pair, state, own := window.Row(lead), states.Row(i), predicted.Row(i)
				if copy(before, state); starts[i] == lead {
					l.Observe(state, pair, false)
				} else {
					l.Advance(state, own, pair)
				}
				fed := min(lead-starts[i], l.OutputLags) * outputs
				for output := range outputs {
					own[output] = floats.Dot(m.Row(output), state[:width])
					miss, row := own[output]-pair[len(pair)-outputs+output], ring.Row(jacobians(lead, output)+i)
					if clear(row); !(math.Abs(miss) < diverged) && (fed > 0 || math.IsNaN(miss)) {
						at.Errors.Set(i, output, diverged)
						starts[i] = lead + 1
						continue
					}
					at.Errors.Set(i, output, miss)
					copy(row[output*width:], state[:width])
					copy(slopes, m.Row(output))
					l.Terms.Slopes(slopes, state, before)
					for entry, slope := range slopes[:fed] {
						floats.AddScaled(row, slope, ring.Row(jacobians(lead-1-entry/outputs, entry%outputs)+i))
					}
				}
			}
			for output := range outputs {
				at.Jacobians[output] = ring.RowRange(jacobians(lead, output), jacobians(lead, output)+active)
			}
			at.Errors.Rows = active
			if !yield(lead, at) {
				return
			}
		}
	}
}

// addTermSquares is [Rivals.AddSquares] for models with terms, which share no work.
func (r Rivals) addTermSquares(sums []float64, window linalg.Matrix, fromLead int) {
	state, predicted := make([]float64, r.withTerms[0].Terms.Slots), make([]float64, r.outputs)
	for i, model := range r.withTerms {
		m := model.Weights.T()
		model.Observe(state, window.Row(0), false)
		for lead := range window.Rows {
			pair := window.Row(lead)
			if lead > 0 {
				model.Advance(state, predicted, pair)
			}
			for output, y := range pair[len(pair)-r.outputs:] {
				predicted[output] = floats.Dot(m.Row(output), state[:m.Cols])
				if lead >= fromLead {
					sums[i] += (predicted[output] - y) * (predicted[output] - y)
				}
			}
		}
	}
}

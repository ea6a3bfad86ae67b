package moments

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// largestShift is how many rows the inputs are moved, each way.
const largestShift = 3

// Alignment is the shift of a plant's inputs under which a reference fit misses its rows least.
type Alignment struct {
	// Late is how many rows after they acted the inputs seem to be logged. It is negative for early.
	Late int
	// Ratio is the sum of squares that the shift leaves, over the sum with no shift and the best gain, in the output that
	// gains most.
	Ratio float64
	// Gain is the rise in the log-likelihood, over all the outputs.
	Gain float64
}

// alignmentOf takes unbroken stretches of rows (z, y). Only a fit from other plants can serve as the reference: under
// feedback, a plant's own fit would always gain from the inputs that respond to its outputs.
func alignmentOf(layout regressor.Layout, stretches []linalg.Matrix, reference linalg.Matrix) (best Alignment) {
	const fewestRows = 8
	if reference.Rows == 0 || len(layout.Inputs) == 0 {
		return best
	}
	isInput := make([]float64, reference.Cols)
	for i, entry := range layout.Entries() {
		if input := entry.Column - len(layout.States); input >= 0 && input < len(layout.Inputs) {
			isInput[i] = 1
		}
	}
	room := linalg.TakeRoom()
	defer room.Release()
	ofInputs := room.Clone(reference).ScaleCols(isInput)
	var errors, effects []linalg.Matrix
	for _, rows := range stretches {
		z := rows.ColRange(0, reference.Cols)
		errors = append(errors, room.Clone(rows.ColRange(z.Cols, rows.Cols)).AddMulT(-1, z, reference))
		effects = append(effects, room.MulT(z, ofInputs))
	}
	start := room.Mark()
	for late := -largestShift; late <= largestShift; late++ {
		room.Rewind(start)
		var logged, shifted, driven []linalg.Matrix
		for s, own := range errors {
			if from, to := max(-late, 0), own.Rows-max(late, 0); from < to && late != 0 {
				logged, driven = append(logged, own.RowRange(from, to)), append(driven, effects[s].RowRange(from, to))
				moved := room.Clone(own.RowRange(from, to)).Add(1, effects[s].RowRange(from, to)).Add(-1,
					effects[s].RowRange(from+late, to+late))
				shifted = append(shifted, moved)
			}
		}
		if logged == nil {
			continue
		}
		all := room.Stacked(logged...)
		before, after := leftByAGain(all, room.Stacked(driven...)), room.Stacked(shifted...).Variances()
		trial := Alignment{Late: late, Ratio: 1}
		for i := range before {
			if ratio := max(after[i]/before[i], RoundingFloor); before[i] > 0 {
				trial.Ratio = min(trial.Ratio, ratio)
				trial.Gain -= float64(all.Rows) / 2 * math.Log(ratio)
			}
		}
		if all.Rows >= fewestRows && trial.Gain > best.Gain {
			best = trial
		}
	}
	return best
}

// leftByAGain returns the variance of each column of errors that no multiple of its effects explains.
// A plant whose input is reversed, or weak, would otherwise gain from any shift.
func leftByAGain(errors, effects linalg.Matrix) []float64 {
	left := errors.Variances()
	for i := range left {
		if r := stat.Correlation(errors.Col(i), effects.Col(i), nil); !math.IsNaN(r) {
			left[i] *= 1 - r*r
		}
	}
	return left
}

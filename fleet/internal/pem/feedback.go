package pem

import (
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/regressor"
)

// UnderFeedback asks a plant whether some input answers the noise in its outputs.
type UnderFeedback struct{ Units structure.Units }

// Answer takes for the noise what a short regression leaves.
func (q UnderFeedback) Answer(p *Plant) bool {
	layout, pairs := shortRegression(p.Rows(q.Units))
	if pairs == nil {
		return false
	}
	all, width := linalg.Stacked(pairs...).Centre(), layout.LinearWidth()
	errors := all.ColRange(width, all.Cols).Clone().
		AddMul(-1, all.ColRange(0, width), linalg.Regress(linalg.Gram(all), all.Cols-width, ridge))
	whitener := moments.Whitener(linalg.Gram(errors).Scale(1/float64(errors.Rows)), moments.Equal(errors.Cols, 1))
	_, motions := moments.CrossCovarianceOf(layout, pairs, linalg.Mul(errors, whitener))
	return moments.ShowsFeedback(motions[:len(layout.Inputs)])
}

const ridge = 1e-12

// shortRegression returns the rows with a few lags, or no rows if they are too few for that.
func shortRegression(rows *structure.Rows) (regressor.Layout, []linalg.Matrix) {
	const rowsPerWeight = 5
	layout := rows.Layout.Linear().WithLags(max(3, rows.Layout.Lags))
	long := slices.DeleteFunc(slices.Clone(rows.Stretches), func(m linalg.Matrix) bool { return m.Rows < layout.Lags })
	if structure.Pairs(long) < rowsPerWeight*layout.LinearWidth() {
		return layout, nil
	}
	return layout, rows.With(long).Lagged(layout.Lags)
}

// IsConstant reports whether an input has one value in all the rows, and before a start from rest.
func IsConstant(rows *structure.Rows, input int, fromRest bool) bool {
	const rounding = 1e-9
	values := linalg.Stacked(rows.Stretches...).Col(rows.Layout.StateSize() + input)
	isOff := math.Abs(values[0]-rows.Units.Zero()[len(rows.Layout.States)+input]) < rounding
	return slices.Min(values) == slices.Max(values) && (!fromRest || isOff)
}

// IsSingleStepTest reports whether there is one output, and one drive that makes only a few steps.
func IsSingleStepTest(rows *structure.Rows) bool {
	return len(rows.Layout.States) == 1 && rows.Layout.Drives() == 1 &&
		structure.HoldsOf(linalg.Stacked(rows.Stretches...), rows.Layout.StateSize()).AreFew()
}

// ConfoundedInputs marks the inputs that move just as another does, so soon before or after it that the plant answers
// neither until both have moved. Their responses could then change places. It takes the inputs' dead times.
func ConfoundedInputs(rows *structure.Rows, delays []float64) []bool {
	twins, values := make([]bool, len(delays)), make([]linalg.Matrix, len(rows.Stretches))
	for i, pairs := range rows.Stretches {
		values[i] = pairs.ColRange(rows.Layout.StateSize(), rows.Layout.StateSize()+len(delays)).T()
	}
	for first, delay := range delays {
		for second := range delays {
			for shift := 0; float64(shift) <= delay && first != second; shift++ {
				if isCopy(values, first, second, shift) {
					twins[first], twins[second] = true, true
					break
				}
			}
		}
	}
	return twins
}

// isCopy reports whether one row of each stretch is a multiple of another, so many samples later.
func isCopy(stretches []linalg.Matrix, first, second, shift int) bool {
	var firsts, seconds, both float64
	for _, values := range stretches {
		if count := values.Cols - shift; count > 1 {
			a, b := values.Row(first)[:count], values.Row(second)[shift:]
			for k := range a {
				da, db := a[k]-a[0], b[k]-b[0]
				firsts, seconds, both = firsts+da*da, seconds+db*db, both+da*db
			}
		}
	}
	return both*both > (1-structure.LeastFree*structure.LeastFree)*firsts*seconds
}

package pem

import (
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// IsPureFeedback reports whether the outputs explain all of an input that its own past does not, as under a PID with no
// dither.
func IsPureFeedback(rows *structure.Rows, input int) bool {
	const lags, rowsPerWeight, ridge = 3, 5, 1e-12
	layout := rows.Layout.WithLags(lags)
	long := slices.DeleteFunc(slices.Clone(rows.Stretches), func(pairs linalg.Matrix) bool { return pairs.Rows < lags })
	if structure.Pairs(long) < rowsPerWeight*layout.LinearWidth() {
		return false
	}
	scatter := linalg.Gram(linalg.Stacked(rows.With(long).Lagged(lags)...).Centre())
	own := layout.StateSize() + input
	unexplained := func(byOutputs bool) float64 {
		var by []int
		for place, entry := range layout.Entries() {
			isOutput := entry.Column < len(layout.States)
			if isOutput && byOutputs || entry.Column == len(layout.States)+input && entry.Lag > 0 {
				by = append(by, place)
			}
		}
		return linalg.ApartFrom(scatter, []int{own}, by, ridge).At(0, 0)
	}
	// A ramp's own past leaves only rounding.
	const rounding = 1e-9
	fresh := unexplained(false)
	return fresh > rounding*scatter.At(own, own) && unexplained(true) < structure.LeastFree*structure.LeastFree*fresh
}

// IsConstant reports whether an input has one value in all the rows.
func IsConstant(rows *structure.Rows, input int) bool {
	values := linalg.Stacked(rows.Stretches...).Col(rows.Layout.StateSize() + input)
	return slices.Min(values) == slices.Max(values)
}

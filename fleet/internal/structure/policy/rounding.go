package policy

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/repr"
)

// whitened is [Structure.Restricted] for an action that integrates, in logs that are rounded or noisy. Each such error
// enters the action's next two changes with opposite signs, and least squares on the changes loses the slow motion that
// tells Kp from Ki. So the pairs go through the inverse of the likeliest 1 − c·q⁻¹. It returns nil where that is no
// help, or where the summary keeps too few rows.
func (s Structure) whitened(summary *repr.Summary, action int, known, basis linalg.Matrix) *repr.Summary {
	excerpts := (*moments.Kept)(summary).Record().Stretches()
	if len(excerpts) == 0 {
		return nil
	}
	pairs, width := linalg.Stacked(excerpts...), s.Layout.Width()
	if 2*pairs.Rows < summary.Count() || pairs.Rows < 2*(width+1) {
		return nil
	}
	z, last := pairs.ColRange(0, width), s.lastAction(action)
	rows := linalg.Beside(linalg.Mul(z, basis), pairs.ColRange(width+action, width+action+1).Clone().AddMul(-1, z, known))
	follows := func(k int) bool { return k > 0 && pairs.At(k, last) == pairs.At(k-1, width+action) }
	var best linalg.Matrix
	// The noise model must earn its one parameter, by the BIC.
	_, least := whiten(rows, 0, follows)
	least -= math.Log(float64(rows.Rows)) / 2
	for _, c := range []float64{0.5, 0.8, 0.9, 0.95, 0.99} {
		if white, cost := whiten(rows, c, follows); cost < least {
			best, least = white, cost
		}
	}
	if best.Rows == 0 {
		return nil
	}
	all := new(repr.Summary)
	for k := range best.Rows {
		_ = all.Add(best.Row(k)[:basis.Cols], best.Row(k)[basis.Cols:]) // They come from a summary.
	}
	return all
}

// whiten returns the innovations of rows (z, y) whose noise is white through 1 − c·q⁻¹, and the cost of their
// regression.
func whiten(rows linalg.Matrix, c float64, follows func(row int) bool) (white linalg.Matrix, cost float64) {
	white, variance := rows.Clone(), 0.0
	for k := range white.Rows {
		row, earlier := white.RowRange(k, k+1), variance
		if variance = 1 + c*c; follows(k) {
			row.Add(c/math.Sqrt(earlier), white.RowRange(k-1, k))
			variance -= c * c / earlier
		}
		row.Scale(1 / math.Sqrt(variance))
		cost += math.Log(variance) / 2
	}
	z, y := white.ColRange(0, white.Cols-1), white.ColRange(white.Cols-1, white.Cols)
	errors := y.Clone().AddMul(-1, z, linalg.LeastSquares(z, y, 0))
	return white, cost + float64(rows.Rows)*math.Log(errors.Norm())
}

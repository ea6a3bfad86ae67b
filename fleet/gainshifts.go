package fleet

import (
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/linalg"
)

// gainShifts has an expert's gains. Rounding moves weight between a column's lags and changes no loop, so those are
// compared as gains on the column and on its first two differences: in a PID, the integral, proportional and
// derivative.
func (m *Model) gainShifts(before, after *Plant) (all []shift) {
	spreads, _ := m.Prior.Spreads()
	regressors, fits := m.Regressors(), [2]arx.Fit{before.fit(m.Layout), after.fit(m.Layout)}
	// add compares some combinations of the gains. A derivative time, like any time, must move by a sample, and is the
	// ratio to the lower gain.
	add := func(labels []string, directions, lower linalg.Matrix) (was linalg.Matrix) {
		was, is := linalg.MulT(fits[0].M, directions).Scale(-1), linalg.MulT(fits[1].M, directions).Scale(-1)
		for j, label := range labels {
			direction := append(slices.Clone(directions.Row(j)), 0)
			earlier, later := fits[0].Deviations(direction), fits[1].Deviations(direction)
			for i := 0; i < len(m.Inputs) && label != ""; i++ {
				own := Change{What: GainChange, Input: label, Output: m.Inputs[i], Before: was.At(i, j), After: is.At(i, j)}
				own.Interval = around(own.After, later[i])
				floor := floorOf(was.Row(i), spreads, j) + math.Abs(lower.At(i, j))/matters
				all = append(all, shift{own, around(own.Before, earlier[i]), floor})
			}
		}
		return was
	}
	lower, labels := linalg.New(len(m.Inputs), len(regressors)), slices.Clone(m.States)
	others := make([]string, len(regressors))
	for j, r := range regressors {
		if !slices.Contains(m.States, r.Name) {
			others[j] = r.String()
		}
	}
	add(others, linalg.Identity(len(others)), lower)
	for order := range min(m.Lags, 3) {
		weights := linalg.New(len(m.States), len(regressors))
		for j, r := range regressors {
			if state, lag := slices.Index(m.States, r.Name), float64(r.Lag); state >= 0 {
				weights.Set(state, j, []float64{1, -lag, lag * (lag - 1) / 2}[order])
			}
		}
		if was := add(labels, weights, lower); order == 1 {
			lower = was
		}
		for i, label := range labels {
			labels[i] = "diff(" + label + ")"
		}
	}
	return all
}

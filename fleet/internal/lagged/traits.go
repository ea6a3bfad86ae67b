package lagged

import (
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
)

// Traits carries the uncertainty by draws that are shrunk toward the fit.
func (f Fit) Traits(channels []traits.Channel, draws int) (traits.Traits, error) {
	const shrinking = 1e-3
	delays := f.delays()
	plantOf := func(fit Fit) traits.Plant {
		s, system := fit.StateSpace(), fit.System(0)
		system.B = linalg.Beside(s.B, s.Bd).Dense()
		return traits.Plant{System: system, Delays: delays}
	}
	return traits.Of(plantOf(f), func(yield func(traits.Plant) bool) {
		for drawn := range f.Draws(draws) {
			drawn.M.Scale(shrinking).Add(1-shrinking, f.M)
			if !yield(plantOf(drawn)) {
				return
			}
		}
	}, shrinking*math.Sqrt(float64(draws)), channels)
}

// LeastEffect is how many standard errors from zero an input's effect must be to count as seen.
const LeastEffect = 3

// delays returns, for each drive, the first lag at which its effect is seen.
func (f Fit) delays() []float64 {
	delays := make([]float64, f.Layout.Drives())
	for drive := range delays {
		first := f.Layout.Lags
		for i, entry := range f.Layout.Entries() {
			if entry.Column == len(f.Layout.States)+drive && entry.Lag < first {
				one := make([]float64, f.M.Cols)
				if one[i] = 1; f.StandardErrors(one) >= LeastEffect {
					first = entry.Lag
				}
			}
		}
		delays[drive] = float64(first % f.Layout.Lags)
	}
	return delays
}

// StandardErrors returns how far from zero M·direction is, in the output where it is furthest.
func (f Fit) StandardErrors(direction []float64) (furthest float64) {
	deviations := f.Deviations(append(slices.Clone(direction), 0))
	for output, effect := range f.M.MulVec(direction) {
		if effect != 0 {
			furthest = max(furthest, math.Abs(effect)/deviations[output])
		}
	}
	return furthest
}

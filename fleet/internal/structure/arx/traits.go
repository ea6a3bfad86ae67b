package arx

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Traits carries the uncertainty along each axis of the posterior, or by draws where the axes are more. Both are shrunk
// toward the fit, to stay at first order.
func (f Fit) Traits(channels []traits.Channel, draws int) (traits.Traits, error) {
	const shrinking = 1e-3
	delays, others, step := f.delays(), f.Draws(draws), shrinking*math.Sqrt(float64(draws))
	if len(f.M.Data)+f.M.Rows <= draws {
		// The noise's size is unsure too, as in Student's t.
		others, step = f.axes(), shrinking*math.Sqrt(max(f.Freedom-2, 0.1)/max(f.Freedom, 1))
	}
	return traits.Of(f.forTraits(delays), func(yield func(traits.Plant) bool) {
		for other := range others {
			other.M.Scale(shrinking).Add(1-shrinking, f.M)
			if !yield(other.forTraits(delays)) {
				return
			}
		}
	}, step, channels)
}

// delays returns, for each drive, the first lag at which its effect is seen.
func (f Fit) delays() []float64 {
	delays, entries := make([]float64, f.Layout.Drives()), f.Layout.Entries()
	for drive := range delays {
		places := make([]int, f.Layout.Lags)
		for lag := range places {
			places[lag] = slices.Index(entries, regressor.Entry{Column: len(f.Layout.States) + drive, Lag: lag})
		}
		first := slices.IndexFunc(places, func(place int) bool {
			one := make([]float64, f.M.Cols)
			one[place] = 1
			return f.StandardErrors(one) >= structure.LeastEffect
		})
		if first < 0 {
			first = f.firstLasting(places)
		}
		delays[drive] = float64(first)
	}
	return delays
}

// firstLasting returns the first of some regressors from which the running sum of an output's weights keeps its sign.
// It serves a slow plant, whose effect is spread too thinly for any one lag to show it.
func (f Fit) firstLasting(places []int) int {
	first := len(places) - 1
	for output := range f.M.Rows {
		sum, since := 0.0, 0
		for i, place := range places {
			weight := f.M.Row(output)[place]
			if sum*(sum+weight) <= 0 {
				since = i
			}
			sum += weight
		}
		first = min(first, since)
	}
	return first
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

// Traits adds to the uncertainty how far the unmodelled dynamics would move each figure. With noisy sensors that is
// far, for the slowest motion.
func (p Plant) Traits(channels []traits.Channel, draws int) (traits.Traits, error) {
	t, err := p.Fit.Traits(channels, draws)
	if err != nil || p.Unmodelled == nil || p.Layout.Lags == 1 {
		return t, err
	}
	return t, t.WidenToward(p.With(p.Unmodelled, 1).forTraits(nil))
}

func (f Fit) forTraits(delays []float64) traits.Plant {
	s, system := f.StateSpace(), f.System(0)
	system.B = linalg.Beside(s.B, s.Bd).Dense()
	return traits.Plant{System: system, Delays: delays}
}

// axes yields the fits that are one standard error away, along each column of a factor of the posterior.
func (f Fit) axes() iter.Seq[Fit] {
	return func(yield func(Fit) bool) {
		mean, between := f.Whole(), linalg.FactorSemidefinite(f.Noise.Clone()).Lower()
		for axis := range cmp.Or(f.Joint.Cols, between.Cols*f.Posterior.Cols) {
			moved := mean.Clone()
			if f.Joint.Rows > 0 {
				floats.Add(moved.Data, f.Joint.Col(axis))
			} else {
				moved.AddOuter(1, between.Col(axis%between.Cols), f.Posterior.Col(axis/between.Cols))
			}
			if !yield(Fit{Layout: f.Layout, M: moved.ColRange(0, f.M.Cols), Offset: moved.Col(f.M.Cols)}) {
				return
			}
		}
	}
}

// Package actuator knows what limits do to an action: they clip it, and hide what was asked for.
package actuator

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Limit is the range of an actuator, with an infinity for a side that has none.
type Limit struct{ Low, High float64 }

// Unlimited clips nothing.
var Unlimited = Limit{math.Inf(-1), math.Inf(1)}

// logRounding allows for a log that keeps six digits.
const logRounding = 1e-5

// Clip returns the nearest value in the range.
func (l Limit) Clip(v float64) float64 { return min(max(v, l.Low), l.High) }

// Side returns 1 at or over the upper limit, −1 at or under the lower, and else 0.
func (l Limit) Side(v float64) float64 {
	switch slack := logRounding * math.Abs(v); {
	case v+slack >= l.High:
		return 1
	case v-slack <= l.Low:
		return -1
	}
	return 0
}

// Limits has an entry per action.
type Limits []Limit

// Any reports whether some action has a limit.
func (l Limits) Any() bool {
	return slices.ContainsFunc(l, func(limit Limit) bool { return limit != Unlimited })
}

// Within reports whether no action is at a limit.
func (l Limits) Within(actions []float64) bool {
	return slices.EqualFunc(l, actions, func(limit Limit, action float64) bool { return limit.Side(action) == 0 })
}

// Clip holds actions to their limits, in place.
func (l Limits) Clip(actions []float64) []float64 {
	for i, action := range actions {
		actions[i] = l[i].Clip(action)
	}
	return actions
}

// Hidden returns the mean and variance of what an expert asked for, given that its action was at the limit.
func (l Limit) Hidden(action, expected, noise float64) (mean, variance float64) {
	side, deviation := l.Side(action), math.Sqrt(noise)
	mean, variance = upperTail(side * (l.Clip(action) - expected) / deviation)
	return expected + side*deviation*mean, noise * variance
}

// upperTail returns the mean and variance of a standard normal, given that it is above a point.
func upperTail(from float64) (mean, variance float64) {
	const asymptotic = 25
	if from > asymptotic {
		return from + 1/from, 1 / (from * from)
	}
	mean = distuv.UnitNormal.Prob(from) / distuv.UnitNormal.CDF(-from)
	return mean, max(0, 1-mean*(mean-from))
}

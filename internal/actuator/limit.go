// Package actuator knows what limits do to an action: they clip it, and hide what was asked for.
package actuator

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat/distuv"
)

// Limit is the range of an actuator, with an infinity for a side that has none.
type Limit struct{ Low, High float64 }

// Unlimited clips nothing.
var Unlimited = Limit{math.Inf(-1), math.Inf(1)}

// Clip returns the nearest value in the range.
func (l Limit) Clip(v float64) float64 { return min(max(v, l.Low), l.High) }

// Side returns 1 at or over the upper limit, −1 at or under the lower, and else 0.
func (l Limit) Side(v float64) float64 {
	// A limit that was typed with six digits misses the true one by a little of the range.
	const shareOfRange = 5e-6
	slack := shareOfRange * (l.High - l.Low)
	if math.IsInf(slack, 0) {
		slack = 0
	}
	switch {
	case v+slack >= l.High || isLoggedAs(l.High, v):
		return 1
	case v-slack <= l.Low || isLoggedAs(l.Low, v):
		return -1
	}
	return 0
}

// isLoggedAs reports whether v is exactly what a log makes of a limit, in single precision or with six digits or more.
// A slack in proportion to v would do the same, but would swallow the whole range of an action far from zero.
func isLoggedAs(limit, v float64) bool {
	const fewestDigits, mostDigits, roundingOfFewest = 6, 17, 1e-5
	if !(math.Abs(v-limit) <= roundingOfFewest*math.Abs(v)) {
		return false
	}
	var text [32]byte
	for _, value := range [...]float64{limit, float64(float32(limit))} {
		for digits := fewestDigits; digits <= mostDigits; digits++ {
			rounded, _ := strconv.ParseFloat(string(strconv.AppendFloat(text[:0], value, 'e', digits-1, 64)), 64)
			if rounded == v {
				return true
			}
		}
	}
	return false
}

// Limits has an entry per action.
type Limits []Limit

// Any reports whether some action has a limit.
func (l Limits) Any() bool {
	return slices.ContainsFunc(l, func(limit Limit) bool { return limit != Unlimited })
}

// Within reports whether no action is at a limit. It takes any number of rows of actions.
func (l Limits) Within(actions []float64) bool {
	for i, action := range actions {
		if l[i%len(l)].Side(action) != 0 {
			return false
		}
	}
	return true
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

package actuator

import (
	"math"
	"slices"
)

// tally is a value and how often it came.
type tally struct {
	Value float64
	Count int
}

// top keeps the two largest distinct values of a signal.
type top [2]tally

func (t *top) add(more tally) {
	switch at := slices.IndexFunc(t[:], func(known tally) bool { return known.Count == 0 || known.Value <= more.Value }); {
	case at < 0 || more.Count == 0:
	case t[at].Count > 0 && t[at].Value == more.Value:
		t[at].Count += more.Count
	default:
		copy(t[at+1:], t[at:])
		t[at] = more
	}
}

// piledUp reports whether the largest value came far more often than rounding to a few levels explains.
func (t top) piledUp(samples int) bool {
	// A few rows at a limit are enough to bias a gain, since they are those with the largest errors.
	const timesTheNext, oneIn, enough = 3, 100, 5
	return t[1].Count > 0 && t[0].Count >= max(timesTheNext*t[1].Count, min(samples/oneIn, enough))
}

// Extremes watches both ends of an action. The lower end is kept with its sign turned.
type Extremes struct{ Upper, Lower top }

// Add takes one value.
func (e *Extremes) Add(v float64) {
	e.Upper.add(tally{v, 1})
	e.Lower.add(tally{-v, 1})
}

// Merge takes in the extremes of other values.
func (e *Extremes) Merge(other Extremes) {
	for i := range other.Upper {
		e.Upper.add(other.Upper[i])
		e.Lower.add(other.Lower[i])
	}
}

// Blur rounds the values that came only once, which cannot be limits, so that they give away no cell of a log.
func (e *Extremes) Blur() {
	span := e.Span()
	perStep := math.Pow(10, math.Ceil(-math.Log10((span.High-span.Low)/1000)))
	for _, t := range []*tally{&e.Upper[0], &e.Upper[1], &e.Lower[0], &e.Lower[1]} {
		if t.Count == 1 && span.High > span.Low {
			t.Value = math.Round(t.Value*perStep) / perStep
		}
	}
}

// Span returns the least and the greatest value.
func (e Extremes) Span() Limit { return Limit{0 - e.Lower[0].Value, e.Upper[0].Value} }

// Suspected returns the limits that the action seems to have, beyond those given.
func (e Extremes) Suspected(given Limit, samples int) (limit Limit, found bool) {
	limit, span := given, e.Span()
	if e.Upper.piledUp(samples) && given.Side(span.High) == 0 {
		limit.High = span.High
	}
	if e.Lower.piledUp(samples) && given.Side(span.Low) == 0 {
		limit.Low = span.Low
	}
	return limit, limit != given
}

// Exceeds reports whether the action goes well past a limit, which then cannot be right.
func (e Extremes) Exceeds(given Limit) bool {
	const shareOfSpan = 0.05
	span := e.Span()
	return math.Max(span.High-given.High, given.Low-span.Low) > shareOfSpan*(span.High-span.Low)
}

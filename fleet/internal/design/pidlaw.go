package design

import (
	"math"

	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
)

// integrals is 1, or 0 for a tuning whose integral time is infinite.
func (t Tuning) integrals() int {
	if math.IsInf(t.Integral, 0) {
		return 0
	}
	return 1
}

// bareLaw returns a tuning's law with only its feedback.
func (t *tuner) bareLaw(tuning Tuning) *law.Law {
	l, name := t.blankLaw(t.point, []int{t.output}, nil), t.Layout.States[t.output]
	if tuning.Derivative > 0 {
		l.Own = append(l.Own, "filtered "+name)
	}
	if tuning.integrals() > 0 {
		l.Own = append(l.Own, "integral of "+name)
	}
	l.K, l.Next = linalg.New(l.Inputs, l.FirstInput()), linalg.New(len(l.Own), l.Signals())
	k := l.K.Row(t.input)
	if k[t.output] = tuning.Gain * (1 + 1/tuning.Integral); tuning.integrals() > 0 {
		sum, integral := l.Next.Row(len(l.Own)-1), l.FirstInput()-1
		k[integral], sum[integral], sum[t.output], sum[l.FirstSetpoint()] = tuning.Gain/tuning.Integral, 1, 1, -1
	}
	if step := 1 / (1 + tuning.Filter); tuning.Derivative > 0 {
		filtered, slope := l.Next.Row(0), tuning.Gain*tuning.Derivative*step
		filtered[l.FirstOwn()], filtered[t.output] = 1-step, step
		k[t.output], k[l.FirstOwn()] = k[t.output]+slope, -slope
	}
	return l
}

// unweighed returns the law with a setpoint weight of 1, and the integral's feedforward, which is never weighed.
func (t *tuner) unweighed(tuning Tuning) (l *law.Law, fixed linalg.Matrix) {
	l = t.bareLaw(tuning)
	t.complete(l, tuning.integrals(), []int{t.input})
	fixed = linalg.New(l.Inputs, 1)
	fixed.Set(t.input, 0, tuning.Gain/tuning.Integral)
	l.Feed.Set(t.input, l.Disturbances, tuning.Gain)
	return l, fixed
}

func (t *tuner) weightFor(tuning Tuning) float64 { return t.setpointWeight(t.unweighed(tuning)) }

// lawOf takes a share of each disturbance's feedforward.
func (t *tuner) lawOf(tuning Tuning, shares []float64) *law.Law {
	l, fixed := t.unweighed(tuning)
	for j, share := range shares {
		l.Feed.Row(t.input)[j] *= share
		l.Resting.Row(t.input)[l.States+l.Inputs+j] *= share
	}
	t.weigh(l, fixed, tuning.Weight)
	return l
}

// Judged returns the loop that a tuning makes about an equilibrium, which may be unstable.
func (p Plant) Judged(tuning Tuning, setpoint map[string]float64) (*Regulator, error) {
	t, err := p.tunerFor(Request{Output: tuning.Output, Input: tuning.Input, Setpoint: setpoint})
	if err != nil {
		return nil, err
	}
	tuning.IsGiven = true
	g := &Regulator{Law: t.lawOf(tuning, t.feedforwardShares(tuning)), Tuning: &tuning}
	return g, p.assess(g)
}

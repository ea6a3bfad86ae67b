package design

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/screen"
)

// Test is a number of steps of one input, from one end of its logged range to the other, each held for so many samples.
type Test struct {
	Input, Steps, Hold int
	Low, High          float64
}

// NoticedCost is the least share of its integral gain that a PID must lose to uncertainty for the user to be told.
const NoticedCost = 0.1

// Advise returns a further test that would improve a design, or nil if the test is not what limits it. It designs again
// with less uncertainty, to find how much less is needed.
func (p Plant) Advise(g *Regulator, commands []screen.Command, redesign func(Plant) (*Regulator, error)) *Test {
	if p.Doubts != nil || commands == nil || g.Margins == nil ||
		g.Doubts == nil && g.Gentler < NoticedCost && g.RFactor == 0 {
		return nil
	}
	needed, lifted := 0.0, g
	for _, factor := range []float64{4, 2.5, 1.5} {
		surer := p
		surer.Fit, surer.DelaySlack = p.Fit.WithLessNoise(factor), nil
		for _, samples := range p.DelaySlack {
			surer.DelaySlack = append(surer.DelaySlack, int(float64(samples)/factor))
		}
		own, err := redesign(surer)
		if err != nil || !own.improves(g) {
			break
		}
		needed, lifted = factor, own
	}
	if needed == 0 {
		return nil
	}
	worst, err := p.riseOf(Controller(lifted.Law, p.Dt), lifted.Tuning != nil)
	if g.Tuning != nil {
		worst.input = g.Tuning.Input
	}
	c := commands[worst.input]
	if err != nil || c.High == c.Low {
		return nil
	}
	// The information in steps grows as the sum of their squares. A step from rest is not in a log's Travel, so it counts
	// as at least one.
	size := c.High - c.Low
	steps := int(math.Ceil((needed*needed - 1) * max(c.Travel/(size*size), 1)))
	return &Test{worst.input, steps, p.holdFor(worst.angle), c.Low, c.High}
}

// improves reports whether a design is vouched for, and gives up at most half of what another does to uncertainty, or
// is twice as stiff.
func (g *Regulator) improves(other *Regulator) bool {
	switch {
	case g.Doubts != nil || other.Doubts != nil:
		return g.Doubts == nil
	case g.Tuning != nil:
		return g.Gentler <= other.Gentler/2 || 1-g.Gentler >= 2*(1-other.Gentler)
	}
	return g.RFactor < other.RFactor
}

// holdFor returns the samples in which the plant settles, or shows its response at an angle if that is sooner.
func (p Plant) holdFor(angle float64) int {
	const timeConstants, periods, longest = 4, 2, 1e6
	s, delay := p.Fit.StateSpace(), 0
	for _, entry := range s.Known {
		delay = max(delay, entry.Lag)
	}
	hold := min(periods*2*math.Pi/angle, longest)
	if rate := -math.Log(linalg.SpectralRadius(s.A)); rate > 0 {
		hold = min(hold, timeConstants/rate)
	}
	return delay + int(math.Ceil(hold))
}

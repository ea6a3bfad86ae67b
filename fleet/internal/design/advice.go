package design

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/screen"
)

// Test is steps of one input from one end of its logged range to the other, each held for so many samples.
type Test struct {
	Input, Steps, Hold int
	Low, High          float64
}

// NoticedCost is the share of its integral gain from which a PID is said to have paid for its doubt.
const NoticedCost = 0.1

// Advise returns a further test that would lift a design, or nil if the test is not what limits it.
// It finds how much surer the plant must be by designing again.
func (p Plant) Advise(g *Regulator, commands []screen.Command, redesign func(Plant) (*Regulator, error)) *Test {
	if p.Doubts != nil || commands == nil || g.Margins == nil ||
		g.Doubts == nil && g.Gentler < NoticedCost && g.Dearer == 0 {
		return nil
	}
	needed, lifted := 0.0, g
	for _, factor := range []float64{4, 2.5, 1.5} {
		surer := p
		surer.Fit, surer.Leeway = p.Fit.Surer(factor), nil
		for _, samples := range p.Leeway {
			surer.Leeway = append(surer.Leeway, int(float64(samples)/factor))
		}
		own, err := redesign(surer)
		if err != nil || !own.lifts(g) {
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
	// What steps tell of a response grows as the sum of their squares. One from rest is in no log's travel.
	size := c.High - c.Low
	steps := int(math.Ceil((needed*needed - 1) * max(c.Travel/(size*size), 1)))
	return &Test{worst.input, steps, p.holdFor(worst.angle), c.Low, c.High}
}

// lifts reports whether it is vouched for, at no more than half of what another design paid.
func (g *Regulator) lifts(other *Regulator) bool {
	switch {
	case g.Doubts != nil || other.Doubts != nil:
		return g.Doubts == nil
	case g.Tuning != nil:
		return g.Gentler <= other.Gentler/2
	}
	return g.Dearer < other.Dearer
}

// holdFor returns the samples in which the plant settles, or if that is sooner, shows its response at an angle.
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

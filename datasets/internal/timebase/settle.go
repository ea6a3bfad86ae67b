package timebase

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/kindred/kindred/internal/fault"
)

// settle finds the usual step and the unit from the rows held.
func (c *Clock) settle() error {
	c.mendHeld()
	steps := c.heldSteps()
	c.sparse = len(steps) > 0 && steps[len(steps)-1] > 0 && c.isSparse()
	switch {
	case 2*c.unreadable > len(c.held):
		return c.abandon("it holds text that is no time")
	case c.unreadable > 0 && !c.settings.Live:
		return c.firstFault
	case len(c.held) < 2:
		return c.goWithout()
	case len(steps) == 0 && !c.settings.Named:
		c.warn("column %q is empty, so there is no clock, and gaps go unseen", c.settings.Column)
		return c.goWithout()
	case len(steps) == 0:
		return c.abandon("it is empty")
	case len(steps) > 2 && steps[len(steps)*9/10] < 0 && c.settings.GivenDt == 0:
		return fault.Of(fault.ErrData, "the clock %q runs backwards; sort the rows oldest first, or if it is no clock, "+
			"give [Files.Time] or [Files.Dt]", c.settings.Column)
	}
	var steadiness float64
	c.usual, steadiness = usualOf(steps)
	switch {
	case c.sparse:
		c.usual, _ = usualOf(slices.DeleteFunc(slices.Clone(steps), func(step float64) bool { return step <= 0 }))
	case steps[len(steps)/4] < 0:
		return c.abandon("it goes back and forth")
	case c.usual == 0:
		if c.tick, c.usual = coarseSteps(c.held); c.tick == 0 {
			return c.abandon("it does not advance from row to row")
		}
	}
	first := c.held[slices.IndexFunc(c.held, func(r Row) bool { return !math.IsNaN(r.Time) })].Time
	if err := c.findUnit(first, meanNear(c.usual, steps)); err != nil {
		return err
	}
	if c.sparse {
		c.slowest = slowestStep(c.held, c.settings.Sampled) * c.unit
	}
	if !c.settings.Live {
		c.settings.WantDt = 0
		if !c.sparse && c.tick == 0 {
			steady := steadiness >= steadyShare && len(steps) >= fewestSteady
			c.strays = &strays{usual: c.usual, steady: steady, sampled: c.settings.Sampled, emit: c.pass}
		}
	}
	// So few steps show only a gross mismatch, and the model's step is a better guide to gaps than they are.
	if err := c.checkRate(c.usual*c.unit, grossMismatch*c.settings.WantDt); err != nil {
		return err
	} else if c.settings.WantDt > 0 && c.unit > 0 {
		c.usual = c.settings.WantDt / c.unit
	}
	return c.release()
}

// mendHeld drops copies among the rows held and unwraps their times, as Add will for later rows.
func (c *Clock) mendHeld() {
	if c.copies = writesCopies(c.held); c.copies {
		c.held = slices.CompactFunc(c.held, isCopy)
	}
	times := make([]float64, len(c.held))
	for i, r := range c.held {
		times[i], c.latest = r.Time, r
	}
	c.latest, c.wraps = c.latest.clone(), newUnwrapper(times)
	for i := range c.held {
		c.held[i].Time = c.wraps.next(times[i])
	}
}

func (c *Clock) isSparse() bool {
	return sparse(c.held) || c.settings.Messages &&
		(c.settings.Resampled || slices.ContainsFunc(c.held, func(r Row) bool { return !whole(r) }))
}

// meanNear returns the mean of the steps that are near the usual one, which has more digits than any of them.
func meanNear(usual float64, steps []float64) float64 {
	var sum, count float64
	for _, step := range steps {
		if math.Abs(step-usual) < onGrid*usual {
			sum, count = sum+step, count+1
		}
	}
	if count == 0 {
		return usual
	}
	return sum / count
}

// slowestStep returns the longest usual step between the readings of some leading channels.
func slowestStep(rows []Row, channels int) (slowest float64) {
	for i := range channels {
		var times []float64
		for _, r := range rows {
			if !math.IsNaN(r.Values[i]) {
				times = append(times, r.Time)
			}
		}
		usual, _ := usualOf(stepsOf(times))
		slowest = max(slowest, usual)
	}
	return slowest
}

// abandon goes on without the clock if the sample time is known otherwise, unless the user asked for it.
func (c *Clock) abandon(why string) error {
	if c.settings.Named {
		return fault.Of(fault.ErrData,
			"column %q cannot be the clock: %s; if the rows are evenly spaced, give [Files.Dt] in place of "+
				"[Files.Time]", c.settings.Column, why)
	}
	if c.settings.GivenDt == 0 && c.settings.StatedDt == 0 {
		return fault.Of(fault.ErrData,
			"column %q cannot be the clock: %s; name another with [Files.Time], or if the rows are "+
				"evenly spaced, give their sample time with [Files.Dt]", c.settings.Column, why)
	}
	c.warn("column %q is ignored as a clock, since %s; gaps go unseen", c.settings.Column, why)
	return c.goWithout()
}

func (c *Clock) goWithout() error {
	c.running = false
	c.useStatedDt()
	return c.release()
}

// heldSteps returns the steps between the rows held, shortest first: those between rows with values, if they are
// steady.
func (c *Clock) heldSteps() []float64 {
	var all, filled []float64
	for _, r := range c.held {
		all = append(all, r.Time)
		if !empty(r) {
			filled = append(filled, r.Time)
		}
	}
	if len(filled) < len(all) && len(filled) > fewestSteady {
		steps := stepsOf(filled)
		if _, steadiness := usualOf(steps); steadiness >= steadyShare {
			return steps
		}
	}
	return stepsOf(all)
}

// GridAdvice is a clause on resampling signals of which the slowest has a step of so many seconds, or 0 if that is
// unknown.
func GridAdvice(slowest float64) string {
	if slowest == 0 {
		return "[Files.Resample] puts them on one grid"
	}
	// Two digits are within what a grid may miss a signal's step by.
	round, _ := strconv.ParseFloat(strconv.FormatFloat(slowest, 'g', 2, 64), 64)
	return fmt.Sprintf("[Files.Resample] %g puts them on one grid", round)
}

package timebase

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/kindred/kindred/internal/fault"
)

const secondsPerDay = 86400

// dayCounts are the numbers that the years 2000 to 2049 have, for programs that count days.
var dayCounts = []struct {
	name     string
	from, to float64
	// ofDay says that they could as well be the seconds since midnight.
	ofDay bool
}{{"MATLAB", 730486, 748749, false}, {"Excel", 36526, 54789, true}}

// isRound reports whether a number has no more than so many digits, up to the rounding of stamps.
func isRound(value float64, digits int) bool {
	const slack = 1e-4
	scaled := value / math.Pow(10, math.Floor(math.Log10(value))-float64(digits-1))
	return math.Abs(scaled-math.Round(scaled)) < slack*scaled
}

// findUnit gives a unit to a clock that states none, where its stamps show it.
func (c *Clock) findUnit(first, meanStep float64) error {
	unix := unixUnit(first, c.usual)
	switch {
	case c.stamps.layouts != nil:
		c.unit = 1
	case c.unit == 0 && unix != "" && (unix != "s" || !c.stamps.fractional):
		c.unit, _ = SecondsPer(unix)
		c.unix = true
	case c.unit == 0 && c.stamps.fractional:
		if err := c.secondsOrDays(first, meanStep); err != nil {
			return err
		}
	}
	// Sparse rows have no step of their own to compare.
	if (c.unix || c.settings.Inferred) && c.unit > 0 && !c.sparse &&
		!c.agrees(c.usual*c.unit, fmt.Sprintf("column %q suggests", c.settings.Column)) {
		c.unit, c.assumed, c.unix = 0, false, false
	}
	if c.unix {
		c.warn("column %q is taken for Unix time in %s; [Files.TimeUnit] confirms or corrects that", c.settings.Column, unix)
	}
	if seconds, _ := SecondsPer(unix); c.origin.IsZero() && seconds > 0 && seconds == c.unit {
		c.origin = time.Unix(0, 0).UTC()
	}
	return nil
}

// secondsOrDays settles the unit of fractions.
// People choose round steps, so one that is round only in days gives them away.
func (c *Clock) secondsOrDays(first, step float64) error {
	// Over longestDaily seconds, a round step in days is also a usual rate, as an hour is 24 Hz.
	// Under quickest, few plants are logged.
	const longestDaily, quickest = 300, 1e-3
	c.unit, c.assumed = 1, true
	if known := cmp.Or(c.settings.GivenDt, c.settings.WantDt); known > 0 && !c.sparse {
		if math.Abs(step*secondsPerDay-known) < onGrid*known {
			c.unit, c.assumed = secondsPerDay, false
		}
		return nil
	}
	if isRound(step, 3) {
		return nil
	}
	daily := isRound(step*secondsPerDay, 2)
	for _, count := range dayCounts {
		if first >= count.from && first < count.to && (!count.ofDay || daily || step < quickest) {
			c.unit, c.assumed = secondsPerDay, false
			c.warn("column %q is taken for dates in days, as %s counts them; [Files.TimeUnit] confirms or corrects that",
				c.settings.Column, count.name)
			return nil
		}
	}
	if daily && !isRound(1/step, 2) && step*secondsPerDay < (1+onGrid)*longestDaily {
		return fault.Of(fault.ErrSampleTime,
			"the clock %q has steps of %.4g, which is %.3g s if it counts days, as spreadsheets do; "+
				"say which with [Files.TimeUnit] d or [Files.TimeUnit] s", c.settings.Column, step, step*secondsPerDay)
	}
	return nil
}

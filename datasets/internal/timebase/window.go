package timebase

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/kindred/kindred/internal/fault"
)

// bound is one end of a range of time.
type bound struct {
	seconds    float64
	afterStart bool
	date       time.Time
}

// Window is the range of time that is read.
type Window struct{ from, to bound }

var allTime = Window{bound{seconds: math.Inf(-1)}, bound{seconds: math.Inf(1)}}

// ParseWindow takes each end as seconds on the log's clock, "+" and seconds after a run's first row, a date, or
// nothing.
func ParseWindow(from, to string) (Window, error) {
	w := allTime
	err := cmp.Or(w.from.parse("[Files.From]", from), w.to.parse("[Files.To]", to))
	return w, err
}

func (b *bound) parse(setting, text string) error {
	if text == "" {
		return nil
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(seconds) {
		*b = bound{seconds: seconds, afterStart: strings.HasPrefix(text, "+")}
		return nil
	}
	if dates := readDate(text, dateLayouts).times; len(dates) == 1 {
		*b = bound{date: dates[0]}
		return nil
	}
	return fault.Of(fault.ErrSetting, "%s %q is neither seconds on the log's clock, +seconds from its start, "+
		"nor a date such as 2026-03-01T14:00:00", setting, text)
}

// on returns the bound in a run's seconds, given those of its first stamp and the date at which they are 0.
func (b bound) on(start float64, startDate time.Time) (float64, error) {
	switch {
	case b.afterStart:
		return start + b.seconds, nil
	case b.date.IsZero():
		return b.seconds, nil
	case startDate.IsZero() || b.date.Year() != 0 && startDate.Year() == 0:
		return 0, fault.Of(fault.ErrSetting,
			"[Files.From] or [Files.To] is a date or a time of day, but the log's clock is not")
	case b.date.Year() == 0:
		return start + between(timeOfDay(startDate.Add(time.Duration(start*1e9))), b.date).Seconds(), nil
	}
	return between(startDate, b.date).Seconds(), nil
}

package timebase

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/table"
)

var timeUnits = []struct {
	seconds   float64
	spellings []string
}{
	{1e-9, []string{"ns", "nsec", "nanos", "nanosec", "nanosecond"}},
	{1e-6, []string{"us", "µs", "μs", "usec", "micros", "microsec", "microsecond"}},
	{1e-3, []string{"ms", "msec", "millis", "millisecond"}},
	{1, []string{"s", "sec", "second"}},
	{60, []string{"min", "minute"}},
	{3600, []string{"h", "hr", "hour"}},
	{86400, []string{"d", "day"}},
}

// SecondsPer returns the length of a unit of time, and reports whether it is one.
func SecondsPer(unit string) (float64, bool) {
	unit = strings.ToLower(strings.TrimSpace(unit))
	for _, known := range timeUnits {
		if slices.Contains(known.spellings, unit) ||
			len(unit) > 3 && slices.Contains(known.spellings, strings.TrimSuffix(unit, "s")) {
			return known.seconds, true
		}
	}
	return 0, false
}

var (
	nameSuffix = regexp.MustCompile(`^(.*)[_ /.-]([^_ /.-]+)$`)
	camelUnit  = regexp.MustCompile(`^(.*[a-z])([A-Z][a-zA-Z]*)$`)
)

// SplitUnit returns a column's name without a unit of time at its end, and that unit in seconds, or 0.
func SplitUnit(name string) (string, float64) {
	if bare, unit := names.SplitUnit(name); unit != "" {
		seconds, _ := SecondsPer(unit)
		return bare, seconds
	}
	for _, suffix := range []*regexp.Regexp{nameSuffix, camelUnit} {
		if match := suffix.FindStringSubmatch(name); match != nil {
			if seconds, known := SecondsPer(match[2]); known {
				return match[1], seconds
			}
		}
	}
	seconds, _ := SecondsPer(name)
	return name, seconds
}

// dateLayouts are tried together. Go reads a fraction after the seconds unasked.
var dateLayouts = func() []string {
	layouts := []string{
		time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15:04:05Z0700", "15:04:05", "15:04",
		"15.04.05", "3:04:05 PM",
	}
	for _, day := range []string{"2006-01-02", "2006/1/2", "2.1.2006", "2/1/2006", "1/2/2006", "2/1/06", "1/2/06",
		"2-1-2006", "2-Jan-2006",
		"2-Jan-06", "2.1.06"} {
		for _, clock := range []string{"", " 15:04", " 15:04:05", " 15:04:05Z07:00", " 15:04:05Z07",
			" 3:04 PM", " 3:04:05 PM",
			" 15:04:05 Z07:00", " 15:04:05 Z0700", " 15:04:05 MST"} {
			layouts = append(layouts, day+clock)
		}
	}
	return layouts
}()

var stampLayouts = append(slices.Clone(dateLayouts), asDuration)

// asDuration is the layout of a time elapsed, such as "2 s", "36:00:05" or "1 days 12:00:05". It counts from midnight.
const asDuration = "duration"

var (
	midnight = time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)
	inHours  = regexp.MustCompile(`^(?:(\d+) days?,? )?(\d+):(\d\d):(\d\d(?:\.\d+)?)$`)
	withUnit = regexp.MustCompile(`^([-+]?[\d.,]+(?:[eE][-+]?\d+)?) ?(\pL+)$`)
)

func parse(layout, stamp string) (time.Time, bool) {
	if layout != asDuration {
		parsed, err := time.Parse(layout, stamp)
		return parsed, err == nil
	}
	seconds := math.NaN()
	if parts := inHours.FindStringSubmatch(stamp); parts != nil {
		seconds = 0
		for i, unit := range []float64{secondsPerDay, 3600, 60, 1} {
			count, _ := strconv.ParseFloat(parts[i+1], 64)
			seconds += count * unit
		}
	} else if parts := withUnit.FindStringSubmatch(stamp); parts != nil {
		count, isNumber := table.Number([]byte(parts[1]), nil)
		if unit, known := SecondsPer(parts[2]); known && isNumber {
			seconds = count * unit
		}
	}
	const longest = 100 * 365 * secondsPerDay
	return midnight.Add(time.Duration(math.Round(seconds * 1e9))), math.Abs(seconds) < longest
}

// Stamp is a cell of the clock column: a number, which is NaN for a missing one, or else text.
type Stamp struct {
	Text     []byte
	Number   float64
	IsNumber bool
	// Date is nil, or the cell of another column that has the day on which Text is a time.
	Date []byte
}

// stampReader turns a run's stamps into numbers: their own, or for dates the seconds since the first.
type stampReader struct {
	dateReadings
	elapsed    time.Duration
	sawNumber  bool
	fractional bool
}

// dateReadings are the layouts that fit the latest stamp, and what each makes of it.
type dateReadings struct {
	layouts []string
	times   []time.Time
}

// read returns NaN for a missing stamp, and false for an unreadable one.
func (s *stampReader) read(stamp Stamp) (float64, bool) {
	if v := stamp.Number; stamp.IsNumber {
		if math.IsNaN(v) {
			return v, true
		}
		s.sawNumber, s.fractional = true, s.fractional || v != math.Trunc(v)
		return v, s.layouts == nil
	}
	if s.sawNumber {
		return 0, false
	}
	// A stamp may be written in another way than the last, such as midnight without its time.
	text := string(stamp.Text)
	if day, _, _ := bytes.Cut(stamp.Date, []byte(" ")); len(day) > 0 {
		text = string(day) + " " + text
	}
	fitting := readDate(text, s.layouts)
	if fitting.layouts == nil {
		fitting = readDate(text, stampLayouts)
		if fitting.layouts == nil {
			return 0, false
		}
	}
	if s.layouts == nil && fitting.layouts[0] == asDuration {
		s.elapsed = fitting.times[0].Sub(midnight)
	}
	s.elapsed += shortestStep(s.times, fitting.times)
	s.dateReadings = fitting
	return s.elapsed.Seconds(), true
}

// Timeline places stamps that come in any order on one scale.
type Timeline struct{ stamps stampReader }

// Place returns a stamp's own number, or for a date the seconds since Origin. It reports false if there is neither.
func (t *Timeline) Place(stamp Stamp) (float64, bool) {
	time, readable := t.stamps.read(stamp)
	return time, readable && !math.IsNaN(time)
}

// Origin returns the first date, or zero if the stamps are numbers.
func (t *Timeline) Origin() time.Time { return t.stamps.start() }

// start returns the date of the first stamp, or zero if the stamps are numbers.
func (s *stampReader) start() time.Time {
	if s.layouts == nil {
		return time.Time{}
	}
	start := s.times[0].Add(-s.elapsed)
	if s.times[0].Year() == 0 {
		return timeOfDay(start)
	}
	return start
}

func readDate(stamp string, layouts []string) dateReadings {
	var fitting dateReadings
	for _, layout := range layouts {
		if now, fits := parse(layout, stamp); fits {
			fitting.layouts, fitting.times = append(fitting.layouts, layout), append(fitting.times, now)
		}
	}
	return fitting
}

// between allows for a time of day, with no date, that has passed midnight.
func between(from, to time.Time) time.Duration {
	step := to.Sub(from)
	if to.Year() == 0 && step < -12*time.Hour {
		step += 24 * time.Hour
	}
	return step
}

// shortestStep settles stamps whose day and month could be either way round: the
// shorter step is the one that a running clock took.
func shortestStep(before, after []time.Time) time.Duration {
	var step time.Duration
	for i, from := range before {
		for j, to := range after {
			if own := between(from, to); i+j == 0 || own.Abs() < step.Abs() {
				step = own
			}
		}
	}
	return step
}

func timeOfDay(t time.Time) time.Time {
	return time.Date(0, 1, 1, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
}

// UnitName returns the name of a unit of so many seconds, or "".
func UnitName(seconds float64) string {
	for _, known := range timeUnits {
		if known.seconds == seconds {
			return known.spellings[0]
		}
	}
	return ""
}

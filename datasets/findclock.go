package datasets

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets/internal/formats"
	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
)

// clockColumns is where a file keeps its time.
type clockColumns struct {
	// main is absent if there is no clock.
	main int
	// fraction is absent, or holds the parts of a second, each of fractionUnit seconds, that main leaves out.
	fraction     int
	fractionUnit float64
	// date is absent, or holds the day of which main has the time.
	date int
	// twins have the name of main, as where each channel has a clock of its own.
	twins []int
	// inferred says that its cells, and not its name alone, made it the clock.
	inferred bool
	timebase.Candidate
}

var noClock = clockColumns{main: absent, fraction: absent, date: absent}

func (c clockColumns) columns() []int {
	return slices.DeleteFunc(append([]int{c.main, c.fraction, c.date}, c.twins...), func(column int) bool {
		return column == absent
	})
}

// clockNames are in order of preference, without case, punctuation or unit.
var clockNames = []string{"time", "timestamp", "datetime", "t", "stamp", "elapsed", "elapsedtime",
	"timeboot", "seconds", "millis",
	"micros", "xvalue", "xaxis", "date"}

var unpunctuated = strings.NewReplacer("_", "", " ", "", "-", "", "/", "")

func clockRank(column string) int {
	bare, _ := timebase.SplitUnit(column)
	return slices.Index(clockNames, strings.ToLower(unpunctuated.Replace(bare)))
}

const (
	// A column that only its unit or its lack of a name makes a clock must have steadyClock of its steps alike.
	steadyClock = 0.7
	// One clock displaces another if it is steadier by clearlySteadier.
	clearlySteadier = 0.1
)

// findClock returns the given column, or else the one named like a clock, unless one that is not in use is clearly
// steadier.
func (l *openedLog) findClock(given string, used []string) (clockColumns, error) {
	if given != "" {
		found := l.header.named(given)
		if len(found) == 0 || l.header[found[0]] != l.header[found[len(found)-1]] {
			_, err := l.header.find(given)
			return noClock, err
		}
		return l.clockAt(found[0]), nil
	}
	if l.about.Messages {
		return clockColumns{main: 0, fraction: absent, date: absent}, nil
	}
	inUse := l.header.namedAll(used)
	best, bar := noClock, -1.0
	if named := l.namedLikeClock(inUse); named != absent {
		best = l.clockAt(named)
		if best.Moves {
			bar = best.Steadiness + clearlySteadier
		}
	}
	for column := 0; column < len(l.header) && (bar < 1 || best.inferred); column++ {
		if slices.Contains(inUse, column) || slices.Contains(best.columns(), column) {
			continue
		}
		other := l.clockAt(column)
		if (other.Steadiness > bar || best.main != absent && (other.fraction == best.main || other.date == best.main)) &&
			l.passesForClock(other, best.main == absent) {
			best, bar = other, other.Steadiness+clearlySteadier
			best.inferred = true
		}
	}
	if best.Empty && l.about.Dts != nil {
		return noClock, nil
	}
	return best, nil
}

// unitOfTime returns the seconds in the unit that a column states, or 0.
func (l *openedLog) unitOfTime(column int) float64 {
	stated, _ := timebase.SecondsPer(l.unitOf(column))
	_, suffix := timebase.SplitUnit(l.header[column])
	return cmp.Or(stated, suffix)
}

var clockWord = regexp.MustCompile(`(?i)^(|unnamed: 0|index|__index_level_0__|tout|.*\.(t|time|tout|timestamp))$`)

// passesForClock reports whether a column's cells are times.
// Ticks of an unknown unit count only where there is no other clock.
func (l *openedLog) passesForClock(c clockColumns, alone bool) bool {
	_, dated := l.about.Origins[c.main]
	if c.Moves && (c.Dates || dated) {
		return true
	}
	name := l.header[c.main]
	return c.Moves && c.Steadiness >= steadyClock && (c.Unix || l.unitOfTime(c.main) > 0 ||
		c.Fractional && (clockRank(name) >= 0 || clockWord.MatchString(name)) ||
		alone && strings.Contains(name, ".") && clockWord.MatchString(name))
}

func (l *openedLog) clockAt(column int) clockColumns {
	c := clockColumns{main: column, fraction: absent, date: absent}
	for other := column + 1; other < len(l.header); other++ {
		if l.header[other] == l.header[column] && l.header[column] != "" {
			c.twins = append(c.twins, other)
		}
	}
	cells := l.table.Opening(column)
	stamps := make([]timebase.Stamp, len(cells))
	for i, cell := range cells {
		stamps[i] = timebase.Stamp{Text: cell.Text, Number: cell.Number, IsNumber: cell.IsNumber}
	}
	c.Candidate = timebase.Weigh(stamps)
	if c.TimesOfDay {
		return l.withDate(c, stamps)
	}
	if c.Fractional || c.Dates || l.unitOfTime(column) != 1 {
		return c
	}
	for other := range l.header {
		if unit := l.unitOfTime(other); unit > 0 && unit < 1 && stemOf(l.header[other]) == stemOf(l.header[column]) {
			parts := l.table.Opening(other)
			if slices.ContainsFunc(parts, func(part formats.Cell) bool { return !(part.Number >= 0 && part.Number*unit < 1) }) {
				continue
			}
			whole := slices.Clone(stamps)
			for i := range min(len(whole), len(parts)) {
				whole[i].Number += parts[i].Number * unit
			}
			return clockColumns{
				main: column, fraction: other, date: absent, fractionUnit: unit, Candidate: timebase.Weigh(whole),
			}
		}
	}
	return c
}

// stemOf returns a column's name less its unit of time, which may be all of it.
func stemOf(name string) string {
	if _, isUnit := timebase.SecondsPer(name); isUnit {
		return ""
	}
	stem, _ := timebase.SplitUnit(name)
	return stem
}

// statedDt returns the sample time that the file's settings give for some columns, or 0.
func (l *openedLog) statedDt(columns []int) (dt float64, err error) {
	first := absent
	for _, column := range columns {
		if l.about.Dts == nil || l.about.Dts[column] == 0 {
			continue
		}
		if first == absent {
			first, dt = column, l.about.Dts[column]
		} else if own := l.about.Dts[column]; own != dt {
			return 0, fault.Of(ErrSampleTime,
				"column %q is sampled every %g s, but %q every %g s, so a row is not one instant; "+
					"export them at one rate", l.header[first], dt, l.header[column], own)
		}
	}
	return dt, nil
}

// readStamp fills in the time of a table's latest row.
func (c *clockColumns) readStamp(stamp *timebase.Stamp, table formats.Table, line int) error {
	if c.main == absent {
		return nil
	}
	*stamp = stampIn(table, c.main)
	if c.date != absent {
		stamp.Date = table.Text(c.date)
	}
	if c.fraction != absent {
		part, _ := table.Number(c.fraction)
		stamp.Number += part * c.fractionUnit
	}
	for _, twin := range c.twins {
		if own, _ := table.Number(twin); stamp.IsNumber && math.Abs(own-stamp.Number) > math.Abs(c.Step)/2 {
			return fault.Of(ErrSampleTime,
				"line %d: one channel's clock says %g and another's %g, so a row is not one instant; "+
					"export them on one clock", line, stamp.Number, own)
		}
	}
	return nil
}

// namedLikeClock returns the column whose name most suggests the clock, or absent.
func (l *openedLog) namedLikeClock(inUse []int) int {
	best, bestRank := absent, len(clockNames)
	for i, column := range l.header {
		// A capital T beside a small t is a temperature, and alone it may be one.
		rank := clockRank(column)
		if rank >= 0 && (rank < bestRank || rank == bestRank && column == "t" && l.header[best] != "t") &&
			!slices.Contains(inUse, i) && (!likeTemperature(column) || l.runsLikeClock(i, column)) {
			best, bestRank = i, rank
		}
	}
	return best
}

func likeTemperature(name string) bool {
	bare, unit := timebase.SplitUnit(name)
	return bare == "T" && unit == 0
}

// runsLikeClock reports whether a column's cells bear out its name.
func (l *openedLog) runsLikeClock(column int, name string) bool {
	c := l.clockAt(column)
	return c.Moves && (c.Steadiness >= steadyClock || !likeTemperature(name))
}

// withDate joins a column of dates to one of times of day, if there is one that makes the clock no less steady.
func (l *openedLog) withDate(c clockColumns, stamps []timebase.Stamp) clockColumns {
	for other := range l.header {
		days := l.table.Opening(other)
		if other == c.main || len(days) != len(stamps) || days[0].IsNumber {
			continue
		}
		for i := range stamps {
			stamps[i].Date = days[i].Text
		}
		if joined := timebase.Weigh(stamps); joined.Dates && !joined.TimesOfDay && joined.Steadiness >= c.Steadiness {
			c.date, c.Candidate = other, joined
			break
		}
	}
	return c
}

func stampIn(table formats.Table, column int) (stamp timebase.Stamp) {
	if stamp.Number, stamp.IsNumber = table.Number(column); !stamp.IsNumber {
		stamp.Text = table.Text(column)
	}
	return stamp
}

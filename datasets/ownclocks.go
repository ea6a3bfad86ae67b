package datasets

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets/internal/formats"
	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
)

// ownClock returns the clock in the nearest struct around a column, such as slow.t for slow.signals.speed, or absent.
func (l *openedLog) ownClock(column int, inUse []int) int {
	for scope := l.header[column]; strings.Contains(scope, ".") && !l.about.Messages; {
		scope = scope[:strings.LastIndex(scope, ".")]
		best, bestRank := absent, len(clockNames)
		for other, name := range l.header {
			member, isMember := strings.CutPrefix(name, scope+".")
			if !isMember || other == column || slices.Contains(inUse, other) || l.lengthOf(other) != l.lengthOf(column) {
				continue
			}
			rank := clockRank(strings.Replace(member, "tout", "time", 1))
			if rank >= 0 && rank < bestRank && l.runsLikeClock(other, member) {
				best, bestRank = other, rank
			}
		}
		if best != absent {
			return best
		}
	}
	return absent
}

func (l *openedLog) lengthOf(column int) int {
	if l.about.Lengths == nil {
		return 0
	}
	return l.about.Lengths[column]
}

// clocksOf returns the column that times each channel: that of its struct, or the last before it of the shared clock's
// twins. The user's choice holds for all.
func (l *openedLog) clocksOf(channels []int, shared clockColumns, isGiven bool) (clocks []int) {
	twins := append([]int{shared.main}, shared.twins...)
	for _, channel := range channels {
		own := absent
		if !isGiven {
			own = l.ownClock(channel, channels)
		}
		if before, _ := slices.BinarySearch(twins, channel); own == absent {
			own = twins[max(before-1, 0)]
		}
		clocks = append(clocks, own)
	}
	return clocks
}

// together returns the one clock that some make, and reports false if their first cells or their lengths show that they
// differ. Their later cells are compared as they are read.
func (l *openedLog) together(clocks []int, shared clockColumns) (clockColumns, bool) {
	distinct := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(clocks))), func(column int) bool {
		return column == absent
	})
	if len(distinct) == 0 {
		return shared, true
	}
	c := shared
	if distinct[0] != shared.main {
		c = l.clockAt(distinct[0])
		c.inferred = shared.inferred || !slices.Contains(shared.twins, c.main)
	}
	c.twins = distinct[1:]
	return c, !slices.ContainsFunc(c.twins, func(twin int) bool {
		return l.lengthOf(twin) != l.lengthOf(c.main) || l.about.Origins[twin] != l.about.Origins[c.main] ||
			!slices.EqualFunc(l.table.Opening(twin), l.table.Opening(c.main), func(a, b formats.Cell) bool {
				return !(math.Abs(a.Number-b.Number) > math.Abs(c.Step)/2) && (a.IsNumber || bytes.Equal(a.Text, b.Text))
			})
	})
}

// timedLog is a file whose chosen channels are on one clock.
type timedLog struct {
	*openedLog
	channels []int
	clock    clockColumns
}

// openTimed finds a layout's channels and their clock.
// If they have several, and the user has chosen a grid, it merges them by time.
func (b *fileBackend) openTimed(ctx context.Context, file logFile, layout Layout,
	advance func(int64)) (timedLog, error) {
	log, err := b.openLog(ctx, file, layout.Columns, advance)
	if err != nil {
		return timedLog{}, err
	}
	timed, err := b.onOneClock(ctx, log, layout)
	if err != nil {
		err = log.explain(err)
	}
	if err != nil || timed.openedLog != log {
		log.close()
	}
	return timed, err
}

func (b *fileBackend) onOneClock(ctx context.Context, log *openedLog, layout Layout) (timed timedLog, err error) {
	if timed.channels, err = log.header.locate(layout.All()); err != nil {
		return timed, err
	}
	shared, err := log.findClock(b.Time, layout.All())
	if err != nil {
		return timed, err
	}
	clocks := log.clocksOf(timed.channels, shared, b.Time != "")
	for i, channel := range timed.channels {
		other := clocks[i]
		if other == absent {
			other = timed.channels[0]
		}
		if log.lengthOf(channel) != log.lengthOf(other) {
			return timed, fault.Of(ErrColumn, "%q has %d numbers and %q has %d; put each signal in a struct with its own time",
				log.header[channel],
				log.lengthOf(channel), log.header[other], log.lengthOf(other))
		}
	}
	var agree bool
	if timed.clock, agree = log.together(clocks, shared); agree {
		timed.openedLog = log
		return timed, nil
	}
	if b.Resample == 0 || b.stream != nil || slices.Contains(clocks, absent) {
		slowest := 0.0
		for _, clock := range slices.DeleteFunc(clocks[:layout.sampled()], func(clock int) bool { return clock == absent }) {
			slowest = max(slowest, log.clockAt(clock).Step*b.secondsIn(log, clock))
		}
		return timed, fault.Of(ErrSampleTime,
			"the signals have clocks of their own that differ, such as %q and %q, so a row is not one instant; %s",
			log.header[timed.clock.main], log.header[timed.clock.twins[0]], timebase.GridAdvice(slowest))
	}
	merged, err := b.merge(ctx, log, timed.channels, clocks)
	if err != nil {
		return timed, err
	}
	return b.onOneClock(ctx, merged.opened(log.logFile), layout)
}

// secondsIn returns the unit of one of several clocks.
func (f Files) secondsIn(log *openedLog, clock int) float64 {
	given, _ := timebase.SecondsPer(f.TimeUnit)
	return cmp.Or(given, log.unitOfTime(clock), 1)
}

// merge reads the whole of some channels, each by its clock, as the readings of a long table.
func (f Files) merge(ctx context.Context, log *openedLog, channels, clocks []int) (*longTable, error) {
	groups, err := log.header.locate(slices.DeleteFunc([]string{f.PlantColumn, f.RunColumn}, func(name string) bool {
		return name == ""
	}))
	if err != nil {
		return nil, err
	}
	t := newLongTable(log, clocks[0], groups)
	t.header.Names[0], t.header.Messages = "timestamp", true
	// The clock is left in its own unit, and those of the others are converted to that.
	scales, offsets := make([]float64, len(clocks)), make([]float64, len(clocks))
	for i, clock := range clocks {
		scales[i] = f.secondsIn(log, clock) / f.secondsIn(log, clocks[0])
		offsets[i] = log.about.Origins[clock].Sub(log.about.Origins[clocks[0]]).Seconds()
		t.header.Names, t.header.Units = append(t.header.Names, log.header[channels[i]]),
			append(t.header.Units, log.unitOf(channels[i]))
	}
	t.header.Units[0] = timebase.UnitName(log.unitOfTime(clocks[0]))
	var timeline timebase.Timeline
	values, known := log.table.Select(channels, slices.Concat(clocks, groups), 1), map[string]int{}
	for ctx.Err() == nil {
		place, err := log.table.Next()
		if err == io.EOF {
			t.finish(log, clocks[0], &timeline)
			return t, nil
		} else if err != nil || len(t.readings) > mostReadings {
			return nil, fault.Of(ErrData, "%w", cmp.Or(err, errTooLong))
		}
		for i, clock := range clocks {
			if instant, placed := timeline.Place(stampIn(log.table, clock)); placed {
				t.readings = append(t.readings, longReading{instant*scales[i] + offsets[i], values[i], int32(place.Line),
					int32(t.groupOf(log.table, groups, known)), int32(t.firstSignal + i)})
			}
		}
	}
	return nil, ctx.Err()
}

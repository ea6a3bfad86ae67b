package datasets

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kindred/kindred/datasets/internal/formats"
	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/table"
)

// mostReadings bounds a long table, which is held in memory since its signals may come one after another.
const mostReadings = 20_000_000

// longReading is a row of a long table.
type longReading struct {
	time, value float64
	line        int32
	// group is a place among the table's groups, and column among its columns.
	group, column int32
}

// longTable gives a table with one reading a row as one with a column per signal, in order of time.
// Its columns are the clock, those that tell plants and runs apart, and then the signals.
type longTable struct {
	header   formats.Header
	readings []longReading
	// groups holds the cells of the columns after the clock and before firstSignal.
	groups      [][]string
	firstSignal int
	// words has the error for each signal with a value that is no number.
	words    map[int]error
	warnings []string

	next, group int
	selected    []int
	row, values []float64
}

// longColumns is where a long table keeps each part of a reading.
type longColumns struct {
	signal, value int
	groups        []int
	clock         clockColumns
}

func (f Files) locateLong(log *openedLog) (at longColumns, err error) {
	find := func(name string) int {
		column, missing := log.header.find(name)
		err = cmp.Or(err, missing)
		return column
	}
	at.signal, at.value = find(f.SignalColumn), find(f.ValueColumn)
	for _, name := range []string{f.PlantColumn, f.RunColumn} {
		if name != "" {
			at.groups = append(at.groups, find(name))
		}
	}
	if err != nil {
		return at, log.explain(err)
	}
	at.clock, err = log.findClock(f.Time, []string{f.SignalColumn, f.ValueColumn})
	if err == nil && at.clock.main == absent {
		err = fault.Of(ErrColumn, "a long table needs a clock, and none is found; name it with [Files.Time]")
	}
	return at, fault.Wrap(ErrColumn, log.name(), err)
}

// widen reads the whole of a long table.
func (f Files) widen(ctx context.Context, log *openedLog) (*longTable, error) {
	at, err := f.locateLong(log)
	if err != nil {
		return nil, err
	}
	t := newLongTable(log, at.clock.main, at.groups)
	t.header.Notes = append(log.about.Notes, fmt.Sprintf("one reading a row, of the signal in %q", log.header[at.signal]))
	var timeline timebase.Timeline
	if err := t.read(ctx, log.table, at, &timeline); err != nil {
		return nil, fault.Wrap(ErrData, log.name(), err)
	}
	t.finish(log, at.clock.main, &timeline)
	return t, nil
}

// newLongTable returns a table with no signals yet.
func newLongTable(log *openedLog, clock int, groups []int) *longTable {
	t := &longTable{firstSignal: 1 + len(groups), words: map[int]error{}}
	t.header = formats.Header{Format: log.about.Format, Shape: log.about.Shape, Origins: map[int]time.Time{}}
	for _, column := range append([]int{clock}, groups...) {
		t.header.Names, t.header.Units = append(t.header.Names, log.header[column]),
			append(t.header.Units, log.about.Units[column])
	}
	return t
}

func (t *longTable) finish(log *openedLog, clock int, timeline *timebase.Timeline) {
	slices.SortStableFunc(t.readings, func(a, b longReading) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.time, b.time))
	})
	t.header.Units = append(t.header.Units, make([]string, len(t.header.Names)-len(t.header.Units))...)
	t.row, t.warnings = make([]float64, len(t.header.Names)), log.table.Warnings()
	if origin := cmp.Or(timeline.Origin(), log.about.Origins[clock]); !origin.IsZero() {
		t.header.Units[0], t.header.Origins[0] = "s", origin
	}
}

func (t *longTable) opened(file logFile) *openedLog {
	return &openedLog{logFile: file, table: t, about: t.header, header: t.header.Names}
}

var errTooLong = fmt.Errorf("signals with times of their own may have %d million readings in all; split the file",
	mostReadings/1_000_000)

func (t *longTable) read(ctx context.Context, source formats.Table, at longColumns, timeline *timebase.Timeline) error {
	source.Select(nil, slices.Concat([]int{at.signal, at.value}, at.groups, at.clock.columns()), 1)
	signals, groups := map[string]int{}, map[string]int{}
	for ctx.Err() == nil {
		place, err := source.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		var stamp timebase.Stamp
		err = at.clock.readStamp(&stamp, source, place.Line)
		instant, placed := timeline.Place(stamp)
		if err != nil || !placed {
			return cmp.Or(err, fault.InRow(place.Line, ", column %q: %.40q is not a time like the others",
				t.header.Names[0], stamp.Text))
		}
		column, known := signals[string(source.Text(at.signal))]
		if !known {
			name := string(source.Text(at.signal))
			column, signals[name], t.header.Names = len(t.header.Names), len(t.header.Names), append(t.header.Names, name)
		}
		if len(signals) > table.MaxColumns || len(t.readings) == mostReadings {
			return fmt.Errorf("a long table may have %d signals and %d million readings; "+
				"see that [Files.SignalColumn] is right, or split it",
				table.MaxColumns, mostReadings/1_000_000)
		}
		value := t.valueIn(source, at.value, column, place.Line)
		t.readings = append(t.readings,
			longReading{instant, value, int32(place.Line), int32(t.groupOf(source, at.groups, groups)), int32(column)})
	}
	return ctx.Err()
}

// valueIn returns infinity for a word, which is an error only if its signal is chosen.
func (t *longTable) valueIn(source formats.Table, valueColumn, column, line int) float64 {
	value, isNumber := source.Number(valueColumn)
	if isNumber && !(math.Abs(value) > largestValue) {
		return value
	}
	if t.words[column] == nil {
		t.words[column] = fault.InRow(line,
			", signal %q: %.40q is not a usable number; if it stands for no value, say so with [Files.Missing]",
			t.header.Names[column], source.Text(valueColumn))
	}
	return math.Inf(1)
}

func (t *longTable) groupOf(source formats.Table, columns []int, known map[string]int) int {
	var cells []string
	for _, column := range columns {
		cells = append(cells, string(source.Text(column)))
	}
	key := strings.Join(cells, "\x00")
	group, found := known[key]
	if !found {
		group, known[key], t.groups = len(t.groups), len(t.groups), append(t.groups, cells)
	}
	return group
}

func (t *longTable) Header() formats.Header { return t.header }

func (t *longTable) Opening(column int) (cells []formats.Cell) {
	const enough = 50
	for i := 0; column == 0 && i < len(t.readings) && len(cells) < enough; i++ {
		if i == 0 || t.readings[i].time != t.readings[i-1].time {
			cells = append(cells, formats.Cell{Number: t.readings[i].time, IsNumber: true})
		}
	}
	return cells
}

func (t *longTable) Select(numbers, _ []int, _ int) []float64 {
	t.selected, t.values = numbers, make([]float64, len(numbers))
	if numbers != nil {
		t.readings = slices.DeleteFunc(t.readings, func(r longReading) bool {
			return !slices.Contains(numbers, int(r.column))
		})
	}
	return t.values
}

// Next gathers the readings of one instant.
func (t *longTable) Next() (formats.Row, error) {
	if t.next == len(t.readings) {
		return formats.Row{}, io.EOF
	}
	first := t.readings[t.next]
	place := formats.Row{Line: int(first.line)}
	for column := range t.row {
		t.row[column] = math.NaN()
	}
	t.row[0], t.group = first.time, int(first.group)
	for ; t.next < len(t.readings) && t.readings[t.next].time == first.time &&
		t.readings[t.next].group == first.group; t.next++ {
		r := t.readings[t.next]
		if earlier := t.row[r.column]; t.selected != nil && math.IsInf(r.value, 0) {
			return place, t.words[int(r.column)]
		} else if t.selected != nil && !math.IsNaN(earlier) && earlier != r.value {
			return place, fmt.Errorf("line %d gives %q a second value at one instant; if a column tells their sources apart, "+
				"name it with [Files.PlantColumn]", r.line, t.header.Names[r.column])
		}
		// The reading before a missing one must not be held across it.
		t.row[r.column], place.AfterBreak = r.value, place.AfterBreak || math.IsNaN(r.value)
	}
	for i, column := range t.selected {
		t.values[i] = t.row[column]
	}
	return place, nil
}

func (t *longTable) Text(column int) []byte {
	if column == 0 || column >= t.firstSignal {
		return nil
	}
	return []byte(t.groups[t.group][column-1])
}

func (t *longTable) Number(column int) (float64, bool) {
	return t.row[column], !math.IsInf(t.row[column], 0) && (column == 0 || column >= t.firstSignal)
}

func (t *longTable) Warnings() []string { return t.warnings }
func (*longTable) Close()               {}

// longAdvice returns a clause for a table that may have one reading a row, or "".
func (l *openedLog) longAdvice() string {
	const mostNumbers, widest = 3, 30
	labels, numbers := "", 0
	for column, name := range l.header[:min(len(l.header), widest)] {
		cells := l.table.Opening(column)
		if slices.ContainsFunc(cells, func(cell formats.Cell) bool { return cell.IsNumber && !math.IsNaN(cell.Number) }) {
			numbers++
		} else if len(cells) > 0 && !cells[0].IsNumber && !l.clockAt(column).Dates {
			labels = cmp.Or(labels, name)
		}
	}
	if labels == "" || numbers > mostNumbers {
		return ""
	}
	return fmt.Sprintf("if each row is one reading, of a signal that a column such as %q names, "+
		"give [Files.SignalColumn] and "+
		"[Files.ValueColumn]",
		labels)
}

package datasets

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kindred/kindred/datasets/internal/formats"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/table"
)

// Description says how a file is laid out, and what is in it.
type Description struct {
	Path string `json:"path"`
	// Format is text, labelled values, MAT, NumPy, Parquet, Excel, WPILib data log or ULog.
	// Notes are clauses on how the file was read.
	Format string   `json:"format"`
	Notes  []string `json:"notes"`
	Gzip   bool     `json:"gzip"`
	// Separator is as [Files] would take it, or empty if the format has none.
	Separator    string `json:"separator"`
	DecimalComma bool   `json:"decimal_comma"`
	// HeaderLine and UnitLine count from 1, and are 0 for none.
	HeaderLine int `json:"header_line"`
	UnitLine   int `json:"unit_line"`
	Rows       int `json:"rows"`
	// Clock is the column that would be the clock, or empty.
	Clock   string          `json:"clock"`
	Columns []ColumnContent `json:"columns"`
}

// ColumnContent counts a column's cells. Min and Max are 0 if it has no numbers.
type ColumnContent struct {
	Name    string  `json:"name"`
	Unit    string  `json:"unit"`
	Numbers int     `json:"numbers"`
	Missing int     `json:"missing"`
	Words   int     `json:"words"`
	Min     float64 `json:"min"`
	Max     float64 `json:"max"`
	// Interval is the mean seconds between the readings of a signal that has times of its own, or 0.
	Interval float64 `json:"interval,omitzero"`
}

// Describe reads every column of every file, whole. The wanted columns, which may be
// none, only help to find the header. It returns nothing for trajectories in memory.
func (l *Logs) Describe(ctx context.Context, wanted Columns) ([]Description, error) {
	return l.backend.describe(ctx, wanted)
}

func (Trajectories) describe(context.Context, Columns) ([]Description, error) { return nil, nil }

func (b *fileBackend) describe(ctx context.Context, wanted Columns) ([]Description, error) {
	return parallel.Map(ctx, len(b.files), func(i int) (Description, error) {
		return b.describeFile(ctx, b.files[i], wanted)
	})
}

func (b *fileBackend) describeFile(ctx context.Context, file logFile, wanted Columns) (Description, error) {
	log, err := b.openLog(ctx, file, wanted, func(int64) {})
	if err != nil {
		return Description{}, err
	}
	defer log.close()
	d := b.describeHeader(log, wanted)
	signals, err := formats.Survey(ctx, log.table)
	if ctx.Err() != nil {
		return d, fmt.Errorf("%s: %w", file.name(), ctx.Err())
	}
	for i, s := range signals {
		d.Columns[i] = ColumnContent{
			d.Columns[i].Name, d.Columns[i].Unit, s.Numbers, s.Missing, s.Words, s.Min, s.Max, s.Interval,
		}
		d.Rows = max(d.Rows, s.Numbers+s.Missing+s.Words)
	}
	return d, fault.Wrap(ErrData, file.name(), err)
}

func (b *fileBackend) describeHeader(log *openedLog, wanted Columns) Description {
	d := Description{
		Path: log.name(), Format: log.about.Format, Notes: append([]string{}, log.about.Notes...), Gzip: log.about.Gzip,
		DecimalComma: log.about.DecimalComma, HeaderLine: log.about.HeaderLine, UnitLine: log.about.UnitLine, Clock: b.Time,
	}
	if log.about.Separator != 0 {
		d.Separator = table.SeparatorName(log.about.Separator)
	}
	for i, name := range log.header {
		d.Columns = append(d.Columns, ColumnContent{Name: name, Unit: log.unitOf(i)})
	}
	clock, _ := log.findClock(b.Time, wanted.All()) // Reading the rows has the error.
	if chosen, err := log.header.choose(wanted, b.reserved(log, wanted)); err == nil {
		clock, _ = log.together(log.clocksOf(log.header.namedAll(chosen.All()), clock, b.Time != ""), clock)
	}
	if clock.main != absent {
		d.Clock = cmp.Or(d.Clock, log.header[clock.main])
	}
	switch dt, _ := log.statedDt(linalg.Indices(len(log.header))); {
	case max(clock.fraction, clock.date) != absent:
		d.Notes = append(d.Notes, fmt.Sprintf("the clock in %q and %q", d.Clock, log.header[max(clock.fraction, clock.date)]))
	case clock.main != absent && d.Clock == "":
		d.Notes = append(d.Notes, fmt.Sprintf("the clock in column %d, which has no name", clock.main+1))
	case clock.main == absent && dt > 0:
		d.Notes = append(d.Notes, fmt.Sprintf("a sample time of %g s in its settings", dt))
	}
	if advice := log.longAdvice(); advice != "" && b.SignalColumn == "" && !log.header.has(wanted) {
		d.Notes = append(d.Notes, advice)
	}
	return d
}

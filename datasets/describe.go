package datasets

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/table"
)

// Description says how a file is laid out, and what is in it.
type Description struct {
	Path string `json:"path"`
	// Format is text, labelled values, MAT, NumPy, Parquet or Excel. Notes are clauses on how the file was read.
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
}

// Describe reads every column of every file, whole. The wanted columns, which may be
// none, only help to find the header. It returns nothing for trajectories in memory.
func (l *Logs) Describe(ctx context.Context, wanted Columns) ([]Description, error) {
	return l.backend.describe(ctx, wanted)
}

func (Trajectories) describe(context.Context, Columns) ([]Description, error) { return nil, nil }

func (b *fileBackend) describe(ctx context.Context, wanted Columns) ([]Description, error) {
	return parallel.Map(ctx, len(b.files), func(i int) (Description, error) { return b.describeFile(ctx, b.files[i], wanted) })
}

func (b *fileBackend) describeFile(ctx context.Context, file logFile, wanted Columns) (Description, error) {
	log, err := b.openLog(ctx, file, wanted, func(int64) {})
	if err != nil {
		return Description{}, err
	}
	defer log.close()
	d := b.describeHeader(log, wanted)
	log.table.Select(nil, linalg.Indices(len(log.header)), 1)
	for ; ctx.Err() == nil; d.Rows++ {
		_, err := log.table.Next()
		if err == io.EOF {
			return d, nil
		} else if err != nil {
			return d, fault.Wrap(ErrData, file.name(), err)
		}
		for i := range d.Columns {
			d.Columns[i].count(log.table.Number(i))
		}
	}
	return d, fmt.Errorf("%s: %w", file.name(), ctx.Err())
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
	if clock.main != absent {
		d.Clock = cmp.Or(d.Clock, log.header[clock.main])
	}
	switch dt, _ := log.statedDt(linalg.Indices(len(log.header))); {
	case clock.fraction != absent:
		d.Notes = append(d.Notes, fmt.Sprintf("the clock in %q and %q", d.Clock, log.header[clock.fraction]))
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

func (c *ColumnContent) count(v float64, readable bool) {
	switch {
	case !readable:
		c.Words++
	case math.IsNaN(v):
		c.Missing++
	case c.Numbers == 0:
		c.Numbers, c.Min, c.Max = 1, v, v
	default:
		c.Numbers, c.Min, c.Max = c.Numbers+1, min(c.Min, v), max(c.Max, v)
	}
}

package datasets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kindred/kindred/datasets/internal/formats"
	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/table"
)

const largestValue = table.LargestValue

// absent marks a column that is not used.
const absent = -1

// fileReader deals one file's rows to its runs.
type fileReader struct {
	timedLog
	settings               Files
	job                    job
	stream                 *Stream
	plantColumn, runColumn int
	// dt is the sample time that the file's settings state, or 0.
	dt float64

	backend *fileBackend
	// runs have not been handed over yet, and are in the order of their starts. byKey has those that may go on.
	runs    []*fileRun
	byKey   map[runKey]*fileRun
	lastRun *fileRun
	// rows counts the rows read. ends is nil until the file proves to have many runs, and then has each run's last row.
	rows int
	ends map[runKey]int
}

func (b *fileBackend) read(ctx context.Context, part int, job job) ([]*runReport, error) {
	log, err := b.openTimed(ctx, b.files[part], job.layout, job.advance)
	if err != nil {
		return nil, err
	}
	defer log.close()
	r := &fileReader{
		timedLog: log, backend: b, settings: b.Files, stream: b.stream, job: job, byKey: map[runKey]*fileRun{},
	}
	if err := r.locateColumns(); err != nil {
		return nil, log.explain(err)
	}
	reports, err := r.readRows(ctx)
	if changed := log.checkUnchanged(); changed != nil && b.stream == nil {
		return nil, changed
	}
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%s: %w", log.name(), err)
	}
	return reports, err
}

func (r *fileReader) locateColumns() (err error) {
	optional := func(name string) int {
		if name == "" {
			return absent
		}
		index, missing := r.header.find(name)
		err = cmp.Or(err, missing)
		return index
	}
	if r.dt, err = r.statedDt(r.channels); r.clock.main != absent {
		err = nil // The clock settles it.
	}
	r.plantColumn, r.runColumn = optional(r.settings.PlantColumn), optional(r.settings.RunColumn)
	return err
}

func (r *fileReader) selectIn(table formats.Table) []float64 {
	others := slices.DeleteFunc(append(r.clock.columns(), r.plantColumn, r.runColumn), func(column int) bool {
		return column == absent
	})
	return table.Select(r.channels, others, r.job.cores(r.size))
}

func (r *fileReader) readRows(ctx context.Context) ([]*runReport, error) {
	row, skipped := &timebase.Row{Values: r.selectIn(r.table)}, false
	for ctx.Err() == nil {
		place, err := r.table.Next()
		if err == io.EOF {
			return r.finish()
		}
		if err == nil {
			row.Place = timebase.Place{}
			row.Line, row.AfterGap, row.NewSegment = place.Line, place.AfterBreak || skipped, place.NewSegment
			err = r.addRow(ctx, row)
		} else {
			err = fault.Of(ErrData, "%w", err)
		}
		skipped = false
		if err == nil {
			continue
		}
		_, skipped = errors.AsType[fault.RowError](err)
		if skipped && !r.stream.skips(err) {
			return nil, fault.Of(ErrData, "%w", err)
		} else if !skipped {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

func (r *fileReader) addRow(ctx context.Context, next *timebase.Row) error {
	r.rows++
	run, err := r.runOf(ctx, next.Line)
	if err != nil {
		return err
	}
	var stamp timebase.Stamp
	if err := r.clock.readStamp(&stamp, r.table, next.Line); err != nil {
		return err
	}
	if err := run.clock.Add(&stamp, next); err != nil || r.rows != run.lastRow {
		return err
	}
	return r.retire(ctx, run)
}

func (r *fileReader) clockSettings() timebase.ClockSettings {
	settings := timebase.ClockSettings{
		Named: r.settings.Time != "", Unit: r.settings.TimeUnit, GivenDt: r.settings.Dt, StatedDt: r.dt,
		Sampled: r.job.layout.sampled(), Live: r.stream != nil, WantDt: r.job.wantDt, Resampled: r.settings.Resample > 0,
		Messages: r.about.Messages,
	}
	settings.Window, _ = timebase.ParseWindow(r.settings.From, r.settings.To) // Open has checked it.
	if column := r.clock.main; column != absent {
		settings.HasColumn, settings.Column, settings.ColumnUnit = true, r.header[column], r.unitOf(column)
		settings.Inferred = r.clock.inferred || r.clock.fraction != absent && r.settings.Time == ""
		settings.Origin = r.about.Origins[column]
	}
	return settings
}

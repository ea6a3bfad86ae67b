package datasets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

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
	*openedLog
	settings Files
	job      job
	stream   *Stream
	// Where the layout's channels and the other columns stand in this file.
	channels               []int
	plantColumn, runColumn int
	clock                  clockColumns
	// dt is the sample time that the file's settings state, or 0.
	dt float64

	runs    []*fileRun
	byKey   map[runKey]*fileRun
	lastKey runKey
	lastRun *fileRun
}

type runKey struct{ plant, run string }

// fileRun is a run that is being read.
type fileRun struct {
	runReport
	clock *timebase.Clock
}

func (b *fileBackend) read(ctx context.Context, part int, job job) ([]*runReport, error) {
	log, err := b.openLog(ctx, b.files[part], job.layout.Columns, job.advance)
	if err != nil {
		return nil, err
	}
	defer log.close()
	r := &fileReader{openedLog: log, settings: b.Files, stream: b.stream, job: job, byKey: map[runKey]*fileRun{}}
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
	wanted := r.job.layout.All()
	owners := map[int]string{}
	for _, name := range wanted {
		index, err := r.header.find(name)
		if err != nil {
			return err
		}
		if other, taken := owners[index]; taken {
			return fault.Of(ErrColumn, "column %q would stand for both %q and %q", r.header[index], other, name)
		}
		if notText(name) {
			return fault.Of(ErrColumn, "a model cannot keep the name %q", name)
		}
		owners[index], r.channels = name, append(r.channels, index)
	}
	optional := func(name string) int {
		if name == "" {
			return absent
		}
		index, missing := r.header.find(name)
		err = cmp.Or(err, missing)
		return index
	}
	if r.clock, err = r.findClock(r.settings.Time, wanted); err != nil {
		return err
	}
	r.clock = r.clock.forChannels(r.channels)
	if r.clock.main == absent {
		r.dt, err = r.statedDt(r.channels)
	}
	r.plantColumn, r.runColumn = optional(r.settings.PlantColumn), optional(r.settings.RunColumn)
	return err
}

func (r *fileReader) readRows(ctx context.Context) ([]*runReport, error) {
	others := slices.DeleteFunc(append(r.clock.columns(), r.plantColumn, r.runColumn), func(column int) bool { return column == absent })
	values, skipped := r.table.Select(r.channels, others, r.job.cores(r.size)), false
	for ctx.Err() == nil {
		place, err := r.table.Next()
		if err == io.EOF {
			return r.finish()
		}
		if err == nil {
			err = r.addRow(timebase.Row{Values: values, Line: place.Line, AfterGap: place.AfterBreak || skipped, NewSegment: place.NewSegment})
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

func (r *fileReader) addRow(next timebase.Row) error {
	run, err := r.runOf(next.Line)
	if err != nil {
		return err
	}
	stamp, err := r.clock.stampIn(r.table, next.Line)
	if err != nil {
		return err
	}
	return run.clock.Add(stamp, next)
}

// runOf returns the run that a row belongs to, starting it if it is new.
func (r *fileReader) runOf(line int) (*fileRun, error) {
	key := runKey{r.plant, ""}
	for _, part := range [...]struct {
		column int
		name   *string
	}{{r.plantColumn, &key.plant}, {r.runColumn, &key.run}} {
		if part.column == absent {
			continue
		}
		*part.name = string(r.table.Text(part.column))
		if *part.name == "" {
			return nil, fault.Of(ErrGrouping, "line %d, column %q: the cell is empty, so the row belongs nowhere",
				line, r.header[part.column])
		}
	}
	if r.lastRun == nil || key != r.lastKey {
		if r.byKey[key] == nil {
			run, err := r.startRun(key)
			if err != nil {
				return nil, err
			}
			r.byKey[key], r.runs = run, append(r.runs, run)
		}
		r.lastKey, r.lastRun = key, r.byKey[key]
	}
	return r.lastRun, nil
}

func (r *fileReader) startRun(key runKey) (*fileRun, error) {
	run := &fileRun{runReport: runReport{Run: Run{key.plant, r.name()}, file: r.path, units: map[string]string{}}}
	if notText(key.plant) {
		return nil, fault.Of(ErrGrouping, "the plant's name %q %s", key.plant, formats.EncodingAdvice)
	}
	if r.plantColumn != absent {
		run.Name += " " + key.plant
	}
	if r.runColumn != absent {
		run.Name += " run " + key.run
	}
	consumer, err := r.job.start(run.Run)
	if err != nil {
		return nil, err
	}
	layout := r.job.layout
	for i, name := range layout.All() {
		if unit := r.unitOf(r.channels[i]); unit != "" && !(strings.Contains(name, anySerial) && serialNumber.MatchString(unit)) {
			run.units[name] = strings.ToValidUTF8(unit, "?")
		}
		if own, wanted := run.units[name], r.job.wantUnits[name]; own != "" && wanted != "" && own != wanted {
			return nil, fault.Of(ErrColumn, "column %q is in %s, but in %s in the model; convert it", name, own, wanted)
		}
	}
	run.intake = newIntake(layout, run.units, r.settings.Resample, consumer)
	run.clock = timebase.NewClock(r.clockSettings(), run.add)
	return run, nil
}

func (r *fileReader) clockSettings() timebase.ClockSettings {
	settings := timebase.ClockSettings{
		Named: r.settings.Time != "", Unit: r.settings.TimeUnit, GivenDt: r.settings.Dt, StatedDt: r.dt,
		Sampled: r.job.layout.sampled(), Live: r.stream != nil, WantDt: r.job.wantDt, Resampled: r.settings.Resample > 0,
	}
	settings.Window, _ = timebase.ParseWindow(r.settings.From, r.settings.To) // Open has checked it.
	if column := r.clock.main; column != absent {
		settings.HasColumn, settings.Column, settings.ColumnUnit = true, r.header[column], r.unitOf(column)
		settings.Inferred, settings.Origin = r.clock.inferred || r.clock.fraction != absent && r.settings.Time == "", r.about.Origins[column]
	}
	return settings
}

func (r *fileReader) finish() ([]*runReport, error) {
	if len(r.runs) == 0 {
		return nil, fault.Of(ErrData, "there are no rows under the header")
	}
	reports := make([]*runReport, len(r.runs))
	for i, run := range r.runs {
		if err := run.clock.Finish(); err != nil {
			return nil, err
		}
		run.step, run.warnings = run.clock.Step(), append(run.warnings, run.clock.Warnings...)
		if err := run.finish(); err != nil {
			return nil, err
		}
		if run.resampler != nil {
			run.step, run.resampled = timebase.Step{Size: r.settings.Resample, Assumed: run.step.Assumed}, true
		}
		reports[i] = &run.runReport
	}
	r.lastRun.warnings = append(r.lastRun.warnings, r.table.Warnings()...)
	return reports, nil
}

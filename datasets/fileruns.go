package datasets

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets/internal/formats"
	"github.com/kindred/kindred/datasets/internal/timebase"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/words"
)

const (
	// A file with over manyRuns is read once more for where each ends, so that not all need stay open.
	manyRuns = 256
	// These bound the values of the grouping columns in one file.
	mostPlants, mostRuns = 250_000, 1_000_000
)

type runKey struct{ plant, run string }

// fileRun is a run that is being read.
type fileRun struct {
	runReport
	key runKey
	// clock is nil once the run has ended, and lastRow is 0 unless it is known.
	clock   *timebase.Clock
	lastRow int
}

// isKeyOf reports whether a table's latest row has a key, without making one.
func (r *fileReader) isKeyOf(table formats.Table, key runKey) bool {
	return (r.plantColumn == absent || string(table.Text(r.plantColumn)) == key.plant) &&
		(r.runColumn == absent || string(table.Text(r.runColumn)) == key.run)
}

func (r *fileReader) keyOf(table formats.Table) runKey {
	key := runKey{r.plant, ""}
	if r.plantColumn != absent {
		key.plant = string(table.Text(r.plantColumn))
	}
	if r.runColumn != absent {
		key.run = string(table.Text(r.runColumn))
	}
	return key
}

// runOf returns the run that a row belongs to, starting it if it is new.
func (r *fileReader) runOf(ctx context.Context, line int) (_ *fileRun, err error) {
	if r.lastRun != nil && r.isKeyOf(r.table, r.lastRun.key) {
		return r.lastRun, nil
	}
	for _, column := range []int{r.plantColumn, r.runColumn} {
		if column != absent && len(r.table.Text(column)) == 0 {
			return nil, fault.Of(ErrGrouping, "line %d, column %q: the cell is empty, so the row belongs nowhere",
				line, r.header[column])
		}
	}
	if len(r.byKey) > manyRuns && r.ends == nil && r.stream == nil {
		if err := r.findEnds(ctx); err != nil {
			return nil, err
		}
	}
	key := r.keyOf(r.table)
	r.lastRun = r.byKey[key]
	if r.lastRun == nil {
		r.lastRun, err = r.startRun(key)
		r.byKey[key], r.runs = r.lastRun, append(r.runs, r.lastRun)
	}
	return r.lastRun, err
}

// findEnds also retires the runs that have ended already.
func (r *fileReader) findEnds(ctx context.Context) error {
	again, err := r.backend.openTimed(ctx, r.logFile, r.job.layout, func(int64) {})
	if err != nil {
		return err
	}
	defer again.close()
	r.selectIn(again.table)
	r.ends = map[runKey]int{}
	var key runKey
	plants := map[string]bool{}
	for row := 1; ctx.Err() == nil; row++ {
		// A fault comes again when the rows are read.
		if _, err := again.table.Next(); err != nil {
			break
		}
		if row == 1 || !r.isKeyOf(again.table, key) {
			key = r.keyOf(again.table)
			plants[key.plant] = true
		}
		r.ends[key] = row
		if len(plants) > mostPlants || len(r.ends) > mostRuns {
			return fault.Of(ErrGrouping,
				"it has over the limit of %s or %s in one file; see that [Files.PlantColumn] and [Files.RunColumn] "+
					"name the right columns", words.Count(mostPlants, "plant"), words.Count(mostRuns, "run"))
		}
	}
	// The last run stays open for what the file's end has to say.
	delete(r.ends, key)
	for _, run := range slices.Clone(r.runs) {
		run.lastRow = r.ends[run.key]
		if run.lastRow > 0 && run.lastRow < r.rows && err == nil {
			err = r.retire(ctx, run)
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (r *fileReader) startRun(key runKey) (*fileRun, error) {
	run := &fileRun{key: key, lastRow: r.ends[key],
		runReport: runReport{Run: Run{key.plant, r.label}, file: r.label, first: r.rows == 1, units: map[string]string{}}}
	if r.job.asTyped {
		run.Name = r.name()
	}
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
		unit := r.unitOf(r.channels[i])
		if unit != "" && !(strings.Contains(name, anySerial) && serialNumber.MatchString(unit)) {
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

// end passes on the last of a run's rows.
func (r *fileReader) end(run *fileRun) error {
	if run.clock == nil {
		return nil
	}
	if err := run.clock.Finish(); err != nil {
		return err
	}
	run.step, run.warnings, run.clock = run.clock.Step(), append(run.warnings, run.clock.Warnings...), nil
	if run.resampler != nil {
		run.step, run.resampled = timebase.Step{Size: r.settings.Resample, Assumed: run.step.Assumed}, true
	}
	return run.finish()
}

// retire ends a run, and hands over those that no open one comes before.
func (r *fileReader) retire(ctx context.Context, run *fileRun) error {
	delete(r.byKey, run.key)
	err := r.end(run)
	for ; err == nil && len(r.runs) > 0 && r.runs[0].clock == nil; r.runs[0], r.runs = nil, r.runs[1:] {
		err = r.job.handOver(ctx, &r.runs[0].runReport)
	}
	return err
}

// finish returns the runs that are left.
func (r *fileReader) finish() (reports []*runReport, _ error) {
	if r.rows == 0 && r.about.Messages {
		return nil, fault.Of(ErrData, "these signals have no readings in any run")
	} else if r.rows == 0 {
		return nil, fault.Of(ErrData, "there are no rows under the header")
	}
	for _, run := range r.runs {
		if err := r.end(run); err != nil {
			return nil, err
		}
		reports = append(reports, &run.runReport)
	}
	r.lastRun.warnings = append(r.lastRun.warnings, r.table.Warnings()...)
	return reports, nil
}

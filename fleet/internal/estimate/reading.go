package estimate

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/replay"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/screen"
)

// filter sees a run's pairs before its summary does. Its pass may change a pair's Y, or drop the pair. Either function
// may be nil.
type filter struct {
	pass  func(*datasets.Pair) bool
	close func()
}

// filters returns a filter for each run of a plant.
type filters func(plant string) filter

func unfiltered(string) filter { return filter{} }

// runReader summarises one run, which it has screened.
type runReader struct {
	filter
	summary datasets.Consumer
	run     screen.Run
	// repeats says that another run has the same rows.
	repeats bool
	// seen are lines that an earlier fit has had. The pair after them follows no other.
	seen    []screen.Lines
	skipped bool
	all     *[]screen.Run
	// windows is nil unless the fit is for a horizon, or is replayed. It is appended to the plant's when the run ends.
	windows *pem.Plant
	plants  map[string]*pem.Plant
	blank   func() *pem.Plant
	// before is nil, or for an expert its last states and actions. An expert's windows hold its plant's pairs, from those
	// to the next states.
	before   []float64
	followed bool
	// shift is nil, or is added to z and then y, in shifted.
	shift, shifted []float64
	// pair is kept here, since passing it on would otherwise allocate.
	pair datasets.Pair
	screen.Bridging
}

func (r *runReader) Add(pair datasets.Pair) error {
	if isAmong(pair.Line, r.seen) {
		r.skipped = true
		return nil
	}
	if r.run.Pairs++; r.shift != nil {
		r.shifted = append(append(r.shifted[:0], pair.Z...), pair.Y...)
		floats.Add(r.shifted, r.shift)
		pair.Z, pair.Y = r.shifted[:len(pair.Z)], r.shifted[len(pair.Z):]
	}
	pair.Follows, r.skipped = pair.Follows && !r.skipped, false
	r.pair = pair
	if r.before != nil && !r.repeats {
		r.addDemonstration(pair)
	}
	if r.repeats || r.pass != nil && !r.pass(&r.pair) {
		return nil
	}
	if r.windows != nil && r.before == nil {
		r.windows.Add(pair.Z, pair.Y, pair.Follows)
	}
	return r.summary.Add(r.pair)
}

func (r *runReader) addDemonstration(pair datasets.Pair) {
	states := pair.Z[:len(r.before)-len(pair.Y)]
	if pair.Follows {
		r.windows.Add(r.before, states, r.followed)
	}
	r.before, r.followed = append(append(r.before[:0], states...), pair.Y...), pair.Follows
}

func (r *runReader) Gather(pairs regressor.Stretch) bool {
	summary, gathers := r.summary.(regressor.Gatherer)
	if !gathers || r.repeats || r.pass != nil || r.windows != nil || r.seen != nil || r.shift != nil ||
		!summary.Gather(pairs) {
		return false
	}
	r.run.Pairs += pairs.Count()
	return true
}

func (r *runReader) Screened(notes screen.Notes) {
	r.run.Notes = notes
	r.run.Pairs += notes.LeftOut
}

func (r *runReader) Close() error {
	if r.close != nil {
		r.close()
	}
	if r.windows != nil {
		if r.plants[r.run.Plant] == nil {
			r.plants[r.run.Plant] = r.blank()
		}
		r.plants[r.run.Plant].Append(r.windows)
	}
	*r.all = append(*r.all, r.run)
	return r.summary.Close()
}

// summarize reads the logs once, without the runs that are known to repeat.
func (a *answers) summarize(ctx context.Context, job Job, stage string,
	start filters) (_ []datasets.Plant, _ datasets.Reading, runs []screen.Run, _ error) {
	var summarizer datasets.Summarizer
	a.windows = map[string]*pem.Plant{}
	isReplayed := replay.Serves(arx.LayoutOf(job.Layout))
	reading, err := a.logs.Read(ctx, job.Layout, func(run datasets.Run) (datasets.Consumer, error) {
		seen, isWanted := job.Continuation.Wanted[run]
		if !isWanted && job.Continuation.Wanted != nil {
			return unwanted{}, nil
		}
		summary, err := summarizer.Start(run)
		names := screen.Run{Plant: run.Plant, Name: run.Name}
		reader := &runReader{
			filter: start(run.Plant), summary: summary, run: names, repeats: a.repeating[run], seen: seen, all: &runs,
			Bridging: screen.Bridging(job.hasFilter()),
		}
		if shift := job.shifts[run.Plant][run.Name]; shift != nil {
			reader.shift = linalg.Picked(shift, columnsOf(arx.LayoutOf(job.Layout)))
		}
		if isReplayed {
			reader.before = make([]float64, len(job.Layout.All()))
		}
		if job.needsPEM() || isReplayed {
			reader.windows, reader.plants, reader.blank = job.blankPlant(), a.windows, job.blankPlant
		}
		return reader, err
	}, job.readSettings(stage))
	return summarizer.Plants(), reading, runs, err
}

// read summarises the logs.
// That some run repeats or contradicts another of its plant's shows only at the end, and takes a second reading.
func (a *answers) read(ctx context.Context, job Job, start filters) (err error) {
	if a.plants, a.reading, a.runs, err = a.summarize(ctx, job, "reading", start); err != nil {
		return err
	}
	a.repeating = map[datasets.Run]bool{}
	for i, isUnused := range screen.Unused(a.runs) {
		if isUnused {
			a.repeating[datasets.Run{Plant: a.runs[i].Plant, Name: a.runs[i].Name}] = true
		}
	}
	if len(a.repeating) > 0 {
		if a.plants, err = a.readAgain(ctx, job, "reading", unfiltered); err != nil {
			return err
		}
	}
	return a.reading.CheckPairs(job.Layout, a.plants)
}

func (a *answers) readAgain(ctx context.Context, job Job, stage string, start filters) ([]datasets.Plant, error) {
	plants, reading, _, err := a.summarize(ctx, job, stage, start)
	if err != nil {
		return nil, err
	}
	if reading.Counts != a.reading.Counts || len(plants) != len(a.plants) {
		return nil, fmt.Errorf("%w: the logs changed while they were being read; copy them first", datasets.ErrData)
	}
	return plants, nil
}

func (j Job) readSettings(stage string) datasets.ReadSettings {
	settings := datasets.ReadSettings{Dt: j.Dt, Units: j.Units}
	if j.Progress != nil {
		settings.Progress = func(done float64) { j.Progress(stage, done) }
	}
	return settings
}

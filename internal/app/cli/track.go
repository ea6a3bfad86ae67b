package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os/signal"
	"syscall"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

// tracking is one run of the verb.
type tracking struct {
	*fleet.Tracker
	out              *console
	path             string
	every, saveEvery int
	// samples and skipped count those of this run.
	samples, skipped  int
	latest            datasets.Pair
	drifting, changed bool
}

func defineTrack(flags *flagSet) action {
	given, logs := flags.model(), flags.logs()
	flags.Lookup("data").Usage = "the `FILE` or pipe to read, or - for standard input"
	flags.Lookup("plant").Usage = "go on from the fit of `NAME`, or if the model has none, " +
		"from the fleet's prior (default: the model's only plant, or the file's name)"
	t, settings := &tracking{every: 100, saveEvery: 1000}, fleet.TrackSettings{}
	follow := flags.Bool("follow", false, "wait at the end of the file for more rows, until interrupted")
	flags.IntVar(&settings.Memory, "memory", 0,
		"rest on about the last `N` samples, to follow drift; 0 forgets nothing (default: as when the model was tracked)")
	flags.Var(count{value: &t.every}, "every", "print a line of JSON every `N` samples")
	flags.Var(count{value: &t.saveEvery}, "save-every",
		"save the model every `N` samples, as well as at the end or an interrupt")
	flags.StringVar(&t.path, "out", "track.json", "the model `FILE` to write, which may be a --model that track wrote")

	return func(ctx context.Context, out *console) error {
		model, err := given.load()
		if err != nil {
			return err
		}
		var protected []string
		if model.Tracking == nil {
			protected = []string{given.path}
		}
		if err := checkOutput(atomicfile.Model, t.path, logs, protected...); err != nil {
			return err
		}
		if settings.Memory < 0 {
			return wrongCall("--memory is negative")
		} else if flags.Changed("memory") && settings.Memory == 0 {
			settings.Memory = fleet.Forever
		}
		stream := datasets.Stream{Files: *logs, Follow: *follow, Skipped: t.skip}
		if settings.Plant, err = stream.PlantName(); err != nil {
			return err
		}
		// A file's name says little, so only a name that was asked for sets a model's one plant aside.
		if len(model.Plants) == 1 && logs.Plant+logs.PlantPattern+logs.Manifest == "" {
			settings.Plant = ""
		}
		if t.Tracker, err = fleet.NewTracker(model, settings); err != nil {
			return err
		}
		t.out = out
		if t.Status().Samples == 0 {
			out.warn("the model has no fit of %s %q to go on from, so it starts from the fleet's prior",
				out.noun(), settings.Plant)
		}
		// A reader that goes away must end the run with a save, not kill it.
		signal.Ignore(syscall.SIGPIPE)
		reading, err := t.Follow(ctx, stream, t.seen)
		out.warnAboutReading(reading)
		return t.finish(err)
	}
}

func (t *tracking) skip(err error) {
	t.skipped++
	t.out.warn("skipped %v", err)
}

func (t *tracking) seen(pair datasets.Pair) error {
	t.samples, t.latest = t.samples+1, pair
	status := t.Status()
	if status.Change != "" && !t.changed {
		t.out.warn("line %d: %s has changed: %s", pair.Line, status.Plant, status.Change)
	} else if status.Drifting && !t.drifting {
		t.out.warn("line %d: %s has drifted from the model that tracking began with, "+
			"whose errors are now over twice what it allows; --memory lets the fit follow", pair.Line, status.Plant)
	}
	t.drifting, t.changed = status.Drifting, status.Change != ""
	if t.samples%t.saveEvery == 0 {
		if _, err := t.save(); err != nil && !errors.Is(err, repr.ErrTooFewSamples) {
			return err
		}
	}
	if t.samples%t.every == 0 {
		return t.print()
	}
	return nil
}

func (t *tracking) print() error {
	return json.NewEncoder(t.out).Encode(struct {
		fleet.Status
		Line    int      `json:"line"`
		Time    *float64 `json:"time"`
		Skipped int      `json:"skipped"`
	}{t.Status(), t.latest.Line, linalg.FiniteOrNil(t.latest.Time), t.skipped})
}

func (t *tracking) save() (*fleet.Model, error) {
	model, err := t.Model()
	if err != nil {
		return nil, err
	}
	return model, save(context.Background(), t.path, model)
}

// finish keeps what was learnt, whatever ended the run, unless the rows were at the wrong rate.
func (t *tracking) finish(cause error) error {
	if cause != nil && (t.samples == 0 || errors.Is(cause, datasets.ErrSampleTime)) {
		return cause
	}
	model, err := t.save()
	if err != nil || cause != nil {
		return errors.Join(cause, err)
	}
	model.Reading = datasets.Reading{}
	t.out.warnAbout(model)
	if t.samples%t.every != 0 {
		return t.print()
	}
	return nil
}

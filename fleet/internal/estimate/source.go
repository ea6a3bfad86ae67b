package estimate

import (
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/remote"
	"github.com/kindred/kindred/internal/rounds"
	"github.com/kindred/kindred/repr"
)

// Source is where a fit's answers come from: [Logs], [Summaries], [Sites] or a [Stream].
type Source interface {
	answers(ctx context.Context, job Job) (answers, error)
}

// answers is what a source gives. What one cannot give is left empty.
type answers struct {
	reading datasets.Reading
	// plants are sorted by name. They have no summaries if sites answer for them.
	plants []datasets.Plant
	sites  rounds.Plants
	// logs can be read again.
	logs   *datasets.Logs
	stream *Stream
	saturation
	sensorCorrection
}

// Logs are read, as often as the fit needs.
type Logs struct{ Logs *datasets.Logs }

func (l Logs) answers(ctx context.Context, job Job) (answers, error) {
	a := answers{logs: l.Logs}
	if job.Layout.Kind == datasets.Imitation {
		err := a.readDemonstrations(ctx, job)
		return a, err
	}
	layout := job.Layout
	if job.Sensors.Corrected() {
		layout.Lags = SensorLags
	}
	var err error
	a.plants, a.reading, err = l.Logs.Summarize(ctx, layout, job.readSettings("reading"))
	return a, err
}

func (j Job) readSettings(stage string) datasets.ReadSettings {
	settings := datasets.ReadSettings{Dt: j.Dt, Units: j.Units}
	if j.Progress != nil {
		settings.Progress = func(done float64) { j.Progress(stage, done) }
	}
	return settings
}

// Summaries were made with the job's layout, and without the rows at its limits.
type Summaries []*datasets.Digest

func (s Summaries) answers(_ context.Context, job Job) (a answers, err error) {
	a.dropped = job.Limits.Any()
	a.plants, a.reading, err = datasets.Combine(s...)
	return a, err
}

// Sites keep their logs, and answer questions on them.
type Sites remote.Fleet

func (s Sites) answers(context.Context, Job) (answers, error) {
	a := answers{reading: s.Reading, sites: s.Plants}
	for _, name := range s.Names {
		a.plants = append(a.plants, datasets.Plant{Name: name})
	}
	return a, nil
}

func summariesOf(plants []datasets.Plant) []*repr.Summary {
	summaries := make([]*repr.Summary, len(plants))
	for i, plant := range plants {
		summaries[i] = plant.Summary
	}
	return summaries
}

// serve returns the plants that answer questions on these summaries, unless sites do.
func (p *pipeline) serve(summaries []*repr.Summary) (rounds.Plants, error) {
	if p.sites != nil {
		return p.sites, nil
	}
	return repr.ServeRemote(summaries, p.size())
}

package estimate

import (
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// Source is where a fit's answers come from: [Logs], [Summaries], [Sites] or a [Stream].
type Source interface {
	answers(ctx context.Context, job Job) (answers, error)
}

// answers is what a source gives. What the source cannot give is left empty.
type answers struct {
	reading datasets.Reading
	// plants are sorted by name. For plants at sites, the summaries hold only the totals.
	plants []datasets.Plant
	// sites is nil unless the rows are elsewhere.
	sites *atSites
	runs  []screen.Run
	// windows holds, by plant, the rows that were kept for PEM.
	windows map[string]*pem.Plant
	// logs can be read again, without the runs that are repeating others.
	logs      *datasets.Logs
	repeating map[datasets.Run]bool
	stream    *Stream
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
	if job.Sensors.Corrected() {
		job.Layout.Lags = SensorLags
	}
	err := a.read(ctx, job, unfiltered)
	return a, err
}

// Summaries were made with the job's layout, and without the rows at its limits.
type Summaries []*datasets.Digest

func (s Summaries) answers(_ context.Context, job Job) (a answers, err error) {
	a.dropped = job.Limits.Any()
	a.plants, a.reading, err = datasets.Combine(func(run screen.Run) { a.runs = append(a.runs, run) }, s...)
	return a, err
}

func summariesOf(plants []datasets.Plant) []*repr.Summary {
	summaries := make([]*repr.Summary, len(plants))
	for i, plant := range plants {
		summaries[i] = plant.Summary
	}
	return summaries
}

// samples counts a plant's pairs.
func (a *answers) samples(plant int) int { return a.plants[plant].Summary.Count() }

func recordOf(summary *repr.Summary) *moments.Record { return (*moments.Kept)(summary).Record() }

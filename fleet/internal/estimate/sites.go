package estimate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/sites"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// Sites keep their logs, and answer questions on them.
type Sites struct {
	Read sites.Reader
	// First is the sites' answer to the zero plan.
	First sites.Fleet
}

// atSites is the fleet that a plan gave. Its Places are in the order of the plants.
type atSites struct {
	sites.Fleet
	read sites.Reader
	plan sites.Plan
	// keptPairs has the Pairs of each plant's kept rows.
	keptPairs []int
}

func (s Sites) answers(ctx context.Context, job Job) (answers, error) {
	if job.Layout.Lags == s.First.Layout.Lags && job.Layout.InputLags == s.First.Layout.InputLags && !job.isUnasked {
		return (&atSites{Fleet: s.First, read: s.Read}).answers(ctx, job)
	}
	plan := sites.Plan{Lags: job.Layout.Lags, InputLags: job.Layout.InputLags, Horizon: job.Horizon}
	return (&atSites{read: s.Read}).by(ctx, job, plan)
}

// by has the sites read their logs by another plan.
func (s *atSites) by(ctx context.Context, job Job, plan sites.Plan) (answers, error) {
	fleet, err := s.read(ctx, plan)
	if err != nil {
		return answers{}, err
	}
	return (&atSites{Fleet: fleet, read: s.read, plan: plan}).answers(ctx, job)
}

// facts is what a site's reading showed of one plant.
type facts struct {
	place                ask.Place
	Name                 string
	Profiles             []datasets.RunProfile
	Runs                 []screen.Run
	Total                moments.Moments
	KeptPairs            int
	NoiseRoom            float64
	Extremes             []actuator.Extremes
	Hidden               []float64
	Saturated, Unsettled bool
}

func (f facts) Place() ask.Place { return f.place }

type factsQuestion struct{}

func (factsQuestion) Answer(f facts) facts { return f }

// census returns each plant's facts, in the order of their names.
func (s *atSites) census(ctx context.Context) ([]facts, error) {
	blank := make([]facts, len(s.Places))
	for i, place := range s.Places {
		blank[i].place = view{Part: plantFacts}.at(place)
	}
	all, err := ask.All(ctx, blank, factsQuestion{})
	if err != nil {
		return nil, err
	}
	for i := range all {
		all[i].place = view{}.at(s.Places[i])
	}
	slices.SortStableFunc(all, func(a, b facts) int { return cmp.Compare(a.Name, b.Name) })
	for i := 1; i < len(all); i++ {
		if a, b := all[i-1], all[i]; a.Name == b.Name {
			return nil, fmt.Errorf(
				"the plant %q is at both %s and %s; each plant's logs must be at one site, under a name of its own",
				a.Name, a.place.Site.Name, b.place.Site.Name)
		}
	}
	return all, nil
}

func (s *atSites) answers(ctx context.Context, job Job) (answers, error) {
	all, err := s.census(ctx)
	a := answers{reading: s.Reading, sites: s}
	a.hidden, a.unsettled, s.Places = map[string][]float64{}, map[string]bool{}, nil
	if job.Layout.Kind == datasets.Imitation {
		a.extremes = map[string][]actuator.Extremes{}
	}
	for _, f := range all {
		summary := (*repr.Summary)(moments.Elsewhere(f.place, f.Total))
		a.plants = append(a.plants, datasets.Plant{Name: f.Name, Runs: f.Profiles, Summary: summary})
		s.Places, s.keptPairs, a.noiseRoom = append(s.Places, f.place), append(s.keptPairs, f.KeptPairs),
			append(a.noiseRoom, f.NoiseRoom)
		for _, run := range f.Runs {
			run.Name = f.place.Site.Name + ":" + run.Name
			a.runs = append(a.runs, run)
		}
		a.saturated, a.hidden[f.Name], a.unsettled[f.Name] = a.saturated || f.Saturated, f.Hidden, f.Unsettled
		if a.extremes != nil {
			a.extremes[f.Name] = f.Extremes
		}
	}
	if err == nil && job.Sensors.Corrected() {
		a.corrected, err = view{Part: correctedPairs}.fetch(ctx, s.Places)
	}
	return a, err
}

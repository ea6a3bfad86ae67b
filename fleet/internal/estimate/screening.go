package estimate

import (
	"cmp"
	"context"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/screen"
)

// screening is what was found in one plant's runs.
type screening struct {
	runs           []screen.Run
	repeats        []diagnose.Repeat
	contradictions []diagnose.Contradiction
	// leftOut counts the pairs that needed a wild row.
	leftOut int
	// isCopy says that a plant with more rows has some of the same rows.
	isCopy bool
}

// screeningOf sorts the notes on runs by plant.
func screeningOf(runs []screen.Run) map[string]screening {
	plants, pairs := map[string]screening{}, map[string]int{}
	var distinct []screen.Run
	for i, original := range screen.Repeats(runs) {
		run, s := runs[i], plants[runs[i].Plant]
		if original >= 0 {
			s.repeats = append(s.repeats, diagnose.Repeat{Run: run.Name, Original: runs[original].Name})
		} else {
			s.runs, s.leftOut = append(s.runs, run), s.leftOut+run.LeftOut
			distinct = append(distinct, run)
			pairs[run.Plant] += run.Pairs
		}
		plants[run.Plant] = s
	}
	for _, c := range screen.Contradictions(runs) {
		s := plants[runs[c.Run].Plant]
		s.contradictions = append(s.contradictions, diagnose.Contradiction{
			Run: runs[c.Run].Name, Other: runs[c.Other].Name, Effect: c.Effect, Ratio: c.Ratio,
		})
		plants[runs[c.Run].Plant] = s
	}
	// The order of the runs must not decide which plant is the copy, since sites give theirs in another.
	slices.SortStableFunc(distinct, func(a, b screen.Run) int { return cmp.Compare(a.Plant, b.Plant) })
	keepers := map[int]screen.Run{}
	originals := screen.Originals(distinct)
	for i, original := range originals {
		if original < 0 {
			continue
		}
		// Of all the plants that share these rows, the one with the most keeps its say.
		copied, kept := distinct[i], distinct[original]
		if keeper, found := keepers[original]; found {
			kept = keeper
		}
		if pairs[copied.Plant] > pairs[kept.Plant] {
			copied, kept = kept, copied
		}
		keepers[original] = kept
		if s := plants[copied.Plant]; copied.Plant != kept.Plant {
			s.repeats = append(s.repeats, diagnose.Repeat{Run: copied.Name, Original: kept.Name, OtherPlant: kept.Plant})
			s.isCopy = true
			plants[copied.Plant] = s
		}
	}
	return plants
}

// copies returns the plants that must have no say in what the fleet shares.
func (p *pipeline) copies() (copies []int) {
	for i, plant := range p.plants {
		if p.screened[plant.Name].isCopy {
			copies = append(copies, i)
		}
	}
	return copies
}

// Inspection is logs as a fit would see them.
type Inspection struct {
	// Reading's warnings include what screening found.
	Reading datasets.Reading
	Plants  []datasets.Plant
	// Whiteness is the verdict on the plants' own regressions, or zero for experts and for logs too short to try.
	Whiteness diagnose.Whiteness
	// MayBeLate says that in most plants an input acts later than the lags reach, or might.
	MayBeLate bool
}

// Inspect reads logs once, and goes no further.
func Inspect(ctx context.Context, job Job, logs *datasets.Logs) (Inspection, error) {
	plants, reading, runs, err := (&answers{logs: logs}).summarize(ctx, job, "reading", unfiltered)
	screened := screeningOf(runs)
	for _, plant := range plants {
		e := diagnose.Evidence{
			Layout: arx.LayoutOf(job.Layout), Screened: screened[plant.Name].runs, Repeats: screened[plant.Name].repeats,
			Contradictions: screened[plant.Name].contradictions,
		}
		mean, covariance := plant.Summary.Regressors()
		e.Samples, e.Mean, e.Covariance = plant.Summary.Count(), mean, linalg.From(covariance)
		for _, warning := range e.OfScreening() {
			reading.Warnings = append(reading.Warnings, plant.Name+": "+warning.Sentence)
		}
	}
	var trial LagTrial
	sample, late := linalg.EvenlySpaced(linalg.Indices(len(plants)), trialPlants), 0
	if err == nil && job.Layout.Kind == datasets.Identification {
		p := &pipeline{Job: job, answers: answers{plants: plants}}
		trial, err = p.tryLags(ctx, job.Layout.Lags, sample)
		for _, plant := range linalg.Picked(p.logged(), sample) {
			t := structure.TimingOf(p.layout(), plant.Unbroken())
			if t.Late != nil || slices.Max(append(t.DelaySlack, 0)) > 0 {
				late++
			}
		}
	}
	return Inspection{reading, plants, trial.Whiteness, 2*late > len(sample)}, err
}

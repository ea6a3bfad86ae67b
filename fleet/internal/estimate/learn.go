package estimate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/multistep"
	"github.com/kindred/kindred/repr"
)

// summaries returns those that the learner sees.
func (p *pipeline) summaries() []*repr.Summary {
	if p.corrected != nil {
		return p.corrected
	}
	return summariesOf(p.plants)
}

// learn finds what the plants share, and fits each.
func (p *pipeline) learn(ctx context.Context) error {
	plants, err := p.serve(p.summaries())
	if err != nil {
		return p.nameShortest(err)
	}
	settings := repr.Settings{Rank: p.Rank, Structure: p.Structure, Progress: p.Progress}
	// The learner knows matrices alone, and cannot work out the terms of a simulation.
	if p.Layout.Kind == datasets.Identification && !p.Sensors.Corrected() && !p.layout().HasTerms() {
		settings.OutputLags = p.Layout.Lags
	}
	learnt, err := repr.LearnRemote(ctx, plants, p.size(), p.copies(), settings)
	if err != nil {
		return p.nameShortest(err)
	}
	p.fleet.Structure, p.fleet.Phi, p.fleet.Prior, p.fleet.Validation = learnt.Structure, learnt.Phi, learnt.Prior, learnt.Validation
	p.estimates = learnt.Plants
	return nil
}

// fewShot fits each plant under the prior.
func (p *pipeline) fewShot(ctx context.Context) (err error) {
	p.estimates, err = p.fleet.Prior.FewShot(ctx, p.summaries()...)
	return p.nameShortest(err)
}

// nameShortest adds to a complaint of too few samples the name that the learner does not know.
func (p *pipeline) nameShortest(err error) error {
	if !errors.Is(err, repr.ErrTooFewSamples) {
		return err
	}
	shortest := p.plants[slices.MinFunc(linalg.Indices(len(p.plants)), func(a, b int) int { return p.samples(a) - p.samples(b) })]
	if len(shortest.Runs) == 0 {
		return err
	}
	return fmt.Errorf("%w (the shortest is %q, from %s); log more rows, or use fewer columns or lags",
		err, shortest.Name, shortest.Runs[0].Name)
}

// firstReading is the plants as they were before any lags were chosen.
type firstReading struct {
	held
	windows []*multistep.Plant
}

func pick[T any](all []T, places []int) (picked []T) {
	for _, place := range places {
		picked = append(picked, all[place])
	}
	return picked
}

// lagsForOneStep chooses them by some of the plants.
func (p *pipeline) lagsForOneStep(ctx context.Context, first firstReading, judged []int) (lags int, err error) {
	lags, p.fleet.LagTrials, err = first.chooseLags(ctx, judged)
	return lags, err
}

// learnAndChoose settles the lags before it learns, and reads the logs again if they need more than they were read with.
func (p *pipeline) learnAndChoose(ctx context.Context) error {
	first, choose := firstReading{held: p.held()}, p.lagsForOneStep
	if p.isForHorizon() {
		first.windows, choose = p.windowPlants(), p.lagsForHorizon
	}
	learnBy := func(judged []int) error {
		lags, err := choose(ctx, first, judged)
		if err != nil || lags == p.Layout.Lags && p.estimates != nil {
			return err
		}
		if lags != p.Layout.Lags {
			p.Layout.Lags, p.Dt = lags, 0
			if err := p.gather(ctx); err != nil {
				return err
			}
		}
		return p.learn(ctx)
	}
	distinct := slices.DeleteFunc(linalg.Indices(len(p.plants)), func(plant int) bool { return p.screened[p.plants[plant].Name].isCopy })
	if err := learnBy(distinct); err != nil {
		return err
	}
	// Outliers show only now, and must have no say in the choices either.
	members := slices.DeleteFunc(slices.Clone(distinct), func(plant int) bool { return !p.isMember(plant) })
	if len(members) == len(distinct) {
		return nil
	}
	return learnBy(members)
}

// isMember reports whether a plant has a say in what the fleet shares.
func (p *pipeline) isMember(plant int) bool {
	return !p.estimates[plant].Outlier && !p.screened[p.plants[plant].Name].isCopy
}

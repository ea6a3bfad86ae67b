package estimate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

// summaries returns the summaries that the learner sees.
func (p *pipeline) summaries() []*repr.Summary {
	if p.corrected != nil {
		return p.corrected
	}
	return summariesOf(p.plants)
}

// learn finds what the plants' moments share, and fits each plant. A fit by PEM takes only its baselines and outliers
// from this.
func (p *pipeline) learn(ctx context.Context) error {
	settings := repr.Settings{Rank: p.Rank, Structure: p.Structure, LeftOut: p.copies(), Progress: p.Progress}
	if p.needsPEM() {
		settings = repr.Settings{Structure: p.Structure, LeftOut: p.copies(), Baseline: true}
	}
	// The learner knows matrices alone, and cannot work out the terms of a simulation.
	if p.Layout.Kind == datasets.Identification && !p.Sensors.Corrected() && !p.layout().HasTerms() {
		settings.OutputLags = p.Layout.Lags
	}
	learnt, err := repr.Learn(ctx, p.summaries(), settings)
	if err != nil {
		return p.nameShortest(err)
	}
	p.fleet.Structure, p.fleet.Phi, p.fleet.Prior = learnt.Structure, learnt.Phi, learnt.Prior
	p.fleet.Validation = learnt.Validation
	p.estimates = learnt.Plants
	return nil
}

// learnWith learns with so many lags, unless that is done. It reads the logs again if they were read with other lags.
func (p *pipeline) learnWith(ctx context.Context, lags int) error {
	if lags == p.Layout.Lags && p.estimates != nil {
		return nil
	}
	if lags != p.Layout.Lags {
		p.Layout.Lags, p.Dt = lags, 0
		if err := p.gather(ctx); err != nil {
			return err
		}
	}
	return p.learn(ctx)
}

// chooseLagsAndLearn is for one step.
func (p *pipeline) chooseLagsAndLearn(ctx context.Context) error {
	first := *p
	learnBy := func(judged []int) (err error) {
		var lags int
		if lags, p.fleet.LagTrials, err = first.chooseLags(ctx, judged); err != nil {
			return err
		}
		return p.learnWith(ctx, lags)
	}
	distinct := slices.DeleteFunc(linalg.Indices(len(p.plants)), func(plant int) bool {
		return p.screened[p.plants[plant].Name].isCopy
	})
	if err := learnBy(distinct); err != nil || len(p.members()) == len(distinct) {
		return err
	}
	// Outliers show only now, and must have no say in the choice either.
	return learnBy(p.members())
}

func (p *pipeline) members() []int {
	return slices.DeleteFunc(linalg.Indices(len(p.plants)), func(plant int) bool { return !p.isMember(plant) })
}

// fewShot fits each plant under the prior.
func (p *pipeline) fewShot(ctx context.Context) (err error) {
	p.estimates, err = p.fleet.Prior.FewShot(ctx, p.summaries()...)
	return p.nameShortest(err)
}

// nameShortest adds the shortest plant's name, which the learner does not know, to an error of too few samples.
func (p *pipeline) nameShortest(err error) error {
	if !errors.Is(err, repr.ErrTooFewSamples) {
		return err
	}
	isRowless := func(plant datasets.Plant) bool { return len(recordOf(plant.Summary).Stretches()) == 0 }
	if _, isSummarised := p.Source.(Summaries); isSummarised && slices.ContainsFunc(p.plants, isRowless) {
		return fmt.Errorf(
			"%w; logs this short cannot be cut into parts that hide their rows, so log more, or summarise with "+
				"[SummarySettings.Excerpts]", err)
	}
	shortest := p.plants[slices.MinFunc(linalg.Indices(len(p.plants)), func(a, b int) int {
		return p.samples(a) - p.samples(b)
	})]
	if len(shortest.Runs) == 0 {
		return err
	}
	return fmt.Errorf("%w (the shortest is %q, from %s); log more rows, or use fewer columns or lags",
		err, shortest.Name, shortest.Runs[0].Name)
}

// isMember reports whether a plant has a say in what the fleet shares.
func (p *pipeline) isMember(plant int) bool {
	return !p.estimates[plant].Outlier && !p.screened[p.plants[plant].Name].isCopy
}

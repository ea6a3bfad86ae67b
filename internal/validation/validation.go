// Package validation is how every choice is made from held-out errors: which plants are left out, which priors they are
// tried under, and when one way of fitting counts as better than another.
//
// Errors are logarithms of RMS errors, so that each plant counts alike. Nothing here depends on the structure.
package validation

import (
	"context"
	"slices"

	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/prior"
)

// Folds leave out each of a few plants of a population once.
type Folds struct {
	// Judged has the indices of those plants. They are dealt out to the folds in turn.
	Judged []int
	// Without has, for each fold, the prior that all the other plants give.
	Without    []*prior.Fleet
	population *prior.Population
}

// LeaveOut judges up to so many plants, in up to so many folds. Where they are a small part of their fleet, fewer folds
// serve.
func LeaveOut(ctx context.Context, p *prior.Population, plants, folds int) Folds {
	f := Folds{Judged: linalg.EvenlySpaced(linalg.Indices(len(p.Own)), plants), population: p}
	f.Without = make([]*prior.Fleet, min((folds*len(f.Judged)-1)/len(p.Own)+1, len(f.Judged)))
	parallel.Each(len(f.Without), func(fold int) {
		leftOut := f.In(fold)
		f.Without[fold] = p.Among(ctx, slices.DeleteFunc(linalg.Indices(len(p.Own)), func(plant int) bool {
			return slices.Contains(leftOut, plant)
		}))
	})
	return f
}

// In returns the plants that a fold leaves out.
func (f Folds) In(fold int) (plants []int) {
	for i := fold; i < len(f.Judged); i += len(f.Without) {
		plants = append(plants, f.Judged[i])
	}
	return plants
}

// Ask puts to each plant that is judged the question of its fold. It takes all the population's plants, and gives the
// answers in the order of Judged.
func Ask[Q ask.Question[P, Answer], P ask.Plant, Answer any](ctx context.Context, f Folds, plants []P,
	pose func(fold int) Q) ([]Answer, error) {
	questions := make([]Q, len(f.Without))
	parallel.Each(len(questions), func(fold int) { questions[fold] = pose(fold) })
	return ask.Which(ctx, linalg.Picked(plants, f.Judged), questions, func(i int) int { return i % len(questions) })
}

// Whole learns the prior from all the plants. A lone fold has kept nearly all of them, so it starts from that fold's
// prior.
func (f Folds) Whole(ctx context.Context) *prior.Fleet {
	if len(f.Without) == 1 {
		return f.Without[0].WithTheRest(ctx)
	}
	return f.population.Everyone(ctx)
}

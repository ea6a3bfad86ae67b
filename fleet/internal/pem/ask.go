package pem

import (
	"context"

	"github.com/kindred/kindred/fleet/internal/ask"
	"github.com/kindred/kindred/internal/parallel"
)

// Question is one that a plant can answer.
type Question[Answer any] interface{ Answer(p *Plant) Answer }

// Elsewhere returns a plant of so many pairs, whose rows are at another site.
func Elsewhere(send ask.Transport, index, pairs int) *Plant {
	return &Plant{send: send, index: index, Pairs: pairs}
}

// Ask puts a question of its own to each plant, on every core.
func Ask[Q Question[Answer], Answer any](ctx context.Context, plants []*Plant,
	pose func(plant int) Q) ([]Answer, error) {
	if len(plants) == 0 || plants[0].send == nil {
		return parallel.Map(ctx, len(plants), func(i int) (Answer, error) { return pose(i).Answer(plants[i]), nil })
	}
	indices := make([]int, len(plants))
	for i, plant := range plants {
		indices[i] = plant.index
	}
	return ask.Each[Answer](ctx, plants[0].send, indices, func(i int) request[Q] {
		return request[Q]{pose(i), plants[i].cuts}
	})
}

// request is a question for a site, with where the plant's rows are to be cut.
type request[Q any] struct {
	Question Q
	Cuts     []int
}

// AskAll puts the same question to each.
func AskAll[Q Question[Answer], Answer any](ctx context.Context, plants []*Plant, q Q) ([]Answer, error) {
	return Ask(ctx, plants, func(int) Q { return q })
}

// Handlers answer at a site. Packages add their questions as they are initialised, with [Handle].
var Handlers = ask.Handlers[*Plant]{}

// Handle adds a kind of question to Handlers.
func Handle[Q Question[Answer], Answer any]() {
	ask.HandleEach(Handlers, func(r request[Q], _ context.Context, p *Plant) (Answer, error) {
		return r.Question.Answer(p.Cut(r.Cuts)), nil
	})
}

func init() {
	Handle[profile]()
	Handle[Fit]()
	Handle[Linearise]()
	Handle[Trial]()
	Handle[Examine]()
}

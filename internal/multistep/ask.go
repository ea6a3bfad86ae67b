package multistep

import (
	"context"

	"github.com/kindred/kindred/internal/errand"
	"github.com/kindred/kindred/internal/parallel"
)

// Question is one that a plant can answer.
type Question[Answer any] interface{ answer(p *Plant) Answer }

// Elsewhere returns a plant of so many pairs, whose rows are at another site.
func Elsewhere(courier errand.Courier, index, pairs int) *Plant {
	return &Plant{courier: courier, index: index, Pairs: pairs}
}

// Whereabouts returns the courier of some plants and their indices there, or nil if their rows are here.
func Whereabouts(plants []*Plant) (courier errand.Courier, indices []int) {
	for _, plant := range plants {
		courier, indices = plant.courier, append(indices, plant.index)
	}
	return courier, indices
}

// Ask puts a question of its own to each plant, on every core.
func Ask[Answer any](ctx context.Context, plants []*Plant, pose func(plant int) Question[Answer]) ([]Answer, error) {
	if courier, indices := Whereabouts(plants); courier != nil {
		return errand.Send[Answer](ctx, courier, indices, pose)
	}
	return parallel.Map(ctx, len(plants), func(i int) (Answer, error) { return pose(i).answer(plants[i]), nil })
}

// NewDesk returns one that answers this package's questions.
func NewDesk() errand.Desk[*Plant] {
	desk := errand.Desk[*Plant]{}
	take[Survey](desk)
	take[Fit](desk)
	take[Linearise](desk)
	take[Trial](desk)
	take[Past](desk)
	take[Scan](desk)
	take[Residuals](desk)
	return desk
}

func take[Q Question[Answer], Answer any](desk errand.Desk[*Plant]) {
	errand.Take(desk, func(q Q, _ context.Context, p *Plant) (Answer, error) { return q.answer(p), nil })
}

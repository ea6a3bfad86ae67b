// Package ask is the one protocol by which a fit questions plants, whether their rows are here or at other sites.
//
// Questions and answers are plain values that encoding/gob can carry. An answer holds no rows, and depends on its
// question alone, so a question may be repeated.
package ask

import (
	"context"

	"github.com/kindred/kindred/internal/parallel"
)

// Place is where a plant's rows are. The zero value is for one whose rows are here.
type Place struct {
	Site *Site
	Address
}

// Address tells a site which of its plants is meant. Only the site reads the View, which says in what form.
type Address struct {
	Index int
	View  string
}

// Plant is anything that can be asked.
type Plant interface{ Place() Place }

// Question is work on one plant's rows.
type Question[P Plant, Answer any] interface{ Answer(plant P) Answer }

// All puts one question to some plants, which are all here or all elsewhere.
func All[Q Question[P, Answer], P Plant, Answer any](ctx context.Context, plants []P, q Q) ([]Answer, error) {
	return Which(ctx, plants, []Q{q}, func(int) int { return 0 })
}

// Each puts a question of its own to each plant. It gives pose the plant's index.
func Each[Q Question[P, Answer], P Plant, Answer any](ctx context.Context, plants []P,
	pose func(int) Q) ([]Answer, error) {
	questions := make([]Q, len(plants))
	for i := range questions {
		questions[i] = pose(i)
	}
	return Which(ctx, plants, questions, func(i int) int { return i })
}

// Which puts to each plant the question whose index pick returns. A question that plants share travels only once.
func Which[Q Question[P, Answer], P Plant, Answer any](ctx context.Context, plants []P, questions []Q,
	pick func(int) int) ([]Answer, error) {
	if len(plants) > 0 && plants[0].Place().Site != nil {
		return inquiry[Q, P, Answer]{plants, questions, pick, make([]Answer, len(plants))}.send(ctx)
	}
	return parallel.Map(ctx, len(plants), func(i int) (Answer, error) { return questions[pick(i)].Answer(plants[i]), nil })
}

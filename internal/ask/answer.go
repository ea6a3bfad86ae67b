package ask

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/kindred/kindred/internal/parallel"
)

// Find returns one of a site's plants, or nil if the site has no such plant.
type Find func(Address) Plant

// handlers has a function for each kind of question.
var handlers = map[string]func(context.Context, Batch, Find) ([]byte, error){}

func kindOf[Q any]() string { return reflect.TypeFor[Q]().String() }

// Handle lets sites answer a kind of question. Packages call it as they are initialised.
func Handle[Q Question[P, Answer], P Plant, Answer any]() {
	Meet(make([]Q, 1))
	handlers[kindOf[Q]()] = func(ctx context.Context, batch Batch, find Find) ([]byte, error) {
		questions, err := Unpack[[]Q](batch.Questions)
		if err != nil || len(batch.Picks) != len(batch.Plants) ||
			slices.ContainsFunc(batch.Picks, func(pick int) bool { return pick < 0 || pick >= len(questions) }) {
			return nil, cmp.Or(err, errors.New("a batch lacks a question for each plant"))
		}
		answers, err := parallel.Map(ctx, len(batch.Plants), func(i int) (none Answer, err error) {
			// A site serves other fits too, and must outlast a question that it cannot answer.
			defer func() {
				if fault := recover(); fault != nil {
					err = fmt.Errorf("it failed on a question: %v", fault)
				}
			}()
			plant, isFound := find(batch.Plants[i]).(P)
			if !isFound {
				return none, errors.New("it was asked of a plant that it does not have")
			}
			return questions[batch.Picks[i]].Answer(plant), nil
		})
		if err != nil {
			return nil, err
		}
		return Pack(answers)
	}
}

// Answer packs the answers of a site's plants.
func (b Batch) Answer(ctx context.Context, find Find) ([]byte, error) {
	if handlers[b.Kind] == nil {
		return nil, fmt.Errorf("there is no question %q", b.Kind)
	}
	return handlers[b.Kind](ctx, b, find)
}

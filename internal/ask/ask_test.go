package ask_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/mattest"
)

// counter is a plant that knows only its number.
type counter struct {
	number int
	place  ask.Place
}

func (c counter) Place() ask.Place { return c.place }

// times asks for a multiple of that, in an answer of some length.
type times struct{ Factor, Length int }

func (q times) Answer(c counter) []int { return slices.Repeat([]int{q.Factor * c.number}, q.Length) }

func init() { ask.Handle[times]() }

// spread deals so many plants out to two sites, whose answers may have up to so many bytes. It counts the batches.
func spread(plants, mostBytes int, batches *atomic.Int64) (all []counter) {
	var sites [2]*ask.Site
	for at := range sites {
		sites[at] = &ask.Site{Send: func(ctx context.Context, batch *ask.Batch) ([]byte, error) {
			batches.Add(1)
			wire, err := batch.Answer(ctx, func(a ask.Address) ask.Plant { return counter{number: 2*a.Index + at} })
			if len(wire) > mostBytes {
				return nil, ask.ErrTooLarge
			}
			return wire, err
		}}
	}
	for i := range plants {
		all = append(all, counter{place: ask.Place{Site: sites[i%2], Address: ask.Address{Index: i / 2}}})
	}
	return all
}

func TestPlantsAtSitesAnswerInOrderWhateverFitsAMessage(t *testing.T) {
	questions, pick := []times{{1, 20}, {-1, 20}, {10, 20}}, func(i int) int { return i % 3 }
	for mostBytes, mostBatches := range map[int]int64{1 << 20: 4, 500: 200} {
		var batches atomic.Int64
		answers := mattest.Must(ask.Which(t.Context(), spread(300, mostBytes, &batches), questions, pick))
		for i, answer := range answers {
			if !slices.Equal(answer, questions[pick(i)].Answer(counter{number: i})) {
				t.Fatalf("plant %d answered %v", i, answer)
			}
		}
		if len(answers) != 300 || batches.Load() > mostBatches {
			t.Errorf("%d answers took %d batches of %d bytes", len(answers), batches.Load(), mostBytes)
		}
	}
}

func TestAnAnswerThatNoMessageHoldsIsAnError(t *testing.T) {
	if _, err := ask.All(t.Context(), spread(5, 500, new(atomic.Int64)), times{1, 1000}); !errors.Is(err, ask.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestASiteOutlastsAQuestionThatFails(t *testing.T) {
	_, err := ask.All(t.Context(), spread(4, 500, new(atomic.Int64)), times{1, -1})
	if err == nil || !strings.Contains(err.Error(), "failed on a question") {
		t.Errorf("got %v", err)
	}
}

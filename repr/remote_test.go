package repr

import (
	"bytes"
	"context"
	"encoding/gob"
	"reflect"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/rounds"
)

// remote passes every request and answer through bytes, as a network would.
type remote struct{ rounds.Plants }

func throughBytes[T any](value T) (copied T, err error) {
	var wire bytes.Buffer
	if err := gob.NewEncoder(&wire).Encode(&value); err != nil {
		return copied, err
	}
	return copied, gob.NewDecoder(&wire).Decode(&copied)
}

func (r remote) Ask(ctx context.Context, request rounds.Request) (rounds.Answer, error) {
	request, err := throughBytes(request)
	if err != nil {
		return nil, err
	}
	answer, err := r.Plants.Ask(ctx, request)
	if answer == nil {
		return nil, err
	}
	return throughBytes(answer)
}

func TestTheLearnerNeedsOnlySerialisedRounds(t *testing.T) {
	rng := mattest.Seeded(1)
	phi, summaries := linalg.Gaussian(rng, 2, 5), make([]*Summary, 8)
	for i := range summaries {
		z := linalg.Gaussian(rng, 150, 5)
		y := linalg.Gaussian(rng, 150, 3).AddMul(1, linalg.MulT(z, phi), linalg.Gaussian(rng, 2, 3))
		summaries[i] = new(Summary)
		for k := range z.Rows {
			if err := summaries[i].Add(z.Row(k), y.Row(k)); err != nil {
				t.Fatal(err)
			}
		}
	}
	size := rounds.Size{Plants: 8, Regressors: 5, Outputs: 3}
	far := mattest.Must(LearnRemote(t.Context(), remote{mattest.Must(ServeRemote(summaries, size))}, size, nil, Settings{}))
	near := mattest.Must(Learn(t.Context(), summaries, Settings{}))
	if !reflect.DeepEqual(far.Plants, near.Plants) || !reflect.DeepEqual(far.Phi, near.Phi) {
		t.Error("plants behind a wire give another result")
	}
}

// Package ask is the one protocol by which a fit questions plants whose rows are at other sites.
//
// Questions and answers are plain values that encoding/gob can carry. An answer holds no rows, and depends on its
// question alone, so a request may be repeated.
package ask

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"reflect"

	"github.com/kindred/kindred/internal/parallel"
)

// Request puts one kind of question to some plants.
type Request struct {
	Kind   string
	Plants []int
	// Shared is what all of them are asked. Own is nil, or packs what those at some places are asked besides.
	Shared []byte
	Own    func(places []int) ([]byte, error)
}

// Reply is the answer of a batch of a request's plants, which stand at Places in it.
type Reply struct {
	Places []int
	Answer []byte
	// Asked is the size of their own questions.
	Asked int
}

// Transport sends a request in batches of at most so many plants, and returns their replies in a fixed order.
type Transport func(ctx context.Context, request Request, mostPlants int) ([]Reply, error)

// Pack encodes a question or an answer.
func Pack[Value any](value Value) ([]byte, error) {
	var wire bytes.Buffer
	err := gob.NewEncoder(&wire).Encode(&value)
	return wire.Bytes(), err
}

// Unpack undoes Pack.
func Unpack[Value any](wire []byte) (value Value, err error) {
	err = gob.NewDecoder(bytes.NewReader(wire)).Decode(&value)
	return value, err
}

// Meet makes gob number a type now. It does so as a process first meets each, and only a fixed order keeps a
// question's bytes the same in every process, so that an answer which was kept is found again.
func Meet[Value any](value Value) {
	_, _ = Pack(value) // A value that cannot be packed fails when it is sent.
}

// Each puts a question of its own to each of some plants. It gives pose the place of a plant among them.
func Each[Answer, Question any](ctx context.Context, send Transport, plants []int,
	pose func(int) Question) ([]Answer, error) {
	// The first few show how large questions and answers are, and so how many of the rest fill a message.
	const first = 200
	answers, most := make([]Answer, len(plants)), first
	for from, to := 0, min(first, len(plants)); from < to; from, to = to, len(plants) {
		request := Request{Kind: reflect.TypeFor[Question]().String(), Plants: plants[from:to]}
		request.Own = func(places []int) ([]byte, error) {
			questions := make([]Question, len(places))
			for i, place := range places {
				questions[i] = pose(from + place)
			}
			return Pack(questions)
		}
		replies, err := send(ctx, request, most)
		if err != nil {
			return answers, err
		}
		size := 0
		for _, reply := range replies {
			batch, err := Unpack[[]Answer](reply.Answer)
			if err != nil || len(batch) != len(reply.Places) {
				return answers, cmp.Or(err, errors.New("a site answered for other plants than it was asked of"))
			}
			for i, place := range reply.Places {
				answers[from+place] = batch[i]
			}
			size += max(reply.Asked, len(reply.Answer))
		}
		most = max(BatchBytes*(to-from)/max(size, 1), 1)
	}
	return answers, nil
}

// Handler answers a batch at a site. It is given the batch's plants.
type Handler[Plant any] func(ctx context.Context, plants []Plant, batch Batch) ([]byte, error)

// Handlers are by the kind of question.
type Handlers[Plant any] map[string]Handler[Plant]

// HandleEach adds a kind of question that [Each] sends.
func HandleEach[Plant, Question, Answer any](h Handlers[Plant], answer func(Question, context.Context,
	Plant) (Answer, error)) {
	Meet(make([]Question, 1))
	h[reflect.TypeFor[Question]().String()] = func(ctx context.Context, plants []Plant, batch Batch) ([]byte, error) {
		questions, err := Unpack[[]Question](batch.Own)
		if err != nil || len(questions) != len(plants) {
			return nil, cmp.Or(err, errors.New("a request lacks a question for each plant"))
		}
		answers, err := parallel.Map(ctx, len(plants), func(i int) (Answer, error) {
			return answer(questions[i], ctx, plants[i])
		})
		if err != nil {
			return nil, err
		}
		return Pack(answers)
	}
}

// BatchBytes is what plants' own questions, or their answers, should take up of a message.
// It leaves half of 2 MB to what they share.
const BatchBytes = 950 << 10

// Batch is the part of a request that goes to a site in one message.
type Batch struct {
	Kind        string
	Plants      []int
	Shared, Own []byte
}

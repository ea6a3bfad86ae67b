package ask

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/kindred/kindred/internal/linalg"
)

// Site is a place that keeps some plants' rows.
type Site struct {
	Name string
	Send func(ctx context.Context, batch *Batch) ([]byte, error)
}

// ErrTooLarge is what a site gives for a batch, or for answers, that its transport cannot carry.
var ErrTooLarge = errors.New("a message is too large")

// Batch is one kind of question to some plants of one site.
type Batch struct {
	Kind   string
	Plants []Address
	// Questions packs a list of questions, and Picks has the index in that list of each plant's.
	Questions []byte
	Picks     []int
}

// inquiry is questions to plants at other sites, and room for their answers.
type inquiry[Q any, P Plant, Answer any] struct {
	plants    []P
	questions []Q
	pick      func(int) int
	answers   []Answer
}

// send asks in batches. Nothing tells beforehand how large a batch is, so they shrink until they fit.
func (in inquiry[Q, P, Answer]) send(ctx context.Context) ([]Answer, error) {
	// The first few plants show how many of the rest fill batchBytes, which leaves half of 2 MB to questions that they
	// share.
	const first, batchBytes, inFlight = 64, 950 << 10, 16
	most := min(first, len(in.plants))
	for from, to := 0, most; from < to; {
		var size atomic.Int64
		calls, calling := errgroup.WithContext(ctx)
		calls.SetLimit(inFlight)
		for _, places := range in.deal(from, to, most) {
			calls.Go(func() error {
				own, err := in.exchange(calling, places)
				size.Add(int64(own))
				return err
			})
		}
		switch err := calls.Wait(); {
		case errors.Is(err, ErrTooLarge) && most > 1:
			most = (min(most, to-from) + 3) / 4
		case err != nil:
			return in.answers, err
		default:
			from, to, most = to, len(in.plants), max(batchBytes*(to-from)/int(size.Load()), 1)
		}
	}
	return in.answers, nil
}

// deal returns the indices of some of the plants, in batches of at most so many from one site.
func (in inquiry[Q, P, Answer]) deal(from, to, most int) (batches [][]int) {
	open := map[*Site]int{}
	for place := from; place < to; place++ {
		site := in.plants[place].Place().Site
		if at, isOpen := open[site]; !isOpen || len(batches[at]) == most {
			open[site], batches = len(batches), append(batches, nil)
		}
		batches[open[site]] = append(batches[open[site]], place)
	}
	return batches
}

// exchange fills in the answers of one batch. It returns the bytes that grow with the number of its plants.
func (in inquiry[Q, P, Answer]) exchange(ctx context.Context, places []int) (size int, err error) {
	batch := Batch{Kind: kindOf[Q]()}
	var picked []int
	for _, place := range places {
		question := in.pick(place)
		at := slices.Index(picked, question)
		if at < 0 {
			at, picked = len(picked), append(picked, question)
		}
		batch.Plants = append(batch.Plants, in.plants[place].Place().Address)
		batch.Picks = append(batch.Picks, at)
	}
	if batch.Questions, err = Pack(linalg.Picked(in.questions, picked)); err != nil {
		return 0, err
	}
	wire, err := in.plants[places[0]].Place().Site.Send(ctx, &batch)
	if err != nil {
		return 0, err
	}
	answers, err := Unpack[[]Answer](wire)
	if err != nil || len(answers) != len(places) {
		return 0, cmp.Or(err, errors.New("a site answered for other plants than it was asked of"))
	}
	for i, place := range places {
		in.answers[place] = answers[i]
	}
	if size = len(wire); len(in.questions) == len(in.plants) {
		size = max(size, len(batch.Questions))
	}
	return size, nil
}

package sites

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/kindred/kindred/fleet/internal/ask"
)

// spreadFleet deals a request out to sites, and gives their replies in a fixed order.
type spreadFleet struct {
	sites []siteView
	// homes has an entry for each plant, in the order of their names.
	homes []home
}

// send is the fleet's transport.
// Nothing tells beforehand how large plants' own questions and answers are, so batches shrink until they fit.
func (f *spreadFleet) send(ctx context.Context, request ask.Request, most int) ([]ask.Reply, error) {
	const inFlight = 16
	batches := f.deal(request.Plants, most)
	replies := make([]ask.Reply, len(batches))
	calls, calling := errgroup.WithContext(ctx)
	calls.SetLimit(inFlight)
	for i, b := range batches {
		calls.Go(func() (err error) {
			part := ask.Batch{Kind: request.Kind, Plants: b.indices, Shared: request.Shared}
			if request.Own != nil {
				if part.Own, err = request.Own(b.places); err != nil {
					return err
				}
			}
			replies[i].Places, replies[i].Asked = b.places, len(part.Own)
			replies[i].Answer, err = f.sites[b.site].ask(calling, message{Batch: &part})
			return err
		})
	}
	err := calls.Wait()
	if most = min(most, len(request.Plants)); errors.Is(err, ErrTooLarge) && request.Own != nil && most > 1 {
		return f.send(ctx, request, (most+3)/4)
	} else if err != nil {
		return nil, err
	}
	return replies, nil
}

type home struct{ site, index int }

// batch is plants of one site: their indices there, and their places in the list that was dealt out.
type batch struct {
	site            int
	indices, places []int
}

func (f *spreadFleet) deal(among []int, most int) (batches []batch) {
	open := make([]int, len(f.sites))
	for place, plant := range among {
		h := f.homes[plant]
		if open[h.site] == 0 || len(batches[open[h.site]-1].indices) == most {
			batches = append(batches, batch{site: h.site})
			open[h.site] = len(batches)
		}
		b := &batches[open[h.site]-1]
		b.indices, b.places = append(b.indices, h.index), append(b.places, place)
	}
	return batches
}

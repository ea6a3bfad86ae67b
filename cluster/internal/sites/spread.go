package sites

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kindred/kindred/internal/errand"
	"github.com/kindred/kindred/internal/rounds"
)

// spreadFleet answers the learner by asking sites, and joins their answers in a fixed order.
type spreadFleet struct {
	*caller
	sites []siteView
	// homes has an entry for each plant, in the order of their names.
	homes []home
	size  rounds.Size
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

// plantsPerCall leaves half of a message to what the plants share. gob takes up to 9 bytes
// for a number, and every plant has at least its index.
func (f *spreadFleet) plantsPerCall(question rounds.Question) int {
	return max(1, largestPayload/2/(9*(1+f.size.NumbersPerPlant(question))))
}

func (f *spreadFleet) askEach(ctx context.Context, batches []batch, pose func(batch) question) ([]answer, error) {
	const inFlight = 16
	answers := make([]answer, len(batches))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(inFlight)
	for i, b := range batches {
		calls.Go(func() (err error) {
			s, q := f.sites[b.site], pose(b)
			q.Reading, q.Fingerprint = s.reading, s.Fingerprint
			answers[i], err = f.ask(ctx, s.name, q)
			return err
		})
	}
	return answers, calls.Wait()
}

func (f *spreadFleet) Ask(ctx context.Context, request rounds.Request) (rounds.Answer, error) {
	batches := f.deal(request.Among, f.plantsPerCall(request.Question))
	answers, err := f.askEach(ctx, batches, func(b batch) question {
		return question{Round: &rounds.Request{Among: b.indices, Units: request.Units, Question: request.Question}}
	})
	if trials, divisible := request.Question.(rounds.Trials); divisible && errors.Is(err, errTooLarge) {
		return f.askByShape(ctx, request, trials, err)
	} else if err != nil {
		return nil, err
	}
	var all rounds.Answer
	var places []int
	for i, a := range answers {
		all, places = rounds.Merge(all, a.Round), append(places, batches[i].places...)
	}
	rounds.Sort(all, places)
	return all, nil
}

// askByShape sends the priors of a trial one at a time, where together they are too large.
func (f *spreadFleet) askByShape(ctx context.Context, request rounds.Request, trials rounds.Trials,
	tooLarge error) (all rounds.Answer, _ error) {
	present := func(p rounds.Prior) bool { return p.Basis.Rows > 0 }
	if first := slices.IndexFunc(trials.Shapes, present); !slices.ContainsFunc(trials.Shapes[first+1:], present) {
		return nil, tooLarge
	}
	for at, shape := range trials.Shapes {
		part := trials
		part.Shapes = make([]rounds.Prior, len(trials.Shapes))
		part.Shapes[at], request.Question = shape, part
		sums, err := f.Ask(ctx, request)
		if err != nil {
			return nil, err
		}
		all = rounds.Merge(all, sums)
	}
	return all, nil
}

func (f *spreadFleet) Check(ctx context.Context, check rounds.ResidualCheck) (rounds.Findings, error) {
	batches := f.deal(check.Among, f.plantsPerCall(rounds.Fit{}))
	answers, err := f.askEach(ctx, batches, func(b batch) question {
		q := question{Check: &rounds.ResidualCheck{Layout: check.Layout, Reference: check.Reference, Among: b.indices}}
		for _, place := range b.places {
			q.Check.Fits = append(q.Check.Fits, check.Fits[place])
		}
		return q
	})
	if err != nil {
		return rounds.Findings{}, err
	}
	all := rounds.Findings{Plants: make([]rounds.Finding, len(check.Fits))}
	for i, a := range answers {
		for k, finding := range a.Findings.Plants {
			all.Plants[batches[i].places[k]] = finding
		}
		all.MergeSums(a.Findings)
	}
	return all, nil
}

// carry is the fleet's courier.
func (f *spreadFleet) carry(ctx context.Context, errands []errand.Errand) ([][]byte, error) {
	const usualPerCall = 200
	plants := make([]int, len(errands))
	for i, e := range errands {
		plants[i] = e.Plant
	}
	// Nothing tells beforehand how large the answers are, so calls shrink until they fit.
	for most := min(usualPerCall, len(errands)); ; most = (most + 3) / 4 {
		batches := f.deal(plants, most)
		answers, err := f.askEach(ctx, batches, func(b batch) (q question) {
			for i, place := range b.places {
				q.Errands = append(q.Errands, errands[place])
				q.Errands[i].Plant = b.indices[i]
			}
			return q
		})
		if errors.Is(err, errTooLarge) && most > 1 {
			continue
		} else if err != nil {
			return nil, err
		}
		replies := make([][]byte, len(errands))
		for i, a := range answers {
			for k, reply := range a.Replies {
				replies[batches[i].places[k]] = reply
			}
		}
		return replies, nil
	}
}

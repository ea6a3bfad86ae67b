package sites

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kindred/kindred/fleet/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
)

// These are the kinds of request on plants' moments. Their answers are sums over a batch.
const (
	Round = "round"
	Check = "check"
)

// sum wraps an answer, which may be nil.
type sum struct{ rounds.Answer }

func init() {
	for _, q := range rounds.Questions {
		ask.Meet(rounds.Request{Question: q})
	}
	ask.Meet(rounds.ResidualCheck{})
	ask.Meet([]rounds.PlantFit{})
}

// AnswerOnMoments answers a request of one of those kinds.
func AnswerOnMoments(ctx context.Context, plants rounds.Plants, request ask.Batch) ([]byte, error) {
	if request.Kind == Round {
		round, err := ask.Unpack[rounds.Request](request.Shared)
		if err != nil {
			return nil, err
		}
		round.Among = request.Plants
		answer, err := plants.Ask(ctx, round)
		if err != nil {
			return nil, err
		}
		return ask.Pack(sum{answer})
	}
	check, err := ask.Unpack[rounds.ResidualCheck](request.Shared)
	if check.Among = request.Plants; err == nil {
		check.Fits, err = ask.Unpack[[]rounds.PlantFit](request.Own)
	}
	if err != nil || len(request.Plants) != len(check.Fits) {
		return nil, cmp.Or(err, errors.New("a request lacks a fit for each plant"))
	}
	findings, err := plants.Check(ctx, check)
	if err != nil {
		return nil, err
	}
	return ask.Pack(findings)
}

// plantsPerCall allows for 9 bytes a number, as gob may take. Every plant has at least its index.
func (f Fleet) plantsPerCall(question rounds.Question) int {
	return max(1, ask.BatchBytes/(9*(1+f.Size.NumbersPerPlant(question))))
}

// Ask makes a fleet a [rounds.Plants], as does Check.
func (f Fleet) Ask(ctx context.Context, round rounds.Request) (all rounds.Answer, _ error) {
	shared, err := ask.Pack(rounds.Request{Units: round.Units, Question: round.Question})
	if err != nil {
		return nil, err
	}
	replies, err := f.Send(ctx, ask.Request{Kind: Round, Plants: round.Among, Shared: shared},
		f.plantsPerCall(round.Question))
	if trials, isDivisible := round.Question.(rounds.Trials); isDivisible && errors.Is(err, ErrTooLarge) {
		return f.askByShape(ctx, round, trials, err)
	}
	var places []int
	for _, reply := range replies {
		batch, err := ask.Unpack[sum](reply.Answer)
		if err != nil {
			return nil, err
		}
		all, places = rounds.Merge(all, batch.Answer), append(places, reply.Places...)
	}
	rounds.Sort(all, places)
	return all, err
}

// askByShape sends the priors of a trial one at a time, where together they are too large.
func (f Fleet) askByShape(ctx context.Context, round rounds.Request, trials rounds.Trials,
	tooLarge error) (all rounds.Answer, _ error) {
	present := func(p rounds.Prior) bool { return p.Basis.Rows > 0 }
	if first := slices.IndexFunc(trials.Shapes, present); !slices.ContainsFunc(trials.Shapes[first+1:], present) {
		return nil, tooLarge
	}
	for at, shape := range trials.Shapes {
		part := trials
		part.Shapes = make([]rounds.Prior, len(trials.Shapes))
		part.Shapes[at], round.Question = shape, part
		sums, err := f.Ask(ctx, round)
		if err != nil {
			return nil, err
		}
		all = rounds.Merge(all, sums)
	}
	return all, nil
}

func (f Fleet) Check(ctx context.Context, check rounds.ResidualCheck) (all rounds.Findings, err error) {
	request := ask.Request{Kind: Check, Plants: check.Among, Own: func(places []int) ([]byte, error) {
		return ask.Pack(linalg.Picked(check.Fits, places))
	}}
	request.Shared, err = ask.Pack(rounds.ResidualCheck{Layout: check.Layout, Reference: check.Reference})
	if err != nil {
		return all, err
	}
	replies, err := f.Send(ctx, request, f.plantsPerCall(rounds.Fit{}))
	all.Plants = make([]rounds.Finding, len(check.Fits))
	for _, reply := range replies {
		batch, err := ask.Unpack[rounds.Findings](reply.Answer)
		if err != nil {
			return all, err
		}
		for k, finding := range batch.Plants {
			all.Plants[reply.Places[k]] = finding
		}
		all.MergeSums(batch)
	}
	return all, err
}

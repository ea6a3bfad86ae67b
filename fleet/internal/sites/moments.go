package sites

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kindred/kindred/fleet/internal/ask"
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
	ask.Meet(rounds.PlantFit{})
}

// AnswerOnMoments answers a request of one of those kinds.
func AnswerOnMoments(ctx context.Context, plants rounds.Plants, request ask.Request) ([]byte, error) {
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
	check.Among, check.Fits = request.Plants, make([]rounds.PlantFit, len(request.Plants))
	for i := 0; i < min(len(check.Fits), len(request.Own)) && err == nil; i++ {
		check.Fits[i], err = ask.Unpack[rounds.PlantFit](request.Own[i])
	}
	if err != nil || len(request.Own) != len(check.Fits) {
		return nil, cmp.Or(err, errors.New("a request lacks a fit for each plant"))
	}
	findings, err := plants.Check(ctx, check)
	if err != nil {
		return nil, err
	}
	return ask.Pack(findings)
}

// plantsPerCall leaves half of a message of 2 MB to what the plants share. gob takes up to 9 bytes
// for a number, and every plant has at least its index.
func (f Fleet) plantsPerCall(question rounds.Question) int {
	const half = 950 << 10
	return max(1, half/(9*(1+f.Size.NumbersPerPlant(question))))
}

// Ask makes a fleet a [rounds.Plants], as does Check.
func (f Fleet) Ask(ctx context.Context, round rounds.Request) (all rounds.Answer, _ error) {
	shared, err := ask.Pack(rounds.Request{Units: round.Units, Question: round.Question})
	if err != nil {
		return nil, err
	}
	replies, err := f.Send(ctx, ask.Request{Kind: Round, Plants: round.Among, Shared: shared}, f.plantsPerCall(round.Question))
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
func (f Fleet) askByShape(ctx context.Context, round rounds.Request, trials rounds.Trials, tooLarge error) (all rounds.Answer, _ error) {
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
	request := ask.Request{Kind: Check, Plants: check.Among, Own: make([][]byte, len(check.Fits))}
	request.Shared, err = ask.Pack(rounds.ResidualCheck{Layout: check.Layout, Reference: check.Reference})
	for i := 0; i < len(check.Fits) && err == nil; i++ {
		request.Own[i], err = ask.Pack(check.Fits[i])
	}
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

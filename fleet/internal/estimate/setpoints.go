package estimate

import (
	"context"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/policy"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/repr"
)

// followSetpoints fits each action again, in the form that the expert's rows bear out, or else the fleet's usual form.
func (p *pipeline) followSetpoints(ctx context.Context) error {
	if len(p.Loops) == 0 {
		return nil
	}
	structure := policy.Structure{Layout: p.layout(), Loops: p.Loops}
	if p.stream != nil {
		p.adoptTied(0, structure.Retied(arx.OfEstimate(p.layout(), p.estimates[0]), p.stream.Earlier.Fit))
		return nil
	}
	_, spreads := p.fleet.Prior.Spreads()
	trials, err := ask.All(ctx, p.logged(), formTrials{structure, spreads})
	if err != nil {
		return err
	}
	for action := len(p.fleet.Policies); action < len(p.Layout.Inputs); action++ {
		usual, err := p.learnPolicy(ctx, action, trials)
		if err != nil {
			return err
		}
		p.fleet.Policies = append(p.fleet.Policies, usual)
	}
	actions := make([][]policy.Action, len(p.plants))
	for action, usual := range p.fleet.Policies {
		for _, form := range policy.Forms {
			experts := slices.DeleteFunc(linalg.Indices(len(p.plants)), func(i int) bool {
				return trials[i][action].Choose(usual.Form) != form
			})
			tied, err := p.summariesIn(ctx, view{Part: tiedPairs, Action: action, Form: form}, experts)
			if err != nil {
				return err
			}
			fits, err := structure.Fit(ctx, tied, action, form, usual)
			if err != nil {
				return p.nameShortest(err)
			}
			for i, expert := range experts {
				actions[expert] = append(actions[expert], fits[i])
			}
		}
	}
	for i, own := range actions {
		p.adoptTied(i, structure.Joined(own))
	}
	return nil
}

// withFilter fits experts again with one more past action, and keeps that if it halves an action's held-out error.
// Without it, the best fit to a PID with a derivative filter can be an unstable controller.
func withFilter(ctx context.Context, job Job, first *pipeline) (*pipeline, error) {
	job.Layout.InputLags++
	if job.Layout.Check() != nil {
		return first, nil
	}
	filtered, err := estimated(ctx, job)
	if isBeyondTheLogs(err) {
		return first, nil
	} else if err != nil {
		return nil, err
	}
	for action, own := range filtered.policyErrors {
		if 2*own < first.policyErrors[action] {
			return filtered, nil
		}
	}
	return first, nil
}

// formTrials asks an expert to try each form of each action.
type formTrials struct {
	Structure policy.Structure
	Spreads   []float64
}

func (q formTrials) Answer(k *moments.Kept) []policy.Trial {
	return q.Structure.Try((*repr.Summary)(k), q.Spreads)
}

// learnPolicy learns the prior on one action's weights, from the experts that have the usual form.
func (p *pipeline) learnPolicy(ctx context.Context, action int, trials [][]policy.Trial) (policy.Prior, error) {
	var tried []policy.Trial
	for i := range trials {
		if p.isMember(i) && trials[i][action].Rows > 0 {
			tried = append(tried, trials[i][action])
		}
	}
	if tried == nil {
		return policy.Prior{}, fault.Of(datasets.ErrSetting,
			"[Settings.Setpoints] needs rows to hold out, to tell whether the experts "+
				"integrate; log more, or summarise with [SummarySettings.Excerpts]")
	}
	usual, heldOut := policy.Usual(tried)
	p.policyErrors = append(p.policyErrors, heldOut)
	leftOut := slices.DeleteFunc(linalg.Indices(len(trials)), func(i int) bool {
		return p.isMember(i) && trials[i][action].Choose(usual) == usual
	})
	if len(leftOut) == len(trials) {
		leftOut = slices.DeleteFunc(leftOut, p.isMember)
	}
	plants, err := p.summariesIn(ctx, view{Part: tiedPairs, Action: action, Form: usual}, linalg.Indices(len(trials)))
	if err != nil {
		return policy.Prior{}, err
	}
	learnt, err := repr.Learn(ctx, plants, repr.Settings{LeftOut: leftOut})
	if err != nil {
		return policy.Prior{}, err
	}
	return policy.Prior{Form: usual, Weights: learnt.Prior}, nil
}

// adoptTied takes a fit whose weights are tied, and widens the noise by what the ties cost one step ahead.
func (p *pipeline) adoptTied(plant int, tied arx.Fit) {
	free := arx.OfEstimate(p.layout(), p.estimates[plant])
	tied.Noise = p.gapBetween(plant, tied, free).Add(1, free.Noise)
	tied.Replace(&p.estimates[plant])
}

// gapBetween returns the mean outer product of the gap between two fits' predictions, over a plant's pairs.
func (p *pipeline) gapBetween(plant int, a, b arx.Fit) linalg.Matrix {
	mean, covariance := p.plants[plant].Summary.Regressors()
	change := a.M.Clone().Add(-1, b.M)
	shift := change.MulVec(mean)
	for i := range shift {
		shift[i] += a.Offset[i] - b.Offset[i]
	}
	return linalg.Congruence(change.T(), linalg.From(covariance)).AddOuter(1, shift, shift)
}

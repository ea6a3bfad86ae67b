package estimate

import (
	"context"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/policy"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

// followSetpoints fits each action again, in the form that the expert's rows, or else the fleet's, bear out.
func (p *pipeline) followSetpoints(ctx context.Context) error {
	if len(p.Loops) == 0 {
		return nil
	}
	structure := policy.Structure{Layout: p.layout(), Loops: p.Loops}
	if p.stream != nil {
		p.adoptTied(0, tiedAbout(structure.Retied(p.freeFit(0), p.stream.Earlier.Fit), p.plants[0].Summary))
		return nil
	}
	_, spreads := p.fleet.Prior.Spreads()
	everyone := linalg.Indices(len(p.plants))
	trials, err := askAll(ctx, p.held(), everyone, formTrials{p.Loops, spreads})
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
	fits, err := askEach(ctx, p.held(), everyone, func(i int) tiedFit {
		q := tiedFit{Loops: p.Loops, Policies: p.fleet.Policies}
		for action, usual := range q.Policies {
			q.Forms = append(q.Forms, trials[i][action].Choose(usual.Form))
		}
		return q
	})
	if err != nil {
		return p.nameShortest(err)
	}
	for i, fit := range fits {
		p.adoptTied(i, fit)
	}
	return nil
}

// formTrials asks an expert to try each form of each action.
type formTrials struct {
	Loops   []policy.Loop
	Spreads []float64
}

func (q formTrials) answer(ctx context.Context, p heldPlant) ([]policy.Trial, error) {
	return policy.Structure{Layout: p.layout, Loops: q.Loops}.Try(ctx, p.plant().Summary, q.Spreads), nil
}

// tiedFit asks an expert to fit each action in a form.
type tiedFit struct {
	Loops    []policy.Loop
	Policies []policy.Prior
	Forms    []policy.Form
}

// tied is such a fit, with the mean and covariance of its regressors.
type tied struct {
	arx.Fit
	Mean       []float64
	Covariance linalg.Matrix
}

func tiedAbout(fit arx.Fit, summary *repr.Summary) tied {
	mean, covariance := summary.Regressors()
	return tied{fit, mean, linalg.From(covariance)}
}

func (q tiedFit) answer(ctx context.Context, p heldPlant) (_ tied, err error) {
	structure, actions := policy.Structure{Layout: p.layout, Loops: q.Loops}, make([]policy.Action, len(q.Policies))
	for action, usual := range q.Policies {
		if actions[action], err = structure.Fit(ctx, p.plant().Summary, action, q.Forms[action], usual); err != nil {
			return tied{}, err
		}
	}
	return tiedAbout(structure.Joined(actions), p.plant().Summary), nil
}

// learnPolicy leaves out the experts that have another form than the usual.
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
	usual := policy.Usual(tried)
	leftOut := slices.DeleteFunc(linalg.Indices(len(trials)), func(i int) bool {
		return p.isMember(i) && trials[i][action].Choose(usual) == usual
	})
	if len(leftOut) == len(trials) {
		leftOut = slices.DeleteFunc(leftOut, p.isMember)
	}
	plants, err := p.tied(ctx, action, usual)
	if err != nil {
		return policy.Prior{}, err
	}
	learnt, err := repr.Learn(ctx, plants, repr.Settings{LeftOut: leftOut})
	if err != nil {
		return policy.Prior{}, err
	}
	return policy.Prior{Form: usual, Weights: learnt.Prior}, nil
}

// tied returns the experts with only the weights that a form leaves free in one action.
func (p *pipeline) tied(ctx context.Context, action int, form policy.Form) ([]*repr.Summary, error) {
	if p.sites == nil {
		return p.restricted(action, form), nil
	}
	plan := p.sites.plan
	plan.TiedAction, plan.TiedForm = action, string(form)
	fleet, err := p.sites.read(ctx, plan)
	return standIns(fleet), err
}

func (p *pipeline) restricted(action int, form policy.Form) (all []*repr.Summary) {
	for _, plant := range p.plants {
		all = append(all, policy.Structure{Layout: p.layout(), Loops: p.Loops}.Restricted(plant.Summary, action, form))
	}
	return all
}

func (p *pipeline) freeFit(plant int) arx.Fit {
	fit := arx.Of(p.layout(), p.estimates[plant].Affine)
	fit.Noise, fit.Posterior = linalg.From(p.estimates[plant].Noise), linalg.From(p.estimates[plant].Posterior)
	return fit
}

// adoptTied widens the noise by what the ties cost one step ahead.
func (p *pipeline) adoptTied(plant int, tied tied) {
	free, e := p.freeFit(plant), &p.estimates[plant]
	change := tied.M.Clone().Add(-1, free.M)
	shift := change.MulVec(tied.Mean)
	for i := range shift {
		shift[i] += tied.Offset[i] - free.Offset[i]
	}
	noise := linalg.Congruence(change.T(), tied.Covariance).AddOuter(1, shift, shift).Add(1, free.Noise)
	e.M, e.Offset, e.Posterior, e.Noise = tied.M.Dense(), tied.Offset, tied.Posterior.Dense(), noise.Sym()
}

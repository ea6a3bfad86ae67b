package estimate

import (
	"context"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/expert"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
	"github.com/kindred/kindred/repr"
)

// followSetpoints fits each action again, in the form that the expert's rows, or else the fleet's, bear out.
func (p *pipeline) followSetpoints(ctx context.Context) error {
	if len(p.Loops) == 0 {
		return nil
	}
	structure := expert.Structure{Layout: p.layout(), Loops: p.Loops}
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
	for action := len(p.fleet.Habits); action < len(p.Layout.Inputs); action++ {
		habit, err := p.learnHabit(ctx, action, trials)
		if err != nil {
			return err
		}
		p.fleet.Habits = append(p.fleet.Habits, habit)
	}
	fits, err := askEach(ctx, p.held(), everyone, func(i int) tiedFit {
		q := tiedFit{Loops: p.Loops, Habits: p.fleet.Habits}
		for action, habit := range q.Habits {
			q.Forms = append(q.Forms, trials[i][action].Choose(habit.Form))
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
	Loops   []expert.Loop
	Spreads []float64
}

func (q formTrials) answer(ctx context.Context, p heldPlant) ([]expert.Trial, error) {
	return expert.Structure{Layout: p.layout, Loops: q.Loops}.Try(ctx, p.plant().Summary, q.Spreads), nil
}

// tiedFit asks an expert to fit each action in a form.
type tiedFit struct {
	Loops  []expert.Loop
	Habits []expert.Habit
	Forms  []expert.Form
}

// tied is such a fit, with the mean and covariance of its regressors.
type tied struct {
	lagged.Fit
	Mean       []float64
	Covariance linalg.Matrix
}

func tiedAbout(fit lagged.Fit, summary *repr.Summary) tied {
	mean, covariance := summary.Regressors()
	return tied{fit, mean, linalg.From(covariance)}
}

func (q tiedFit) answer(ctx context.Context, p heldPlant) (_ tied, err error) {
	structure, actions := expert.Structure{Layout: p.layout, Loops: q.Loops}, make([]expert.Action, len(q.Habits))
	for action, habit := range q.Habits {
		if actions[action], err = structure.Fit(ctx, p.plant().Summary, action, q.Forms[action], habit); err != nil {
			return tied{}, err
		}
	}
	return tiedAbout(structure.Joined(actions), p.plant().Summary), nil
}

// learnHabit leaves out the experts that have another form than the usual.
func (p *pipeline) learnHabit(ctx context.Context, action int, trials [][]expert.Trial) (expert.Habit, error) {
	var tried []expert.Trial
	for i := range trials {
		if p.isMember(i) && trials[i][action].Rows > 0 {
			tried = append(tried, trials[i][action])
		}
	}
	if tried == nil {
		return expert.Habit{}, fault.Of(datasets.ErrSetting, "[Settings.Setpoints] needs rows to hold out, to tell whether the experts "+
			"integrate; log more, or summarise without [SummarySettings.NoExcerpts]")
	}
	usual := expert.Usual(tried)
	leftOut := slices.DeleteFunc(linalg.Indices(len(trials)), func(i int) bool {
		return p.isMember(i) && trials[i][action].Choose(usual) == usual
	})
	if len(leftOut) == len(trials) {
		leftOut = slices.DeleteFunc(leftOut, p.isMember)
	}
	plants, size, err := p.tied(ctx, action, usual)
	if err != nil {
		return expert.Habit{}, err
	}
	learnt, err := repr.LearnRemote(ctx, plants, size, leftOut, repr.Settings{})
	if err != nil {
		return expert.Habit{}, err
	}
	return expert.Habit{Form: usual, Prior: learnt.Prior}, nil
}

// tied returns the experts with only the weights that a form leaves free in one action.
func (p *pipeline) tied(ctx context.Context, action int, form expert.Form) (rounds.Plants, rounds.Size, error) {
	if p.sites != nil {
		plan := p.sites.plan
		plan.TiedAction, plan.TiedForm = action, string(form)
		fleet, err := p.sites.read(ctx, plan)
		return fleet.Plants, fleet.Size, err
	}
	var restricted []*repr.Summary
	for _, plant := range p.plants {
		restricted = append(restricted, expert.Structure{Layout: p.layout(), Loops: p.Loops}.Restricted(plant.Summary, action, form))
	}
	size := rounds.Size{Plants: len(restricted)}
	size.Regressors, size.Outputs = restricted[0].Dims()
	plants, err := repr.ServeRemote(restricted, size)
	return plants, size, err
}

func (p *pipeline) freeFit(plant int) lagged.Fit {
	fit := lagged.Of(p.layout(), p.estimates[plant].Affine)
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

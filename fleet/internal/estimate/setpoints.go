package estimate

import (
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/expert"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

// followSetpoints fits each action again, in the form that the expert's rows, or else the fleet's, bear out.
func (p *pipeline) followSetpoints(ctx context.Context) error {
	if len(p.Loops) == 0 {
		return nil
	}
	structure := expert.Structure{Layout: p.layout(), Loops: p.Loops}
	if p.stream != nil {
		p.adoptTied(0, structure.Retied(p.freeFit(0), p.stream.Earlier.Fit))
		return nil
	}
	_, spreads := p.fleet.Prior.Spreads()
	trials := make([][]expert.Trial, len(p.plants))
	for i, plant := range p.plants {
		trials[i] = structure.Try(ctx, plant.Summary, spreads)
	}
	for action := len(p.fleet.Habits); action < len(p.Layout.Inputs); action++ {
		habit, err := p.learnHabit(ctx, structure, action, trials)
		if err != nil {
			return err
		}
		p.fleet.Habits = append(p.fleet.Habits, habit)
	}
	for i, plant := range p.plants {
		var actions []expert.Action
		for action, habit := range p.fleet.Habits {
			own, err := structure.Fit(ctx, plant.Summary, action, trials[i][action].Choose(habit.Form), habit)
			if err != nil {
				return p.nameShortest(err)
			}
			actions = append(actions, own)
		}
		p.adoptTied(i, structure.Joined(actions))
	}
	return ctx.Err()
}

// learnHabit leaves out the experts that have another form than the usual.
func (p *pipeline) learnHabit(ctx context.Context, structure expert.Structure, action int, trials [][]expert.Trial) (expert.Habit, error) {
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
	var members, alike []*repr.Summary
	for i, plant := range p.plants {
		if p.isMember(i) {
			members = append(members, plant.Summary)
		}
		if p.isMember(i) && trials[i][action].Choose(usual) == usual {
			alike = append(alike, plant.Summary)
		}
	}
	if alike == nil {
		alike = members
	}
	return structure.Learn(ctx, alike, action, usual)
}

func (p *pipeline) freeFit(plant int) lagged.Fit {
	fit := lagged.Of(p.layout(), p.estimates[plant].Affine)
	fit.Noise, fit.Posterior = linalg.From(p.estimates[plant].Noise), linalg.From(p.estimates[plant].Posterior)
	return fit
}

// adoptTied widens the noise by what the ties cost one step ahead.
func (p *pipeline) adoptTied(plant int, tied lagged.Fit) {
	free, e := p.freeFit(plant), &p.estimates[plant]
	mean, covariance := p.plants[plant].Summary.Regressors()
	change := tied.M.Clone().Add(-1, free.M)
	shift := change.MulVec(mean)
	for i := range shift {
		shift[i] += tied.Offset[i] - free.Offset[i]
	}
	noise := linalg.Congruence(change.T(), linalg.From(covariance)).AddOuter(1, shift, shift).Add(1, free.Noise)
	e.M, e.Offset, e.Posterior, e.Noise = tied.M.Dense(), tied.Offset, tied.Posterior.Dense(), noise.Sym()
}

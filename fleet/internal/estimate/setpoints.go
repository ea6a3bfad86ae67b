package estimate

import (
	"context"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/expert"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

// followSetpoints gives each expert's gain the form that its rows, or else the fleet's, bear out.
func (p *pipeline) followSetpoints(ctx context.Context) error {
	if len(p.Loops) == 0 {
		return nil
	}
	spreads, _ := p.fleet.Prior.Spreads()
	structure := expert.Structure{Layout: p.layout(), Loops: p.Loops, Spreads: spreads}
	trials := make([][]expert.Trial, len(p.plants))
	for i, plant := range p.plants {
		trials[i] = structure.Try(ctx, p.fleet.Prior, plant.Summary)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for action := len(p.fleet.Forms); action < len(p.Layout.Inputs); action++ {
		var members []expert.Trial
		for i := range trials {
			if p.isMember(i) && trials[i][action].Rows > 0 {
				members = append(members, trials[i][action])
			}
		}
		if members == nil {
			return fault.Of(datasets.ErrSetting, "[Settings.Setpoints] needs rows to hold out, to tell whether the experts integrate; "+
				"log more, or summarise without [SummarySettings.NoExcerpts]")
		}
		p.fleet.Forms = append(p.fleet.Forms, expert.Usual(members))
	}
	for i := range p.plants {
		forms := slices.Clone(p.fleet.Forms)
		for action, usual := range forms {
			if p.stream != nil && p.stream.Earlier.Samples > 0 {
				forms[action] = structure.FormOf(p.stream.Earlier.Fit, action)
			} else {
				forms[action] = trials[i][action].Choose(usual)
			}
		}
		p.impose(i, structure, forms)
	}
	return nil
}

// impose also widens the noise, by what the ties cost one step ahead.
func (p *pipeline) impose(plant int, structure expert.Structure, forms []expert.Form) {
	e := &p.estimates[plant]
	free := lagged.Of(structure.Layout, e.Affine)
	free.Posterior = linalg.From(e.Posterior)
	tied := structure.Impose(free, forms)
	mean, covariance := p.plants[plant].Summary.Regressors()
	change := tied.M.Clone().Add(-1, free.M)
	shift := change.MulVec(mean)
	for i := range shift {
		shift[i] += tied.Offset[i] - free.Offset[i]
	}
	noise := linalg.Congruence(change.T(), linalg.From(covariance)).AddOuter(1, shift, shift).Add(1, linalg.From(e.Noise))
	e.M, e.Offset, e.Posterior, e.Noise = tied.M.Dense(), tied.Offset, tied.Posterior.Dense(), noise.Sym()
}

package cli

import (
	"context"
	"slices"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
)

// sharedResult is what --json prints of one set of gains for many plants.
type sharedResult struct {
	PID      tuningResult   `json:"pid"`
	Vouched  bool           `json:"vouched"`
	Limiting string         `json:"limiting"`
	Plants   []designResult `json:"plants"`
}

func (d *designer) share(ctx context.Context, out *console, model *fleet.Model, settings fleet.PIDSettings) error {
	shared, err := fleet.SharedPID(ctx, model, settings)
	if err != nil {
		return err
	}
	limiting := shared.Plants[slices.IndexFunc(shared.Plants, func(own *fleet.Design) bool { return own.Plant == shared.Limiting })]
	next, err := d.keep(ctx, limiting)
	if err != nil {
		return err
	}
	result, doubted := sharedResult{tuningResultOf(shared.Tuning), shared.Vouched, shared.Limiting, nil}, []string{}
	for _, own := range shared.Plants {
		wording.Hint(own.Doubts)
		if result.Plants = append(result.Plants, designResultOf(own)); !own.Vouched {
			doubted = append(doubted, own.Plant)
			out.warn("%s", own.Doubts[0])
		}
	}
	if out.json {
		return printJSON(out, result)
	}
	all, role := words.Count(len(shared.Plants), "plant"), "keeps them from being stiffer"
	if settings.Gains != nil {
		role = "has the least margin"
	}
	if shared.Vouched {
		out.say("Vouched for on all %s. %s %s.", all, shared.Limiting, role)
	} else {
		out.say("NOT vouched for on %d of %s (%s): see the warnings. %s %s.", len(doubted), all, words.List(doubted, 3), shared.Limiting, role)
	}
	out.say("%s", next)
	out.say("")
	out.describeTuning(shared.Tuning, "them all", model.Dt)
	out.say("")
	out.table(wording.SharedLoops(shared))
	out.say("  %s", wording.LoadError)
	return nil
}

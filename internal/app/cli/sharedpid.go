package cli

import (
	"context"
	"slices"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
)

// sharedResult is what --json prints of one set of gains for many plants.
type sharedResult struct {
	PID      tuningResult    `json:"pid"`
	Verdict  verdict.Verdict `json:"verdict"`
	Vouched  bool            `json:"vouched"`
	Limiting string          `json:"limiting"`
	Plants   []designResult  `json:"plants"`
}

func (d *designer) share(ctx context.Context, out *console, model *fleet.Model, settings fleet.PIDSettings) error {
	shared, err := fleet.SharedPID(ctx, model, settings)
	if err != nil {
		return err
	}
	limiting := shared.Plants[slices.IndexFunc(shared.Plants, func(own *fleet.Design) bool {
		return own.Plant == shared.Limiting
	})]
	next, err := d.keep(ctx, limiting)
	if err != nil {
		return err
	}
	var plants []string
	for _, own := range shared.Plants {
		plants = append(plants, own.Plant)
	}
	result := sharedResult{
		tuningResultOf(shared.Tuning), verdict.OnGains(limiting.Model, plants...), shared.Vouched, shared.Limiting, nil,
	}
	for _, own := range shared.Plants {
		wording.Hint(own.Doubts)
		if result.Plants = append(result.Plants, designResultOf(own)); !own.Vouched {
			out.warn("%s", own.Doubts[0])
		}
	}
	if out.json {
		return printJSON(out, result)
	}
	role := "keeps them from being stiffer"
	if settings.Gains != nil {
		role = "has the least margin"
	}
	out.sayAll(result.Verdict.Sentences())
	out.say("%s %s.", shared.Limiting, role)
	out.say("%s", next)
	out.say("")
	out.describeTuning(shared.Tuning, "them all", model.Dt)
	out.say("")
	out.table(wording.SharedLoops(shared))
	out.say("  %s", wording.LoadError)
	return nil
}

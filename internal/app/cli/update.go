package cli

import (
	"context"
	"slices"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/words"
)

func defineUpdate(flags *flagSet) action {
	given, logs := flags.model(), flags.logs()
	judge := flags.dynamics()
	path := flags.String("out", "updated.json", "the model `FILE` to write, which may be the --model itself")
	return func(ctx context.Context, out *console) error {
		if err := checkOutput(atomicfile.Model, *path, logs, judge.path); err != nil {
			return err
		}
		model, err := given.load()
		if err != nil {
			return err
		}
		settings := fleet.UpdateSettings{Progress: out.progress}
		if settings.Dynamics, err = judge.load(); err != nil {
			return err
		}
		updated, err := fleet.Update(ctx, model, *logs, settings)
		if err != nil {
			return err
		}
		if err := save(ctx, *path, updated.Model); err != nil {
			return err
		}
		fitted := *updated.Model
		fitted.Plants = nil
		for i, p := range updated.Plants {
			updated.Plants[i].Reason = wording.Hinted(p.Reason)
			plant, err := updated.Model.Plant(p.Name)
			if err == nil && !slices.Contains([]fleet.Outcome{fleet.Repeats, fleet.Quiet, fleet.Rejected}, p.Outcome) {
				fitted.Plants = append(fitted.Plants, *plant)
			}
		}
		out.warnAbout(&fitted)
		if out.json {
			return printJSON(out, struct {
				Model string `json:"model"`
				*fleet.Updated
			}{*path, updated})
		}
		out.describeUpdate(updated, *path)
		return nil
	}
}

func (c *console) describeUpdate(u *fleet.Updated, path string) {
	var outcomes grouped
	repeated := 0
	for _, p := range u.Plants {
		outcomes.add(p.Name, map[fleet.Outcome]string{
			fleet.Added:     "added to the model",
			fleet.Extended:  "fitted on the new rows and the earlier ones",
			fleet.Restarted: "fitted on the new rows alone, since " + p.Reason,
			fleet.Repeats:   "no new rows",
			fleet.Quiet:     "left as it was, since " + p.Reason,
			fleet.Rejected:  "NOT updated: " + p.Reason,
		}[p.Outcome])
		repeated += p.Repeated
		if plant, err := u.Model.Plant(p.Name); p.LostGain {
			outcomes.add(p.Name, "the gain was for the earlier fit, and is gone; design it again")
		} else if err == nil && plant.Gain != nil && !plant.Gain.Vouched {
			outcomes.add(p.Name, "the loop's gains are NOT vouched for on this fit; tune it again")
		}
	}
	c.describeGroups(outcomes)
	if repeated > 0 {
		c.say("The model had seen %s of these before, and does not count them again.", words.Count(repeated, "sample"))
	}
	learnt := "The fleet's prior is as it was."
	if u.Relearnt {
		learnt = "The fleet's prior was learnt again."
	}
	c.say("Wrote %s, with %s. %s", path, words.Count(len(u.Model.Plants), c.noun()), learnt)
}

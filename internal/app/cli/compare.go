package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
)

func defineCompare(flags *flagSet) action {
	given, logs := flags.model(), flags.logs()
	mustHold := flags.Bool("fail-on-change", false, "exit with status 1 if any has changed, as a scheduled job needs")
	return func(ctx context.Context, out *console) error {
		model, err := given.load()
		if err != nil {
			return err
		}
		c, err := fleet.Compare(ctx, model, *logs, fleet.CompareSettings{Progress: out.progress})
		if err != nil {
			return err
		}
		out.warnAboutReading(c.Reading)
		for i := range c.Plants {
			c.Plants[i].Reason = wording.Hinted(c.Plants[i].Reason)
		}
		if !out.json {
			out.describeComparison(model, c)
		} else if err := printJSON(out, c); err != nil {
			return err
		}
		if *mustHold && c.Plants[0].Status == fleet.Changed {
			return errors.New(wording.Changes(model, c))
		}
		return nil
	}
}

func (c *console) describeComparison(model *fleet.Model, all *fleet.Comparison) {
	c.say("%s", wording.Changes(model, all))
	var others grouped
	for _, p := range all.Plants {
		if p.Status != fleet.Changed && (p.Loop == nil || len(all.Plants) > 1) {
			others.add(p.Name, strings.TrimSuffix(string(p.Status)+"; "+p.Reason, "; "))
			continue
		}
		c.say("")
		if p.Reason != "" {
			c.say("%s: %s.", p.Name, p.Reason)
		}
		if p.Loop != nil {
			c.say("  %s", wording.LoopChange(p.Loop))
		}
		if p.Status == fleet.Changed {
			c.say("  %s", wording.ChangeStep(p))
		}
	}
	for _, name := range all.Unlogged {
		others.add(name, "no logs were given")
	}
	if others.sentences != nil && (len(all.Plants)+len(all.Unlogged) > 1 || all.Plants[0].Reason != "") {
		c.say("")
		c.describeGroups(others)
	}
}

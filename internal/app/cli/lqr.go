package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/linalg"
)

func defineLQR(flags *flagSet) action {
	var settings fleet.LQRSettings
	d := flags.designer(&settings.Plant)
	q := flags.String("q", "", "`WEIGHTS` of the measured columns: one number, one for each, "+
		"or a file with a matrix (default: 1/variance in the fleet's logs)")
	r := flags.String("r", "", "`WEIGHTS` of the inputs, likewise")
	flags.Var(nameList{&settings.Integral}, "integral",
		"integral action, so that the measured columns `NAMES` settle at their setpoints")
	d.shared(&settings.Setpoint, &settings.RequireStable, &settings.Force)

	return func(ctx context.Context, out *console) error {
		model, err := d.load(*q, *r)
		if err != nil {
			return err
		}
		var qErr, rErr error
		settings.Q, qErr = readWeights("--q", *q, model.States)
		settings.R, rErr = readWeights("--r", *r, model.Inputs)
		if err := cmp.Or(qErr, rErr); err != nil {
			return err
		}
		design, err := fleet.LQR(model, settings)
		if err != nil {
			return err
		}
		if design.Vouched && design.SettlesWithin == nil && model.Order() == 0 && settings.Integral == nil {
			out.warn("a fit with lags is unsure of the steady state away from the logs' mean, " +
				"so the plant may settle far from --setpoint; log at the setpoint, fit with more --lags, or add --integral")
		}
		return d.deliver(ctx, out, design)
	}
}

func (c *console) describeRegulator(d *fleet.Design) {
	model, policy := d.Model, d.Law
	c.say("LQR for %s: u = -K x + offset.", d.Plant)
	c.say("  Q has the diagonal %s, and R %s.",
		strings.Join(wording.Numbers(linalg.From(d.Q).Diag()), ", "),
		strings.Join(wording.Numbers(linalg.From(d.R).Diag()), ", "))
	if d.Dearer > 0 {
		c.say("  The logs leave the plant unsure, so R is %g times the default.", d.Dearer)
	}
	for _, name := range d.Ignored {
		c.say("  It ignores %s, since the logs do not show which way that acts.", name)
	}
	c.describeAim(d)
	var misses []string
	for i, within := range d.SettlesWithin {
		misses = append(misses, fmt.Sprintf("%s ±%.2g", model.States[i], within))
	}

	if misses != nil {
		c.say("  With no integral action it may settle off that, by %s (95%%).", strings.Join(misses, ", "))
	} else if model.Order() > 0 && policy.Integrals == 0 {
		c.say("  With no integral action a load leaves it off that; add --integral.")
	}
	c.say("")
	c.table(wording.Gain(d))
	if policy.OwnStates > 0 {
		c.say("  The controller has states of its own. The exported header runs them, and --json gives their matrices.")
	} else if model.Lags > 1 {
		c.say("  The controller must keep the history in K's rows: its measurements, and the inputs that it applied.")
	}
}

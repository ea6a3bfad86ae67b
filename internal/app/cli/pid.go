package cli

import (
	"context"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
)

func definePID(flags *flagSet) action {
	var settings fleet.PIDSettings
	var form string
	d := flags.designer(&settings.Plant)
	flags.Var(choice{&form, []string{"pi", "pid"}}, "form", "pid adds a filtered derivative of the measurement")
	flags.Float64Var(&settings.MaxSensitivity, "max-sensitivity", 1.6, "the limit `MS` on the peak sensitivity: 1.2 is gentle, and 2 bold")
	flags.StringVar(&settings.Output, "output", "", "the measured column `NAME` to hold, if the model has several")
	flags.StringVar(&settings.Input, "input", "", "the input `NAME` to move, likewise")
	d.shared(&settings.Setpoint, &settings.RequireStable, &settings.Force)

	return func(ctx context.Context, out *console) error {
		if settings.MaxSensitivity == 0 {
			return wrongCall("--max-sensitivity must be over 1")
		}
		settings.Derivative = form == "pid"
		return d.run(ctx, out, func(model *fleet.Model) (*fleet.Design, error) { return fleet.PID(model, settings) })
	}
}

// tuningResult adds the standard form's times, which are null where it has none.
type tuningResult struct {
	fleet.Tuning
	Ti *float64 `json:"ti"`
	Td *float64 `json:"td"`
}

func tuningResultOf(t fleet.Tuning) tuningResult {
	return tuningResult{t, finiteOrNil(t.Kp / t.Ki), finiteOrNil(t.Kd / t.Kp)}
}

func (c *console) describePID(d *fleet.Design) {
	t := *d.Tuning
	c.say("%s for %s, from %s to %s, in the units of the logs:", wording.PIDForm(t), d.Plant, t.Output, t.Input)
	for _, form := range wording.Tuning(t, d.Model.Dt) {
		c.say("  %s", form)
	}
	c.say("  The error is setpoint - measurement. In the P term the setpoint has the weight b = %g.", t.SetpointWeight)
	if t.Kd != 0 {
		c.say("  The D term acts on the measurement alone.")
	}
	if d.Gentler >= 0.01 {
		c.say("  The logs leave the plant unsure, so Ki is %.0f%% under that of the stiffest loop within --max-sensitivity.", 100*d.Gentler)
	}
	c.describeAim(d)
}

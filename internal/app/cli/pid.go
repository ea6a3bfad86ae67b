package cli

import (
	"context"
	"fmt"

	"github.com/kindred/kindred/fleet"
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

func formOf(t fleet.Tuning) string {
	form := "P"
	if t.Ki != 0 {
		form += "I"
	}
	if t.Kd != 0 {
		form += "D"
	}
	return form
}

func (c *console) describeTuning(t fleet.Tuning, dt float64) {
	unit := timeUnit(dt)
	parallel, standard := fmt.Sprintf("Kp = %.4g", t.Kp), fmt.Sprintf("K  = %.4g", t.Kp)
	if t.Ki != 0 {
		parallel += fmt.Sprintf(", Ki = %.4g /%s", t.Ki, unit)
		standard += fmt.Sprintf(", Ti = %.4g %s", t.Kp/t.Ki, unit)
	}
	if t.Kd != 0 {
		parallel += fmt.Sprintf(", Kd = %.4g %s", t.Kd, unit)
		standard += fmt.Sprintf(", Td = %.4g %s", t.Kd/t.Kp, unit)
	}
	if t.Kd != 0 && t.Filter > 0 {
		parallel += fmt.Sprintf(", filter time %.4g %s", t.Filter, unit)
		standard += fmt.Sprintf(", N = %.3g", t.Kd/t.Kp/t.Filter)
	}
	c.say("  Parallel form:  %s", parallel)
	c.say("  Standard form:  %s", standard)
}

func (c *console) describePID(d *fleet.Design) {
	t := *d.Tuning
	c.say("%s for %s, from %s to %s, in the units of the logs:", formOf(t), d.Plant, t.Output, t.Input)
	c.describeTuning(t, d.Model.Dt)
	c.say("  The error is setpoint - measurement. In the P term the setpoint has the weight b = %g.", t.SetpointWeight)
	if t.Kd != 0 {
		c.say("  The D term acts on the measurement alone.")
	}
	c.describeAim(d)
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/linalg"
)

func definePID(flags *flagSet) action {
	var settings fleet.PIDSettings
	var form string
	d := flags.designer(&settings.Plant)
	flags.Var(choice{&form, []string{"pi", "pid"}}, "form", "pid adds a filtered derivative of the measurement")
	flags.Float64Var(&settings.MaxSensitivity, "max-sensitivity", 1.6,
		"the limit `MS` on the peak sensitivity: 1.2 is gentle, and 2 bold")
	flags.Lookup("plant").Usage = "the plant's `NAME`, if the model has several; " +
		"a quoted glob gives one set of gains for all that match"
	var typed map[string]float64
	flags.Var(assignments[float64]{values: &typed, parse: parseNumber}, "gains",
		"judge these in the place of tuning: `kp=…,ti=…,td=…` in seconds, or ki and kd; "+
			"filter is a time (default td/10), and b the setpoint's weight (1)")
	flags.StringVar(&settings.Output, "output", "", "the measured column `NAME` to hold, if the model has several")
	flags.StringVar(&settings.Input, "input", "", "the input `NAME` to move, likewise")
	d.shared(&settings.Setpoint, &settings.RequireStable, &settings.Force)

	return func(ctx context.Context, out *console) error {
		if settings.MaxSensitivity == 0 {
			return wrongCall("--max-sensitivity must be over 1")
		}
		settings.Derivative = form == "pid"
		model, err := d.load()
		if err == nil && typed != nil {
			settings.Gains, err = gainsOf(typed)
		}
		if g := settings.Gains; err == nil && g != nil && model.Dt == 0 && (g.Ki != 0 || g.Kd != 0) {
			err = errors.New("--gains are in seconds, and this model's sample time is unknown; " +
				"fit it again with --dt or --time-unit")
		}
		if err != nil {
			return err
		}
		if _, err := model.Plant(settings.Plant); err != nil && strings.ContainsAny(settings.Plant, "*?[") {
			return d.share(ctx, out, model, settings)
		}
		design, err := fleet.PID(model, settings)
		if err != nil {
			return err
		}
		return d.deliver(ctx, out, design)
	}
}

// tuningResult adds the standard form's times, which are null where it has none.
type tuningResult struct {
	fleet.Tuning
	Ti *float64 `json:"ti"`
	Td *float64 `json:"td"`
}

func tuningResultOf(t fleet.Tuning) tuningResult {
	return tuningResult{t, linalg.FiniteOrNil(t.Kp / t.Ki), linalg.FiniteOrNil(t.Kd / t.Kp)}
}

func (c *console) describePID(d *fleet.Design) {
	c.describeTuning(*d.Tuning, d.Plant, d.Model.Dt)
	for i, move := range d.Feedforward {
		if name := d.Model.Disturbances[i]; move == 0 {
			c.say("  There is no feedforward from %s, since the logs do not show that it would help.", name)
		} else {
			c.say("  Feedforward: %s moves by %.4g for each unit of %s.", d.Tuning.Input, move, name)
		}
	}
	if d.Gentler >= 0.01 {
		c.say("  The logs leave the plant unsure, so these gains are %.0f%% gentler than for a plant that is known exactly.",
			min(100*d.Gentler, 99))
	}
	if c.describeAim(d); d.Tuned != nil {
		c.say("")
		c.table(wording.BesideTuned(d))
		c.say("  %s", wording.LoadError)
	}
}

// gainsOf takes gains in the parallel or the standard form, in either case of letters.
func gainsOf(typed map[string]float64) (*fleet.Gains, error) {
	given := map[string]*float64{}
	for name, value := range typed {
		name = strings.ToLower(name)
		if given[name] != nil || !slices.Contains([]string{"kp", "ki", "kd", "ti", "td", "filter", "b"}, name) {
			return nil,
				wrongCall("--gains has %q; it takes kp, with ki and kd or ti and td, and perhaps filter and b, once each", name)
		}
		given[name] = &value
	}
	if given["kp"] == nil || given["ki"] != nil && given["ti"] != nil || given["kd"] != nil && given["td"] != nil {
		return nil, wrongCall("--gains needs kp, and takes ki or ti, and kd or td")
	}
	value := func(name string) float64 { return *cmp.Or(given[name], new(0.0)) }
	g := &fleet.Gains{Kp: value("kp"), Ki: value("ki"), Kd: value("kd") + value("kp")*value("td"),
		Filter: given["filter"], SetpointWeight: given["b"]}
	// As on a PLC, an integral time of 0 switches the integral off.
	if value("ti") != 0 {
		g.Ki = g.Kp / value("ti")
	}
	return g, nil
}

func (c *console) describeTuning(t fleet.Tuning, plant string, dt float64) {
	c.say("%s for %s, from %s to %s, in the units of the logs:", wording.PIDForm(t), plant, t.Output, t.Input)
	for _, form := range wording.Tuning(t, dt) {
		c.say("  %s", form)
	}
}

package cli

import (
	"fmt"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
)

// describeFollowing says which experts integrate, and gives their gains.
func (c *console) describeFollowing(model *fleet.Model) {
	const shown = 10
	if len(model.Setpoints) == 0 {
		return
	}
	unit := words.UnitsFor(model.Dt).Time
	rows := [][]string{{"Gains", "loop", "form", "Kp", "Ki (/" + unit + ")", "Kd (" + unit + ")", "Ti (" + unit + ")",
		"Td (" + unit + ")", "setpoint weight"}}
	var integrating, proportional, free []string
	for i := range model.Plants {
		for _, f := range model.Following(&model.Plants[i]) {
			name := model.Plants[i].Name
			for _, t := range f.Tunings {
				row := []string{name, t.Output + " to " + t.Input, wording.PIDForm(t)}
				for _, v := range []float64{t.Kp, t.Ki, t.Kd, t.Kp / t.Ki, t.Kd / t.Kp, t.SetpointWeight} {
					row = append(row, fmt.Sprintf("%.3g", v+0))
				}
				rows = append(rows, row)
			}
			if len(model.Inputs) > 1 {
				name = f.Action + " of " + name
			}
			switch {
			case f.Integrates:
				integrating = append(integrating, name)
			case f.OnError:
				proportional = append(proportional, name)
			default:
				free = append(free, name)
			}
		}
	}
	c.say("")
	say := func(what string, names []string) {
		if names != nil {
			c.say("%s: %s.", what, words.List(names, 3))
		}
	}
	say("Integrating the error, so that none is left under load", integrating)
	say("Acting on the error with no integral, so that a load leaves some", proportional)
	say("Fitted with free weights, since held-out rows show that they act on more than the error", free)
	if model.InputLags == 0 {
		c.say("With no --input-lags, no expert can integrate.")
	}
	if len(rows) > 1 {
		c.table(rows[:min(len(rows), 1+shown)])
	}
	if len(rows) > 1+shown {
		c.say("  The others are in --json.")
	}
}

package diagnose

import (
	"fmt"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/moments"
)

// Astray is for a plant that, simulated on the logged inputs, does not move as its logs do.
const Astray Code = "astray"

func (e *Evidence) stray() *structure.GainMismatch {
	// Under feedback the inputs cancel the noise, so even the true plant's free run would stray.
	if e.Simulation.Settles && !moments.ShowsFeedback(e.Motions) {
		return e.Simulation.Free
	}
	return e.Simulation.Short
}

// IsOpposite reports whether the logs move the opposite way from the fit.
func (e *Evidence) IsOpposite() bool { return e.stray() != nil && e.stray().Times < 0 }

func astray(e *Evidence) string {
	stray := e.stray()
	if stray == nil || e.found.Has(Outlier) || e.found.Has(Stuck) {
		return ""
	}
	how := fmt.Sprintf("moves %.2g times as far as the model says", stray.Times)
	if stray.Times < 0 {
		how = "moves the opposite way from the model"
	}
	remedy := "log larger steps, each held until the plant settles"
	if !e.FromOutputs {
		remedy = "fit with [Settings.Outputs]"
	}
	return fmt.Sprintf("on the logged inputs %s %s, so none of its figures can be trusted; %s",
		e.Layout.States[stray.Output], how, remedy)
}

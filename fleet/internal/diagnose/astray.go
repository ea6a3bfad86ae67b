package diagnose

import "fmt"

// Astray is for a plant that, simulated on the logged inputs, does not move as its logs do.
const Astray Code = "astray"

func astray(e *Evidence) string {
	// Under feedback the inputs cancel the noise, so even the true plant's free run would stray.
	stray := e.Following.Short
	if e.Following.Settles && !Answers(e.Motions, e.Autocorrelation) {
		stray = e.Following.Free
	}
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
	return fmt.Sprintf("on the logged inputs %s %s, so none of its figures can be trusted; %s", e.Layout.States[stray.Output], how, remedy)
}

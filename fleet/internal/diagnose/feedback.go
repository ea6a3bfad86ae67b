package diagnose

import (
	"github.com/kindred/kindred/internal/moments"
)

// Feedback is for a fit over several steps on logs whose inputs respond to the plant. Later inputs then carry the noise
// that a window is meant to be blind to. Such a fit predicts those logs well, but is not the plant: it can make an
// unstable plant stable.
const Feedback Code = "feedback"

// mostDisagreement is how far a coefficient may lie from a one-step fit with white residuals, which has no such bias.
// It is in the one-step fit's standard errors, and allows for the other fit's being twice as large.
const mostDisagreement = 8

func feedback(e *Evidence) string {
	// One step ahead, feedback biases only a regression whose errors have memory.
	if e.PEM.Leads == 0 || e.PEM.Leads == 1 && (!e.PEM.Regression || WhitenessOf(e.Autocorrelation).White) {
		return ""
	}
	disagrees := e.Fleet.IsWhiteAtOneStep && e.PEM.Disagreement > mostDisagreement
	answers := moments.ShowsFeedback(e.Motions)
	if !disagrees && !answers {
		return ""
	}
	if !answers && !e.FromOutputs {
		return "this fit is far from a one-step fit whose residuals are white; feedback would bias this one, " +
			"and noisy sensors the other, " +
			"so for a gain or for its poles, fit with [Settings.Outputs], or if the logs were taken under feedback, " +
			"with [Settings.Horizon] 1"
	}
	return "the logs seem to be taken under feedback, which biases a fit over several steps: " +
		"it predicts logs like these, " +
		"but may be wrong about the plant itself; for a gain or for its poles, fit with [Settings.Horizon] 1"
}

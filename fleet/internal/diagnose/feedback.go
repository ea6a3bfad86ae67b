package diagnose

import (
	"slices"

	"github.com/kindred/kindred/internal/rounds"
)

// Feedback is for a fit over several steps on logs whose inputs answer the plant. Later inputs then tell of the noise that a
// window is meant to be blind to. Such a fit predicts those logs well, but is not the plant: it can make an unstable one stable.
const Feedback Code = "feedback"

// mostDisagreement is how far a coefficient may lie from that of a one-step fit with white residuals, which has no such bias.
// It is in that fit's standard errors, and allows for the other's being up to twice as large.
const mostDisagreement = 8

func feedback(e *Evidence) string {
	if e.Ahead.Leads <= 1 {
		return ""
	}
	limit := WhitenessOf(e.Autocorrelation).Limit
	answers := func(motion rounds.DriveMotion) bool { return motion.Feedback > limit }
	disagrees := e.Fleet.Whiteness.White && e.Ahead.Disagreement > mostDisagreement
	if !disagrees && !slices.ContainsFunc(e.Motions, answers) {
		return ""
	}
	return "the logs seem to be taken under feedback, which biases a fit over several steps: it predicts logs like these, " +
		"but may be wrong about the plant itself; for a gain or for its poles, fit without [Settings.Horizon]"
}

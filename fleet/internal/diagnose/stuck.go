package diagnose

import (
	"slices"

	"github.com/kindred/kindred/internal/words"
)

// Stuck is for a state that never changes, by the threshold of [Constant].
const Stuck Code = "stuck"

// fewestStuckSamples is the least in which a sensor that works would be sure to move.
const fewestStuckSamples = 5

func stuck(e *Evidence) string {
	if e.Layout.Imitation || e.Samples < fewestStuckSamples {
		return ""
	}
	var still []string
	for i, name := range e.Layout.States {
		if Constant(e.Mean[i], e.Covariance.At(i, i)) {
			still = append(still, name)
		}
	}
	// A plant that was fitted before may well stand idle while it is tracked.
	isMoved := func(input Excitation) bool { return input.Spread > 0 }
	isIdle := e.Stream.Continues && !slices.ContainsFunc(e.Excitations, isMoved)
	if still == nil || isIdle {
		return ""
	}
	return words.List(still, mostNamed) + " never changes, as from a dead sensor, so the logs say nothing of what it measures; " +
		"mend the sensor, or leave the column out of [Settings.States]"
}

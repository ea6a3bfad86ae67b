package diagnose

import (
	"slices"

	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/words"
)

// Stuck is for a state that never changes, or has stopped changing.
const Stuck Code = "stuck"

// fewestStuckSamples is the fewest samples in which a working sensor would be sure to move.
const fewestStuckSamples = 5

func stuck(e *Evidence) string {
	if e.Layout.Imitation || e.Samples < fewestStuckSamples {
		return ""
	}
	var still []string
	for i, name := range e.Layout.States {
		switch {
		case Constant(e.Mean[i], e.Covariance.At(i, i)):
			still = append(still, name+" never changes")
		case e.Stillness == nil:
		case flickers(e.Stillness[i]):
			still = append(still, name+" all but never changes")
		case hasFrozen(e.Stillness[i]):
			still = append(still, name+" stops changing while the inputs go on")
		}
	}
	// A plant that was fitted before may well stand idle while it is tracked.
	isMoved := func(input Excitation) bool { return input.Spread > 0 }
	isIdle := e.Stream.Continues && !slices.ContainsFunc(e.Excitations, isMoved)
	if still == nil || isIdle {
		return ""
	}
	return words.List(still, mostNamed) + ", as from a dead sensor, so the logs do not show what it measures; " +
		"mend the sensor, or leave the column out, and check that it is no input"
}

// flickers reports whether a state changes too seldom to be more than a last digit.
func flickers(s moments.Stillness) bool {
	const mostChanges, fewestPairs = 4, 200
	return s.Changes <= mostChanges && s.Pairs >= fewestPairs
}

// hasFrozen reports whether a state that changed in nearly every pair then stood still to the end, though it was driven
// as hard.
func hasFrozen(s moments.Stillness) bool {
	const fewestFrozen, livelyShare, drivenShare = 50, 0.9, 0.25
	return s.Frozen >= fewestFrozen && float64(s.Changes) > livelyShare*float64(s.Pairs-s.Frozen) && s.Driven > drivenShare
}

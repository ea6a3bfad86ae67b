package diagnose

import (
	"fmt"
	"math"
	"strconv"

	"github.com/kindred/kindred/internal/actuator"
)

// Saturated is for an action that saturates in a way that the fit did not allow for.
const Saturated Code = "saturated"

// Saturation is what is known of an expert's actions at their limits.
type Saturation struct {
	// Limits has an entry per action, and so has Extremes if those were watched.
	Limits   actuator.Limits
	Extremes []actuator.Extremes
	// Dropped says that any rows at a limit were left out, and Filled that the fit filled some in.
	Dropped, Filled bool
	// Unsettled says that the filling in was still moving the fit at its last pass.
	Unsettled bool
}

func saturated(e *Evidence) string {
	s := e.Saturation
	if !e.Layout.Imitation {
		return ""
	}
	for i, seen := range s.Extremes {
		given, name := s.Limits[i], e.Layout.Inputs[i]
		if seen.Exceeds(given) {
			return name + " goes well past the limits given, and those rows count as saturated; check [Settings.Limits]"
		}
		if limit, found := seen.Suspected(given, e.Samples); found {
			return fmt.Sprintf("%s seems to saturate, which makes K too small; if so, add [Settings.Limits] %[1]s=%s:%s",
				name, finiteText(limit.Low), finiteText(limit.High))
		}
	}
	switch {
	case s.Unsettled:
		return "so many actions are at a limit that the fit did not settle; log more rows within the limits"
	case s.Dropped:
		return "summaries leave out any rows at a limit, which makes K too small if the actions are noisy; " +
			"training from the logs allows for that"
	}
	return ""
}

func finiteText(v float64) string {
	if math.IsInf(v, 0) {
		return ""
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

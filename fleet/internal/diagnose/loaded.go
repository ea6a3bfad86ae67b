package diagnose

import "fmt"

// Loaded is for a run in which the output moves with no cause in the logs. The fit starts afresh there.
const Loaded Code = "loaded"

func loaded(e *Evidence) string {
	if len(e.PEM.Loads) == 0 {
		return ""
	}
	return fmt.Sprintf("a load that is not logged seems to arrive near sample %d, "+
		"and the fit leaves it out of the response", e.PEM.Loads[0])
}

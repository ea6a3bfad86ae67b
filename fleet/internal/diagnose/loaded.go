package diagnose

import "fmt"

// Loaded is for a run in which the output moves with no cause in the logs. The fit starts afresh there.
const Loaded Code = "loaded"

func loaded(e *Evidence) string {
	if e.PEM.Load == 0 {
		return ""
	}
	found := fmt.Sprint("a load that is not logged seems to arrive near sample ", e.PEM.Load)
	if e.PEM.RivalLoads == nil {
		return found + ", and the fit leaves it out of the response"
	}
	return fmt.Sprintf("%s, or else near %d, so the error bars and any loop allow for another response too; "+
		"a step there and back tells which", found, e.PEM.RivalLoads[0])
}

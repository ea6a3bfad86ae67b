package diagnose

import "fmt"

// Uncovered is for a fit for a horizon whose errors on held-out rows fall outside its error bars.
// It takes the place of [Coloured], since such a fit leaves memory in its one-step residuals by design.
const Uncovered Code = "uncovered"

// mostErrorRatio is the RMS error, over what the error bars allow, at which a 95% band holds only about 85%.
const mostErrorRatio = 1.35

func uncovered(e *Evidence) string {
	if e.PEM.ErrorRatio <= mostErrorRatio || e.allowsForModelError() {
		return ""
	}
	return fmt.Sprintf("on held-out rows the errors are %.1f times what the error bars allow, so those are withheld; "+
		"the plant may be nonlinear, or change from run to run", e.PEM.ErrorRatio)
}

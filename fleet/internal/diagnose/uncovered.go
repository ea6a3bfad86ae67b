package diagnose

import "fmt"

// Uncovered is for a fit for a horizon whose errors on held-out rows fall outside its error bars.
// It takes the place of [Coloured], since such a fit leaves memory in its one-step residuals by design.
const Uncovered Code = "uncovered"

// mostExcess is the RMS error, over what the error bars allow, at which a 95% band holds only about 85%.
const mostExcess = 1.35

// Ahead is what validation found of a fit for a horizon. It is zero for any other.
type Ahead struct {
	// Leads is the length of its windows.
	Leads int
	// Disagreement is the most standard errors by which a coefficient differs from the one-step fit's.
	Disagreement float64
	// Excess is the RMS error of plants that were left out, over what their error bars allowed.
	Excess float64
}

func uncovered(e *Evidence) string {
	if e.Ahead.Excess <= mostExcess {
		return ""
	}
	return fmt.Sprintf("on held-out rows the errors are %.1f times what the error bars allow, so those are withheld; "+
		"the plant may be nonlinear, or change from run to run", e.Ahead.Excess)
}

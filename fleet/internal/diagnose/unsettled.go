package diagnose

// Unsettled is for a search that ran out of steps while it still promised a better fit.
const Unsettled Code = "unsettled"

func unsettled(e *Evidence) string {
	if !e.PEM.Unsettled {
		return ""
	}
	return "the search for its parameters did not converge, so this may not be the best fit, " +
		"and its error bars are withheld; " +
		"try a lower [Settings.Order], give [Settings.Delays], or log more rows with larger inputs"
}

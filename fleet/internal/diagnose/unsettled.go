package diagnose

// Unsettled is for a search for hidden states that ran out of steps while it still promised a better fit.
const Unsettled Code = "unsettled"

// Hidden is what is known of a fit with hidden states. It is zero for any other.
type Hidden struct {
	Parameters int
	Unsettled  bool
}

func unsettled(e *Evidence) string {
	if !e.Hidden.Unsettled {
		return ""
	}
	return "the search for its hidden states did not converge, so this may not be the best fit, and its error bars are withheld; " +
		"try a lower [Settings.Order], give [Settings.Delays], or log more rows with larger inputs"
}

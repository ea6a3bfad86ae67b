package diagnose

// PoorFit is for a fit that misses its own held-out rows, by the threshold that repr.Estimate states.
const PoorFit Code = "poor_fit"

func poorFit(e *Evidence) string {
	if !e.Estimate.PoorFit || e.found.Has(Outlier) || e.allowsForModelError() {
		return ""
	}
	return "the fit predicts its own held-out rows over 5 times worse than is typical of the fleet; " +
		"check the log before you use it"
}

package diagnose

// Alone is for a plant that had no fleet to learn from.
const Alone Code = "alone"

func alone(e *Evidence) string {
	if !e.Estimate.Alone || e.found.Has(Outlier) {
		return ""
	}
	return "fitted alone by least squares, since one or two plants are no fleet to learn from"
}

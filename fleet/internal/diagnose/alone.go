package diagnose

// Alone is for a plant that had no fleet to learn from.
const Alone Code = "alone"

func alone(e *Evidence) string {
	if !e.Estimate.Alone || e.found.Has(Outlier) {
		return ""
	}
	if e.PEM.Leads > 0 {
		return "fitted alone, since one or two plants are no fleet to learn from"
	}
	return "fitted alone by least squares, since one or two plants are no fleet to learn from"
}

package diagnose

// Stranger is for a plant whose own rows rejected the fleet's prior.
// The learner finds that, since it must loosen the prior.
const Stranger Code = "stranger"

func stranger(e *Evidence) string {
	if !e.Estimate.Stranger || e.found.Has(Outlier) {
		return ""
	}
	return "unlike the rest of the fleet, so the fit leans on its own rows; if that is a surprise, " +
		"check the units and columns"
}

package choose

import (
	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// reachingHalves returns a fit's covariance, widened to reach the fits of each half of the rows if they reject it. That
// is for a noise model with no place for a load or for another day's level, which then bias the fit to all the rows.
func (m Method) reachingHalves(plant *pem.Plant, units structure.Units, l checkedFit) linalg.Matrix {
	_, isLoadable := m.Objective.Structure.(structure.Loadable)
	if isLoadable || m.Objective.Structure.Facts().Regression || l.past.Pairs > 0 || plant.Pairs < 4*shortestAfterLoad {
		return l.fit.Covariance
	}
	apart, widened := l.fit, l.fit
	for _, half := range plant.Halves() {
		q := pem.Fit{Units: units, Objective: m.Objective, Prior: pem.Prior{Mean: l.fit.Theta}}
		whole := q.Answer(half)
		// The fleet's prior may be sure of a level, which is what the halves differ in.
		q.Prior.Precision = linalg.Identity(len(l.fit.Theta))
		if own := q.Answer(half); own.Runs() && whole.Runs() {
			apart.Cost, widened.Covariance = apart.Cost+own.Cost-whole.Cost, reaching(widened, own.Theta, widened.Covariance)
		}
	}
	if refutes(apart, l.fit) {
		return widened.Covariance
	}
	return l.fit.Covariance
}

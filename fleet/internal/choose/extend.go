package choose

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// extend fits new rows together with a plant's past. Unless the model is linear in θ, the past is only a parabola that
// touches a curved valley, and is off by about the square of the way that the fit has gone.
func (m Method) extend(plant *pem.Plant, q pem.Fit, past pem.Past) checkedFit {
	q.Past, q.Start = past, past.Theta
	if facts := m.Objective.Structure.Facts(); !facts.Regression {
		curved := slices.DeleteFunc(slices.Concat(facts.Shared...), func(i int) bool {
			return slices.Contains(facts.Levels, i)
		})
		way := floats.Distance(linalg.Picked(q.Answer(plant).Theta, curved), linalg.Picked(past.Theta, curved), 2)
		q.Past = past.Blurred(way * way)
	}
	return m.fitGivingWay(plant, q)
}

// inherited returns a fit's covariance, widened for as much of the earlier fit's error as the new rows leave in it.
// That may be far more than the past's equations show, as under a drift.
func (e Earlier) inherited(l checkedFit) linalg.Matrix {
	if e.Fit.Factor.Rows == 0 || l.prior.Precision.Rows == 0 {
		return l.fit.Covariance
	}
	before := linalg.Mul(l.known(), e.Fit.Factor)
	left := linalg.FactorSemidefinite(l.fit.Information.Clone().Add(1, l.prior.Precision)).Solve(before)
	return linalg.Wider(l.fit.Covariance, linalg.Outer(left))
}

// atLatestLevel returns θ with the level of the plant's rows, which were fitted with a level of their own.
func (m Method) atLatestLevel(plant *pem.Plant, units structure.Units, theta []float64) []float64 {
	// Rows that are too few to show a level leave it within about a third of the output's spread.
	const loose = 100
	levels := m.Objective.Structure.Facts().Levels
	if levels == nil {
		return theta
	}
	q := pem.Fit{Units: units, Objective: m.Objective, Start: theta}
	q.Prior = pem.Prior{Mean: theta, Precision: linalg.Identity(len(theta)).Scale(held)}
	for _, i := range levels {
		q.Prior.Precision.Set(i, i, loose)
	}
	return q.Answer(plant).Theta
}

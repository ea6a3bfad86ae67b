// Package design makes controllers for fitted plants, and gives the verdict on them.
package design

import (
	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Plant is an identified plant, with all that a verdict needs.
type Plant struct {
	Name string
	Fit
	Layout regressor.Layout
	Dt     float64
	// Mean is each column's in the plant's logs, and Spreads their standard deviations in the fleet's.
	Mean, Spreads []float64
	// Doubts say why its error bars do not hold.
	Doubts []string
	// Near is where a plant with terms was linearised, or nil. Equilibria are then sought from there, and jumps says that a term does there.
	Near  []float64
	jumps bool
}

// Fit is a kind of model, as a design needs it: [Lagged] or [Hidden].
type Fit interface {
	dynamics() dynamics
	// balance returns the rows whose product with constant columns, plus a constant, is zero at an equilibrium. They are in the
	// units of the measured columns.
	balance() (rows linalg.Matrix, constant []float64)
	// observers returns gains L that expect loads at the inputs, of some shares of their spreads. With none, that is the fit's own.
	observers(spreads, loads []float64) []linalg.Matrix
	// response returns one channel's at angles in radians a sample, with its standard errors.
	response(output, input int, angles []float64) (gains []complex128, deviations []float64, _ error)
	// judge gives the verdict on a controller u = −K(z) y, where the error bars hold.
	judge(p Plant, controller control.System) Verdict
}

// dynamics is x⁺ = A x + B u + Bd d, y = C x + D u + Dd d about an equilibrium.
type dynamics struct {
	a, b, bd, c, d, dd linalg.Matrix
	// hidden counts the first states, which an observer must estimate. The rest are columns, some steps back.
	hidden int
	known  []regressor.Entry
}

func (s dynamics) system(dt float64) control.System {
	return control.System{A: s.a.Dense(), B: s.b.Dense(), C: s.c.Dense(), D: s.d.Dense(), Dt: dt}
}

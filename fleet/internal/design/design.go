// Package design makes controllers for fitted plants, and gives the verdict on them.
package design

import (
	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Plant is an identified plant, with all that a verdict needs.
type Plant struct {
	Name string
	lagged.Fit
	Dt float64
	// Mean is each column's in the plant's logs, and Spreads their standard deviations in the fleet's.
	Mean, Spreads []float64
	// Unmodelled is nil if the fleet's residuals showed none.
	Unmodelled *lagged.Unmodelled
	// Doubts say why its error bars do not hold.
	Doubts []string
}

// Controller returns the K(z) of u = −gain·z, from measured states to inputs. Its own state is the history that it keeps.
func Controller(layout regressor.Layout, gain linalg.Matrix, dt float64) control.System {
	n, size := len(layout.States), layout.StateSize()
	next := layout.ControllerHistory(gain)
	return control.System{
		A: next.ColRange(n, size).Dense(), B: next.ColRange(0, n).Dense(),
		C: gain.ColRange(n, size).Dense(), D: gain.ColRange(0, n).Dense(), Dt: dt,
	}
}

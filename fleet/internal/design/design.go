// Package design makes controllers for fitted plants, and gives the verdict on them.
package design

import (
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/regressor"
)

// Plant is an identified plant, with all that a verdict needs.
type Plant struct {
	Name   string
	Fit    structure.Plant
	Layout regressor.Layout
	Dt     float64
	// Mean has each column's mean in the plant's logs, and Spreads its standard deviation in the fleet's.
	Mean, Spreads []float64
	// Doubts say why its error bars do not hold.
	Doubts []string
	// DelaySlack is as in [structure.Timing].
	DelaySlack []int
	// Near is where a nonlinear plant was linearised, or nil. Equilibria are sought from there, and jumps says that a
	// term is discontinuous there.
	Near  []float64
	jumps bool
	// ignored has the disturbances that a law is not to read.
	ignored []int
}

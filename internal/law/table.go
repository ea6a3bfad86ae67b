package law

import (
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Table has, over a grid of setpoints, how far a nonlinear plant's equilibrium lies from that of its linearisation.
type Table struct {
	// Axes has a row of ascending values for each setpoint.
	Axes linalg.Matrix
	// Shifts has a row for each node, with the last setpoint running fastest, and an entry for each measurement and input.
	Shifts linalg.Matrix
}

// lookUp interpolates linearly, and past the grid keeps the value at its edge.
func (t Table) lookUp(shifts, setpoints []float64) {
	clear(shifts)
	for corner := range 1 << len(setpoints) {
		node, weight := 0, 1.0
		for i, r := range setpoints {
			axis, isUpper := t.Axes.Row(i), corner>>i&1
			at := sort.SearchFloat64s(axis[1:len(axis)-1], r)
			share := min(max((r-axis[at])/(axis[at+1]-axis[at]), 0), 1)
			node, weight = node*len(axis)+at+isUpper, weight*[2]float64{1 - share, share}[isUpper]
		}
		floats.AddScaled(shifts, weight, t.Shifts.Row(node))
	}
}

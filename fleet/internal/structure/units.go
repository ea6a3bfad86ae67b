package structure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Units map each column v, and then each of a layout's own terms, to (v − centre)/scale.
type Units struct {
	Centre linalg.Vector `json:"centre"`
	Scale  linalg.Vector `json:"scale"`
}

// Equal reports whether two sets of units are the same.
func (u Units) Equal(other Units) bool {
	return slices.Equal(u.Centre, other.Centre) && slices.Equal(u.Scale, other.Scale)
}

// Standardise converts stretches of pairs (z, y) with no terms to standard units, in place.
func (u Units) Standardise(layout regressor.Layout, stretches []linalg.Matrix) *Rows {
	var centre, scale []float64
	for _, entry := range layout.Entries() {
		centre, scale = append(centre, u.Centre[entry.Column]), append(scale, u.Scale[entry.Column])
	}
	n := len(layout.States)
	centre, scale = append(centre, u.Centre[:n]...), append(scale, u.Scale[:n]...)
	for _, rows := range stretches {
		rows.AddToRows(-1, centre).ScaleCols(linalg.Reciprocals(scale))
	}
	return &Rows{Layout: layout, Units: u, Stretches: stretches}
}

// Row writes a pair with one lag in standard units: its row, and then the next row's drives. A missing drive ends the
// run, and is taken to have held.
func (u Units) Row(z []float64, pair datasets.Pair) []float64 {
	for i, v := range pair.Z {
		z[i] = (v - u.Centre[i]) / u.Scale[i]
	}
	for j, v := range pair.Drives {
		column := len(pair.Y) + j
		if z[len(pair.Z)+j] = (v - u.Centre[column]) / u.Scale[column]; math.IsNaN(v) {
			z[len(pair.Z)+j] = z[column]
		}
	}
	return z
}

// Zero returns where each column's logged zero lies.
func (u Units) Zero() []float64 {
	zero := floats.MulTo(make([]float64, len(u.Centre)), u.Centre, linalg.Reciprocals(u.Scale))
	floats.Scale(-1, zero)
	return zero
}

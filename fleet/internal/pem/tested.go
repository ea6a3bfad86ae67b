package pem

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// Tested returns a [structure.Fit.Tested] for the plant whose residuals these are. Above it an input is smoother than a
// step, and the whole of its response adds up to less than the noise in one row.
func (r Residuals) Tested(plant structure.Plant, noise linalg.Matrix, units structure.Units) (angles []float64) {
	middles := slices.Clone(bandEdges[:len(bandEdges)-1])
	floats.Scale(math.Sqrt(bandEdges[1]/bandEdges[0]), middles)
	s, outputs := plant.StateSpace(), noise.Rows
	passed, err := control.System{
		A: s.A.Block(0, 0, s.Hidden, s.Hidden).Dense(), B: s.L.RowRange(0, s.Hidden).Dense(),
		C: s.C.ColRange(0, s.Hidden).Dense(), D: linalg.Identity(outputs).Dense(),
	}.FrequencyResponse(middles)
	for input, energies := range r.Bands {
		band := len(energies) - 1
		if isAsRichAsAStep(energies, band) {
			angles = append(angles, bandEdges[band+1])
			continue
		}
		responses, own := plant.Response(middles, structure.FromInput(input, len(r.Bands), outputs, len(middles)))
		if err != nil || own != nil {
			return nil
		}
		for shown := 0.0; band > 0 && !isAsRichAsAStep(energies, band); band-- {
			for output, response := range responses {
				level := 0.0
				for source, variance := range noise.Diag() {
					level += variance * math.Pow(cmplx.Abs(passed[band].At(output, source))*units.Scale[source], 2)
				}
				shown += energies[band] * math.Pow(cmplx.Abs(response[band].Value)*units.Scale[outputs+input], 2) / level
			}
			if shown >= 1 {
				break
			}
		}
		angles = append(angles, bandEdges[band+1])
	}
	return angles
}

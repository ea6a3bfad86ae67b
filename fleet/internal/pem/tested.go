package pem

import (
	"math"
	"math/bits"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// bandEdges are a third of an octave apart, in radians a sample.
var bandEdges = floats.LogSpan(make([]float64, 46), math.Pi/(1<<15), math.Pi)

// bandsOf returns the energy of an input between each two bandEdges, given its changes in each stretch.
func bandsOf(stretches [][]float64) []float64 {
	// The answer to a stretch's last changes is not logged, and an abrupt end would leak into every band.
	const fading = 8
	energies := make([]float64, len(bandEdges)-1)
	for _, changes := range stretches {
		padded := make([]float64, 1<<bits.Len(uint(len(changes))))
		for k, change := range changes {
			left := min(fading*float64(len(changes)-k)/float64(len(changes)), 1)
			padded[k] = change * (1 - math.Cos(math.Pi*left)) / 2
		}
		for k, c := range fourier.NewFFT(len(padded)).Coefficients(nil, padded) {
			angle := 2 * math.Pi * float64(k) / float64(len(padded))
			if above, _ := slices.BinarySearch(bandEdges[:len(energies)], angle); above > 0 {
				energies[above-1] += real(c*cmplx.Conj(c)) / (1 - math.Cos(angle)) / float64(len(padded))
			}
		}
	}
	return energies
}

// isAsRichAsAStep compares a band's energy with that of one step of about a tenth of the input's range.
func isAsRichAsAStep(energies []float64, band int) bool {
	const step = 0.2
	return energies[band] >= step*step/(2*math.Pi)*(1/math.Tan(bandEdges[band]/2)-1/math.Tan(bandEdges[band+1]/2))
}

// Tested returns a [structure.Fit.Tested] for the plant whose residuals these are. Above it an input is smoother than a
// step, and the whole of its response adds up to less than the noise in one row.
func (r Residuals) Tested(plant structure.Plant, noise linalg.Matrix, units structure.Units) (angles []float64) {
	middles := slices.Clone(bandEdges[1:])
	floats.Scale(math.Sqrt(bandEdges[0]/bandEdges[1]), middles)
	s, outputs := plant.StateSpace(), noise.Rows
	passed, err := control.System{
		A: s.A.Block(0, 0, s.Hidden, s.Hidden).Dense(), B: s.L.RowRange(0, s.Hidden).Dense(),
		C: s.C.ColRange(0, s.Hidden).Dense(), D: linalg.Identity(outputs).Dense(),
	}.FrequencyResponse(middles)
	for input, energies := range r.Bands {
		responses, own := plant.Response(middles, structure.FromInput(input, len(r.Bands), outputs, len(middles)))
		if err != nil || own != nil {
			return nil
		}
		band := len(energies) - 1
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

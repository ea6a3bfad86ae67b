package pem

import (
	"math"
	"math/cmplx"

	"github.com/kindred/kindred/fleet/internal/structure"
)

// Tested returns a [structure.Fit.Tested] for the plant whose residuals on some rows these are. Above it an input is
// smoother than a step, and the whole of its response adds up to less than the noise in one row.
func (r Residuals) Tested(rows *structure.Rows, plant structure.Plant) (angles []float64) {
	for input, energies := range r.Bands {
		band := len(energies) - 1
		if isAsRichAsAStep(energies, band) {
			angles = append(angles, bandEdges[band+1])
			continue
		}
		responses := inBands(plant, rows, input)
		noise, err := plant.(structure.Filtered).NoiseSpectra(bandMiddles)
		if responses == nil || err != nil {
			return nil
		}
		for shown := 0.0; band > 0 && !isAsRichAsAStep(energies, band); band-- {
			for output, response := range responses[band] {
				shown += energies[band] * math.Pow(cmplx.Abs(response), 2) / noise.At(band, output)
			}
			if shown >= 1 {
				break
			}
		}
		angles = append(angles, bandEdges[band+1])
	}
	return angles
}

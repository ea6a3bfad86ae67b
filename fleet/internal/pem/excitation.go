package pem

import (
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// Excitation has the information on θ in the inputs that are under feedback: in all their motion, and in the part that
// comes from outside the loop, as from a setpoint or dither. The rest is the controller's answer to the noise. That
// tells of the plant only if the noise model is exact, which none is.
type Excitation struct{ all, outside linalg.Matrix }

// Excitation takes a fit with its plant at any θ. Earlier is nil, or a θ that the plant is known to have had.
func (r Residuals) Excitation(rows *structure.Rows, fit Estimate, earlier []float64,
	plantAt func(theta []float64) structure.Plant) (x Excitation) {
	const step = 1e-6
	size, outputs := len(fit.Theta), len(rows.Layout.States)
	for input, energies := range r.Bands {
		c := controllerOf(rows, input)
		if c == nil {
			continue
		}
		fitted := plantAt(fit.Theta)
		here, was := inBands(fitted, rows, input), [][]complex128(nil)
		noise, err := fitted.(structure.Filtered).NoiseSpectra(bandMiddles)
		if here == nil || err != nil {
			continue
		} else if earlier != nil {
			was = inBands(plantAt(earlier), rows, input)
		}
		// slopes has a row for each parameter, with the real and imaginary slope of each response over its noise.
		slopes := linalg.New(size, 2*outputs*len(energies))
		for i := range size {
			theta := slices.Clone(fit.Theta)
			theta[i] += step
			for band, there := range inBands(plantAt(theta), rows, input) {
				for output, response := range there {
					slope := (response - here[band][output]) / complex(step*math.Sqrt(noise.At(band, output)), 0)
					copy(slopes.Row(i)[2*(band*outputs+output):], []float64{real(slope), imag(slope)})
				}
			}
		}
		if x.all.Rows == 0 {
			x = Excitation{linalg.New(size, size), linalg.New(size, size)}
		}
		for band, outside := range c.excitation(energies, here, was, math.Sqrt(fit.Noise.Trace())) {
			own := linalg.Outer(slopes.ColRange(2*band*outputs, 2*(band+1)*outputs)).Scale(1 / fit.ObjectiveInflation)
			x.all.Add(energies[band], own)
			x.outside.Add(outside, own)
		}
	}
	return x
}

// Widened takes a factor of θ's covariance, and returns one that owes nothing to the controller's answers. Known is the
// precision that θ has without the rows.
func (x Excitation) Widened(factor, known linalg.Matrix) linalg.Matrix {
	if x.all.Rows == 0 || known.Rows == 0 || !x.all.Finite() || !x.outside.Finite() {
		return factor
	}
	// In standard units a precision of 1 lets any figure change severalfold.
	under := func(information linalg.Matrix) linalg.Matrix {
		return linalg.FactorSemidefinite(information.Clone().Add(1, known).AddDiagonal(1)).Inverse()
	}
	// The difference leaves alone what no linear response shows, such as friction and the noise.
	return linalg.FactorSemidefinite(linalg.Wider(linalg.Outer(factor), under(x.outside).Add(-1, under(x.all)))).Lower()
}

// inBands returns a plant's response from an input to each output in standard units, with a row for each band. It
// returns nil if that cannot be worked out.
func inBands(plant structure.Plant, rows *structure.Rows, input int) [][]complex128 {
	outputs, scales := len(rows.Layout.States), rows.Units.Scale
	responses, err := plant.Response(bandMiddles,
		structure.FromInput(input, len(rows.Layout.Inputs), outputs, len(bandMiddles)))
	if err != nil {
		return nil
	}
	all := make([][]complex128, len(bandMiddles))
	for band := range all {
		for output, response := range responses {
			all[band] = append(all[band], response[band].Value*complex(scales[outputs+input]/scales[output], 0))
		}
	}
	return all
}

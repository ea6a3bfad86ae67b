package innovations

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// noiseResponses returns the frequency responses from the one-step errors to the outputs, in standard units.
func (f Plant) noiseResponses(angles []float64) ([]*mat.CDense, error) {
	transition, gain, observed := f.System().WithDrift()
	return control.System{
		A: transition.Dense(), B: gain.Dense(), C: observed.Dense(), D: linalg.Identity(f.Form.Outputs).Dense(),
	}.FrequencyResponse(angles)
}

// NoiseSpectra implements [structure.Filtered].
func (f Plant) NoiseSpectra(angles []float64) (linalg.Matrix, error) {
	passed, err := f.noiseResponses(angles)
	spectra := linalg.New(len(passed), f.Form.Outputs)
	for k, response := range passed {
		for output := range spectra.Cols {
			for source, variance := range f.Noise.Diag() {
				spectra.Row(k)[output] += variance * math.Pow(cmplx.Abs(response.At(output, source)), 2)
			}
		}
	}
	return spectra, err
}

// missed returns the size of the response that the fit misses at each angle, with a row per output and a column per
// input. The ModelError is in the one-step errors, which reach the outputs as noise does. A plant's uncertainty takes
// this size for the end of a 95% interval.
func (f Plant) missed(angles []float64) ([]linalg.Matrix, error) {
	outputs, inputs, all := f.Form.Outputs, len(f.Layout.Inputs), make([]linalg.Matrix, len(angles))
	for k := range all {
		all[k] = linalg.New(outputs, inputs)
	}
	if f.ModelError.Chance == nil {
		return all, nil
	}
	passed, err := f.noiseResponses(angles)
	if err != nil {
		return nil, err
	}
	for row, chance := range f.ModelError.Chance {
		source, input := row/inputs, row%inputs
		for k, angle := range angles {
			size := math.Sqrt(max(structure.Power(f.ModelError.Weights.Row(row), angle)-chance, 0)) *
				cmplx.Abs(1-cmplx.Rect(1, -angle))
			for output := range outputs {
				all[k].Row(output)[input] += size * cmplx.Abs(passed[k].At(output, source)) * f.Units.Scale[output] /
					f.Units.Scale[outputs+input]
			}
		}
	}
	return all, nil
}

// unsure returns the largest of what the fit misses, of what lies beyond its tests, and of its own responses' distance
// from any rival's, laid out as in missed.
func (f Plant) unsure(angles []float64, own []*mat.CDense) ([]linalg.Matrix, error) {
	all, err := f.missed(angles)
	if err != nil {
		return nil, err
	}
	for k, sizes := range all {
		for input, tested := range f.Tested {
			for output := range sizes.Rows {
				size := beyond(angles[k]/tested) * cmplx.Abs(own[k].At(output, input))
				sizes.Set(output, input, max(sizes.At(output, input), size))
			}
		}
	}
	for rival := range f.rivals() {
		other, err := rival.responses(angles)
		if err != nil {
			return nil, err
		}
		for k, sizes := range all {
			for at, size := range sizes.Data {
				sizes.Data[at] = max(size, cmplx.Abs(other[k].RawCMatrix().Data[at]-own[k].RawCMatrix().Data[at]))
			}
		}
	}
	return all, nil
}

// beyond returns the relative error of a response at so many times the highest frequency that was tested. The error
// bars take the structure on trust there, though the plant may have a resonance. The test would have shown the foot of
// one that is very near.
func beyond(ratio float64) float64 {
	const damping = 0.03
	return max(1-math.Pow(ratio, -4), 0) / (2 * damping)
}

// RelativeModelError implements [structure.Plant].
func (f Plant) RelativeModelError() float64 {
	const count = 200
	if f.ModelError.Chance == nil {
		return 0
	}
	angles := floats.LogSpan(make([]float64, count), 1/float64(f.ModelError.Weights.Cols), math.Pi)
	missed, missedErr := f.missed(angles)
	responses, err := f.responses(angles)
	if err != nil || missedErr != nil {
		return math.Inf(1)
	}
	flaw, own := 0.0, 0.0
	for k, response := range responses {
		for output := range missed[k].Rows {
			for input, size := range missed[k].Row(output) {
				scale := f.Units.Scale[f.Form.Outputs+input] / f.Units.Scale[output]
				flaw, own = math.Hypot(flaw, scale*size), math.Hypot(own, scale*cmplx.Abs(response.At(output, input)))
			}
		}
	}
	return flaw / own
}

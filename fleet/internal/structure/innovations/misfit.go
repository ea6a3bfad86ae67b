package innovations

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
)

// missed returns the size of the response that the fit misses, for each angle. That has a row per output and a column
// per input. The Misfit is in the one-step errors, which reach the outputs as noise does. Uncertainty allows for it as
// the end of a 95% interval.
func (f Plant) missed(angles []float64) ([]linalg.Matrix, error) {
	outputs, inputs, all := f.Form.Outputs, len(f.Layout.Inputs), make([]linalg.Matrix, len(angles))
	for k := range all {
		all[k] = linalg.New(outputs, inputs)
	}
	if f.Misfit.Rows == 0 {
		return all, nil
	}
	transition, gain, observed := f.System().WithDrift()
	noise := control.System{
		A: transition.Dense(), B: gain.Dense(), C: observed.Dense(), D: linalg.Identity(outputs).Dense(),
	}
	passed, err := noise.FrequencyResponse(angles)
	if err != nil {
		return nil, err
	}
	for row := range f.Misfit.Rows {
		source, input, floor := row/inputs, row%inputs, noiseFloor(f.Misfit.Row(row))
		for k, angle := range angles {
			size := math.Sqrt(max(power(f.Misfit.Row(row), angle)-floor, 0)) * cmplx.Abs(1-cmplx.Rect(1, -angle))
			for output := range outputs {
				all[k].Row(output)[input] += size * cmplx.Abs(passed[k].At(output, source)) * f.Units.Scale[output] /
					f.Units.Scale[outputs+input]
			}
		}
	}
	return all, nil
}

// power is the squared size of a filter's response.
func power(weights []float64, angle float64) float64 {
	var sum complex128
	back := cmplx.Rect(1, -angle)
	for _, weight := range slices.Backward(weights) {
		sum = sum*back + complex(weight, 0)
	}
	return real(sum)*real(sum) + imag(sum)*imag(sum)
}

// noiseFloor is the power that white weights with the same median pass at some frequency once in a thousand. A burst of
// noise after a step looks like a response to it, but is spread over all frequencies, as no missed lag or resonance is.
func noiseFloor(weights []float64) float64 {
	const odds = 1000
	powers := make([]float64, len(weights))
	for i := range powers {
		powers[i] = power(weights, math.Pi*(float64(i)+0.5)/float64(len(powers)))
	}
	return linalg.Median(powers) * math.Log2(odds*float64(len(weights))/2)
}

// Flaw implements [structure.Plant].
func (f Plant) Flaw() float64 {
	const count = 200
	if f.Misfit.Rows == 0 {
		return 0
	}
	angles := floats.LogSpan(make([]float64, count), 1/float64(f.Misfit.Cols), math.Pi)
	missed, missedErr := f.missed(angles)
	responses, err := f.responses(angles)
	if err != nil || missedErr != nil {
		return math.Inf(1)
	}
	flaw, peak := 0.0, 0.0
	for k, response := range responses {
		for output := range missed[k].Rows {
			for input, size := range missed[k].Row(output) {
				scale := f.Units.Scale[f.Form.Outputs+input] / f.Units.Scale[output]
				flaw, peak = max(flaw, scale*size), max(peak, scale*cmplx.Abs(response.At(output, input)))
			}
		}
	}
	return flaw / peak
}

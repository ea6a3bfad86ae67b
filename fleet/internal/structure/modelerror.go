package structure

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// ModelError is a model-error model: the response of a fit's one-step errors to the inputs. It is zero unless that
// response is beyond chance.
type ModelError struct {
	// Weights has a row for each output and within that each input, for the input's change 1, 2, … rows before.
	Weights linalg.Matrix
	// Chance has, for each row, the [Power] that noise alone may give it at some frequency.
	Chance []float64
}

// Power is the squared size of a filter's response.
func Power(weights []float64, angle float64) float64 {
	var sum complex128
	back := cmplx.Rect(1, -angle)
	for _, weight := range slices.Backward(weights) {
		sum = sum*back + complex(weight, 0)
	}
	return real(sum)*real(sum) + imag(sum)*imag(sum)
}

// ChanceOf returns the power that a filter of so many noise weights, with some mean power, passes at any frequency once
// in a thousand.
func ChanceOf(mean float64, weights int) float64 {
	const odds = 1000
	return mean * math.Log(odds*float64(weights)/2)
}

// ChanceBySpectrum returns [ChanceOf] each row of weights, taking the row's median power for that of its noise. A burst
// of noise after a lone step looks like a response to it, but covers all frequencies, as no missed lag does.
func ChanceBySpectrum(weights linalg.Matrix) (chances []float64) {
	powers := make([]float64, weights.Cols)
	for row := range weights.Rows {
		for i := range powers {
			powers[i] = Power(weights.Row(row), math.Pi*(float64(i)+0.5)/float64(len(powers)))
		}
		chances = append(chances, ChanceOf(linalg.Median(powers)/math.Ln2, len(powers)))
	}
	return chances
}

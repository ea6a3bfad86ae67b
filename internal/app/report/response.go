package report

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
)

// response is one system's, to steps and to waves.
type response struct {
	steps []control.Response
	gains []*mat.CDense
}

func (r response) step(input, output int) []float64 {
	return mat.Col(nil, output, r.steps[input].Outputs)
}

func (r response) decibels(input, output int) (values []float64) {
	for _, gain := range r.gains {
		values = append(values, 20*math.Log10(cmplx.Abs(gain.At(output, input))))
	}
	return values
}

// degrees unwraps the reference's phase, and stays within half a turn of that.
func (r response) degrees(input, output int, reference response) (values []float64) {
	unwrapped := 0.0
	for f, gain := range r.gains {
		unwrapped += math.Remainder(cmplx.Phase(reference.gains[f].At(output, input))-unwrapped, 2*math.Pi)
		values = append(values, (unwrapped+math.Remainder(cmplx.Phase(gain.At(output, input))-unwrapped, 2*math.Pi))*180/math.Pi)
	}
	return values
}

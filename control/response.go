package control

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/internal/linalg"
)

// Response holds x[k] and y[k] in row k, from k = 0. States is nil for a gain.
type Response struct{ States, Outputs *mat.Dense }

// mostEntries keeps a mistaken size from exhausting memory, which no caller could recover from.
const mostEntries = 1 << 28

// Simulate runs the system for some steps from an initial state, with u[k] in row k of inputs.
// Either may be nil for zero.
func (s System) Simulate(steps int, initial []float64, inputs mat.Matrix) (Response, error) {
	checked, err := s.checked()
	if err != nil {
		return Response{}, err
	}
	if err := checkSteps(steps, checked.states()+checked.inputs()+checked.outputs()); err != nil {
		return Response{}, err
	}
	var read argument.Reader
	x := read.Optional("the initial state", linalg.Shaped(len(initial), 1, initial).Dense(), checked.states(), 1)
	u := read.Optional("inputs", inputs, steps, checked.inputs())
	if read.Err != nil {
		return Response{}, read.Err
	}
	return checked.simulate(x.Data, u)
}

// Step returns, for each input in turn, the response from rest to that input held at 1.
func (s System) Step(steps int) ([]Response, error) {
	checked, err := driven(s)
	if err != nil {
		return nil, err
	}
	if err := checkSteps(steps, checked.states()+checked.inputs()+checked.outputs()); err != nil {
		return nil, err
	}
	responses := make([]Response, checked.inputs())
	for i := range responses {
		u := linalg.Shaped(steps, len(responses), slices.Repeat(linalg.Identity(len(responses)).Row(i), steps))
		if responses[i], err = checked.simulate(make([]float64, checked.states()), u); err != nil {
			return nil, err
		}
	}
	return responses, nil
}

func checkSteps(steps, entriesEach int) error {
	if most := mostEntries / entriesEach; steps < 1 || steps > most {
		return fmt.Errorf("%w: %d steps are not from 1 to %d", ErrSetting, steps, most)
	}
	return nil
}

func (s system) simulate(initial []float64, u linalg.Matrix) (Response, error) {
	x := linalg.New(u.Rows, s.states())
	copy(x.Row(0), initial)
	x.RowRange(1, u.Rows).AddMulT(1, u.RowRange(0, u.Rows-1), s.b)
	transposed := s.a.T()
	for k := 1; k < u.Rows; k++ {
		x.RowRange(k, k+1).AddMul(1, x.RowRange(k-1, k), transposed)
	}
	y := linalg.MulT(x, s.c).AddMulT(1, u, s.d)
	if !x.Finite() || !y.Finite() {
		return Response{}, overflow("the response")
	}
	return Response{x.Dense(), y.Dense()}, nil
}

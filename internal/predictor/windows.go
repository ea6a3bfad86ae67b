package predictor

import (
	"iter"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Lead is the simulations of some windows, at one number of steps from their starts. It has a row for each
// window that is so long, and the next lead overwrites it.
type Lead struct {
	// Errors are the predictions less y.
	Errors linalg.Matrix
	// Jacobians, if they were asked for, hold the derivatives of each output's errors, with a column per parameter.
	Jacobians []linalg.Matrix
}

// Simulate runs windows of consecutive pairs (z, y), each from its first pair. They must be in order of falling length.
// It yields the leads, counted from 0.
func Simulate(model Model, windows []linalg.Matrix) iter.Seq2[int, Lead] {
	return func(yield func(int, Lead) bool) {
		size, count := model.Dims()
		states, outputs := linalg.New(len(windows), size), linalg.New(len(windows), count)
		errors := linalg.New(len(windows), count)
		for lead, active := 0, len(windows); ; lead++ {
			active = reaching(windows[:active], lead)
			if active == 0 {
				return
			}
			width := windows[0].Cols - count
			for i := range windows[:active] {
				pair, state := windows[i].Data[lead*windows[i].Stride:][:width+count], states.Data[i*size:][:size]
				if lead == 0 {
					model.Observe(state, pair[:width], false)
				} else {
					model.Advance(state, outputs.Data[i*count:][:count], pair[:width])
				}
				for j, y := range pair[width:] {
					errors.Data[i*count+j] = -y
				}
			}
			if active < states.Rows {
				states, outputs, errors = states.RowRange(0, active), outputs.RowRange(0, active), errors.RowRange(0, active)
			}
			model.Predict(outputs, states)
			floats.Add(errors.Data[:active*count], outputs.Data[:active*count])
			if !yield(lead, Lead{Errors: errors}) {
				return
			}
		}
	}
}

// Ahead returns the errors at the last step of windows that are all of one length.
func Ahead(model Model, windows []linalg.Matrix) linalg.Matrix {
	_, outputs := model.Dims()
	errors := linalg.New(0, outputs)
	for _, lead := range Simulate(model, windows) {
		errors = lead.Errors
	}
	return errors
}

// reaching counts the windows that are long enough for a lead.
func reaching(windows []linalg.Matrix, lead int) int {
	count := len(windows)
	for count > 0 && windows[count-1].Rows <= lead {
		count--
	}
	return count
}

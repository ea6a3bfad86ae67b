// Package predictor runs a model one step ahead of its measurements, N steps, or free.
// Fitting, validation and every prediction that a user sees go through it.
package predictor

import (
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Model is any kind of model, as a simulation needs it. A simulation's state is all that
// predicts the y of one pair (z, y): for a lagged regression z itself, with its own outputs fed back.
type Model interface {
	// Dims returns the lengths of a simulation's state and of y.
	Dims() (state, outputs int)
	// Observe moves a state on to a pair by the measurements in its z. Unless follows is set, the
	// state holds nothing yet. A model with hidden states runs its filter here.
	// The state is nil where no simulation starts from it.
	Observe(state, z []float64, follows bool)
	// Advance moves a state on to a pair by the inputs in its z alone, given what the state last predicted.
	Advance(state, predicted, z []float64)
	// Predict writes a row of outputs for each row of states.
	Predict(outputs, states linalg.Matrix)
}

// Free as a horizon simulates each run from its start, on the logged inputs alone.
const Free = -1

// Run follows one run of a log, a pair at a time.
type Run struct {
	model   Model
	horizon int
	// observed has seen every measurement.
	observed []float64
	// Each row of states and outputs is a simulation. One starts at every step, in the place of the oldest.
	states, outputs linalg.Matrix
	// seen counts the pairs since the run started, of which warmUp only set the state.
	seen, warmUp int
}

// NewRun returns a run that predicts each y from the measurements that lie horizon steps before it. No simulation
// starts from the first warmUp pairs.
func NewRun(model Model, horizon, warmUp int) *Run {
	size, outputs := model.Dims()
	simulations := max(horizon, 1)
	return &Run{
		model: model, horizon: horizon, warmUp: warmUp, observed: make([]float64, size),
		states: linalg.New(simulations, size), outputs: linalg.New(simulations, outputs),
	}
}

// Next returns the prediction of a pair's y, which the next call overwrites, or nil while the run is too
// short for one. Unless the pair follows the one before, the run starts again.
func (r *Run) Next(z []float64, follows bool) []float64 {
	if !follows {
		r.seen = 0
	}
	steps := r.seen - r.warmUp
	if steps < 0 || steps > 0 && r.horizon == Free {
		r.model.Observe(nil, z, follows)
	} else {
		r.model.Observe(r.observed, z, follows)
	}
	r.seen++
	if steps < 0 {
		return nil
	}
	for i := range r.states.Rows {
		if i == steps%r.states.Rows && (r.horizon != Free || steps == 0) {
			copy(r.states.Row(i), r.observed)
		} else {
			r.model.Advance(r.states.Row(i), r.outputs.Row(i), z)
		}
	}
	r.model.Predict(r.outputs, r.states)
	steps++
	if steps < r.horizon {
		return nil
	}
	return r.outputs.Row(steps % r.outputs.Rows)
}

// Errors simulates a window of consecutive pairs (z, y) from its first, and returns the predictions less y.
func Errors(model Model, window linalg.Matrix) linalg.Matrix {
	_, outputs := model.Dims()
	run, width := NewRun(model, Free, 0), window.Cols-outputs
	errors := linalg.New(window.Rows, outputs)
	for k := range window.Rows {
		floats.SubTo(errors.Row(k), run.Next(window.Row(k)[:width], k > 0), window.Row(k)[width:])
	}
	return errors
}

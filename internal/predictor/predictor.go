// Package predictor runs a model one step ahead of its measurements, N steps, or free.
// Fitting, validation and every prediction that a user sees go through it.
package predictor

import "github.com/kindred/kindred/internal/linalg"

// Model is any kind of model, as a simulation needs it. A simulation's state is all that
// predicts the y of one pair (z, y): for a lagged regression z itself, with its own outputs fed back.
type Model interface {
	// Dims returns the lengths of a simulation's state and of y.
	Dims() (state, outputs int)
	// Observe moves a state on to a pair by the measurements in its z. Unless follows is set, the
	// state holds nothing yet. A model with hidden states runs its filter here.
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
	steps           int
}

// NewRun returns one that predicts each y from the measurements that lie horizon steps before it.
func NewRun(model Model, horizon int) *Run {
	size, outputs := model.Dims()
	simulations := max(horizon, 1)
	return &Run{
		model: model, horizon: horizon, observed: make([]float64, size),
		states: linalg.New(simulations, size), outputs: linalg.New(simulations, outputs),
	}
}

// Next returns the prediction of a pair's y, which the next call overwrites, or nil while the run is too
// short for one. Unless the pair follows the one before, the run starts again.
func (r *Run) Next(z []float64, follows bool) []float64 {
	if !follows {
		r.steps = 0
	}
	r.model.Observe(r.observed, z, follows)
	for i := range r.states.Rows {
		if i == r.steps%r.states.Rows && (r.horizon != Free || r.steps == 0) {
			copy(r.states.Row(i), r.observed)
		} else {
			r.model.Advance(r.states.Row(i), r.outputs.Row(i), z)
		}
	}
	r.model.Predict(r.outputs, r.states)
	r.steps++
	if r.steps < r.horizon {
		return nil
	}
	return r.outputs.Row(r.steps % r.outputs.Rows)
}

// Ahead simulates windows of consecutive pairs (z, y), all of one length, from their first pairs.
// It returns the errors at their last: the prediction less y, in a row for each window.
func Ahead(model Model, windows []linalg.Matrix) linalg.Matrix {
	size, count := model.Dims()
	states, outputs := linalg.New(len(windows), size), linalg.New(len(windows), count)
	if len(windows) == 0 {
		return outputs
	}
	steps, width := windows[0].Rows, windows[0].Cols-count
	for step := range steps {
		for i, window := range windows {
			if z := window.Row(step)[:width]; step == 0 {
				model.Observe(states.Row(i), z, false)
			} else {
				model.Advance(states.Row(i), outputs.Row(i), z)
			}
		}
		model.Predict(outputs, states)
	}
	for i, window := range windows {
		outputs.RowRange(i, i+1).Add(-1, window.Block(steps-1, width, 1, count))
	}
	return outputs
}

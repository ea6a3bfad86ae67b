package predictor

import (
	"iter"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// A fit runs a lagged model very many times, so these two get the errors of [Simulate] with no state to shift. A simulation's
// error is the one-step error on the logged z, and what the earlier errors feed back: e[k] = r[k] + Σ Aₗ e[k−l].

// Differentiate is [Simulate] with the derivatives in the entries of [M offset], row by row.
// They are carried forward as the errors are: J[k] = ∂(M z)/∂θ + Σ Aₗ J[k−l].
func (l Lagged) Differentiate(windows []linalg.Matrix) iter.Seq2[int, Lead] {
	return func(yield func(int, Lead) bool) {
		width, outputs := l.Dims()
		parameters, m := width*outputs, l.Weights.T()
		// The leads take their turns in a ring. A row holds one output's Jacobian, or its errors, for every window.
		ring, release := linalg.Borrow((l.OutputLags+1)*outputs, len(windows)*parameters)
		defer release()
		past, feedback := linalg.New(ring.Rows, len(windows)), linalg.New(outputs, ring.Rows)
		at := Lead{Errors: linalg.New(len(windows), outputs), Jacobians: make([]linalg.Matrix, outputs)}
		for lead, active := 0, len(windows); ; lead++ {
			active = reaching(windows[:active], lead)
			if active == 0 {
				return
			}
			first := lead * outputs % ring.Rows
			own, states := ring.Block(first, 0, outputs, active*parameters), ring.Data[first*ring.Stride:]
			if outputs > 1 {
				own.Zero()
			}
			for i := range active {
				state := states[i*parameters:][:width]
				state[copy(state, windows[i].Data[lead*windows[i].Stride:][:width-1])] = 1
			}
			for entry := range min(l.OutputLags, lead) * outputs {
				row := ((lead-1-entry/outputs)*outputs + entry%outputs) % ring.Rows
				for i, e := range past.Data[row*past.Stride:][:active] {
					states[i*parameters+entry] += e
				}
				for output := range outputs {
					feedback.Data[output*feedback.Stride+row] = m.Data[output*width+entry]
				}
			}
			for output := range outputs {
				at.Jacobians[output] = linalg.Shaped(active, parameters, own.Row(output))
				errors, weights := past.Row(first+output), m.Row(output)
				for i := range active {
					errors[i] = floats.Dot(weights, states[i*parameters:][:width]) - windows[i].Data[lead*windows[i].Stride+width-1+output]
					at.Errors.Data[i*outputs+output] = errors[i]
				}
				if output > 0 {
					at.Jacobians[output].ColRange(output*width, (output+1)*width).Copy(at.Jacobians[0].ColRange(0, width))
				}
			}
			for _, earlier := range [...][2]int{{0, first}, {first + outputs, min(lead*outputs, ring.Rows)}} {
				if from, to := earlier[0], earlier[1]; from < to {
					own.AddMul(1, feedback.ColRange(from, to), ring.Block(from, 0, to-from, own.Cols))
				}
			}
			at.Errors.Rows = active
			if !yield(lead, at) {
				return
			}
		}
	}
}

// Rivals are lagged models of one shape, which are simulated side by side.
type Rivals struct {
	// weights has a column for each output of each model in turn.
	weights             linalg.Matrix
	outputs, outputLags int
}

// NewRivals takes at least one model.
func NewRivals(models []Lagged) Rivals {
	parts := make([]linalg.Matrix, len(models))
	for i, model := range models {
		parts[i] = model.Weights
	}
	return Rivals{linalg.Beside(parts...), parts[0].Cols, models[0].OutputLags}
}

// AddSquares simulates a window, and adds each model's squared errors from a lead on to its sum.
func (r Rivals) AddSquares(sums []float64, window linalg.Matrix, fromLead int) {
	d, n, columns := r.weights.Rows-1, r.outputs, r.weights.Cols
	errors, release := linalg.Borrow(window.Rows, columns)
	defer release()
	errors.Zero().AddMul(1, window.ColRange(0, d), r.weights.RowRange(0, d))
	offsets := r.weights.Row(d)
	for lead := range window.Rows {
		now, y := errors.Data[lead*columns:][:columns], window.Data[lead*window.Stride+d:][:n]
		for model := range sums {
			first := model * n
			for output, measured := range y {
				column := first + output
				e := now[column] + offsets[column] - measured
				weight, earlier := column, (lead-1)*columns+first
				for range min(r.outputLags, lead) {
					for _, fed := range errors.Data[earlier : earlier+n] {
						e += r.weights.Data[weight] * fed
						weight += columns
					}
					earlier -= columns
				}
				now[column] = e
				if lead >= fromLead {
					sums[model] += e * e
				}
			}
		}
	}
}

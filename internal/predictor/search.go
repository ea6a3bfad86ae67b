package predictor

import (
	"iter"

	"github.com/kindred/kindred/internal/linalg"
)

// A fit runs a lagged model very many times, so these two get the [Errors] with no state to shift. A
// simulation's error is the one-step error on the logged z, and what the earlier errors feed back: e[k] = r[k] + Σ Aₗ
// e[k−l].

// Lead is the simulations of some windows, at one number of steps from their starts. It has a row for each
// window that is so long, and the next lead overwrites it.
type Lead struct {
	// Errors are the predictions less y.
	Errors linalg.Matrix
	// Jacobians hold the derivatives of each output's errors, with a column per parameter.
	Jacobians []linalg.Matrix
}

// reaching counts the windows that are long enough for a lead.
func reaching(windows []linalg.Matrix, lead int) int {
	count := len(windows)
	for count > 0 && windows[count-1].Rows <= lead {
		count--
	}
	return count
}

// Differentiate simulates windows that are in order of falling length. It yields the leads, counted from 0, with the
// derivatives in the entries of [M offset], row by row.
// They are carried forward as the errors are: J[k] = ∂(M z)/∂θ + Σ Aₗ J[k−l].
func (l Lagged) Differentiate(windows []linalg.Matrix) iter.Seq2[int, Lead] {
	if l.Terms != nil && len(windows) > 0 {
		return l.differentiateTerms(windows)
	}
	return func(yield func(int, Lead) bool) {
		width, outputs := l.Dims()
		parameters, m := width*outputs, l.Weights.T()
		// The leads reuse a ring of rows. A row holds one output's Jacobian, or its errors, for every window.
		ring, release := linalg.Borrow((l.OutputLags+1)*outputs, len(windows)*parameters)
		defer release()
		if len(windows) == 0 {
			return
		}
		// A row of past holds one window's errors, latest first as z has the outputs.
		leads := windows[0].Rows
		past, feedback := linalg.New(len(windows), leads*outputs), linalg.New(outputs, ring.Rows)
		at := Lead{Errors: linalg.New(len(windows), outputs), Jacobians: make([]linalg.Matrix, outputs)}
		for lead, active := 0, len(windows); ; lead++ {
			active = reaching(windows[:active], lead)
			if active == 0 {
				return
			}
			first, fed := lead*outputs%ring.Rows, min(l.OutputLags, lead)*outputs
			own, states := ring.Block(first, 0, outputs, active*parameters), ring.Data[first*ring.Stride:]
			if outputs > 1 {
				own.Zero()
			}
			for i := range active {
				pair, state := windows[i].Data[lead*windows[i].Stride:][:width-1+outputs], states[i*parameters:][:width]
				errors := past.Data[i*past.Stride+(leads-1-lead)*outputs:][:outputs+fed]
				for output := range outputs {
					errors[output] = simulated(state, pair, errors[outputs:], m.Data[output*width:]) - pair[width-1+output]
					at.Errors.Data[i*outputs+output] = errors[output]
				}
			}
			for output := range outputs {
				for entry, row := 0, first; entry < fed; entry += outputs {
					row -= outputs
					if row < 0 {
						row += ring.Rows
					}
					for j, weight := range m.Data[output*width+entry:][:outputs] {
						feedback.Data[output*feedback.Stride+row+j] = weight
					}
				}
				at.Jacobians[output] = linalg.Shaped(active, parameters, own.Row(output))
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

// simulated sets a state to the logged z with the earlier errors in it, followed by a 1, and returns its product with
// the weights. On so few numbers one pass is twice as fast as a copy, a sum and a product.
func simulated(state, z, errors, weights []float64) float64 {
	last := len(state) - 1
	state[last] = 1
	fed, driven := 0.0, weights[last]
	state, z, weights = state[:last], z[:last], weights[:last]
	for j, e := range errors[:min(len(errors), last)] {
		v := z[j] + e
		state[j], fed = v, fed+weights[j]*v
	}
	for j := len(errors); j < last; j++ {
		state[j], driven = z[j], driven+weights[j]*z[j]
	}
	return fed + driven
}

// Rivals are lagged models of one shape, which are simulated side by side.
type Rivals struct {
	// weights has a column for each output of each model in turn.
	weights linalg.Matrix
	// feedback has a row for each of those columns, with the weights of the earlier outputs, oldest first. It is padded
	// to an even length.
	feedback linalg.Matrix
	outputs  int
	// withTerms takes the place of both matrices for models that have terms.
	withTerms []Lagged
}

// NewRivals takes at least one model.
func NewRivals(models []Lagged) Rivals {
	if models[0].Terms != nil {
		return Rivals{outputs: models[0].Weights.Cols, withTerms: models}
	}
	parts := make([]linalg.Matrix, len(models))
	for i, model := range models {
		parts[i] = model.Weights
	}
	n, lags := parts[0].Cols, models[0].OutputLags
	r := Rivals{linalg.Beside(parts...), linalg.New(n*len(models), n*lags+n*lags%2), n, nil}
	for lag := range lags {
		r.feedback.ColRange(r.feedback.Cols-(lag+1)*n, r.feedback.Cols-lag*n).CopyT(r.weights.RowRange(lag*n, (lag+1)*n))
	}
	return r
}

// AddSquares simulates a window, and adds each model's squared errors from a lead on to its sum.
func (r Rivals) AddSquares(sums []float64, window linalg.Matrix, fromLead int) {
	if r.withTerms != nil {
		r.addTermSquares(sums, window, fromLead)
		return
	}
	d, n, columns := r.weights.Rows-1, r.outputs, r.weights.Cols
	errors, release := linalg.Borrow(window.Rows, columns)
	defer release()
	errors.Zero().AddMul(1, window.ColRange(0, d), r.weights.RowRange(0, d))
	// The oldest error comes first, so that little of a step has to wait for the step before.
	fed, offsets := r.feedback.Cols, r.weights.Row(d)
	past := make([]float64, fed+window.Rows*n)
	for model := range sums {
		squares := 0.0
		for lead := range window.Rows {
			earlier := past[lead*n:][:fed]
			for output := range n {
				column := model*n + output
				e, other := errors.Data[lead*columns+column]+offsets[column], -window.Data[lead*window.Stride+d+output]
				weights := r.feedback.Data[column*fed:][:len(earlier)]
				for i := 1; i < len(earlier); i += 2 {
					other, e = other+weights[i-1]*earlier[i-1], e+weights[i]*earlier[i]
				}
				e += other
				past[fed+lead*n+output] = e
				if lead >= fromLead {
					squares += e * e
				}
			}
		}
		sums[model] += squares
	}
}

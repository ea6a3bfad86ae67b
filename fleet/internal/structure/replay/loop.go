// Package replay is the structure of an expert's gain that is judged by how it drives. A demonstration is run again
// with the gain in the expert's place, and the plant's own residuals as they were logged. What is left is the stray δ
// from the log:
//
//	δu = M (z + δz) + offset − u, held to the limits
//	s[k+1] = A s + B δu, δx = C s
//
// Its rows are those of the plant, with the actions as inputs, so the strays are the errors of its outputs.
package replay

import (
	"math"

	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Plant maps strays of the actions to strays of an expert's states. A state that they cannot move has a row of zeros in
// C.
type Plant struct {
	A linalg.Matrix `json:"A"`
	B linalg.Matrix `json:"B"`
	C linalg.Matrix `json:"C"`
	// IsGiven says that it comes from the user, and was not learnt from the demonstrations.
	IsGiven bool `json:"given,omitzero"`
}

// Suits reports whether the plant's parts agree with one another and with an expert's layout.
func (p Plant) Suits(layout regressor.Layout) bool {
	has := func(m linalg.Matrix, rows, cols int) bool { return m.Rows == rows && m.Cols == cols && m.Finite() }
	n := p.A.Rows
	return n > 0 && has(p.A, n, n) && has(p.B, n, len(layout.Inputs)) && has(p.C, len(layout.States), n)
}

// Moves reports whether the actions move a state.
func (p Plant) Moves(state int) bool { return p.C.RowRange(state, state+1).MaxAbs() > 0 }

// Loop is a plant, and the form of the gains that drive it.
type Loop struct {
	Plant  Plant
	Layout regressor.Layout
	// Limits is empty, or has an entry per action.
	Limits actuator.Limits
}

// Run is one replay. Each of its signals has a stray, followed by any derivatives of the stray in the entries of the
// gain.
type Run struct {
	Loop
	gain  linalg.Matrix
	width int
	// history has the states and the actions, lag after lag, and places says where each regressor is in it.
	history, state, next []float64
	places               []int
}

// Start begins a replay of a gain, which is given as [M offset].
func (l Loop) Start(gain linalg.Matrix) *Run { return l.start(gain, 1) }

func (l Loop) start(gain linalg.Matrix, width int) *Run {
	columns := len(l.Layout.States) + len(l.Layout.Inputs)
	r := &Run{
		Loop: l, gain: gain, width: width, history: make([]float64, (l.Layout.RowsPerPair()+1)*columns*width),
		state: make([]float64, l.Plant.A.Rows*width), next: make([]float64, l.Plant.A.Rows*width),
	}
	for _, entry := range l.Layout.Entries() {
		r.places = append(r.places, (entry.Lag*columns+entry.Column)*width)
	}
	return r
}

// Reset puts the replay back on the log.
func (r *Run) Reset() {
	clear(r.history)
	clear(r.state)
}

// Step takes a row's regressors and actions as they were logged.
func (r *Run) Step(z, actions []float64) {
	w, states := r.width, len(r.Layout.States)
	strays := r.history[states*w:][:len(actions)*w]
	for i, logged := range actions {
		own, weights := strays[i*w:][:w], r.gain.Data[i*(len(z)+1):][:len(z)+1]
		clear(own)
		own[0] = weights[len(z)]
		for j, place := range r.places {
			own[0] += weights[j] * z[j]
			for p, stray := range r.history[place:][:w] {
				own[p] += weights[j] * stray
			}
			if w > 1 {
				own[1+i*len(weights)+j] += z[j] + r.history[place]
			}
		}
		if w > 1 {
			own[(i+1)*len(weights)]++
		}
		if len(r.Limits) > 0 {
			if applied := r.Limits[i].Clip(own[0]); applied != own[0] {
				clear(own)
				own[0] = applied
			}
			logged = r.Limits[i].Clip(logged)
		}
		own[0] -= logged
	}
	clear(r.next)
	addProduct(r.next, r.Plant.A, r.state, w)
	addProduct(r.next, r.Plant.B, strays, w)
	r.state, r.next = r.next, r.state
	copy(r.history[(states+len(actions))*w:], r.history)
	clear(r.history[:states*w])
	addProduct(r.history, r.Plant.C, r.state, w)
}

// addProduct is for matrices that are too small and too sparse for linalg's product.
func addProduct(to []float64, m linalg.Matrix, signals []float64, width int) {
	for i := range m.Rows {
		own := to[i*width:][:width]
		for j, weight := range m.Data[i*m.Stride:][:m.Cols] {
			if weight != 0 {
				for p, v := range signals[j*width:][:width] {
					own[p] += weight * v
				}
			}
		}
	}
}

// Latest returns the strays of the states and then the actions, in the row that was last taken.
func (r *Run) Latest() []float64 {
	columns := len(r.Layout.States) + len(r.Layout.Inputs)
	return r.history[columns:][:columns]
}

// Stray sums up one state over some replays.
type Stray struct {
	Rows           int
	Squares, Worst float64
	// Logged is the range that the expert kept the state in, and Replayed its range in the replays.
	Logged, Replayed actuator.Limit
}

// Add takes a logged value and the stray from it. A stray that has overflowed counts as the largest number.
func (s *Stray) Add(logged, stray float64) {
	const largest = 1e100
	if !(math.Abs(stray) < largest) {
		stray = largest
	}
	at := func(v float64) actuator.Limit { return actuator.Limit{Low: v, High: v} }
	s.Merge(Stray{1, stray * stray, math.Abs(stray), at(logged), at(logged + stray)})
}

// Merge takes in other replays.
func (s *Stray) Merge(other Stray) {
	if s.Rows == 0 {
		*s = other
	} else if other.Rows > 0 {
		*s = Stray{s.Rows + other.Rows, s.Squares + other.Squares, max(s.Worst, other.Worst), spanning(s.Logged,
			other.Logged), spanning(s.Replayed, other.Replayed)}
	}
}

func spanning(a, b actuator.Limit) actuator.Limit {
	return actuator.Limit{Low: min(a.Low, b.Low), High: max(a.High, b.High)}
}

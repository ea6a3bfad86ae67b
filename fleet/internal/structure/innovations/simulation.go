package innovations

import (
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// respond multiplies some rows of M by a simulation's [x; ũ; 1; d].
func (f *Filter) respond(from, to int, state []float64, now signals) {
	s, terms := f.system, f.terms
	n, outputs := s.Order, s.Outputs
	copy(terms, state[:n])
	for j, departure := range state[s.firstEarly():] {
		terms[n+j] = now[s.signalAt(j, valueField)] + now[s.signalAt(j, earlyField)]*(departure+f.head.behind)
	}
	terms[s.Constant()] = 1
	copy(terms[s.Constant()+1:], state[n:][:outputs])
	for i := from; i < to; i++ {
		sum := 0.0
		for j, weight := range s.M.Data[i*len(terms):][:len(terms)] {
			sum += weight * terms[j]
		}
		f.moved[i] = sum
	}
}

// move takes a simulation to the next x, which respond has just worked out.
func (f *Filter) move(state []float64) {
	n, outputs := f.system.Order, f.system.Outputs
	copy(state, f.moved[:n])
	drift := state[n:]
	for i, persistence := range f.system.Persistence {
		drift[i] = persistence*drift[i] + structure.Faint
		if f.form.Trend {
			// A slope is trusted for about as many rows as have shown it.
			// What is taken from d goes to the offset, so the level stays.
			settled := drift[i] / float64(max(f.estimated, 1))
			drift[i], drift[outputs+i] = drift[i]-settled, drift[outputs+i]+settled
		}
	}
}

// read writes the y that respond has just worked out.
func (f *Filter) read(y, state []float64) {
	for i := range y {
		y[i] = f.moved[f.system.Order+i] + state[f.system.firstOffset()+i]
	}
}

func (f *Filter) Advance(state, _, _ []float64) {
	f.respond(0, f.system.Order, state, f.before)
	f.move(state)
}

func (f *Filter) Predict(outputs, states linalg.Matrix) {
	for i := range states.Rows {
		f.respond(f.system.Order, len(f.moved), states.Row(i), f.now)
		f.read(outputs.Row(i), states.Row(i))
	}
}

// Errors simulates the rows that come next, and returns the predictions less y. It leaves the filter where it is.
func (f *Filter) Errors(rows linalg.Matrix) linalg.Matrix {
	room, outputs, count := linalg.TakeRoom(), f.system.Outputs, len(f.now)
	defer room.Release()
	state, table := room.Floats(f.system.originSize()), room.Floats(rows.Rows*count)
	f.writeState(state)
	if copy(table, f.now); rows.Rows > 1 {
		f.spare = f.lines.copyTo(f.spare)
		f.spare.push(rows.Rows-1, rows.Data[rows.Stride+outputs:], rows.Stride, table[count:])
	}
	errors := linalg.New(rows.Rows, outputs)
	for k := range rows.Rows {
		f.respond(0, len(f.moved), state, table[k*count:])
		y := errors.Data[k*outputs:][:outputs]
		f.read(y, state)
		for i := range y {
			y[i] -= rows.Data[k*rows.Stride+i]
		}
		f.move(state)
	}
	return errors
}

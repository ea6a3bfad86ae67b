package innovations

import (
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// faint keeps responses that have died away clear of the subnormal numbers, on which processors crawl.
const faint = 1e-40

// stepper is the matrix of a recurrence at a row that brings a reading, and at one that only repeats the last.
type stepper struct{ fresh, stale linalg.Matrix }

// run takes a step for each row of a block.
func (s *stepper) run(r *linalg.Recurrence, stale []bool) {
	for from, to := 0, 0; from < len(stale); from = to {
		for to < len(stale) && stale[to] == stale[from] {
			to++
		}
		if stale[from] {
			r.Run(&s.stale, from, to)
		} else {
			r.Run(&s.fresh, from, to)
		}
	}
}

// probes run the filter on several columns at once, a block of rows at a time. There is a column for each entry of the
// origin, which gives the derivatives in that, and then the log's own. Those for the dead times and any friction may
// follow.
//
// The inputs are [ũ; 1; y], the state is [x; d], and the outputs are e and then v.
type probes struct {
	Dims
	*linalg.Recurrence
	stepper
	// own is the log's column, and origin what that starts from.
	own    int
	origin []float64
	// inDrives are the columns that follow it.
	inDrives []driveEntry
}

// driveEntry is one of a drive's friction, or its dead time. Place is where a sweep has it among its own.
type driveEntry struct{ drive, entry, place int }

const inDelay = -1

// newProbes takes the entries whose derivatives are wanted, if any are.
func (s System) newProbes(room *linalg.Room, rows int, places []int) *probes {
	n, outputs, inputs, filter := s.Order, s.Outputs, s.Width()-s.Order, s.filter()
	p := &probes{Dims: s.Dims, own: s.originSize()}
	for j, place := range places {
		if drive := place - s.FirstDelay(); drive >= 0 && drive < s.Drives {
			p.inDrives = append(p.inDrives, driveEntry{drive, inDelay, j})
		} else if drive, entry := s.frictionAt(place); place >= s.FirstFriction() {
			p.inDrives = append(p.inDrives, driveEntry{drive, entry, j})
		}
	}
	p.Recurrence = room.NewRecurrence(inputs, n+outputs, 2*outputs, p.own+1+len(p.inDrives), rows)
	floats.AddConst(faint, p.Bias.Data)
	for k := range rows {
		frame := p.From(k)
		frame[p.Input(s.Drives)+p.own] = 1
		for i := range outputs {
			frame[p.Input(s.Drives+1+i)+s.firstOffset()+i] = -1
		}
	}
	p.stale = room.New(n+3*outputs, inputs+n+outputs)
	for i := range filter.Rows {
		row := p.stale.Row(i)
		if i >= n {
			row = p.stale.Row(i + 2*outputs)
			p.stale.Set(i, inputs+i, s.Persistence[i-n])
		}
		copy(row[copy(row, filter.Row(i)[n:]):], filter.Row(i)[:n])
	}
	p.fresh = room.Clone(p.stale)
	for i, tracking := range s.Tracking {
		e := p.fresh.Row(n + outputs + i)
		copy(e, p.fresh.Row(n+2*outputs+i))
		e[inputs+n+i] = -1
		floats.AddScaled(p.fresh.Row(n+i), tracking, e)
	}
	if places == nil {
		p.fresh.Rows, p.stale.Rows = n+2*outputs, n+2*outputs
	}
	return p
}

// start begins a run.
func (p *probes) start(origin []float64) {
	p.origin = origin
	state := p.States(0).Zero().AddDiagonal(1)
	for i := range state.Rows {
		state.Set(i, p.own, origin[i])
	}
}

// put writes row k of a block.
func (p *probes) put(k int, y []float64, now []drive) {
	firstOffset := p.Order + p.Outputs
	in, own, lanes, firstEarly := p.From(k), p.own, p.Lanes, firstOffset+p.Outputs
	for i, e := range p.inDrives {
		if d, at := &now[e.drive], e.drive*lanes+own+1+i; e.entry == inDelay {
			in[at] = d.slope + d.earlySlope*p.origin[firstEarly+e.drive]
		} else {
			in[at] = d.derivative(e.entry)
		}
	}
	for j := range now {
		d, departure := &now[j], p.origin[firstEarly+j]
		in[firstEarly+j], in[own] = d.early, d.value+d.early*departure
		in = in[lanes:]
	}
	for i, measured := range y {
		in[(1+i)*lanes+own] = measured - p.origin[firstOffset+i]
	}
}

// errors returns an output's e in the first rows of a block, with a column for each entry of the origin and the log's
// own.
func (p *probes) errors(output, rows int) linalg.Matrix {
	e := p.Series(p.Output(output), rows)
	e.Cols = p.own + 1
	return e
}

// signals returns where a frame has the log's own [x; ũ; 1; v], which M multiplies.
func (p *probes) signals() []int {
	places := make([]int, p.Width())
	for b := range places {
		switch {
		case b < p.Order:
			places[b] = p.State(b) + p.own
		case b <= p.Constant():
			places[b] = p.Input(b-p.Order) + p.own
		default:
			places[b] = p.Output(p.Outputs+b-p.Constant()-1) + p.own
		}
	}
	return places
}

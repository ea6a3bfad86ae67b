package innovations

import "github.com/kindred/kindred/internal/linalg"

// branches are simulations that start again from the filter every so many leads, each at a phase of its own.
// One differs from the filter by the system's response to the e since then, so its error is that response.
//
// The input is e, the state is the gap in x and d, and the output is the error.
type branches struct {
	branching
	// response is [L A L; γ 0 ρ; I C I].
	response linalg.Matrix
	// all has the columns of an error's row.
	// Unless it is nil, own has the log's alone, and goes first, since the terms need it.
	all, own *linalg.Recurrence
	terms    []directTerm
	// states holds each branch's from block to block.
	states   []linalg.Matrix
	rowLeads [blockRows]int
}

// directTerm is where an entry of the response acts itself: on so many times the number at one place of own's frame.
type directTerm struct {
	from, to int
	times    float64
}

func (s *sweep) newBranches(room *linalg.Room) *branches {
	system := s.system
	n, outputs := system.Order, system.Outputs
	transition, gain, observed := system.WithDrift()
	b := &branches{
		branching: s.branching,
		response:  room.Stacked(room.Beside(gain, transition), room.Beside(linalg.Identity(outputs), observed)),
		all:       room.NewRecurrence(outputs, n+outputs, outputs, s.cols, blockRows),
	}
	for range s.overlap {
		b.states = append(b.states, room.New(n+outputs, s.cols))
	}
	if s.places == nil {
		return b
	}
	b.own, b.all.Bias = room.NewRecurrence(outputs, n+outputs, outputs, 1, blockRows), room.New(blockRows, b.all.Bias.Cols)
	for j, place := range s.places {
		add := func(from, row int, times float64) {
			b.terms = append(b.terms, directTerm{from, row*b.all.Lanes + j, times})
		}
		row, signal := place/system.Width(), place%system.Width()
		if row >= n {
			row += outputs
		}
		ofV, ofTracking, ofFading := signal-system.Constant()-1, place-system.FirstTracking(), place-system.FirstFading()
		switch {
		case j < s.inM && signal < n:
			add(b.own.State(signal), row, 1)
		case j < s.inM && ofV >= 0:
			add(b.own.Input(ofV), row, 1)
			add(b.own.State(n+ofV), row, 1)
		case ofTracking >= 0 && ofTracking < outputs:
			add(b.own.Input(ofTracking), n+ofTracking, system.Tracking[ofTracking])
		case ofFading >= 0 && ofFading < outputs:
			add(b.own.State(n+ofFading), n+ofFading, system.Persistence[ofFading]-1)
		}
	}
	return b
}

// follow takes a block of the filter's errors, and emits each branch's.
func (b *branches) follow(out *block, errors []linalg.Matrix, emit func(*block)) {
	rows, last := len(out.stale), errors[0].Cols-1
	for i, e := range errors {
		if b.all.Series(b.all.Input(i), rows).Copy(e); b.own != nil {
			b.own.Series(b.own.Input(i), rows).SetCol(0, 1, e.ColRange(last, last+1))
		}
	}
	out.leads = b.rowLeads[:rows]
	for i, state := range b.states {
		if out.first == 0 {
			state.Zero()
		}
		phase := (out.first + i*b.leads/b.overlap) % b.leads
		if b.own != nil {
			b.run(b.own, state.ColRange(last, last+1), phase, rows)
			b.setBias(rows)
		}
		b.run(b.all, state, phase, rows)
		state.Copy(b.all.States(rows))
		for k := range out.leads {
			// A run's first simulation starts with it, whatever its phase.
			out.leads[k] = min(phase, out.first+k)
			if phase++; phase == b.leads {
				phase = 0
			}
		}
		for out.output = range errors {
			out.errors = b.all.Series(b.all.Output(out.output), rows)
			emit(out)
		}
	}
}

// run starts afresh at each row whose phase is 0.
func (b *branches) run(r *linalg.Recurrence, state linalg.Matrix, phase, rows int) {
	r.States(0).Copy(state)
	for from, to := 0, 0; from < rows; from, phase = to, 0 {
		if phase == 0 {
			r.States(from).Zero()
		}
		to = min(from+b.leads-phase, rows)
		r.Run(&b.response, from, to)
	}
}

func (b *branches) setBias(rows int) {
	bias, frames := &b.all.Bias, &b.own.Frames
	for i, term := range b.terms {
		if i == 0 || b.terms[i-1].to != term.to {
			bias.SetCol(term.to, term.times, b.own.Series(term.from, rows))
			continue
		}
		for k := range rows {
			bias.Data[k*bias.Stride+term.to] += term.times * frames.Data[k*frames.Stride+term.from]
		}
	}
}

package innovations

import "github.com/kindred/kindred/internal/linalg"

// branches are simulations that restart from the filter every so many leads, each at a phase of its own. A branch
// differs from the filter by the system's response to the e since its restart, so that response is its error.
type branches struct {
	*linalg.Recurrence
	step  *linalg.Step
	leads int
	// states holds each branch's state from block to block.
	states   []linalg.Matrix
	rowLeads [blockRows]int
}

// newBranches takes the overlap: how many simulations each row is part of.
func (c columns) newBranches(leads, overlap int) *branches {
	b := &branches{Recurrence: c.newRecurrence(c.Outputs, blockRows), leads: leads}
	b.step = c.branchStep(b.Recurrence)
	for range overlap {
		b.states = append(b.states, c.room.New(c.Order+c.Outputs, c.own()+1))
	}
	return b
}

// follow takes the block that the probes have just run, and emits each branch's errors.
func (b *branches) follow(p *probes, out *block, emit func(*block)) {
	rows := len(out.stale)
	for i := range p.Outputs {
		b.Series(b.Input(i), rows).Copy(p.errors(i, rows))
	}
	out.leads = b.rowLeads[:rows]
	for i, state := range b.states {
		if out.first == 0 {
			state.Zero()
		}
		phase := (out.first + i*b.leads/len(b.states)) % b.leads
		b.run(state, phase, rows)
		for k := range out.leads {
			// A run's first simulation starts with it, whatever its phase.
			out.leads[k] = min(phase, out.first+k)
			if phase++; phase == b.leads {
				phase = 0
			}
		}
		for out.output = range p.Outputs {
			out.errors = b.Series(b.Output(out.output), rows)
			emit(out)
		}
	}
}

// run moves a branch's state on. It starts afresh at each row whose phase is 0.
func (b *branches) run(state linalg.Matrix, phase, rows int) {
	b.States(0).Copy(state)
	for from, to := 0, 0; from < rows; from, phase = to, 0 {
		if phase == 0 {
			b.Clear(from)
		}
		to = min(from+b.leads-phase, rows)
		b.Run(b.step, new(linalg.Matrix), from, to)
	}
	state.Copy(b.States(rows))
}

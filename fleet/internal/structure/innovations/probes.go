package innovations

import (
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// probes runs the filter with its derivatives, a block of rows at a time.
type probes struct {
	*linalg.Recurrence
	columns
	fresh, stale *linalg.Step
	signals      int
}

// newProbes takes the [Timing]'s Hold.
func (c columns) newProbes(rows, hold int) *probes {
	p := &probes{Recurrence: c.newRecurrence(0, rows), columns: c, signals: c.wanted()}
	if p.fresh = c.filterStep(p.Recurrence, false); hold > 0 {
		p.stale = c.filterStep(p.Recurrence, true)
	}
	return p
}

// start begins a run from the x and d of an origin.
func (p *probes) start(origin []float64) {
	p.Clear(0)
	state := p.States(0)
	for i := range state.Rows {
		state.Set(i, p.thetas()+i, 1)
		state.Set(i, p.own(), origin[i])
	}
}

// run takes a step for each row of a block.
func (p *probes) run(table linalg.Matrix, stale []bool) {
	table.Cols = p.signals
	for from, to := 0, 0; from < len(stale); from = to {
		to = len(stale)
		if change := slices.Index(stale[from:], !stale[from]); change > 0 {
			to = from + change
		}
		if stale[from] {
			p.Run(p.stale, &table, from, to)
		} else {
			p.Run(p.fresh, &table, from, to)
		}
	}
}

// errors returns an output's e in the first rows of a block.
func (p *probes) errors(output, rows int) linalg.Matrix { return p.Series(p.Output(output), rows) }

package innovations

import "github.com/kindred/kindred/internal/linalg"

// blockRows is how many rows each stage takes at a time. Their frames stay in the cache.
const blockRows = 48

// sweep passes over runs. It gives each error as a row of its [columns].
type sweep struct {
	*probes
	// branches is nil for a one-step fit.
	branches *branches
	// weights has a row per lead, with the factor that scales each output's error to the size of its e.
	weights linalg.Matrix
}

// block is the errors of one output at consecutive rows. Where a row is stale they count for nothing.
type block struct {
	errors linalg.Matrix
	// first is the block's first row, counted from the run's first scored row.
	first, output int
	stale         []bool
	// leads has each row's lead, from 0. It is nil with no branches.
	leads []int
}

func (p *Problem) newSweep(c columns, weights linalg.Matrix) *sweep {
	s := &sweep{probes: c.newProbes(blockRows, p.Form.Hold), weights: weights}
	if p.Leads > 1 {
		s.branches = c.newBranches(p.Leads, p.overlap())
	}
	return s
}

// weigh scales a block's errors by their leads' weights. It returns the common factor that is still to be applied.
func (s *sweep) weigh(b *block) float64 {
	if b.leads == nil {
		return s.weights.Data[b.output]
	}
	var factors [blockRows]float64
	for k, lead := range b.leads {
		if !b.stale[k] {
			factors[k] = s.weights.Data[lead*s.weights.Cols+b.output]
		}
	}
	b.errors.ScaleRows(factors[:])
	return 1
}

// over calls emit for each block of a run's errors, which it may overwrite.
// Unless watch is nil, it first calls that with the probes of so many rows.
func (s *sweep) over(run *Run, table linalg.Matrix, origin []float64, emit func(*block), watch func(*probes, int)) {
	b := new(block)
	s.start(origin)
	for first := run.skipped; first < table.Rows; first += blockRows {
		rows := min(blockRows, table.Rows-first)
		b.first, b.stale, b.leads = first-run.skipped, run.stale[first:first+rows], nil
		if s.run(table.RowRange(first, first+rows), b.stale); watch != nil {
			watch(s.probes, rows)
		}
		if s.branches != nil {
			s.branches.follow(s.probes, b, emit)
		} else {
			for b.output = range s.Outputs {
				b.errors = s.errors(b.output, rows)
				emit(b)
			}
		}
		s.Carry(rows)
	}
}

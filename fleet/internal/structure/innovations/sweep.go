package innovations

import (
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// blockRows is how many rows each stage takes at a time. Their frames stay in the cache.
const blockRows = 32

// sweep passes over runs. It gives each error as a row: its derivatives in some entries of the system, those in the
// origin, and last the error itself.
type sweep struct {
	system System
	// places are the entries, in ascending order. The first inM are of M.
	places    []int
	inM, cols int
	branching

	probes *probes
	// sensitivities is nil with no places, and branches with one lead.
	sensitivities *sensitivities
	branches      *branches
	lines         delayLines
	now           []drive
	errors        []linalg.Matrix
}

// branching says how simulations branch off the filter. With one lead there are none.
type branching struct {
	leads int
	// overlap is how many simulations each row is in.
	overlap int
}

// block is the errors of one output at consecutive rows. Where a row is stale they count for nothing.
type block struct {
	errors linalg.Matrix
	// first is the first row, counted from the run's first that is scored.
	first, output int
	stale         []bool
	// leads has that of each row, from 0. It is nil with no branches.
	leads []int
}

// weighed scales the errors by their leads' weights, which have a column per output.
// It returns the factor that all still need.
func (b *block) weighed(weights *linalg.Matrix) float64 {
	if b.leads == nil {
		return weights.Data[b.output]
	}
	var factors [blockRows]float64
	for k, lead := range b.leads {
		if !b.stale[k] {
			factors[k] = weights.Data[lead*weights.Cols+b.output]
		}
	}
	b.errors.ScaleRows(factors[:])
	return 1
}

func newSweep(room *linalg.Room, system System, places []int, b branching) *sweep {
	s := &sweep{
		system: system, places: places, cols: len(places) + system.originSize() + 1, branching: b,
		probes: system.newProbes(room, blockRows, places),
		lines:  system.newDelayLines(), now: make([]drive, system.Drives), errors: make([]linalg.Matrix, system.Outputs),
	}
	if s.inM, _ = slices.BinarySearch(places, system.FirstDelay()); places != nil {
		s.sensitivities = system.newSensitivities(room, s.probes, places)
	}
	if b.leads > 1 {
		s.branches = s.newBranches(room)
	}
	return s
}

// skip starts a run's delay lines, and takes them through so many rows.
// It returns the drives of the last, until the next call.
func (s *sweep) skip(run Run, rows int) []drive {
	least, most := s.system.speedometer.bounds(run.Rows.At(0, 0), run.Rows.At(min(1, run.Rows.Rows-1), 0))
	s.lines.start(run.Rows.Row(0)[s.system.Outputs:], least, most)
	for k := range rows {
		s.lines.push(run.Rows.Row(k)[s.system.Outputs:], s.now)
	}
	return s.now
}

// firstDrives returns those of a run's first scored row.
func (s *sweep) firstDrives(run Run) []drive { return s.skip(run, run.skipped+1) }

// over calls emit for each block of a run's errors, which it may overwrite.
// Unless watch is nil, it first calls that with the probes of so many rows.
func (s *sweep) over(run Run, origin []float64, emit func(*block), watch func(p *probes, rows int)) {
	p, outputs, b := s.probes, s.system.Outputs, new(block)
	s.skip(run, run.skipped)
	if p.start(origin); s.sensitivities != nil {
		s.sensitivities.start()
	}
	for first := run.skipped; first < run.Rows.Rows; first += blockRows {
		b.first, b.stale, b.leads = first-run.skipped, run.stale[first:min(first+blockRows, run.Rows.Rows)], nil
		for k := range b.stale {
			logged := run.Rows.Data[(first+k)*run.Rows.Stride:][:run.Rows.Cols]
			s.lines.push(logged[outputs:], s.now)
			p.put(k, logged[:outputs], s.now)
		}
		if p.run(p.Recurrence, b.stale); watch != nil {
			watch(p, len(b.stale))
		}
		for i := range s.errors {
			s.errors[i] = p.errors(i, len(b.stale))
		}
		if s.sensitivities != nil {
			s.sensitivities.follow(p, b.stale, s.errors)
		}
		if s.branches != nil {
			s.branches.follow(b, s.errors, emit)
		} else {
			for b.output, b.errors = range s.errors {
				emit(b)
			}
		}
		p.Carry(len(b.stale))
	}
}

package innovations

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// sweep passes over runs. It gives each error as a row: its derivatives in some entries of the system, those in the
// origin, and last the error itself.
type sweep struct {
	form   *Form
	system System
	filter linalg.Matrix
	// places are the entries, in ascending order. Those of M come first, and sources says where sensitivities have each.
	places, sources []int
	cols            int
	branching
}

// branching says how simulations branch off the filter. With one lead there are none.
type branching struct {
	leads int
	// overlap is how many simulations each row is in.
	overlap int
}

func newSweep(form *Form, system System, places []int, b branching) *sweep {
	s := &sweep{form, system, system.filter(), places, nil, len(places) + system.originSize() + 1, b}
	for _, place := range places {
		if width := system.Width(); place < form.FirstDelay() {
			s.sources = append(s.sources, place/width*system.Outputs*width+place%width)
		}
	}
	return s
}

func (s *sweep) newDrifts() drifts {
	return drifts{linalg.New(s.form.Outputs, s.cols), s.system.Tracking, s.system.Persistence, slices.Index(s.places, s.form.FirstTracking())}
}

// firstDrives returns those of a run's first scored row.
func (s *sweep) firstDrives(run Run) drives {
	lines, now := s.system.newDelayLines(), newDrives(s.form.Drives)
	for k := range run.skipped + 1 {
		lines.push(run.Rows.Row(k)[s.form.Outputs:], &now)
	}
	return now
}

// over calls emit for each error of a run, with its row counted from the first scored, and its lead from 0.
// Then, unless that is nil, it calls watch with the row's probes, e and d.
func (s *sweep) over(run Run, origin []float64, emit func(k, lead, output int, row []float64),
	watch func(p *probes, e linalg.Matrix, d drifts)) {
	system, entries, firstDelay, firstFriction := s.system, len(s.places), s.form.FirstDelay(), s.form.FirstFriction()
	lines, now := system.newDelayLines(), newDrives(system.Drives)
	filter, drift := newProbes(system, s.filter, origin, entries > 0), s.newDrifts()
	for i := range system.Outputs {
		drift.Set(i, entries+system.Order+i, 1)
		drift.Set(i, s.cols-1, origin[system.Order+i])
	}
	inM, signals := new(sensitivities), make([]float64, system.Width())
	if entries > 0 {
		inM = newSensitivities(system, s.filter)
	}
	errors, branches := linalg.New(system.Outputs, s.cols), s.newBranches()
	for k := range run.Rows.Rows {
		logged := run.Rows.Data[k*run.Rows.Stride:][:run.Rows.Cols]
		if lines.push(logged[system.Outputs:], &now); k < run.skipped {
			continue
		}
		filter.step(logged[:system.Outputs], &now)
		if entries > 0 {
			filter.signals(signals)
			inM.step(signals)
		}
		for i := range system.Outputs {
			row, v, derivatives := errors.Data[i*s.cols:][:s.cols], filter.v(i), inM.now.Data
			for j, source := range s.sources {
				row[j] = derivatives[i*len(signals)+source]
			}
			for j := len(s.sources); j < entries; j++ {
				row[j] = 0
				if j < drift.firstTracking {
					row[j] = v[filter.own+1+s.places[j]-firstDelay]
				} else if drive := s.places[j] - firstFriction; drive >= 0 {
					row[j] = v[filter.own+1+system.Drives+drive]
				}
			}
			copy(row[entries:], v)
			if run.stale[k] {
				clear(row)
				drift.follow(i, row)
			} else if drift.take(i, row); branches == nil {
				emit(k-run.skipped, 0, i, row)
			}
		}
		for _, b := range branches {
			b.step(k-run.skipped, &errors, run.stale[k], emit)
		}
		if watch != nil {
			watch(filter, errors, drift)
		}
	}
}

// branch is a simulation that starts again from the filter every so many leads. It differs from the filter by the
// system's response to the e since then, so its error is that response.
type branch struct {
	*sweep
	phase, lead int
	// response is [A L; C I], in holds [the gap in x; v], and out [the next gap; the error].
	response, in, out linalg.Matrix
	drift             drifts
	// direct says where an entry of the response acts itself.
	direct []directTerm
}

// directTerm adds the number at one place of in to one of out.
type directTerm struct{ from, to int }

func (s *sweep) newBranches() (branches []*branch) {
	if s.leads == 1 {
		return nil
	}
	system := s.system
	size := system.Order + system.Outputs
	response := linalg.Beside(system.M.ColRange(0, system.Order), system.M.ColRange(system.Constant()+1, system.Width()))
	var direct []directTerm
	for j, place := range s.places[:len(s.sources)] {
		row, signal := place/system.Width(), place%system.Width()
		if signal > system.Constant() {
			signal -= system.Drives + 1
		} else if signal >= system.Order {
			continue
		}
		direct = append(direct, directTerm{signal*s.cols + s.cols - 1, row*s.cols + j})
	}
	for i := range s.overlap {
		branches = append(branches, &branch{
			s, i * s.leads / s.overlap, 0, response, linalg.New(size, s.cols), linalg.New(size, s.cols), s.newDrifts(), direct,
		})
	}
	return branches
}

func (b *branch) step(k int, errors *linalg.Matrix, isStale bool, emit func(k, lead, output int, row []float64)) {
	if (k+b.phase)%b.leads == 0 {
		b.lead = 0
		clear(b.out.Data)
		clear(b.drift.Data)
	}
	top := b.system.Order * b.cols
	copy(b.in.Data[:top], b.out.Data)
	floats.AddTo(b.in.Data[top:], b.drift.Data, errors.Data)
	linalg.Product(&b.out, &b.response, &b.in)
	for _, term := range b.direct {
		b.out.Data[term.to] += b.in.Data[term.from]
	}
	for i := range errors.Rows {
		if b.drift.follow(i, errors.Data[i*b.cols:][:b.cols]); !isStale {
			emit(k, b.lead, i, b.out.Data[top+i*b.cols:][:b.cols])
		}
	}
	b.lead++
}

// gram sums the outer products of rows, a batch at a time.
type gram struct {
	sum, batch linalg.Matrix
	filled     int
}

func newGram(cols int) *gram {
	const fewestRows = 64
	return &gram{sum: linalg.New(cols, cols), batch: linalg.New(max(fewestRows, 2*cols), cols)}
}

func (g *gram) add(weight float64, row []float64) {
	own := g.batch.Data[g.filled*len(row):][:len(row)]
	for j, v := range row {
		own[j] = weight * v
	}
	g.filled++
	if g.filled == g.batch.Rows {
		g.total()
	}
}

func (g *gram) total() linalg.Matrix {
	rows := g.batch.RowRange(0, g.filled)
	g.filled = 0
	return g.sum.AddSymTMul(1, rows, rows)
}

// take returns the sum, and starts another.
func (g *gram) take() linalg.Matrix {
	sum := g.total()
	g.sum = linalg.New(sum.Rows, sum.Cols)
	return sum
}

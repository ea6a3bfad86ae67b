package innovations

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// sensitivities turn the probes' errors into rows with the derivatives in some entries of the system too.
//
// That of vᵢ in entry (a, b) of M is signal b through the filter −Cᵢ(zI − F)⁻¹eₐ, with F = A − LC. Transposed, one
// filter gives every a at once, which costs n times less than a state each. Those of e follow through the drift.
type sensitivities struct {
	// inM has the signals of each output in turn as its columns. Its state, and then its outputs, have a row for each a.
	inM *linalg.Recurrence
	// mix is [−Cᵀ Fᵀ; −I −Lᵀ].
	mix     linalg.Matrix
	signals []int
	drifts  []drift
	// entries counts the columns before the origin's, and firstTracking is that of the first log γ, or −1.
	entries, firstTracking int
}

// drift has an output's row of v as its input, d as its state, and its row of e as its output.
type drift struct {
	*linalg.Recurrence
	stepper
	tracking, persistence float64
	// sources says where a frame of inM has each entry of M.
	sources []int
}

func (s System) newSensitivities(room *linalg.Room, p *probes, places []int) *sensitivities {
	const rows = blockRows
	n, outputs, width := s.Order, s.Outputs, s.Width()
	d := &sensitivities{
		inM: room.NewRecurrence(outputs, n, outputs, outputs*width, rows),
		mix: room.New(n+outputs, outputs+n), signals: p.signals(),
		entries: len(places), firstTracking: slices.Index(places, s.FirstTracking()),
	}
	floats.AddConst(faint, d.inM.Bias.Data)
	d.mix.Block(0, 0, n, outputs).CopyT(s.C()).Scale(-1)
	d.mix.Block(0, outputs, n, n).CopyT(p.fresh.Block(0, width-n, n, n))
	d.mix.Block(n, 0, outputs, outputs).AddDiagonal(-1)
	d.mix.Block(n, outputs, outputs, n).CopyT(s.L()).Scale(-1)
	for i, tracking := range s.Tracking {
		rho := s.Persistence[i]
		own := drift{
			room.NewRecurrence(1, 1, 1, len(places)+p.own+1, rows),
			stepper{
				linalg.Shaped(2, 2, []float64{tracking, rho - tracking, 1, -1}), linalg.Shaped(2, 2, []float64{0, rho, 0, 0}),
			},
			tracking, rho, make([]int, 0, len(places)),
		}
		own.Bias = room.New(rows, own.Bias.Cols)
		for _, place := range places {
			if a, column := place/width, i*width+place%width; a < n {
				own.sources = append(own.sources, d.inM.State(a)+column)
			} else if a < n+outputs {
				own.sources = append(own.sources, d.inM.Output(a-n)+column)
			}
		}
		d.drifts = append(d.drifts, own)
	}
	return d
}

// start begins a run.
func (s *sensitivities) start() {
	s.inM.States(0).Zero()
	for _, d := range s.drifts {
		d.States(0).Zero()
	}
}

// follow takes the block that the probes have just run, and sets each output's errors.
func (s *sensitivities) follow(p *probes, stale []bool, errors []linalg.Matrix) {
	rows := len(stale)
	for i := range s.drifts {
		for b, at := range s.signals {
			s.inM.Series(s.inM.Input(i), rows).SetCol(i*len(s.signals)+b, 1, p.Series(at, rows))
		}
	}
	s.inM.Run(&s.mix, 0, rows)
	for i := range s.drifts {
		d := &s.drifts[i]
		for j, at := range d.sources {
			d.Series(0, rows).SetCol(j, 1, s.inM.Series(at, rows))
		}
		if at := s.firstTracking + i; s.firstTracking >= 0 {
			// These are what γ and ρ themselves do to the next d.
			d.Bias.SetCol(at, d.tracking, p.Series(p.Output(i)+p.own, rows))
			d.Bias.SetCol(at+len(s.drifts), d.persistence-1, p.Series(p.State(p.Order+i)+p.own, rows))
		}
		d.run(d.Recurrence, stale)
		d.Carry(rows)
		errors[i] = d.Series(d.Output(0), rows)
		errors[i].ColRange(s.entries, errors[i].Cols).Copy(p.errors(i, rows))
		for j, e := range p.inDrives {
			errors[i].SetCol(e.place, 1, p.Series(p.Output(i)+p.own+1+j, rows))
		}
	}
	s.inM.Carry(rows)
}

package innovations

import (
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// faint keeps responses that have died away clear of the subnormal numbers, on which processors crawl.
const faint = 1e-40

// probes run the filter of x and v on several columns at once. There is one for each entry of the origin, which gives
// the derivatives in that, and then the log's own. Those for the dead times and any friction may follow.
type probes struct {
	System
	filter linalg.Matrix
	// in holds [x; ũ; 1; y], and out [the next x; v].
	in, out linalg.Matrix
	// own is the log's column, and origin what that starts from.
	own    int
	origin []float64
}

func newProbes(s System, filter linalg.Matrix, origin []float64, withDelays bool) *probes {
	cols := s.originSize() + 1
	if withDelays {
		cols += s.Drives + len(s.Friction)
	}
	p := &probes{s, filter, linalg.New(s.Width(), cols), linalg.New(s.Order+s.Outputs, cols), s.originSize(), origin}
	for i := range s.Order {
		p.out.Set(i, i, 1)
		p.out.Set(i, p.own, origin[i])
	}
	for i := s.Constant(); i < s.Width(); i++ {
		floats.AddConst(faint, p.in.Row(i))
	}
	p.in.Set(s.Constant(), p.own, 1)
	for i := range s.Outputs {
		p.in.Set(s.Constant()+1+i, s.firstOffset()+i, -1)
	}
	return p
}

func (p *probes) step(y []float64, now *drives) {
	cols, own, firstOffset := p.in.Cols, p.own, p.Order+p.Outputs
	firstEarly, in := firstOffset+p.Outputs, p.in.Data[copy(p.in.Data[:p.Order*cols], p.out.Data):]
	for j, value := range now.value {
		departure := p.origin[firstEarly+j]
		in[firstEarly+j], in[own] = now.early[j], value+now.early[j]*departure
		if cols > own+1 {
			in[own+1+j] = now.slope[j] + now.earlySlope[j]*departure
		}
		if cols > own+1+p.Drives {
			in[own+1+p.Drives+j] = now.drag[j]
		}
		in = in[cols:]
	}
	for i, measured := range y {
		in[(1+i)*cols+own] = measured - p.origin[firstOffset+i]
	}
	linalg.Product(&p.out, &p.filter, &p.in)
}

// v returns the latest of an output, for each column.
func (p *probes) v(output int) []float64 {
	return p.out.Data[(p.Order+output)*p.out.Cols:][:p.out.Cols]
}

// signals writes the latest [x; ũ; 1; v] of the log's own column, which M multiplies.
func (p *probes) signals(w []float64) {
	cols, firstV := p.in.Cols, len(w)-p.Outputs
	for b := range firstV {
		w[b] = p.in.Data[b*cols+p.own]
	}
	for i := range p.Outputs {
		w[firstV+i] = p.out.Data[(p.Order+i)*cols+p.own]
	}
}

// sensitivities hold the derivatives of v in every entry of M. That of vᵢ in entry (a, b) is signal b through the filter
// −Cᵢ(zI − F)⁻¹eₐ, with F = A − LC. Transposed, one filter gives every a at once, which costs n times less than a state each.
type sensitivities struct {
	order, outputs int
	// mix is [Fᵀ; −Lᵀ]. A row of now and next has the signals of each output in turn. Past its rows, now has those of C and D too.
	mix, now, next linalg.Matrix
	// observed is Cᵀ, row by row.
	observed []float64
}

func newSensitivities(s System, filter linalg.Matrix) *sensitivities {
	n, p := s.Order, s.Outputs
	return &sensitivities{
		n, p, linalg.Stacked(filter.Block(0, 0, n, n).T(), s.L().T().Scale(-1)),
		linalg.New(n+p, p*s.Width()).RowRange(0, n), linalg.New(n+p, p*s.Width()), s.C().T().Data,
	}
}

// step leaves the derivatives at these signals in now.
func (s *sensitivities) step(signals []float64) {
	s.now.Data, s.next.Data = s.next.Data, s.now.Data
	top := s.order * s.now.Cols
	linalg.Product(&s.next, &s.mix, &s.now)
	for k, weight := range s.observed {
		own := s.next.Data[k*len(signals):][:len(signals)]
		for b, signal := range signals {
			own[b] -= weight * signal
		}
	}
	copy(s.now.Data[top:], s.next.Data[top:])
	for i := range s.outputs {
		own := s.now.Data[top+i*s.now.Cols+i*len(signals):][:len(signals)]
		for b, signal := range signals {
			own[b] -= signal
		}
	}
}

// drifts follow d, with a row per output and the columns of an error's row.
type drifts struct {
	linalg.Matrix
	tracking, persistence []float64
	// firstTracking is the column of the first log γ, which the first log(1 − ρ) follows after the rest. It is −1 with none.
	firstTracking int
}

// take turns a row of v into one of e, and moves on.
func (d *drifts) take(output int, row []float64) {
	own, tracking, persistence := d.Data[output*len(row):][:len(row)], d.tracking[output], d.persistence[output]
	before := own[len(own)-1]
	for j, drift := range own {
		e := row[j] - drift
		row[j], own[j] = e, persistence*drift+(tracking*e+faint)
	}
	d.addDirect(output, before, row)
}

// follow moves on by a row of e.
func (d *drifts) follow(output int, row []float64) {
	own, tracking, persistence := d.Data[output*len(row):][:len(row)], d.tracking[output], d.persistence[output]
	before := own[len(own)-1]
	for j, e := range row {
		own[j] = persistence*own[j] + (tracking*e + faint)
	}
	d.addDirect(output, before, row)
}

// addDirect adds what γ and ρ themselves do to the next d.
func (d *drifts) addDirect(output int, before float64, row []float64) {
	if at := output*len(row) + d.firstTracking + output; d.firstTracking >= 0 {
		d.Data[at] += d.tracking[output] * row[len(row)-1]
		d.Data[at+d.Rows] -= (1 - d.persistence[output]) * before
	}
}

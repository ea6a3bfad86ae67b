package equations

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/terms"
)

// integrator advances several lanes together, each with its own parameters, drives and state. The first lane decides
// the steps and the switches for all, so that the others' differences from it are derivatives. Each vector has a row of
// lanes for each entry.
type integrator struct {
	lanes               int
	rate, gate, reading batch
	dt                  float64
	// perScale weighs the states, and substeps is how many the next sample is tried with.
	perScale []float64
	substeps int
	// stiffness is the fastest rate that the steps of a sample have met.
	stiffness float64
	// These are work space. Each sign has a crossing.
	start, sum, before, whole []float64
	crossings                 []crossing
}

// batch is a tape in some lanes.
type batch struct{ *terms.Lanes }

func (b batch) at(x []float64) []float64 {
	copy(b.Inputs, x)
	b.Run()
	return b.Outputs
}

type crossing struct{ start, unswitched, before, after, seconds []float64 }

func (s *Structure) newIntegrator(thetas [][]float64) *integrator {
	p, lanes := s.program(), len(thetas)
	values := map[int][]float64{}
	for _, theta := range thetas {
		for i, own := range p.parameters {
			values[p.firstParameter()+i] = append(values[p.firstParameter()+i], own.value(theta[i]))
		}
	}
	bind := func(t *terms.Tape) batch { return batch{t.Lanes(lanes, values)} }
	state := func() []float64 { return make([]float64, len(p.states)*lanes) }
	row := func() []float64 { return make([]float64, lanes) }
	g := &integrator{
		lanes: lanes, rate: bind(p.rates), gate: bind(p.gates), reading: bind(p.readings), dt: s.Dt,
		perScale: linalg.Reciprocals(s.Scales),
		substeps: 1, start: state(), sum: state(), before: make([]float64, 2*len(p.states)), whole: row(),
	}
	for range p.signs() {
		g.crossings = append(g.crossings, crossing{state(), state(), row(), row(), row()})
	}
	return g
}

// drive holds the drives at some values.
func (g *integrator) drive(u []float64) {
	copy(g.rate.Inputs[len(g.start):], u)
	copy(g.gate.Inputs[len(g.start):], u)
	copy(g.reading.Inputs[len(g.start):], u)
}

// advance moves a state on by a sample. If it meets a rate that is too fast for its steps, it starts again with shorter
// ones. Equations that are too stiff for any leave NaN.
func (g *integrator) advance(x []float64) {
	// A step may span resolved time constants. A mode that dies out within the sample needs only to stay stable.
	const resolved, stable, spare, mostSubsteps = 0.6, 2, 3, 2000
	copy(g.start, x)
	for {
		taken := g.substeps
		for lane := range g.whole {
			g.whole[lane] = g.dt / float64(taken)
		}
		g.stiffness = 0
		for range taken {
			g.switching(0, x, g.whole)
		}
		needed := 1 + min(g.stiffness*g.dt/resolved, spare+g.stiffness*g.dt/stable)
		if !(needed < mostSubsteps) {
			x[0], g.substeps = math.NaN(), 1
			return
		}
		if g.substeps = int(needed); g.substeps <= taken {
			return
		}
		// Steps that were unstable overstate the rate.
		g.substeps = min(g.substeps, 4*taken)
		copy(x, g.start)
	}
}

// switching integrates with the earlier signs held. Where this sign's gate crosses zero, it goes on from the crossing
// with the other value. If that drives the gate back, as under dry friction at rest, the gate stays at zero.
func (g *integrator) switching(sign int, x, seconds []float64) {
	const negligible = 1e-9
	if sign == len(g.crossings) {
		g.rungeKutta(x, seconds)
		return
	}
	c := &g.crossings[sign]
	gate := func() []float64 { return g.gate.at(x)[sign*g.lanes:][:g.lanes] }
	copy(c.start, x)
	copy(c.before, gate())
	value := math.Copysign(1, c.before[0])
	g.setSign(sign, value)
	g.switching(sign+1, x, seconds)
	if copy(c.after, gate()); !(c.after[0]*value <= 0) {
		return
	}
	copy(c.unswitched, x)
	copy(x, c.start)
	clear(c.seconds)
	if c.before[0]/(c.before[0]-c.after[0]) > negligible {
		for lane, before := range c.before {
			c.seconds[lane] = seconds[lane] * before / (before - c.after[lane])
		}
		g.switching(sign+1, x, c.seconds)
	}
	for lane, gone := range c.seconds {
		c.seconds[lane] = seconds[lane] - gone
	}
	g.setSign(sign, -value)
	g.switching(sign+1, x, c.seconds)
	switched := gate()
	if !(switched[0]*value >= 0) {
		return
	}
	for lane, own := range switched {
		share := 0.5
		if switched[0] != c.after[0] {
			share = own / (own - c.after[lane])
		}
		for at := lane; at < len(x); at += g.lanes {
			x[at] += share * (c.unswitched[at] - x[at])
		}
	}
}

func (g *integrator) setSign(sign int, value float64) {
	from := len(g.gate.Inputs) - len(g.gate.Outputs) + sign*g.lanes
	for at := from; at < from+g.lanes; at++ {
		g.rate.Inputs[at], g.gate.Inputs[at] = value, value
	}
}

// rungeKutta takes a classical step.
// Its two middle stages are at one time, so their rates differ by the fastest rate times their gap.
func (g *integrator) rungeKutta(x, seconds []float64) {
	n, lanes := len(g.perScale), len(seconds)
	stage, rates, sum := g.rate.Inputs[:len(x)], g.rate.at(x)[:len(x)], g.sum[:len(x)]
	copy(sum, rates)
	for count, s := range [...]struct{ reach, weight float64 }{{0.5, 2}, {0.5, 2}, {1, 1}} {
		for from := 0; from < len(x); from += lanes {
			to, own, rate := stage[from:][:lanes], x[from:][:lanes], rates[from:][:lanes]
			for lane, h := range seconds {
				to[lane] = own[lane] + s.reach*h*rate[lane]
			}
		}
		g.rate.Run()
		for at, rate := range rates {
			sum[at] += s.weight * rate
		}
		if count == 0 {
			for i := range n {
				g.before[i], g.before[n+i] = stage[i*lanes], rates[i*lanes]
			}
		} else if count == 1 {
			g.noteStiffness(stage, rates)
		}
	}
	for from := 0; from < len(x); from += lanes {
		own, total := x[from:][:lanes], sum[from:][:lanes]
		for lane, h := range seconds {
			own[lane] += h / 6 * total[lane]
		}
	}
}

func (g *integrator) noteStiffness(stage, rates []float64) {
	// Gaps under this, in the states' scales, are rounding.
	const rounding = 1e-12
	gap, change := rounding, 0.0
	for i, weight := range g.perScale {
		gap += math.Abs(stage[i*g.lanes]-g.before[i]) * weight
		change += math.Abs(rates[i*g.lanes]-g.before[len(g.perScale)+i]) * weight
	}
	g.stiffness = max(g.stiffness, change/gap)
}

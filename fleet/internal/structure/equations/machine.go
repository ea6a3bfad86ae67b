package equations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/terms"
)

// evaluator is a tape with slots of its own.
type evaluator struct {
	*terms.Tape
	slots []float64
}

func (e evaluator) at(x []float64) []float64 {
	copy(e.slots, x)
	e.Run(e.slots)
	return e.slots[e.Inputs:][:e.Outputs]
}

// slopes returns the Jacobian, with a row per output and a column for each of so many of the first inputs.
func (e evaluator) slopes(x []float64, inputs int) linalg.Matrix {
	e.at(x)
	all, weights := linalg.New(e.Outputs, inputs), make([]float64, e.Slots)
	for i := range e.Outputs {
		clear(weights)
		weights[e.Inputs+i] = 1
		e.Slopes(weights, e.slots, nil)
		copy(all.Row(i), weights)
	}
	return all
}

// machine is a program with values for its parameters, for work at a single state. It is not safe for concurrent use.
type machine struct {
	*program
	rate, gate, reading evaluator
}

func (p *program) machine(theta []float64) *machine {
	values := make([]float64, p.firstSign())
	for i, own := range p.parameters {
		values[p.firstParameter()+i] = own.value(theta[i])
	}
	bind := func(t *terms.Tape) evaluator {
		return evaluator{t, slices.Concat(values, make([]float64, t.Slots-len(values)))}
	}
	return &machine{p, bind(p.rates), bind(p.gates), bind(p.readings)}
}

// drive holds the drives at some values.
func (m *machine) drive(u []float64) {
	n := len(m.states)
	copy(m.rate.slots[n:], u)
	copy(m.gate.slots[n:], u)
	copy(m.reading.slots[n:], u)
}

func (m *machine) setSign(sign int, value float64) {
	at := m.gate.Inputs - m.gate.Outputs + sign
	m.rate.slots[at], m.gate.slots[at] = value, value
}

// settleSigns gives each sign its value at a state, or 0 if it switches within a slight part of the states' scales.
func (m *machine) settleSigns(x, scales []float64) {
	const slight = 1e-4
	if m.signs() == 0 {
		return
	}
	slopes := m.gate.slopes(x, len(x)).ScaleCols(scales)
	for sign := range m.signs() {
		gate := m.gate.at(x)[sign]
		if m.setSign(sign, math.Copysign(1, gate)); math.Abs(gate) <= slight*floats.Norm(slopes.Row(sign), 1) {
			m.setSign(sign, 0)
		}
	}
}

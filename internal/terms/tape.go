package terms

import (
	"math"
	"slices"
)

// Tape evaluates terms in a vector of slots: first the Inputs, then the Outputs, then a 1, and then its own work.
type Tape struct {
	Inputs, Outputs int
	// Slots is the length of the vector.
	Slots int
	steps []step
	known map[step]int
}

// step writes an operation on two slots to a third.
type step struct {
	code     code
	a, b, to int
	value    float64
}

// code is an Op as a number, on which a switch is several times as fast.
type code int

const (
	number code = iota
	add
	subtract
	multiply
	divide
	power
	abs
	sign
	sqrt
	exp
	tanh
	sin
	cos
	least
	greatest
	// scaled is a·value, and shifted a + value.
	scaled
	shifted
)

var codes = map[Op]code{
	Add: add, Subtract: subtract, Multiply: multiply, Divide: divide, Power: power, Abs: abs, Sign: sign,
	Sqrt: sqrt, Exp: exp, Tanh: tanh,
	Sin: sin, Cos: cos, Min: least, Max: greatest,
}

// NewTape returns a tape with no steps yet. Each method that adds steps returns the slot of its result.
func NewTape(inputs, outputs int) *Tape {
	return &Tape{Inputs: inputs, Outputs: outputs, Slots: inputs + outputs + 1, known: map[step]int{}}
}

func (t *Tape) emit(s step) int {
	if slot, found := t.known[s]; found {
		return slot
	}
	t.known[s] = t.Slots
	s.to = t.Slots
	t.steps = append(t.steps, s)
	t.Slots++
	return s.to
}

// Product adds a·b.
func (t *Tape) Product(a, b int) int { return t.emit(step{code: multiply, a: a, b: b}) }

// Affine adds (a + shift)·scale.
func (t *Tape) Affine(a int, shift, scale float64) int {
	return t.emit(step{code: scaled, a: t.emit(step{code: shifted, a: a, value: shift}), value: scale})
}

// Term adds a term some steps back, given the slot of each column at each lag.
func (t *Tape) Term(e Expr, lag int, slotOf func(column, lag int) int) int {
	const mostProducts = 8
	switch e.Op {
	case Column:
		return slotOf(e.Column, lag)
	case Number:
		return t.emit(step{code: number, value: e.Value})
	}
	a := t.Term(e.Args[0], lag, slotOf)
	switch last := e.Args[len(e.Args)-1]; {
	case e.Op == Negate:
		return t.emit(step{code: scaled, a: a, value: -1})
	case e.Op == Diff:
		return t.emit(step{code: subtract, a: a, b: t.Term(last, lag+1, slotOf)})
	case e.Op == Power && last.isWhole() && last.Value <= mostProducts:
		product := a
		for range int(last.Value) - 1 {
			product = t.Product(product, a)
		}
		return product
	case len(e.Args) == 2:
		return t.emit(step{code: codes[e.Op], a: a, b: t.Term(last, lag, slotOf)})
	}
	return t.emit(step{code: codes[e.Op], a: a})
}

// Output makes a slot's value one of the outputs.
func (t *Tape) Output(index, slot int) {
	t.steps = append(t.steps, step{code: scaled, a: slot, to: t.Inputs + index, value: 1})
}

// Run fills the slots that follow the inputs.
func (t *Tape) Run(slots []float64) {
	slots[t.Inputs+t.Outputs] = 1
	for i := range t.steps {
		s := &t.steps[i]
		a, b := slots[s.a], slots[s.b]
		switch s.code {
		case scaled:
			slots[s.to] = a * s.value
		case shifted:
			slots[s.to] = a + s.value
		case multiply:
			slots[s.to] = a * b
		default:
			slots[s.to] = s.of(a, b)
		}
	}
}

func (s *step) of(a, b float64) float64 {
	switch s.code {
	case add:
		return a + b
	case subtract:
		return a - b
	case divide:
		return a / b
	case power:
		return math.Pow(a, b)
	case abs:
		return math.Abs(a)
	case sign:
		return signOf(a)
	case sqrt:
		return math.Sqrt(a)
	case exp:
		return math.Exp(a)
	case tanh:
		return math.Tanh(a)
	case sin:
		return math.Sin(a)
	case cos:
		return math.Cos(a)
	case least:
		return min(a, b)
	case greatest:
		return max(a, b)
	}
	return s.value
}

// signOf keeps 0 and NaN.
func signOf(v float64) float64 {
	if v > 0 {
		return 1
	} else if v < 0 {
		return -1
	}
	return v
}

// At returns the slots for some inputs.
func (t *Tape) At(inputs []float64) []float64 {
	slots := slices.Concat(inputs[:t.Inputs], make([]float64, t.Slots-t.Inputs))
	t.Run(slots)
	return slots
}

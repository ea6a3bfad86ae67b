package terms

import "math"

// Lanes runs a tape on several sets of inputs at once, which spares most of the cost of each step.
type Lanes struct {
	// Inputs and Outputs have a row of lanes for each of the tape's inputs and outputs.
	Inputs, Outputs []float64
	steps           []laneStep
}

type laneStep struct {
	step     *step
	to, a, b []float64
}

// Lanes takes the values of the inputs that never change, with one for each lane, and does once what rests on those
// alone.
func (t *Tape) Lanes(lanes int, fixed map[int][]float64) *Lanes {
	slots := make([]float64, t.Slots*lanes)
	rows, isFixed := make([][]float64, t.Slots), make([]bool, t.Slots)
	for slot := range rows {
		rows[slot], isFixed[slot] = slots[slot*lanes:][:lanes], fixed[slot] != nil
		copy(rows[slot], fixed[slot])
	}
	// A result goes straight to an output, which then has nothing to copy.
	for _, s := range t.steps {
		if s.to < t.Inputs+t.Outputs && s.a > t.Inputs+t.Outputs {
			rows[s.a] = rows[s.to]
		}
	}
	l := &Lanes{Inputs: slots[:t.Inputs*lanes], Outputs: slots[t.Inputs*lanes:][:t.Outputs*lanes]}
	product := &step{code: multiply}
	for i, s := range t.steps {
		own := laneStep{&t.steps[i], rows[s.to], rows[s.a], rows[s.b]}
		hasTwo := s.code >= add && s.code <= power || s.code == least || s.code == greatest
		switch isFixed[s.to] = s.code == number || isFixed[s.a] && (isFixed[s.b] || !hasTwo); {
		case isFixed[s.to]:
			(&Lanes{steps: []laneStep{own}}).Run()
		case s.code == divide && isFixed[s.b]:
			reciprocals := make([]float64, lanes)
			for lane, v := range own.b {
				reciprocals[lane] = 1 / v
			}
			l.steps = append(l.steps, laneStep{product, own.to, own.a, reciprocals})
		case s.code != scaled || &own.to[0] != &own.a[0]:
			l.steps = append(l.steps, own)
		}
	}
	return l
}

// Run fills the outputs.
func (l *Lanes) Run() {
	for i := range l.steps {
		s := &l.steps[i]
		to := s.to
		a, b := s.a[:len(to)], s.b[:len(to)]
		switch s.step.code {
		case scaled:
			for k := range to {
				to[k] = a[k] * s.step.value
			}
		case add:
			for k := range to {
				to[k] = a[k] + b[k]
			}
		case subtract:
			for k := range to {
				to[k] = a[k] - b[k]
			}
		case multiply:
			for k := range to {
				to[k] = a[k] * b[k]
			}
		case sqrt:
			for k := range to {
				to[k] = math.Sqrt(a[k])
			}
		case shifted:
			for k := range to {
				to[k] = a[k] + s.step.value
			}
		default:
			for k := range to {
				to[k] = s.step.of(a[k], b[k])
			}
		}
	}
}

package terms

import "math"

// Slopes adds the outputs' derivatives to the inputs', in reverse.
// It takes slots that have been run, and in slopes a weight for each input and output.
//
// A sign has no slope, and yet a simulation depends on when it switches. Where before, the slots of the step before,
// shows that it has, the jump is spread over that step's move. With a nil before it is not.
func (t *Tape) Slopes(slopes, slots, before []float64) {
	clear(slopes[t.Inputs+t.Outputs : t.Slots])
	for i := len(t.steps) - 1; i >= 0; i-- {
		s := &t.steps[i]
		weight := slopes[s.to]
		if weight == 0 {
			continue
		}
		var byA, byB float64
		switch a, b, result := slots[s.a], slots[s.b], slots[s.to]; s.code {
		case scaled:
			byA = s.value
		case shifted:
			byA = 1
		case multiply:
			byA, byB = b, a
		case sign:
			if before != nil && before[s.to]*result < 0 {
				byA = 2 / math.Abs(a-before[s.a])
			}
		default:
			byA, byB = s.slopes(a, b, result)
		}
		slopes[s.a] += weight * byA
		slopes[s.b] += weight * byB
	}
}

// slopes are 0 where they would be infinite, as a root's is at 0, and the mean of both sides at a corner.
func (s *step) slopes(a, b, result float64) (byA, byB float64) {
	switch s.code {
	case add:
		return 1, 1
	case subtract:
		return 1, -1
	case divide:
		return 1 / b, -result / b
	case power:
		return finite(b * math.Pow(a, b-1)), finite(result * math.Log(a))
	case abs:
		return signOf(a), 0
	case sqrt:
		return finite(0.5 / result), 0
	case exp:
		return result, 0
	case tanh:
		return 1 - result*result, 0
	case sin:
		return math.Cos(a), 0
	case cos:
		return -math.Sin(a), 0
	case least:
		return (1 - signOf(a-b)) / 2, (1 + signOf(a-b)) / 2
	case greatest:
		return (1 + signOf(a-b)) / 2, (1 - signOf(a-b)) / 2
	}
	return 0, 0
}

func finite(v float64) float64 {
	if math.Abs(v) <= math.MaxFloat64 {
		return v
	}
	return 0
}

// Amid returns the slots at some inputs, with each sign at 0 if it is so there or differs at any inputs nearby.
// It reports whether one is.
func (t *Tape) Amid(inputs []float64, nearby [][]float64) (slots []float64, jumps bool) {
	slots = t.At(inputs)
	var others [][]float64
	for _, near := range nearby {
		others = append(others, t.At(near))
	}
	held := *t
	held.steps = nil
	for _, s := range t.steps {
		for _, other := range others {
			if s.code == sign && other[s.to]*slots[s.to] <= 0 {
				s.code, jumps = number, true
			}
		}
		held.steps = append(held.steps, s)
	}
	held.Run(slots)
	return slots, jumps
}

package law

import (
	"maps"
	"math"
	"slices"
)

// Angle is a measured column that wraps. Each reading is taken within half a turn of the one before, and the first
// within half a turn of its centre: the operating point, plus Ratio times the δ of the signal at Guide.
type Angle struct {
	Column int
	Turn   float64
	// Centred keeps every reading within half a turn of the centre, by moving its whole history, so that the loop goes
	// the short way round.
	Centred bool
	Guide   int
	Ratio   float64
}

// Wrap sets the Angles from the full turns of some columns. A controlled angle stays near its setpoint. If the law
// holds an equilibrium, the other angles stay near theirs. An expert's may wind on, as they did in its logs.
func (l *Law) Wrap(turns map[int]float64, holds bool) {
	var first, controlled, guided []Angle
	for _, column := range slices.Sorted(maps.Keys(turns)) {
		a := Angle{Column: column, Turn: turns[column]}
		switch setpoint := slices.Index(l.Controlled, column); {
		case column >= l.States && column < l.States+l.Inputs:
		case setpoint >= 0:
			a.Centred, a.Guide, a.Ratio = true, l.FirstSetpoint()+setpoint, 1
			if l.Logged != nil {
				a.Guide = l.Logged[setpoint]
			}
			controlled = append(controlled, a)
		case holds && column < l.States:
			// A motor's angle goes with that of its load, by their gear ratio.
			for i, guide := range l.Controlled {
				if slope := l.Follows.At(column, i); math.Abs(slope) > math.Abs(a.Ratio) {
					a.Guide, a.Ratio = guide, slope
				}
			}
			a.Centred = true
			guided = append(guided, a)
		default:
			first = append(first, a)
		}
	}
	// Each comes after any that guides it.
	l.Angles = slices.Concat(first, controlled, guided)
}

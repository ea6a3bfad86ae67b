package innovations

import (
	"math/bits"
	"slices"
)

// drive is what reaches the plant through one dead time, at one step.
type drive struct {
	// value takes the first logged value for those before it, and early is the share of it that comes from those.
	value, early float64
	// slope and earlySlope are their derivatives in the dead time, and drag is that of value in the friction.
	slope, earlySlope, drag float64
}

// delayLines hold each drive's latest values, less what friction takes.
type delayLines []delayLine

type delayLine struct {
	// ring has a power of two of places.
	ring          []past
	pushed, whole int
	fraction      float64
	friction, off float64
}

// past is one of a drive's values, and its derivative in the friction.
type past struct{ value, drag float64 }

func (s System) newDelayLines() (d delayLines) {
	for j, delay := range s.Delays {
		whole, fraction := SplitDelay(delay)
		line := delayLine{ring: make([]past, 1<<bits.Len(uint(whole+1))), whole: whole, fraction: fraction}
		if len(s.Friction) > 0 {
			line.friction, line.off = s.Friction[j], s.Off[j]
		}
		d = append(d, line)
	}
	return d
}

func (d delayLines) clone() delayLines {
	d = slices.Clone(d)
	for i := range d {
		d[i].ring = slices.Clone(d[i].ring)
	}
	return d
}

func (l *delayLine) overcome(logged float64) past {
	switch {
	case logged >= l.off+l.friction:
		return past{logged - l.friction, -1}
	case logged <= l.off-l.friction:
		return past{logged + l.friction, 1}
	}
	return past{l.off, 0}
}

// push takes one row's drives, and sets what reaches the plant at that row.
func (d delayLines) push(logged []float64, now []drive) {
	for j := range d {
		line, out := &d[j], &now[j]
		ring, last, latest := line.ring, len(line.ring)-1, line.overcome(logged[j])
		if line.pushed++; line.pushed == 1 {
			for i := range ring {
				ring[i] = latest
			}
		}
		arrived := line.pushed - line.whole
		ring[line.pushed&last] = latest
		reaching, before := ring[arrived&last], ring[(arrived-1)&last]
		out.slope = before.value - reaching.value
		out.value = reaching.value + line.fraction*out.slope
		out.drag = reaching.drag + line.fraction*(before.drag-reaching.drag)
		switch {
		case arrived > 1:
			out.early, out.earlySlope = 0, 0
		case arrived > 0:
			out.early, out.earlySlope = line.fraction, 1
		default:
			out.early, out.earlySlope = 1, 0
		}
	}
}

// moveEarlier adds to the values that were taken to precede the first row, latest first.
func (d delayLines) moveEarlier(moves [][]float64) {
	for j, own := range moves {
		ring := d[j].ring
		for back, move := range own[:min(len(own), len(ring)-1)] {
			ring[-back&(len(ring)-1)].value += move
		}
	}
}

package innovations

import (
	"math/bits"
	"slices"
)

// drive is what reaches the plant through one dead time, at one step.
type drive struct {
	// Its value takes the first logged one for those before it, and early is the share of it that comes from those.
	dual
	early float64
	// slope and earlySlope are their derivatives in the dead time.
	slope, earlySlope float64
}

// delayLines hold each drive's latest values, less what friction takes.
type delayLines []delayLine

type delayLine struct {
	// ring has a power of two of places.
	ring          []dual
	pushed, whole int
	fraction      float64
	body          body
}

func (s System) newDelayLines() (d delayLines) {
	for j, delay := range s.Delays {
		whole, fraction := SplitDelay(delay)
		line := delayLine{ring: make([]dual, 1<<bits.Len(uint(whole+1))), whole: whole, fraction: fraction}
		if s.Friction != nil {
			line.body.Friction = s.Friction[j]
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

// start takes a run's first drives, and the bounds on a body's speed then.
func (d delayLines) start(drives []float64, least, most float64) {
	for j := range d {
		line := &d[j]
		line.pushed = 0
		line.body.start(drives[j], least, most)
		settled := line.body.net(line.body.steady(drives[j]))
		for i := range line.ring {
			line.ring[i] = settled
		}
		// The body is ahead of the output by the dead time.
		for back := line.whole - 1; back >= 0 && line.body.Coast > 0; back-- {
			line.ring[-back&(len(line.ring)-1)] = line.body.step(drives[j])
		}
	}
}

// push takes one row's drives, and sets what reaches the plant at that row.
func (d delayLines) push(logged []float64, now []drive) {
	for j := range d {
		line, out := &d[j], &now[j]
		line.pushed++
		ring, last, arrived := line.ring, len(line.ring)-1, line.pushed-line.whole
		if line.body.Level == 0 {
			ring[line.pushed&last].value = logged[j]
		} else {
			ring[line.pushed&last] = line.body.step(logged[j])
		}
		reaching := ring[arrived&last]
		back := ring[(arrived-1)&last].plus(-1, reaching)
		out.dual, out.slope = reaching.plus(line.fraction, back), back.value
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

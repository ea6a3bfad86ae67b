package innovations

import (
	"math/bits"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// drives is what reaches the plant at one step. Each slice has an entry per drive.
type drives struct {
	// value takes the first logged value for those before it, and early is the share of it that comes from those.
	value, early []float64
	// slope and earlySlope are their derivatives in the dead time, and drag is that of value in the friction.
	slope, earlySlope, drag []float64
}

func newDrives(count int) drives {
	all := linalg.New(5, count)
	return drives{all.Row(0), all.Row(1), all.Row(2), all.Row(3), all.Row(4)}
}

// delayLines hold each drive's latest values, less what friction takes.
type delayLines struct {
	lines  []delayLine
	pushed int
}

type delayLine struct {
	// ring has a power of two of places.
	ring          []past
	whole         int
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
		d.lines = append(d.lines, line)
	}
	return d
}

func (d delayLines) clone() delayLines {
	d.lines = slices.Clone(d.lines)
	for i := range d.lines {
		d.lines[i].ring = slices.Clone(d.lines[i].ring)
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
func (d *delayLines) push(logged []float64, out *drives) {
	d.pushed++
	for j := range d.lines {
		line, pushed := &d.lines[j], d.pushed
		ring, last, latest := line.ring, len(line.ring)-1, line.overcome(logged[j])
		if pushed == 1 {
			for i := range ring {
				ring[i] = latest
			}
		}
		ring[pushed&last] = latest
		reaching, before := ring[(pushed-line.whole)&last], ring[(pushed-line.whole-1)&last]
		out.slope[j] = before.value - reaching.value
		out.value[j] = reaching.value + line.fraction*out.slope[j]
		out.drag[j] = reaching.drag + line.fraction*(before.drag-reaching.drag)
		switch {
		case pushed > line.whole+1:
			out.early[j], out.earlySlope[j] = 0, 0
		case pushed > line.whole:
			out.early[j], out.earlySlope[j] = line.fraction, 1
		default:
			out.early[j], out.earlySlope[j] = 1, 0
		}
	}
}

// moveEarlier adds to the values that were taken to precede the first row, latest first.
func (d *delayLines) moveEarlier(moves [][]float64) {
	for j, own := range moves {
		ring := d.lines[j].ring
		for back, move := range own[:min(len(own), len(ring)-1)] {
			ring[-back&(len(ring)-1)].value += move
		}
	}
}

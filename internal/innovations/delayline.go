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
	// slope and earlySlope are their derivatives in the dead time.
	slope, earlySlope []float64
}

func newDrives(count int) drives {
	all := linalg.New(4, count)
	return drives{all.Row(0), all.Row(1), all.Row(2), all.Row(3)}
}

// delayLines hold each drive's latest values.
type delayLines struct {
	lines  []delayLine
	pushed int
}

type delayLine struct {
	// ring has a power of two of places.
	ring     []float64
	whole    int
	fraction float64
}

func newDelayLines(delays []float64) (d delayLines) {
	for _, delay := range delays {
		whole, fraction := SplitDelay(delay)
		d.lines = append(d.lines, delayLine{make([]float64, 1<<bits.Len(uint(whole+1))), whole, fraction})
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

// push takes one row's drives, and sets what reaches the plant at that row.
func (d *delayLines) push(logged []float64, out *drives) {
	d.pushed++
	for j := range d.lines {
		line, pushed := &d.lines[j], d.pushed
		ring, last := line.ring, len(line.ring)-1
		if pushed == 1 {
			for i := range ring {
				ring[i] = logged[j]
			}
		}
		ring[pushed&last] = logged[j]
		reaching := ring[(pushed-line.whole)&last]
		slope := ring[(pushed-line.whole-1)&last] - reaching
		out.value[j], out.slope[j] = reaching+line.fraction*slope, slope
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
			ring[-back&(len(ring)-1)] += move
		}
	}
}

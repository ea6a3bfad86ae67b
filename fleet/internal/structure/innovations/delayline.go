package innovations

import (
	"math/bits"

	"github.com/kindred/kindred/internal/linalg"
)

// signals are all that the filter takes from one row: y, and then each field of the drives as they reach the plant.
type signals []float64

const (
	// A drive's value field takes the first logged value for the values before the log. Its early field is the share that
	// comes from before the log.
	valueField = iota
	earlyField
	// The rest are the value's derivatives: in the dead time, and in the entries of any friction or valve.
	delayField
	actuatorField
)

func (s *System) fields() int {
	if s.Friction == nil && s.Valves == nil {
		return actuatorField
	}
	return actuatorField + actuatorEntries
}

// signalAt returns the index of a drive's field among the signals.
func (s *System) signalAt(drive, field int) int { return s.Outputs + field*s.Drives + drive }

func (s *System) signalCount() int { return s.signalAt(0, s.fields()) }

// placeOf returns the index of the system's entry that a drive's field is a derivative in.
func (s *System) placeOf(drive, field int) int {
	if field == delayField {
		return s.FirstDelay() + drive
	}
	return s.ActuatorAt(drive) + field - actuatorField
}

// signalsOf returns the signals of each of a run's rows.
func (s *System) signalsOf(room *linalg.Room, rows linalg.Matrix, behind float64) linalg.Matrix {
	table, lines := room.Unset(rows.Rows, s.signalCount()), s.newDelayLines(behind)
	least, most := s.speedometer.bounds(rows.At(0, 0), rows.At(min(1, rows.Rows-1), 0))
	lines.start(rows.Row(0)[s.Outputs:], least, most)
	lines.push(rows.Rows, rows.Data[s.Outputs:], rows.Stride, table.Data)
	for i := range s.Outputs {
		table.SetCol(i, 1, rows.ColRange(i, i+1))
	}
	return table
}

// settle moves a run's signals by the offsets and the drives' earlier departures in an origin.
func (s *System) settle(table linalg.Matrix, origin []float64) {
	for i, offset := range origin[s.firstOffset():s.firstEarly()] {
		for at := i; at < len(table.Data); at += table.Stride {
			table.Data[at] -= offset
		}
	}
	for j, departure := range origin[s.firstEarly():][:s.Drives] {
		for k, early := 0, 1.0; k < table.Rows && early == 1; k++ {
			row := table.Row(k)
			early = row[s.signalAt(j, earlyField)]
			if row[s.signalAt(j, valueField)] += early * departure; early != 1 {
				row[s.signalAt(j, delayField)] += departure
			}
		}
	}
}

// delayLines hold each drive's latest values, as any friction or valve leaves them.
type delayLines []delayLine

type delayLine struct {
	// ring has a power of two of places.
	ring          []dual
	pushed, whole int
	// The values that were pushed before the one at known count as from before the log.
	known    int
	fraction float64
	body     body
	stem     stem
	hasValve bool
	// at is the index of the drive's first field among the signals, of which a row has so many.
	at, signals int
}

// newDelayLines takes how far any valve is behind, as in a [stem].
func (s *System) newDelayLines(behind float64) delayLines {
	d := make(delayLines, s.Drives)
	for j, delay := range s.Delays {
		whole, fraction := SplitDelay(delay)
		d[j] = delayLine{
			ring: make([]dual, 1<<bits.Len(uint(whole+1))), whole: whole, fraction: fraction,
			at: s.signalAt(j, valueField), signals: s.signalCount(),
		}
		if s.Friction != nil {
			d[j].body.Friction = s.Friction[j]
		} else if s.Valves != nil {
			d[j].stem, d[j].hasValve = stem{Valve: s.Valves[j], behind: behind}, true
		}
	}
	return d
}

// start takes a run's first drives, and the bounds on a body's speed then.
func (d delayLines) start(drives []float64, least, most float64) {
	for j := range d {
		line := &d[j]
		line.pushed, line.known = 0, 1
		line.body.start(drives[j], least, most)
		settled := line.body.net(line.body.steady(drives[j]))
		if line.hasValve {
			settled = line.stem.start(drives[j])
		}
		for i := range line.ring {
			line.ring[i] = settled
		}
		// The body is ahead of the output by the dead time.
		for back := line.whole - 1; back >= 0 && line.body.Coast > 0; back-- {
			line.ring[-back&(len(line.ring)-1)] = line.body.step(drives[j])
		}
	}
}

// push takes the drives of so many rows, which lie a step apart, and sets their fields in as many rows of signals.
func (d delayLines) push(rows int, logged []float64, step int, table []float64) {
	for j := range d {
		line := &d[j]
		ring, last, fraction, hasFriction := line.ring, len(line.ring)-1, line.fraction, line.body.Level != 0
		for k := range rows {
			if line.pushed++; hasFriction {
				ring[line.pushed&last] = line.body.step(logged[k*step+j])
			} else if line.hasValve {
				if ring[line.pushed&last] = line.stem.step(logged[k*step+j]); !line.stem.isPlaced {
					line.known++
				}
			} else {
				ring[line.pushed&last].value = logged[k*step+j]
			}
			arrived, out := line.pushed-line.whole, table[k*line.signals+line.at:(k+1)*line.signals]
			reaching, before := &ring[arrived&last], &ring[(arrived-1)&last]
			slope, early := before.value-reaching.value, 0.0
			if arrived < line.known {
				early = 1
			} else if arrived == line.known {
				early = fraction
			}
			out[delayField*len(d)], out[earlyField*len(d)], out[valueField] = slope, early, reaching.value+fraction*slope
			if len(out) > actuatorField*len(d) {
				out[actuatorField*len(d)] = reaching.level + fraction*(before.level-reaching.level)
				out[(actuatorField+1)*len(d)] = reaching.coast + fraction*(before.coast-reaching.coast)
				out[(actuatorField+2)*len(d)] = reaching.centre + fraction*(before.centre-reaching.centre)
			}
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

// copyTo returns a copy, in the memory of spare if that is not nil.
func (d delayLines) copyTo(spare delayLines) delayLines {
	if spare == nil {
		spare = make(delayLines, len(d))
	}
	for j := range d {
		ring := append(spare[j].ring[:0], d[j].ring...)
		spare[j] = d[j]
		spare[j].ring = ring
	}
	return spare
}

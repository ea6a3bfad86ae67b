package screen

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"maps"
	"slices"
)

// Marks are what a model keeps of a run's [Fingerprint], to know its rows again.
type Marks struct {
	Rows int
	// First and Last are the hashes of the run's two ends.
	First, Last uint32
	Sketch      []uint32
}

// Marks is the short form of a fingerprint.
func (f Fingerprint) Marks() Marks {
	m := Marks{Rows: f.Rows}
	if len(f.Ends) == 2 {
		m.First, m.Last = uint32(f.Ends[0]), uint32(f.Ends[1])
	}
	for _, hash := range f.Sketch {
		m.Sketch = append(m.Sketch, uint32(hash))
	}
	return m
}

// MarshalText writes them in base 64.
func (m Marks) MarshalText() ([]byte, error) {
	packed, err := binary.Append(nil, binary.BigEndian, append([]uint32{uint32(m.Rows), m.First, m.Last}, m.Sketch...))
	return base64.StdEncoding.AppendEncode(nil, packed), err
}

// UnmarshalText reads what MarshalText writes.
func (m *Marks) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	words := make([]uint32, max(len(packed)/4, 3))
	_, err = binary.Decode(packed, binary.BigEndian, words)
	*m = Marks{int(words[0]), words[1], words[2], words[3:]}
	return err
}

// Known is an index of some runs' marks. It is safe for concurrent use.
type Known struct {
	runs   []Marks
	owners map[uint32][]int
}

// NewKnown indexes some.
func NewKnown(runs []Marks) *Known {
	k := &Known{runs, map[uint32][]int{}}
	for i, run := range runs {
		for _, hash := range slices.Compact(
			slices.Sorted(slices.Values(append([]uint32{run.First, run.Last}, run.Sketch...)))) {
			k.owners[hash] = append(k.owners[hash], i)
		}
	}
	return k
}

// Seeker is a [Listener] that wants to know which of its run's rows are known.
type Seeker interface{ Finder() *Finder }

// Finder looks for known runs within one that is being read.
type Finder struct {
	Known    *Known
	overlaps map[int]*overlap
	// places holds the latest rows that differ from the one before, in a ring.
	places [shingleRows]place
	latest place
}

// place is a line, with the count of differing rows up to it.
type place struct{ rows, line int }

// overlap is where a known run's first and last rows turned up, if they did, and which of its sketch.
type overlap struct {
	from, to place
	found    map[uint32]bool
}

func (f *Finder) see(hash uint32, rows, line int) {
	if rows > f.latest.rows {
		f.places[rows%shingleRows] = place{rows, line}
	}
	f.latest = place{rows, line}
	for _, i := range f.Known.owners[hash] {
		if f.overlaps == nil {
			f.overlaps = map[int]*overlap{}
		}
		if f.overlaps[i] == nil {
			f.overlaps[i] = &overlap{found: map[uint32]bool{}}
		}
		run, o := f.Known.runs[i], f.overlaps[i]
		if hash == run.First && o.from.rows == 0 {
			o.from = f.places[max(rows-shingleRows+1, 1)%shingleRows]
		}
		if hash == run.Last && rows-o.from.rows <= run.Rows {
			o.to = f.latest
		}
		o.found[hash] = slices.Contains(run.Sketch, hash)
	}
}

// Lines is a range of lines, with both ends.
type Lines struct{ From, To int }

// Seen returns the lines that known runs have. Two stretches of one log overlap from the start of either to the end of
// either, so their ends fix it exactly, and the sketch tells that from a stretch at rest which any log may hold.
func (f *Finder) Seen() (seen []Lines) {
	const leastShare = 0.25
	for _, i := range slices.Sorted(maps.Keys(f.overlaps)) {
		run, o, found := f.Known.runs[i], f.overlaps[i], 0
		for _, isSketched := range o.found {
			if isSketched {
				found++
			}
		}
		to := cmp.Or(o.to, f.latest)
		shared := to.rows - max(o.from.rows-1, 0)
		// A summary from before fingerprints had ends does not say how long its run was.
		rows := cmp.Or(run.Rows, shared)
		expected := float64(len(run.Sketch)*shared) / float64(rows)
		if shared <= rows && float64(found+1) >= leastShare*expected {
			seen = append(seen, Lines{o.from.line, to.line})
		}
	}
	return seen
}

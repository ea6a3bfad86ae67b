package screen

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// firstMark is how many rows two runs must share before that is no accident.
const firstMark = 8

// Fingerprint holds hashes of ever longer beginnings of a run, the last of which covers at least eight ninths of it.
// A row that repeats the one before does not count, since runs that start at rest all begin alike.
type Fingerprint []uint64

// MarshalText writes it in base 64, which a reader of JSON cannot round.
func (f Fingerprint) MarshalText() ([]byte, error) {
	packed, err := binary.Append(nil, binary.BigEndian, []uint64(f))
	return base64.StdEncoding.AppendEncode(nil, packed), err
}

// UnmarshalText reads what MarshalText writes.
func (f *Fingerprint) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	*f = make(Fingerprint, len(packed)/8)
	_, err = binary.Decode(packed, binary.BigEndian, []uint64(*f))
	return err
}

type hasher struct {
	marks          Fingerprint
	sum, lastRow   uint64
	rows, nextMark int
}

func (h *hasher) add(values []float64) {
	const odd = 0x9e3779b97f4a7c15
	var row uint64
	for _, v := range values {
		row = bits.RotateLeft64(row, 7) + math.Float64bits(v)*odd
	}
	if row == h.lastRow {
		return
	}
	h.sum, h.lastRow = bits.RotateLeft64((h.sum^row)*odd, 29), row
	h.rows++
	if h.rows == max(h.nextMark, firstMark) {
		h.marks, h.nextMark = append(h.marks, h.sum), h.rows+h.rows/firstMark
	}
}

// Originals returns, for each run, the place of another that has its rows too, or −1.
// Of runs that are alike, the longest is the original, or else the first.
func Originals(runs []Run) []int {
	longestFirst := linalg.Indices(len(runs))
	slices.SortStableFunc(longestFirst, func(a, b int) int { return cmp.Compare(runs[b].Pairs, runs[a].Pairs) })
	// Only a run's last mark is ever looked up, so no other need be kept.
	owners := map[uint64]int{}
	for _, run := range runs {
		if marks := run.Fingerprint; len(marks) > 0 {
			owners[marks[len(marks)-1]] = -1
		}
	}
	originals := slices.Repeat([]int{-1}, len(runs))
	for _, i := range longestFirst {
		marks := runs[i].Fingerprint
		if len(marks) > 0 {
			originals[i] = owners[marks[len(marks)-1]]
		}
		for _, mark := range marks {
			if owner, wanted := owners[mark]; wanted && owner < 0 {
				owners[mark] = i
			}
		}
	}
	return originals
}

// Repeats returns, for each run, the place of another of the same plant that has its rows too, or −1.
func Repeats(runs []Run) []int {
	places := map[string][]int{}
	for i, run := range runs {
		places[run.Plant] = append(places[run.Plant], i)
	}
	repeats := slices.Repeat([]int{-1}, len(runs))
	for _, own := range places {
		picked := make([]Run, len(own))
		for i, place := range own {
			picked[i] = runs[place]
		}
		for i, original := range Originals(picked) {
			if original >= 0 {
				repeats[own[i]] = own[original]
			}
		}
	}
	return repeats
}

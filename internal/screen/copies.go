package screen

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// firstMark is how many rows two runs must share before that is no accident.
const firstMark = 8

// Fingerprint tells whether a run's rows are in another. A row that repeats the one before does not count,
// since runs that start at rest all begin alike.
type Fingerprint struct {
	// Starts are the hashes of ever longer beginnings, the last of which covers at least eight ninths of the run.
	Starts Hashes `json:"starts"`
	// Sketch holds, in order, the least hashes of shingleRows consecutive rows. It finds runs that start elsewhere.
	Sketch Hashes `json:"sketch"`
	// Ends holds the hashes of its first and last stretch of so many rows, and Rows counts all that differ from the one
	// before.
	Ends Hashes `json:"ends,omitempty"`
	Rows int    `json:"rows,omitzero"`
}

const shingleRows, sketchSize = 16, 32

// liesIn reports whether the sketch's stretches are in another sketch, as far as that one keeps them.
func (f Fingerprint) liesIn(other Fingerprint) bool {
	const fewestShared, sharedShare = 3, 0.9
	tried, shared := 0, 0
	for _, hash := range f.Sketch {
		at, found := slices.BinarySearch(other.Sketch, hash)
		if at < sketchSize {
			tried++
		}
		if found {
			shared++
		}
	}
	return shared >= fewestShared && float64(shared) >= sharedShare*float64(tried)
}

// Hashes are written in base 64, which a reader of JSON cannot round.
type Hashes []uint64

// MarshalText writes them in base 64.
func (f Hashes) MarshalText() ([]byte, error) {
	packed, err := binary.Append(nil, binary.BigEndian, []uint64(f))
	return base64.StdEncoding.AppendEncode(nil, packed), err
}

// UnmarshalText reads what MarshalText writes.
func (f *Hashes) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	*f = make(Hashes, len(packed)/8)
	_, err = binary.Decode(packed, binary.BigEndian, []uint64(*f))
	return err
}

type hasher struct {
	marks        Fingerprint
	sum, lastRow uint64
	// first and latest are the hashes of stretches, which at a run's start are shorter.
	first, latest  uint64
	rows, nextMark int
	// sums holds the latest values of sum, which is a polynomial in the rows' hashes.
	sums [shingleRows]uint64
}

const odd = 0x9e3779b97f4a7c15

var oddPerShingle = new(big.Int).Exp(new(big.Int).SetUint64(odd), big.NewInt(shingleRows),
	new(big.Int).Lsh(big.NewInt(1), 64)).Uint64()

// mix spreads every bit of a hash over the others.
func mix(hash uint64) uint64 {
	high, low := bits.Mul64(hash^odd, odd)
	return high ^ low
}

func (h *hasher) sketch(hash uint64) {
	kept := h.marks.Sketch
	if len(kept) == sketchSize && hash >= kept[sketchSize-1] {
		return
	}
	if at, found := slices.BinarySearch(kept, hash); !found {
		h.marks.Sketch = slices.Insert(kept[:min(len(kept), sketchSize-1)], at, hash)
	}
}

func (h *hasher) add(values []float64) {
	var row uint64
	for _, v := range values {
		row = bits.RotateLeft64(row, 7) + math.Float64bits(v)*odd
	}
	if row == h.lastRow {
		return
	}
	h.sum, h.lastRow = h.sum*odd+mix(row), row
	earlier := &h.sums[h.rows%shingleRows]
	h.rows++
	if h.latest = mix(h.sum - *earlier*oddPerShingle); h.rows <= shingleRows {
		h.first = h.latest
	}
	if h.rows >= shingleRows {
		h.sketch(h.latest)
	}
	*earlier = h.sum
	if h.rows == max(h.nextMark, firstMark) {
		h.marks.Starts, h.nextMark = append(h.marks.Starts, h.sum), h.rows+h.rows/firstMark
	}
}

func (h *hasher) fingerprint() Fingerprint {
	return Fingerprint{h.marks.Starts, h.marks.Sketch, Hashes{h.first, h.latest}, h.rows}
}

// Originals returns, for each run, the place of another that has its rows too, or −1.
// Of runs that are alike, the longest is the original, or else the first.
func Originals(runs []Run) []int {
	longestFirst := linalg.Indices(len(runs))
	slices.SortStableFunc(longestFirst, func(a, b int) int { return cmp.Compare(runs[b].Pairs, runs[a].Pairs) })
	// Only a run's last start and its least shingle are ever looked up, so no other need be kept.
	keys := func(f Fingerprint) []uint64 {
		return slices.Concat(f.Starts[max(len(f.Starts)-1, 0):], f.Sketch[:min(len(f.Sketch), 1)])
	}
	owners := map[uint64]int{}
	for _, run := range runs {
		for _, key := range keys(run.Fingerprint) {
			owners[key] = -1
		}
	}
	originals := slices.Repeat([]int{-1}, len(runs))
	for _, i := range longestFirst {
		own := runs[i].Fingerprint
		for k, key := range keys(own) {
			if owner := owners[key]; owner >= 0 && originals[i] < 0 && (k == 0 || own.liesIn(runs[owner].Fingerprint)) {
				originals[i] = owner
			}
		}
		for _, hash := range slices.Concat(own.Starts, own.Sketch) {
			if owner, wanted := owners[hash]; wanted && owner < 0 && originals[i] < 0 {
				owners[hash] = i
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

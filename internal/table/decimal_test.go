package table

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kindred/kindred/internal/mattest"
)

// checkDecimal tries both readers on the start of a text, and returns how much the one in Go read.
func checkDecimal(t *testing.T, text string) (length int) {
	expect := func(got float64, length int) {
		if want, err := strconv.ParseFloat(text[:length], 64); err != nil || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%q gave %g of length %d, but strconv gives %g and %v", text, got, length, want, err)
		}
	}
	// Digits before the cell must not count.
	padded, values := slices.Concat(bytes.Repeat([]byte{'7'}, margin), []byte(text), padding[:]), []float64{0}
	if count, next := decimals(padded, margin, margin+len(text), ',', []int{0}, values); count > 0 {
		expect(values[0], next-1-margin)
	}
	got, length := (*window)(padded[margin:]).decimal()
	if length > 0 {
		expect(got, length)
	}
	return length
}

func TestDecimalsAreBitEqualToStrconv(t *testing.T) {
	rng := mattest.Seeded(1)
	for range 50_000 {
		v := rng.NormFloat64() * math.Pow(10, float64(rng.IntN(26)-7))
		// The point halfway to the next float is the hardest to round.
		tie := new(big.Float).SetPrec(80).SetFloat64(v)
		tie.Add(tie, big.NewFloat(math.Nextafter(v, 0))).Quo(tie, big.NewFloat(2))
		for _, text := range []string{strconv.FormatFloat(v, 'g', -1, 64), strconv.FormatFloat(v, 'f', rng.IntN(22), 64),
			strconv.FormatFloat(v, 'E', rng.IntN(19), 64), tie.Text('g', 19), tie.Text('g', 16+rng.IntN(4))} {
			if len(text) >= len(padding) {
				continue
			}
			if checkDecimal(t, text) != len(text) || checkDecimal(t, text+",12345678") != len(text) {
				t.Fatalf("%q was not read whole", text)
			}
		}
	}
}

func FuzzDecimal(f *testing.F) {
	for _, seed := range []string{"", "-", ".", "-0", "0.", ".5", "1e", "1e999", "1.5e-07", "1e+", "-.e+1",
		"1.2.3", "9007199254740993",
		"0.9999999999999999999,", "18446744073709551616", "0.1234567\xff9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkDecimal(t, text) })
}

func TestWholeLinesOfDecimalsAreBitEqualToStrconv(t *testing.T) { checkWholeLines(t) }

// scrambled returns up to 17 bytes that are mostly digits, and otherwise their neighbours.
func scrambled(rng *rand.Rand) string {
	const letters = "00112233445566778899999999..--/:,\xb0"
	cell := make([]byte, rng.IntN(18))
	for i := range cell {
		cell[i] = letters[rng.IntN(len(letters))]
	}
	return string(cell)
}

// checkWholeLines returns the share of the cells that the vector kernels took.
func checkWholeLines(t *testing.T) float64 {
	rng, taken, all := mattest.Seeded(2), 0, 0
	odd := []string{"", "-", ".", "1.", "-.5", "1.2.3", "1-2", "--1", "1e5", "+1", " 1",
		"9007199254740993", "9223372036854775808",
		"0.00000000000000000000001", "1234567890123456789012345", "-0"}
	for range 20_000 {
		cells, digits := make([]string, 1+rng.IntN(20)), rng.IntN(20)
		slots, values := rng.Perm(len(cells)), make([]float64, len(cells))
		for i := range cells {
			cells[i] = strconv.FormatFloat(rng.NormFloat64()*math.Pow10(rng.IntN(4)), 'f', rng.IntN(digits+1), 64)
			if rng.IntN(40) == 0 {
				cells[i] = odd[rng.IntN(len(odd))]
			} else if rng.IntN(20) == 0 {
				cells[i] = scrambled(rng)
			} else if rng.IntN(60) == 0 {
				slots[i] = -1
			}
		}
		line := strings.Join(cells, ";")
		padded := slices.Concat(bytes.Repeat([]byte{'7'}, margin), []byte(line+"\n1;2;3"), padding[:])
		count, next := decimals(padded, margin, margin+len(line), ';', append(slots, 0, 0), values)
		if count > len(cells) || next-margin != len(strings.Join(cells[:count], ";"))+min(count, 1) {
			t.Fatalf("%q: %d cells end at %d", line, count, next-margin)
		}
		for i, cell := range cells[:count] {
			want, err := strconv.ParseFloat(cell, 64)
			if err != nil || math.Float64bits(values[slots[i]]) != math.Float64bits(want) {
				t.Fatalf("%q: cell %d gave %g", line, i, values[slots[i]])
			}
		}
		taken, all = taken+count, all+len(cells)
	}
	return float64(taken) / float64(all)
}

package table

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"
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
	for _, seed := range []string{"", "-", ".", "-0", "0.", ".5", "1e", "1e999", "1.5e-07", "1e+", "-.e+1", "1.2.3", "9007199254740993",
		"0.9999999999999999999,", "18446744073709551616", "0.1234567\xff9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkDecimal(t, text) })
}

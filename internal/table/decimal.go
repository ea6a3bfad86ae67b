package table

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// window is the text from a cell on. Its fixed size spares the checks of bounds.
type window [margin]byte

// exactPowers are the powers of ten that float64 holds exactly.
var exactPowers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14,
	1e15, 1e16, 1e17, 1e18, 1e19,
	1e20, 1e21, 1e22}

var wholePowers = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

const eachByte = 0x0101010101010101

// word returns eight bytes, with each digit replaced by its value.
func (w *window) word(at uint) uint64 { return binary.LittleEndian.Uint64(w[at&31:]) ^ '0'*eachByte }

// digitBits returns eight times the number of digits that a word starts with.
func digitBits(word uint64) uint {
	return uint(bits.TrailingZeros64((word|(word+6*eachByte))&(0xf0*eachByte))) &^ 7
}

// valueOf returns the number that eight digits spell.
func valueOf(word uint64) uint64 {
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// leadingValue is valueOf for the digits in a word's first bits, of which there are fewer than 64.
func leadingValue(word uint64, size uint) uint64 { return valueOf(word << 8 << ((56 - size) & 63)) }

// decimal reads a number of usable size at the start, to the same bits as strconv.ParseFloat.
// It returns the number's length, or 0 if there is none.
func (w *window) decimal() (float64, int) {
	// Signs come at random, so a branch on them would be mispredicted.
	var at uint
	if w[0] == '-' {
		at = 1
	}
	sign, word := uint64(at)<<63, w.word(at)
	before := digitBits(word)
	if before == 64 {
		return w.byStrconv()
	}
	if w[(at+before/8)&31] == '.' {
		at++
		later := ^uint64(0) << (before & 63)
		word = word&^later | w.word(at)&later
	}
	var whole uint64
	var digits uint
	size := digitBits(word)
	for ; size == 64 && digits < 16; size = digitBits(word) {
		whole, digits = whole*1e8+valueOf(word), digits+8
		word = w.word(at + digits)
	}
	// Nineteen digits fit, after any zeros in front.
	if size == 64 || whole >= wholePowers[19-size/8&7] {
		return w.byStrconv()
	}
	whole, digits = whole*wholePowers[size/8&7]+leadingValue(word, size), digits+size/8
	end, decimals := at+digits, int(digits-before/8)
	if w[end&31]|0x20 == 'e' {
		exponent, signed := w.word(end+2), w[end&31+1]
		size = digitBits(exponent)
		end += 2 + size/8
		if signed != '-' && signed != '+' || size == 0 || size > 24 {
			return w.byStrconv()
		}
		// The minus comes two after the plus.
		decimals += int(leadingValue(exponent, size)) * (int(signed) - '+' - 1)
	}
	if digits > 0 && uint(decimals) < uint(len(exactPowers)) {
		if value, sure := quotient(whole, exactPowers[decimals], digits); sure {
			return math.Float64frombits(math.Float64bits(value) | sign), int(end)
		}
	}
	return w.byStrconv()
}

// nudges move the rest of a quotient by far more than its error. If both round alike, so does the truth.
var nudges = [2]float64{1 + 0x1p-40, 1 - 0x1p-40}

// quotient returns whole/power, and whether it is sure to be correctly rounded.
func quotient(whole uint64, power float64, digits uint) (float64, bool) {
	if digits <= 15 {
		return float64(int64(whole)) / power, true
	}
	// The remainder of the leading bits is exact, so only a near tie is in doubt.
	spare := uint(bits.Len64(whole>>53)) & 15
	high, low := float64(int64(whole>>spare))*float64(int64(1)<<spare), float64(int64(whole&(1<<spare-1)))
	leading := high / power
	rest := (math.FMA(-leading, power, high) + low) / power
	value := leading + float64(rest*nudges[0])
	return value, value == leading+float64(rest*nudges[1])
}

func (w *window) byStrconv() (float64, int) {
	for end, c := range w {
		if c-'0' <= 9 || c == '.' || c == '-' || c == '+' || c|0x20 == 'e' {
			continue
		}
		if value, err := strconv.ParseFloat(string(w[:end]), 64); err == nil && math.Abs(value) <= LargestValue {
			return value, end
		}
		break
	}
	return 0, 0
}

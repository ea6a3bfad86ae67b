package export

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unicode/utf16"

	"github.com/kindred/kindred/internal/linalg"
)

// The types of elements and the classes of arrays in a level 5 MAT-file.
const (
	typeInt8, typeInt32, typeUint32, typeDouble, typeMatrix, typeUTF16 = 1, 5, 6, 9, 14, 17
	classCell, classChar, classDouble                                  = 1, 4, 6
)

var order = binary.LittleEndian

func words32(values ...int) (data []byte) {
	for _, v := range values {
		data = order.AppendUint32(data, uint32(v))
	}
	return data
}

// element is a type and a length, and then data padded to eight bytes.
func element(kind int, data []byte) []byte {
	return slices.Concat(words32(kind, len(data)), data, make([]byte, -len(data)&7))
}

func variable(name string, class, rows, cols int, content []byte) []byte {
	return element(typeMatrix,
		slices.Concat(element(typeUint32, words32(class, 0)), element(typeInt32, words32(rows, cols)),
			element(typeInt8, []byte(name)), content))
}

func doubles(name string, m linalg.Matrix) []byte {
	var data []byte
	for _, v := range m.T().Data {
		data = order.AppendUint64(data, math.Float64bits(v))
	}
	return variable(name, classDouble, m.Rows, m.Cols, element(typeDouble, data))
}

func cellOfTexts(l list) []byte {
	var cells []byte
	for _, item := range l.items {
		var data []byte
		for _, r := range item {
			// Readers disagree on how long a character is that takes two units.
			if utf16.RuneLen(r) != 1 {
				r = '\ufffd'
			}
			data = order.AppendUint16(data, uint16(r))
		}
		cells = append(cells, variable("", classChar, 1, len(data)/2, element(typeUTF16, data))...)
	}
	return variable(l.name, classCell, 1, len(l.items), cells)
}

func writeMAT(b bundle) ([]byte, error) {
	const noSubsystem, version, littleEndian = "\x00\x00\x00\x00\x00\x00\x00\x00", "\x00\x01", "IM"
	file := fmt.Appendf(nil, "%-116s%s", "MATLAB 5.0 MAT-file, written by Kindred", noSubsystem+version+littleEndian)
	file = append(file, doubles("dt", linalg.Shaped(1, 1, []float64{b.dt}))...)
	for _, a := range b.arrays {
		file = append(file, doubles(a.name, a.values)...)
	}
	for _, l := range b.lists {
		file = append(file, cellOfTexts(l)...)
	}
	return file, nil
}

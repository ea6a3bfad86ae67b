package table

import "bytes"

// plainFormat is what the fused path knows of a table. It does not change while rows are read.
type plainFormat struct {
	separator byte
	// slots holds each column's place among the values, or −1. unparsed lists the columns with −1.
	slots, unparsed []int
}

// plainRow is a line that the fused path has read: its values, and the cells of its unparsed columns.
type plainRow struct {
	values []float64
	cells  [][]byte
}

// margin is how many bytes may be read on either side of a line.
const margin = 64

// padding goes before and after lines, and starts with the line feed that ends the last.
var padding = window{'\n'}

// parse splits the line text[at:end], which has margins and a line feed after it, and parses its wanted
// cells in one pass. It reports false for anything unusual, which the general path then reads from the start.
func (f *plainFormat) parse(text []byte, at, end int, row plainRow) bool {
	if c := text[at]; c == '#' || c == '%' || c == '/' || c == ' ' {
		return false
	}
	// A line whose cells keep failing the vector kernels, as with exponents, is no longer offered to them.
	const patience = 2
	slots, cells, failures := f.slots, row.cells[:0], 0
	for len(slots) > 0 && at <= end {
		if slots[0] >= 0 {
			if failures < patience {
				count, next := decimals(text, at, end, f.separator, slots, row.values)
				failures++
				if count > 0 {
					slots, at, failures = slots[count:], next, 0
					continue
				}
			}
			value, size := (*window)(text[at:]).decimal()
			row.values[slots[0]], at = value, at+size
			if size == 0 || at < end && text[at] != f.separator {
				return false
			}
		} else {
			start := at
			for ; at < end && text[at] != f.separator; at++ {
				if text[at] == '"' {
					return false
				}
			}
			cells = append(cells, bytes.TrimSpace(text[start:at]))
		}
		slots, at = slots[1:], at+1
	}
	return len(slots) == 0 && at == end+1
}

// withMargins returns the text about an ended line, and the line's place in it.
// Most have margins where they were read, and need no copy.
func (t *Table) withMargins(line []byte) (text []byte, at int) {
	text = t.lines.buffer
	at = cap(text) - cap(line)
	if at < margin || at+len(line)+margin > len(text) || &text[at] != &line[0] {
		t.padded = append(append(append(t.padded[:0], padding[:]...), line...), padding[:]...)
		return t.padded, margin
	}
	text[at+len(line)] = '\n'
	return text, at
}

// takePlain reports whether the fused path has left a line in t.values and t.cells.
func (t *Table) takePlain(l *line) bool {
	row := l.parsed
	if row != nil {
		copy(t.values, row.values)
	} else {
		if !t.plain || !l.ended {
			return false
		}
		row = &t.row
		if text, at := t.withMargins(l.text); !t.plainFormat.parse(text, at, at+len(l.text), *row) {
			return false
		}
	}
	t.cells = t.cells[:len(t.Columns)]
	for i, column := range t.unparsed {
		t.cells[column] = row.cells[i]
	}
	return true
}

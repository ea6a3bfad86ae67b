package table

import "slices"

// body is what the rows of numbers look like.
type body struct {
	// width is the usual number of cells, and filled that without trailing empty ones.
	width, filled int
	// numeric holds the columns of numbers.
	numeric        []int
	startsWithText bool
	// counted says that the first column counts the rows.
	counted bool
	// numbers and words count the cells seen, by which separators are compared.
	numbers, words int
}

func countKind(cells [][]byte, kind cellKind) (count int) {
	for _, cell := range cells {
		if kindOf(cell) == kind {
			count++
		}
	}
	return count
}

// lastRows returns the last run of lines that hold numbers, latest first. Titles are furthest from there.
func lastRows(sample []line, separator byte) (rows [][][]byte, err error) {
	const most, footers = 8, 5
	skipped := 0
	for i, l := range slices.Backward(sample) {
		if l.commented() && i > 0 && !sample[i-1].commented() || !l.ended && len(sample) > 2 {
			continue
		}
		cells, err := split(nil, l.text, separator)
		if err == errTooWide {
			return nil, err
		}
		if slices.ContainsFunc(cells, func(cell []byte) bool { return kindOf(cell) == number }) {
			rows = append(rows, cells)
		} else {
			skipped++
			if len(rows) > 0 && i < len(sample)/2 || len(rows) > 2 || skipped > footers && len(rows) > 0 {
				break
			}
		}
		if len(rows) == most {
			break
		}
	}
	return rows, nil
}

func commonest(values []int) (value int) {
	counts := map[int]int{}
	for _, v := range values {
		counts[v]++
		if counts[v] > counts[value] {
			value = v
		}
	}
	return value
}

func bodyOf(rows [][][]byte) body {
	var widths []int
	for _, row := range rows {
		widths = append(widths, len(row))
	}
	b := body{width: commonest(widths), counted: len(rows) > 1}
	rows = slices.DeleteFunc(rows, func(row [][]byte) bool { return len(row) != b.width })
	for column := range b.width {
		var counts [text + 1]int
		for _, row := range rows {
			counts[kindOf(row[column])]++
		}
		if counts[number] > 0 && counts[number] >= counts[text] {
			b.numeric = append(b.numeric, column)
		}
		if counts[missing] < len(rows) {
			b.filled = column + 1
		}
		b.startsWithText = b.startsWithText || column == 0 && counts[text] > counts[number]
		b.numbers, b.words = b.numbers+counts[number], b.words+counts[text]
	}
	for i := 1; i < len(rows); i++ {
		later, _ := parseWith('.', string(rows[i-1][0]))
		earlier, _ := parseWith('.', string(rows[i][0]))
		b.counted = b.counted && later == earlier+1
	}
	return b
}

// inNumeric returns a line's cells in the columns of numbers.
func (b body) inNumeric(cells [][]byte) (picked [][]byte) {
	for _, column := range b.numeric {
		if column < len(cells) {
			picked = append(picked, cells[column])
		}
	}
	return picked
}

// holdsData reports whether a line has numbers, and no words, where the rows have numbers.
func (b body) holdsData(cells [][]byte) bool {
	picked := b.inNumeric(cells)
	return len(picked) == len(b.numeric) && countKind(picked, text) == 0 && countKind(picked, number) > 0
}

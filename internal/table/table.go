// Package table reads the text of a log as a header and rows of cells, in
// bounded memory. It knows how tools save tables, and nothing of what the columns mean.
//
// How a file is laid out is decided once, from its first lines. A later row that
// does not fit that is an error, never a second guess.
package table

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/fault"
)

const (
	// MaxColumns is the most cells in a row.
	MaxColumns = 20_000
	// LargestValue is the largest that Next parses, which leaves room to sum squares.
	LargestValue = 1e100
)

// Shape is how a file turned out to be laid out.
type Shape struct {
	Gzip bool
	// Separator is a space for columns aligned with spaces.
	Separator    byte
	DecimalComma bool
	// HeaderLine and UnitLine count from 1, and are 0 for none.
	HeaderLine, UnitLine int
	// Labelled says that there is no header, since each value follows its label.
	Labelled bool
}

// Table is a log being read.
type Table struct {
	Shape
	// Columns are the names in the header, or else c1, c2, …. Units has an entry for each.
	Columns, Units []string
	// Dts is nil, or has the sample time in seconds that the file's settings state for each column, or 0.
	Dts []float64
	// AfterSettings says that the latest row starts a segment, whose clock may run on from the last.
	AfterSettings bool
	// Garbled counts the lines, after the first row of a labelled log, that were part of no row.
	Garbled int
	// AfterBreak says that rows may be missing before the latest: the header came again, or a row is commented out.
	AfterBreak bool
	// CutLine is the number of a last line that was dropped because it is cut off, or 0.
	CutLine int
	// FooterLine is the first of the totals or remarks after the last row, or 0.
	FooterLine int

	numbers
	lines *lineReader
	body  body
	live  bool
	// mayHaveFooter says that a line which starts with a word is unlike the rows, and that lines may be read ahead.
	mayHaveFooter bool
	// heading holds the lines of the header and its units, and opening the rows that were sampled.
	heading, opening []line
	// settings holds the labels of the other lines before the rows.
	settings []string
	labelled *labelled
	line     int
	cells    [][]byte
	values   []float64
	// plain says that the fused path can serve, with the rest as its room.
	plain bool
	plainFormat
	row    plainRow
	padded []byte
}

// Open reads up to the first row. If several lines could be the header, it prefers one that suits.
func Open(source io.Reader, format Format, suits func(columns []string) bool) (*Table, error) {
	lines, err := newLineReader(source, format)
	if err != nil {
		return nil, err
	}
	sample, err := lines.sample(format.SkipRows, func(sofar []line) bool {
		if !format.Live {
			return false
		}
		if layout := labelledIn(sofar); layout != nil {
			labels, _ := layout.columns()
			return suits(labels) || len(sofar) > 20
		}
		best, err := bestReading(sofar, format, suits)
		return err == nil && (suits(best.columns) && len(sofar) > best.first+1 || len(sofar) > best.first+20)
	})
	if err != nil {
		return nil, err
	}
	best, err := bestReading(sample, format, suits)
	if err != nil || !suits(best.columns) {
		if t := openLabelled(lines, sample, format); t != nil {
			return t, nil
		}
	}
	if err != nil {
		return nil, err
	}
	t := &Table{
		Shape: Shape{Gzip: lines.gzip, Separator: best.separator}, lines: lines, body: best.body, live: format.Live,
		opening: sample[best.first:],
	}
	t.Columns, t.Units, lines.held = best.columns, make([]string, len(best.columns)), t.opening
	if best.header >= 0 {
		t.HeaderLine, t.heading = sample[best.header].number, []line{sample[best.header]}
	}
	if best.units >= 0 {
		t.UnitLine, t.heading = sample[best.units].number, append(t.heading, sample[best.units])
		copy(t.Units, best.unitsOf(sample[best.units]))
	}
	t.opening = withoutFooter(t.opening, t.Separator)
	t.numbers = newNumbers(format, t.Separator, t.opening)
	t.DecimalComma = t.mark == ','
	if len(t.opening) > 0 {
		t.mayHaveFooter = !t.live && !t.opening[0].likeFooter(t.Separator)
		t.readSettings(sample[:best.first])
	}
	t.Parse(nil)
	return t, nil
}

// Opening returns the cells of up to so many of the first rows, whatever has been read since.
func (t *Table) Opening(most int) (rows [][][]byte) {
	ahead := lineReader{held: t.opening, scanner: bufio.NewScanner(bytes.NewReader(nil))}
	for len(rows) < most && len(ahead.held) > 0 {
		var cells [][]byte
		if t.labelled != nil {
			found, _ := t.labelled.nextRecord(ahead.next)
			cells = found.cells
		} else if l, _ := ahead.next(); !l.commented() && !slices.Contains(t.settings, string(labelOf(l.text, t.Separator))) {
			cells, _ = split(nil, l.text, t.Separator)
		}
		if len(cells) >= min(max(t.body.width, 1), len(t.Columns)) {
			rows = append(rows, append(cells, make([][]byte, max(0, len(t.Columns)-len(cells)))...))
		}
	}
	return rows
}

// Parse names distinct columns that must hold numbers. It returns the slice in which Next
// leaves their values, with NaN for a missing one. Their cells then mean nothing, unless they are also wanted as text.
func (t *Table) Parse(columns []int, asText ...int) []float64 {
	t.slots, t.values = slices.Repeat([]int{-1}, len(t.Columns)), make([]float64, len(columns))
	for slot, column := range columns {
		t.slots[column] = slot
	}
	t.separator, t.unparsed = t.Separator, nil
	for column, slot := range t.slots {
		if slot < 0 {
			t.unparsed = append(t.unparsed, column)
		}
	}
	t.row = plainRow{t.values, make([][]byte, len(t.unparsed))}
	t.cells, t.plain = make([][]byte, len(t.Columns)), t.Separator != ' ' && !t.Labelled &&
		!t.DecimalComma && t.missingWords == nil &&
		!slices.ContainsFunc(asText, func(column int) bool { return slices.Contains(columns, column) })
	return t.values
}

func (t *Table) parseCells() error {
	for column, slot := range t.slots {
		if ok := true; slot >= 0 {
			if t.values[slot], ok = t.Number(t.cells[column]); !ok || math.Abs(t.values[slot]) > LargestValue {
				return fault.InRow(t.line, ", column %q: %.40q is not a usable number; %s",
					t.Columns[column], t.cells[column], advice(t.cells[column]))
			}
		}
	}
	return nil
}

// Line returns the number of the line last read, from 1.
func (t *Table) Line() int { return t.line }

// Next returns a cell for each column of the next row, which the call after it overwrites, or io.EOF.
func (t *Table) Next() ([][]byte, error) {
	if t.labelled != nil {
		return t.nextLabelled()
	}
	for t.AfterBreak, t.AfterSettings = false, false; ; {
		l, err := t.nextFilled()
		if err != nil {
			return nil, err
		}
		t.line = l.number
		if slices.ContainsFunc(t.heading, func(h line) bool { return bytes.Equal(h.text, l.text) }) {
			t.AfterBreak = t.AfterBreak || !t.AfterSettings
			continue
		}
		if t.settings != nil {
			if isSetting, err := t.isSetting(l); err != nil {
				return nil, err
			} else if isSetting {
				t.AfterSettings = true
				continue
			}
		}
		if t.mayHaveFooter && l.likeFooter(t.Separator) {
			var ended bool
			if l, ended, err = t.endsInFooter(l); ended || err != nil {
				return nil, cmp.Or(err, io.EOF)
			}
		}
		if t.takePlain(l) {
			return t.cells, nil
		}
		isRow, err := t.take(*l)
		if err != nil {
			return nil, fault.InRow(t.line, "%v", err)
		}
		if isRow {
			return t.cells, t.parseCells()
		}
	}
}

func (t *Table) nextFilled() (*line, error) {
	for {
		if l, err := t.lines.next(); err != nil || !l.blank() {
			return l, err
		}
	}
}

// take splits a line into t.cells, and reports whether it is a row. An error follows the line's number.
func (t *Table) take(l line) (bool, error) {
	if l.commented() {
		cells, _ := split(nil, l.uncommented(), t.Separator)
		if isRow := len(cells) >= t.body.width && t.body.holdsData(cells); !isRow || !t.body.startsWithText {
			t.AfterBreak = t.AfterBreak || isRow
			return false, nil
		}
	}
	l, err := t.splitWhole(l)
	if !l.ended && (err != nil || t.cutOff()) {
		t.CutLine = l.number
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf(": %w", err)
	}
	return true, t.fitToColumns()
}

// splitWhole splits a line, with those after it that a quoted cell runs on to.
func (t *Table) splitWhole(l line) (line, error) {
	const mostLines = 100
	for joined := 1; ; joined++ {
		var err error
		t.cells, err = split(t.cells[:0], l.text, t.Separator)
		if !errors.Is(err, errOpenQuote) || t.live || joined == mostLines ||
			len(l.text) > MaxLine {
			return l, err
		}
		l.text = append(slices.Clone(l.text), '\n')
		more, readErr := t.lines.next()
		if readErr != nil {
			// Several lines that a stray quote swallowed are no cut-off row.
			l.ended = l.ended || joined > 1
			return l, err
		}
		l.text, l.ended = append(l.text, more.text...), more.ended
	}
}

func (t *Table) fitToColumns() error {
	want, got := len(t.Columns), len(t.cells)
	if got == want {
		return nil
	}
	if got > want && len(trimmed(t.cells)) <= want {
		t.cells = t.cells[:want]
		return nil
	}
	if got < want && (got >= t.body.width && t.Separator != ' ' || !t.live && t.atLastRow()) {
		t.cells = append(t.cells, make([][]byte, want-got)...)
		return nil
	}
	return fmt.Errorf(" has %d cells, and the table has %d columns; mend the line, "+
		"or say how the file is laid out with [Files.Separator] and [Files.SkipRows]", got, want)
}

// atLastRow reads on, so it is for a row that is an error unless it is the last.
func (t *Table) atLastRow() bool {
	for i, cell := range t.cells {
		t.cells[i] = slices.Clone(cell)
	}
	_, err := t.nextFilled()
	return err == io.EOF
}

// cutOff judges a last line that has no line end. It is whole unless it lacks
// cells, or its last number is plainly shorter than any above it.
func (t *Table) cutOff() bool {
	if len(t.cells) < min(t.body.width, len(t.Columns)) {
		return true
	}
	last := len(t.cells) - 1
	if kindOf(t.cells[last]) == missing || !slices.Contains(t.body.numeric, last) {
		return false
	}
	if kindOf(t.cells[last]) == text {
		return unfinishedNumber.Match(t.cells[last])
	}
	digits, decimals := precisionOf(t.cells[last])
	fewestDigits, allDecimals := MaxLine, []int{}
	for _, l := range t.opening {
		if cells, _ := split(nil, l.text, t.Separator); l.ended && len(cells) > last && kindOf(cells[last]) == number {
			ownDigits, ownDecimals := precisionOf(cells[last])
			fewestDigits, allDecimals = min(fewestDigits, ownDigits), append(allDecimals, ownDecimals)
		}
	}
	const enough = 5
	return len(allDecimals) >= enough &&
		(digits <= fewestDigits-2 || decimals < allDecimals[0] && len(slices.Compact(allDecimals)) == 1)
}

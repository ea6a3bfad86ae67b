package formats

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/x448/float16"

	"github.com/kindred/kindred/internal/table"
	"github.com/kindred/kindred/internal/words"
)

// element is how an array stores a number. Its kind is NumPy's letter: f, i or u.
type element struct {
	kind  byte
	size  int
	order binary.ByteOrder
}

func (e element) valid() bool {
	return e.size == 2 || e.size == 4 || e.size == 8 || e.kind != 'f' && e.size == 1
}

func (e element) bits(data []byte) uint64 {
	switch e.size {
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(e.order.Uint16(data))
	case 4:
		return uint64(e.order.Uint32(data))
	}
	return e.order.Uint64(data)
}

func (e element) number(data []byte) float64 {
	switch bits, spare := e.bits(data), 64-8*e.size; {
	case e.kind == 'u':
		return float64(bits)
	case e.kind == 'i':
		return float64(int64(bits<<spare) >> spare)
	case e.size == 2:
		return float64(float16.Frombits(uint16(bits)).Float32())
	case e.size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	default:
		return math.Float64frombits(bits)
	}
}

// array is a variable of numbers, with at most two dimensions over 1.
type array struct {
	name       string
	rows, cols int
	at         func(row, col int) float64
	unit       string
	// origin is zero, or the instant since which the numbers are seconds.
	origin time.Time
}

// flatten returns the dimensions that are over 1, padded to two, and reports whether there are no more.
func flatten(shape []int) (rows, cols int, ok bool) {
	shape = append(slices.DeleteFunc(slices.Clone(shape), func(length int) bool { return length == 1 }), 1, 1)
	return shape[0], shape[1], len(shape) <= 4
}

// countOf returns the product of some dimensions, and reports whether it is within the limit.
func countOf(shape []int) (int, bool) {
	count := 1
	for _, length := range shape {
		if length < 0 || length > largestUnpacked || count*length > largestUnpacked {
			return 0, false
		}
		count *= length
	}
	return count, true
}

// workspace is the variables of a MAT or NumPy file.
type workspace struct {
	arrays []array
	// unread names those that are no arrays of real numbers, and advice says what to do about them.
	unread []string
	advice string
}

const anyLength = -1

// columnsOf returns the columns of the arrays that have a length, and the names of the other arrays.
func (w *workspace) columnsOf(length int) (columns []array, others []string) {
	for _, a := range w.arrays {
		if stored := a.at; a.rows != length && (length != anyLength || a.rows < a.cols) {
			a.rows, a.cols, a.at = a.cols, a.rows, func(row, col int) float64 { return stored(col, row) }
		}
		if a.rows != length && (length != anyLength || a.rows == 1) || len(columns)+a.cols > table.MaxColumns {
			others = append(others, a.name)
			continue
		}
		for col := range a.cols {
			column := a
			column.at = func(row, _ int) float64 { return a.at(row, col) }
			if a.name == "" {
				column.name = fmt.Sprint("c", col+1)
			} else if a.cols > 1 {
				column.name = fmt.Sprint(a.name, "_", col+1)
			}
			columns = append(columns, column)
		}
	}
	return columns, others
}

func namesOf(columns []array) []string {
	all := make([]string, len(columns))
	for i, column := range columns {
		all[i] = column.name
	}
	return all
}

// length returns the number of rows: that of arrays which suit, or else the one with the most numbers.
func (w *workspace) length(suits func([]string) bool) int {
	const mostTried = 100
	numbers := map[int]int{}
	for _, a := range w.arrays {
		if a.rows*a.cols > 1 {
			numbers[max(a.rows, a.cols)] += a.rows * a.cols
		}
	}
	lengths := slices.SortedFunc(maps.Keys(numbers), func(a, b int) int { return cmp.Or(numbers[b]-numbers[a], b-a) })
	for _, length := range lengths[:min(len(lengths), mostTried)] {
		if columns, _ := w.columnsOf(length); suits(namesOf(columns)) {
			return length
		}
	}
	return append(lengths, 0)[0]
}

// table sets the arrays of one length side by side, or all if no one length has those wanted.
// Time runs along an array's longer side.
func (w *workspace) table(format string, request Request) (Table, error) {
	t := &arrayTable{rows: w.length(request.Suits), missing: request.missingValues()}
	columns, others := w.columnsOf(t.rows)
	if all, rest := w.columnsOf(anyLength); !request.Suits(namesOf(columns)) && request.Suits(namesOf(all)) {
		columns, others, t.rows = all, rest, slices.MaxFunc(all, func(a, b array) int { return a.rows - b.rows }).rows
	}
	if t.rows == 0 || len(columns) == 0 {
		return nil, errors.New("it holds no vector or matrix of real numbers" + strings.TrimSuffix("; "+w.advice, "; "))
	}
	t.columns = columns
	t.header = Header{
		Names: namesOf(columns), Units: make([]string, len(columns)), Origins: map[int]time.Time{}, Format: format,
	}
	for i, column := range columns {
		t.header.Units[i], t.header.Lengths = column.unit, append(t.header.Lengths, column.rows)
		if !column.origin.IsZero() {
			t.header.Origins[i] = column.origin
		}
	}
	for _, a := range w.arrays {
		if label := a.name[strings.LastIndex(a.name, ".")+1:]; a.rows*a.cols == 1 && table.StatedDt(label, a.at(0, 0)) > 0 {
			t.header.Dts = slices.Repeat([]float64{table.StatedDt(label, a.at(0, 0))}, len(columns))
		}
	}
	others = append(others, w.unread...)
	if len(others) > 0 {
		t.header.Notes = []string{fmt.Sprintf("left out, as not of %d real numbers: %.300s", t.rows, words.List(others, 8))}
	}
	t.header.Advice = strings.Trim(strings.Join(append(t.header.Notes, w.advice), "; "), "; ")
	return t, nil
}

// arrayTable is columns in memory.
type arrayTable struct {
	header    Header
	columns   []array
	missing   []float64
	rows, row int
	selected  []int
	values    []float64
}

func (t *arrayTable) Header() Header { return t.header }

func (t *arrayTable) at(row, column int) float64 {
	if own := &t.columns[column]; row < own.rows {
		if value := own.at(row, 0); !slices.Contains(t.missing, value) {
			return value
		}
	}
	return math.NaN()
}

func (t *arrayTable) Opening(column int) []Cell {
	cells := make([]Cell, min(t.rows, openingRows))
	for row := range cells {
		cells[row] = Cell{Number: t.at(row, column), IsNumber: true}
	}
	return cells
}

func (t *arrayTable) Select(numbers, _ []int, _ int) []float64 {
	t.selected, t.values = numbers, make([]float64, len(numbers))
	return t.values
}

func (t *arrayTable) Next() (Row, error) {
	if t.row == t.rows {
		return Row{}, io.EOF
	}
	t.row++
	for i, column := range t.selected {
		t.values[i] = t.at(t.row-1, column)
		if err := usable(t.values[i], t.row, t.header.Names[column]); err != nil {
			return Row{}, err
		}
	}
	return Row{Line: t.row}, nil
}

func (t *arrayTable) Text(column int) []byte { return numberText(t.at(t.row-1, column)) }

func (t *arrayTable) Number(column int) (float64, bool) {
	value := t.at(t.row-1, column)
	return value, !math.IsInf(value, 0)
}

func (*arrayTable) Warnings() []string { return nil }
func (*arrayTable) Close()             {}

// readExactly takes memory only as the bytes come, since a size may be a lie.
func readExactly(source io.Reader, size int) ([]byte, error) {
	const small = 4 << 10
	data := bytes.NewBuffer(make([]byte, 0, min(size, small)))
	var err error
	if size <= small {
		_, err = io.ReadFull(source, data.Bytes()[:size])
	} else {
		_, err = io.CopyN(data, source, int64(size))
	}
	if err == io.EOF {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	return data.Bytes()[:size], nil
}

package formats

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/table"
	"github.com/kindred/kindred/internal/words"
)

func init() { register(openParquet, ".parquet") }

// parquetTable reads a page of each column in use at a time.
type parquetTable struct {
	header  Header
	columns []*parquetColumn
	// inUse starts with the columns whose numbers go to values.
	inUse     []*parquetColumn
	values    []float64
	rows, row int64
}

func openParquet(request Request) (Table, error) {
	// The library takes memory for the footer before it looks whether the file is that long.
	var tail [8]byte
	if _, err := request.File.ReadAt(tail[:], max(0, request.Size-int64(len(tail)))); err != nil ||
		int64(binary.LittleEndian.Uint32(tail[:])) > request.Size {
		return nil, damaged(errors.New("its footer is missing"))
	}
	file, err := parquet.OpenFile(request.File, request.Size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damaged(err)
	}
	t := &parquetTable{header: Header{Format: "Parquet", Origins: map[int]time.Time{}}, rows: file.NumRows()}
	var lists []string
	durations := durationsIn(file)
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		if leaf.MaxRepetitionLevel > 0 {
			lists = append(lists, path[0])
			continue
		}
		column := newParquetColumn(request, file, strings.Join(path, "."), leaf)
		column.tick = cmp.Or(column.tick, durations[column.name])
		if err := t.add(column); err != nil {
			return nil, err
		}
	}
	if len(t.columns) == 0 || len(t.columns) > table.MaxColumns {
		return nil, fmt.Errorf("it has %d columns that are no lists, and a log has from 1 to %d",
			len(t.columns), table.MaxColumns)
	}
	if lists != nil {
		t.header.Advice = "left out, as lists: " + words.List(slices.Compact(lists), 8)
		t.header.Notes = []string{t.header.Advice}
	}
	return t, nil
}

func (t *parquetTable) add(column *parquetColumn) error {
	unit := ""
	if column.tick > 0 {
		unit = "s"
	}
	if column.dated {
		// Instants count from the first, so that their fractions keep every digit.
		first, err := column.firstTicks()
		if err != nil {
			return err
		}
		column.origin, t.header.Origins[len(t.columns)] = first, instant(first, column.tick)
	}
	t.header.Names, t.header.Units, t.columns = append(t.header.Names, column.name), append(t.header.Units, unit),
		append(t.columns, column)
	return nil
}

func (t *parquetTable) Header() Header { return t.header }

func (t *parquetTable) Opening(column int) (cells []Cell) {
	ahead := *t.columns[column]
	defer ahead.close()
	// A fault here comes again when the rows are read.
	for len(cells) < openingRows && ahead.next() == nil {
		number, isNumber := ahead.number()
		cells = append(cells, Cell{slices.Clone(ahead.text()), number, isNumber})
	}
	return cells
}

func (t *parquetTable) Select(numbers, others []int, _ int) []float64 {
	t.inUse, t.values = nil, make([]float64, len(numbers))
	for _, column := range slices.Concat(numbers, others) {
		if !slices.Contains(t.inUse, t.columns[column]) {
			t.inUse = append(t.inUse, t.columns[column])
		}
	}
	return t.values
}

func (t *parquetTable) Next() (Row, error) {
	if t.row >= t.rows {
		return Row{}, io.EOF
	}
	t.row++
	values, unusable := t.values, -1
	for i, column := range t.inUse {
		column.at++
		if column.at >= len(column.numbers) {
			if err := column.refill(); err == io.EOF {
				return Row{}, damaged(io.ErrUnexpectedEOF)
			} else if err != nil {
				return Row{}, err
			}
		}
		if i < len(values) {
			value := column.numbers[column.at]
			values[i] = value
			if (value > table.LargestValue || value < -table.LargestValue) && unusable < 0 {
				unusable = i
			}
		}
	}
	if unusable >= 0 {
		column := t.inUse[unusable]
		if column.holdsText {
			return Row{}, fault.InRow(int(t.row), ", column %q: %.40q is not a number", column.name, column.text())
		}
		return Row{}, usable(values[unusable], int(t.row), column.name)
	}
	return Row{Line: int(t.row)}, nil
}

func (t *parquetTable) Text(column int) []byte            { return t.columns[column].text() }
func (t *parquetTable) Number(column int) (float64, bool) { return t.columns[column].number() }
func (*parquetTable) Warnings() []string                  { return nil }

func (t *parquetTable) Close() {
	for _, column := range t.inUse {
		column.close()
	}
}

// durationsIn returns the seconds in a unit of each column of durations, which Parquet keeps as plain integers and
// pandas notes apart.
func durationsIn(file *parquet.File) map[string]float64 {
	var notes struct {
		Columns []struct {
			Name string `json:"field_name"`
			Type string `json:"numpy_type"`
		} `json:"columns"`
	}
	text, _ := file.Lookup("pandas")
	_ = json.Unmarshal([]byte(text), &notes) // Other programs write no such notes.
	ticks := map[string]float64{}
	for _, column := range notes.Columns {
		if unit, isDuration := strings.CutPrefix(column.Type, "timedelta64["); isDuration {
			ticks[column.Name] = numpyTick[strings.TrimSuffix(unit, "]")]
		}
	}
	return ticks
}

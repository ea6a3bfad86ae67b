package table

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// Numbers returns the cells of a small file that holds a matrix, row after row.
func Numbers(source io.Reader) ([]float64, error) {
	t, err := Open(source, Format{}, func([]string) bool { return false })
	if err != nil {
		return nil, err
	}
	var values []float64
	for row := t.Parse(linalg.Indices(len(t.Columns))); ; values = append(values, row...) {
		switch _, err := t.Next(); {
		case err == io.EOF && t.CutLine > 0:
			return nil, fmt.Errorf("line %d is cut off", t.CutLine)
		case err == io.EOF && t.FooterLine > 0:
			return nil, fmt.Errorf("line %d starts with a word", t.FooterLine)
		case err == io.EOF:
			return values, nil
		case err != nil:
			return nil, err
		case slices.ContainsFunc(row, math.IsNaN):
			return nil, fmt.Errorf("line %d has a missing value", t.Line())
		}
	}
}

// Record is a row of text.
type Record struct {
	Line  int
	Cells []string
}

// Records returns the rows of a table of text, from the first that suits as its header, each as wide as that.
func Records(source io.Reader, encoding string, suits func(columns []string) bool) ([]Record, error) {
	lines, err := newLineReader(source, Format{Encoding: encoding})
	if err != nil {
		return nil, err
	}
	sample, err := lines.sample(0, func([]line) bool { return false })
	if err != nil {
		return nil, err
	}
	for i, l := range sample {
		for _, separator := range separators {
			if cells, _ := split(nil, l.uncommented(), separator.character); suits(texts(cells)) {
				lines.held = sample[i+1:]
				t := &Table{Shape: Shape{Separator: separator.character}, Columns: texts(cells), lines: lines, body: body{width: 1}}
				return t.records(Record{l.number, t.Columns})
			}
		}
	}
	return nil, nil
}

func (t *Table) records(header Record) ([]Record, error) {
	for all := []Record{header}; ; {
		cells, err := t.Next()
		if err == io.EOF {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, Record{t.Line(), texts(cells)})
	}
}

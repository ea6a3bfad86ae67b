package formats

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/kindred/kindred/internal/table"
	"github.com/kindred/kindred/internal/words"
)

var textExtensions = []string{".csv", ".tsv", ".lvm"}

// EncodingAdvice follows the name of something that is not text.
const EncodingAdvice = "is not UTF-8; name the file's encoding, as with [Files.Encoding] latin1"

// text is a delimited text file, as package table reads it.
type text struct {
	table   *table.Table
	cells   [][]byte
	opening [][][]byte
}

func openText(request Request) (Table, error) {
	opened, err := table.Open(request.Content, request.Text, request.Suits)
	if err != nil {
		return nil, err
	}
	return &text{table: opened}, nil
}

func (t *text) Header() Header {
	h := Header{Names: t.table.Columns, Units: t.table.Units, Dts: t.table.Dts, Format: "text", Shape: t.table.Shape}
	switch {
	case slices.ContainsFunc(h.Names, func(name string) bool { return !utf8.ValidString(name) }):
		h.Advice = "the header " + EncodingAdvice
	case h.Labelled:
		h.Format = "labelled values"
	case h.HeaderLine == 0:
		h.Advice = "no line passes for a header, so if one should, see [Files.SkipRows] and [Files.Separator]"
	case h.HeaderLine > 1 || len(h.Names) == 1:
		h.Advice = fmt.Sprintf("line %d is taken as the header, so if that is wrong, "+
			"see [Files.SkipRows] and [Files.Separator]",
			h.HeaderLine)
	}
	return h
}

func (t *text) Opening(column int) []Cell {
	if t.opening == nil {
		t.opening = t.table.Opening(openingRows)
	}
	cells := make([]Cell, len(t.opening))
	for i, row := range t.opening {
		cells[i].Text = row[column]
		cells[i].Number, cells[i].IsNumber = t.table.Number(row[column])
	}
	return cells
}

func (t *text) Select(numbers, others []int, cores int) []float64 {
	values := t.table.Parse(numbers, others...)
	t.table.Spread(cores)
	return values
}

func (t *text) Next() (_ Row, err error) {
	t.cells, err = t.table.Next()
	return Row{t.table.Line(), t.table.AfterBreak, t.table.AfterSettings}, err
}

func (t *text) Text(column int) []byte { return t.cells[column] }

func (t *text) Number(column int) (float64, bool) { return t.table.Number(t.cells[column]) }

func (t *text) Warnings() []string {
	if t.table.CutLine > 0 {
		return []string{"the last line is cut off, and was dropped"}
	}
	if t.table.FooterLine > 0 {
		return []string{"the lines after the last row start with words, and were left out"}
	}
	if t.table.Garbled > 0 {
		return []string{"left out, as unlike the rest: " + words.Count(t.table.Garbled, "line")}
	}
	return nil
}

func (t *text) Close() { t.table.Close() }

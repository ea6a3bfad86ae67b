package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var (
	errOpenQuote = errors.New("a quote opens and never closes")
	errTooWide   = fmt.Errorf("there are more than the limit of %d columns", MaxColumns)
)

// split appends a line's cells, without the spaces around them.
func split(cells [][]byte, text []byte, separator byte) ([][]byte, error) {
	if quotes := bytes.Count(text, []byte{'"'}); quotes > 0 {
		// Quotes that come in pairs and still leave a cell open are part of its text, as in `"Weg" s / m`.
		if quoted, err := splitQuoted(cells, text, separator); err != errOpenQuote || quotes%2 == 1 {
			return quoted, err
		}
	}
	parts := bytes.SplitSeq(text, []byte{separator})
	if separator == ' ' {
		parts = bytes.FieldsSeq(text)
	}
	for cell := range parts {
		if cells = append(cells, bytes.TrimSpace(cell)); len(cells) > MaxColumns {
			return nil, errTooWide
		}
	}
	return cells, nil
}

func splitQuoted(cells [][]byte, text []byte, separator byte) ([][]byte, error) {
	if bytes.Count(text, []byte{separator}) > 20*MaxColumns {
		return nil, errTooWide
	}
	reader := csv.NewReader(bytes.NewReader(append(slices.Clone(bytes.TrimRight(text, " ")), '\n')))
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = rune(separator), true, separator != '\t'
	record, err := reader.Read()
	if len(record) > MaxColumns {
		return nil, errTooWide
	}
	for _, cell := range record {
		cells = append(cells, bytes.TrimSpace([]byte(cell)))
	}
	// A cell that is still open has swallowed the line end.
	if err == nil && strings.HasSuffix(record[len(record)-1], "\n") {
		err = errOpenQuote
	}
	return cells, err
}

// trimmed drops the empty cells that trailing separators leave.
func trimmed(cells [][]byte) [][]byte {
	for len(cells) > 0 && len(cells[len(cells)-1]) == 0 {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func texts(cells [][]byte) []string {
	all := make([]string, len(cells))
	for i, cell := range cells {
		all[i] = string(cell)
	}
	return all
}

package linalg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/parallel"
)

// Rows is a matrix for JSON alone. Package json scans again what a MarshalJSON returns, which takes longer than writing it.
type Rows [][]float64

// RowsOf returns views of the rows.
func RowsOf(m Matrix) Rows {
	rows := make(Rows, m.Rows)
	for i := range rows {
		rows[i] = []float64{}
		if m.Cols > 0 {
			rows[i] = m.Row(i)
		}
	}
	return rows
}

// Matrix returns a copy.
func (r Rows) Matrix() Matrix {
	if len(r) == 0 {
		return Matrix{}
	}
	return Shaped(len(r), len(r[0]), slices.Concat(r...))
}

// Dense returns a copy, or nil if there are no entries.
func (r Rows) Dense() *mat.Dense {
	m := r.Matrix()
	if len(m.Data) == 0 {
		return nil
	}
	return mat.NewDense(m.Rows, m.Cols, m.Data)
}

// UnmarshalJSON reads a list of rows of equal length, from text that is valid JSON.
func (r *Rows) UnmarshalJSON(text []byte) error {
	var m Matrix
	if err := m.UnmarshalJSON(text); err != nil {
		return err
	}
	*r = RowsOf(m)
	return nil
}

// MarshalJSON writes a list of rows.
func (m Matrix) MarshalJSON() ([]byte, error) { return json.Marshal(RowsOf(m)) }

// UnmarshalJSON reads a list of rows of equal length, from text that is valid JSON.
func (m *Matrix) UnmarshalJSON(text []byte) error {
	// A band of so many entries is worth a goroutine.
	const bandEntries = 4096
	rows, cols, err := listedRows(text)
	*m = Matrix{Rows: len(rows), Cols: cols, Stride: cols}
	if err != nil || cols == 0 {
		return err
	}
	m.Data = make([]float64, m.Rows*cols)
	read := func(from, to int) error {
		for i := from; i < to; i++ {
			if _, err := appendNumbers(m.row(i)[:0], rows[i]); err != nil {
				return err
			}
		}
		return nil
	}
	bands := min(len(m.Data)/bandEntries, m.Rows)
	if bands < 2 {
		return read(0, m.Rows)
	}
	errs := make([]error, bands)
	parallel.Each(bands, func(band int) { errs[band] = read(band*m.Rows/bands, (band+1)*m.Rows/bands) })
	return cmp.Or(errs...)
}

// listedRows returns the text of each row, and how many entries they all have.
func listedRows(text []byte) (rows [][]byte, cols int, err error) {
	rest, err := listed(text)
	for len(rest) > 0 {
		end := bytes.IndexByte(rest, ']') + 1
		entries, err := listed(rest[:end])
		if err != nil {
			return nil, 0, err
		}
		count := bytes.Count(entries, []byte{','}) + min(len(entries), 1)
		if len(rows) > 0 && count != cols {
			return nil, 0, fmt.Errorf("row %d of a matrix has %d entries, and row 1 has %d", len(rows)+1, count, cols)
		}
		rows, cols, rest = append(rows, rest[:end]), count, bytes.TrimLeft(rest[end:], ", \t\r\n")
	}
	return rows, cols, err
}

var errNoList = errors.New("a list of numbers is expected, and something else is there")

// listed returns what stands between a list's brackets, or nil for null.
func listed(text []byte) ([]byte, error) {
	text = bytes.TrimSpace(text)
	if string(text) == "null" {
		return nil, nil
	}
	if len(text) < 2 || text[0] != '[' {
		return nil, errNoList
	}
	return bytes.TrimSpace(text[1 : len(text)-1]), nil
}

// appendNumbers is several times quicker than encoding/json, and a large model is nearly all numbers.
func appendNumbers(to []float64, list []byte) ([]float64, error) {
	entries, err := listed(list)
	if len(entries) == 0 {
		return to, err
	}
	first := len(to)
	for entry := range bytes.SplitSeq(entries, []byte{','}) {
		entry = bytes.TrimSpace(entry)
		value, err := strconv.ParseFloat(string(entry), 64)
		if err != nil {
			return to, fmt.Errorf("entry %d of a list of numbers is %.20s", len(to)-first+1, entry)
		}
		to = append(to, value)
	}
	return to, nil
}

// Vector is a list of numbers that refuses a JSON null among them, which
// encoding/json would read as 0.
type Vector []float64

// UnmarshalJSON reads a list of numbers.
func (v *Vector) UnmarshalJSON(text []byte) (err error) {
	if string(text) != "null" {
		*v, err = appendNumbers(Vector{}, text)
	}
	return err
}

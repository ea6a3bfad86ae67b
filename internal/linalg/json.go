package linalg

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Rows is a matrix for JSON alone.
// Package json scans again what a MarshalJSON returns, which takes longer than writing it.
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

// UnmarshalJSON reads a list of rows of equal length.
func (r *Rows) UnmarshalJSON(text []byte) error {
	err := unmarshalNumbers(text, (*[][]float64)(r))
	for i, row := range *r {
		if err == nil && len(row) != len((*r)[0]) {
			err = fmt.Errorf("row %d of a matrix has %d entries, and row 1 has %d", i+1, len(row), len((*r)[0]))
		}
	}
	return err
}

// MarshalJSON writes a list of rows.
func (m Matrix) MarshalJSON() ([]byte, error) { return json.Marshal(RowsOf(m)) }

// UnmarshalJSON reads a list of rows of equal length.
func (m *Matrix) UnmarshalJSON(text []byte) error {
	var rows Rows
	if err := rows.UnmarshalJSON(text); err != nil {
		return err
	}
	*m = rows.Matrix()
	return nil
}

// Vector is a list of numbers that refuses a JSON null among them, which
// encoding/json would read as 0.
type Vector []float64

// UnmarshalJSON reads a list of numbers.
func (v *Vector) UnmarshalJSON(text []byte) error { return unmarshalNumbers(text, (*[]float64)(v)) }

func unmarshalNumbers[List []float64 | [][]float64](text []byte, list *List) error {
	if at := bytes.Index(text, []byte("null")); at > 0 {
		before := text[bytes.LastIndexByte(text[:at], '[')+1 : at]
		return fmt.Errorf("entry %d of a list of numbers is null", bytes.Count(before, []byte{','})+1)
	}
	return json.Unmarshal(text, list)
}

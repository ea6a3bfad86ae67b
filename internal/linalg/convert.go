package linalg

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"
)

// Absent reports whether m is nil, a nil pointer or empty: gonum's methods
// panic on the first two, and it has no matrix without columns.
func Absent(m mat.Matrix) bool {
	if m == nil {
		return true
	}
	if v := reflect.ValueOf(m); v.Kind() == reflect.Pointer && v.IsNil() {
		return true
	}
	if transposed, ok := m.(mat.Transpose); ok {
		return Absent(transposed.Matrix)
	}
	rows, cols := m.Dims()
	return rows == 0 || cols == 0
}

// From copies a gonum matrix. An absent one gives a 0×0 matrix.
func From(a mat.Matrix) Matrix {
	if Absent(a) {
		return Matrix{}
	}
	if dense, ok := a.(*mat.Dense); ok {
		raw := dense.RawMatrix()
		return Matrix{raw.Rows, raw.Cols, raw.Stride, raw.Data}.Clone()
	}
	m := New(a.Dims())
	if symmetric, ok := a.(*mat.SymDense); ok {
		raw := symmetric.RawSymmetric()
		m.CopyT(Matrix{raw.N, raw.N, raw.Stride, raw.Data})
		m.mirrorLower()
		return m
	}
	for i := range m.Rows {
		mat.Row(m.Row(i), i, a)
	}
	return m
}

// Dense returns a copy as a gonum matrix, or nil if m has no entries.
func (m Matrix) Dense() *mat.Dense {
	if m.Rows == 0 || m.Cols == 0 {
		return nil
	}
	return mat.NewDense(m.Rows, m.Cols, m.Clone().Data)
}

// Sym returns the symmetric part of m as a gonum matrix, or nil if m has no entries.
func (m Matrix) Sym() *mat.SymDense {
	if m.Rows == 0 {
		return nil
	}
	return mat.NewSymDense(m.Rows, m.Clone().Symmetrize().Data)
}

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

// UnmarshalJSON is [Matrix.UnmarshalJSON].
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
	rest, err := listed(text)
	*m = Matrix{Data: make([]float64, 0, bytes.Count(rest, []byte{','})+min(len(rest), 1))}
	for ; len(rest) > 0 && err == nil; m.Rows++ {
		end, before := bytes.IndexByte(rest, ']')+1, len(m.Data)
		if end == 0 {
			return errNoList
		}
		m.Data, err = appendNumbers(m.Data, rest[:end])
		if m.Rows == 0 {
			m.Cols, m.Stride = len(m.Data), len(m.Data)
		} else if err == nil && len(m.Data)-before != m.Cols {
			return fmt.Errorf("row %d of a matrix has %d entries, and row 1 has %d", m.Rows+1, len(m.Data)-before, m.Cols)
		}
		rest = bytes.TrimLeft(rest[end:], ", \t\r\n")
	}
	if len(m.Data) == 0 {
		m.Data = nil
	}
	return err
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

// GobEncode writes only the entries of a view, and not the rest of what it views.
func (m Matrix) GobEncode() ([]byte, error) {
	return binary.Append(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(m.Rows)), uint64(m.Cols)), binary.LittleEndian,
		m.Clone().Data)
}

// GobDecode reads what GobEncode writes.
func (m *Matrix) GobDecode(wire []byte) error {
	entries := bytes.NewReader(wire)
	rows, rowsErr := binary.ReadUvarint(entries)
	cols, colsErr := binary.ReadUvarint(entries)
	if rowsErr != nil || colsErr != nil || rows|cols >= 1<<28 || 8*rows*cols != uint64(entries.Len()) {
		return errors.New("linalg: a matrix does not have the entries of its shape")
	}
	*m = New(int(rows), int(cols))
	return binary.Read(entries, binary.LittleEndian, m.Data)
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

package linalg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"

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
		m.MirrorLower()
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

// GobEncode writes only the entries of a view, and not the rest of what it views.
func (m Matrix) GobEncode() ([]byte, error) {
	return binary.Append(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(m.Rows)), uint64(m.Cols)),
		binary.LittleEndian,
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

package linalg

import "sync"

var spare = sync.Pool{New: func() any { return new([]float64) }}

// Borrow returns a matrix with any entries in it, and the function that gives it back.
func Borrow(rows, cols int) (Matrix, func()) {
	room := spare.Get().(*[]float64)
	if cap(*room) < rows*cols {
		*room = make([]float64, rows*cols)
	}
	return Shaped(rows, cols, (*room)[:rows*cols]), func() { spare.Put(room) }
}

package linalg

import "sync"

// Room hands out matrices for steps whose results are not kept. Their memory is used again while it is still in the
// cache, which is several times as quick as the collector's. A nil Room allocates, so its matrices may be kept.
type Room struct {
	data []float64
	used int
}

// Heap is the nil Room.
var Heap *Room

var spareRooms = sync.Pool{New: func() any { return new(Room) }}

// TakeRoom returns an empty one, for one goroutine.
func TakeRoom() *Room { return spareRooms.Get().(*Room) }

// RoomFor is TakeRoom for work on n×n matrices.
// Large ones do not stay in the cache, and get the Heap, which holds nothing back.
func RoomFor(n int) *Room {
	const largest = 160
	if n > largest {
		return Heap
	}
	return TakeRoom()
}

// Release ends the use of the room, and of all that it handed out.
func (r *Room) Release() {
	if r != nil {
		r.used = 0
		spareRooms.Put(r)
	}
}

// Borrow returns a matrix with any entries in it, and the function that gives it back.
func Borrow(rows, cols int) (Matrix, func()) {
	room := TakeRoom()
	return room.Unset(rows, cols), room.Release
}

// Mark is how full a Room was.
type Mark int

// Mark returns a mark for [Room.Rewind].
func (r *Room) Mark() Mark { return Mark(r.used) }

// Rewind ends the use of all that was handed out since the mark.
func (r *Room) Rewind(to Mark) { r.used = int(to) }

// Floats returns numbers with any values.
func (r *Room) Floats(count int) []float64 {
	if r == nil {
		return make([]float64, count)
	}
	// Each starts a cache line.
	const line = 8
	start := r.used
	r.used += (count + line - 1) &^ (line - 1)
	if r.used > len(r.data) {
		// What was handed out stays where it is, and next time all will fit.
		r.data = make([]float64, r.used+r.used/2)
	}
	return r.data[start : start+count : start+count]
}

// Unset returns a matrix with any entries.
func (r *Room) Unset(rows, cols int) Matrix { return Matrix{rows, cols, cols, r.Floats(rows * cols)} }

// New and the rest are the functions and methods of those names, with their results in the room.
func (r *Room) New(rows, cols int) Matrix {
	data := r.Floats(rows * cols)
	if r != nil {
		clear(data)
	}
	return Matrix{rows, cols, cols, data}
}

func (r *Room) Clone(m Matrix) Matrix {
	if r == nil {
		return m.Clone()
	}
	return r.Unset(m.Rows, m.Cols).Copy(m)
}

func (r *Room) T(m Matrix) Matrix       { return r.Unset(m.Cols, m.Rows).CopyT(m) }
func (r *Room) Mul(a, b Matrix) Matrix  { return r.New(a.Rows, b.Cols).AddMul(1, a, b) }
func (r *Room) TMul(a, b Matrix) Matrix { return r.New(a.Cols, b.Cols).AddTMul(1, a, b) }
func (r *Room) MulT(a, b Matrix) Matrix { return r.New(a.Rows, b.Rows).AddMulT(1, a, b) }
func (r *Room) Gram(a Matrix) Matrix    { return r.New(a.Cols, a.Cols).AddSymTMul(1, a, a) }

func (r *Room) Congruence(a, s Matrix) Matrix {
	return r.New(a.Cols, a.Cols).AddSymTMul(1, a, r.Mul(s, a))
}

func (r *Room) Beside(parts ...Matrix) Matrix {
	cols := 0
	for _, part := range parts {
		cols += part.Cols
	}
	joined, at := r.Unset(parts[0].Rows, cols), 0
	for _, part := range parts {
		joined.ColRange(at, at+part.Cols).Copy(part)
		at += part.Cols
	}
	return joined
}

func (r *Room) Stacked(parts ...Matrix) Matrix {
	rows := 0
	for _, part := range parts {
		rows += part.Rows
	}
	joined, at := r.Unset(rows, parts[0].Cols), 0
	for _, part := range parts {
		joined.RowRange(at, at+part.Rows).Copy(part)
		at += part.Rows
	}
	return joined
}

package linalg

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// reflectorBlock reflectors are applied at once, by matrix products. It is a whole number of every kernel's panels.
const reflectorBlock = 24

// Rotation is an orthogonal matrix Q, as a product of blocks of Householder reflectors.
type Rotation []reflectors

// reflectors is I − uᵀv, which acts on as many of the last coordinates as v has columns.
type reflectors struct{ u, v Matrix }

// Hessenberg overwrites a with QᵀAQ, which is zero above its first superdiagonal, at 10n³/3 operations.
func Hessenberg(a Matrix) (q Rotation) {
	n := a.Rows
	for top := 0; top < n-2; top += reflectorBlock {
		count, rest := min(reflectorBlock, n-2-top), n-top-1
		block, pending := reduceRows(a.Block(top, top+1, rest+1, rest), count)
		below := a.Block(top+count, top+1, rest+1-count, rest)
		below.AddTMul(-1, block.v.ColRange(count-1, rest), pending)
		below.AddMul(-1, Mul(below, block.u.T()), block.v)
		left := a.Block(top+1, 0, rest, top+1)
		left.AddTMul(-1, block.v, Mul(block.u, left))
		q = append(q, block)
	}
	return q
}

// reduceRows zeroes the first rows of a, which has one row more than it has columns, to the right of its diagonal.
// The other rows stay as they were, and pending is u times all but the first of them.
func reduceRows(a Matrix, count int) (block reflectors, pending Matrix) {
	width := a.Cols
	u, v, pending := New(count, width), New(count, width), New(count, width)
	for i := range count {
		row := a.RowRange(i, i+1)
		us, vs, pendings := u.RowRange(0, i), v.RowRange(0, i), pending.RowRange(0, i)
		if i > 0 {
			row.AddTMul(-1, vs.ColRange(i-1, i), pendings)
			row.AddMul(-1, Shaped(1, i, us.MulVec(row.Row(0))), vs)
		}
		normal := v.Row(i)[i:]
		weight := householder(row.Row(0)[i:], normal)
		overlaps := Shaped(1, i, vs.MulVec(v.Row(i)))
		u.RowRange(i, i+1).Add(weight, v.RowRange(i, i+1)).AddMul(-weight, overlaps, us)
		addRowsOf(pending.RowRange(i, i+1).AddMul(-weight, overlaps, pendings), weight, normal, a.RowRange(i+1, a.Rows))
	}
	return reflectors{u, v}, pending
}

// householder zeroes all of x but its first entry, by I − weight·normal·normalᵀ.
func householder(x, normal []float64) (weight float64) {
	tail := floats.Norm(x[1:], 2)
	if tail == 0 {
		return 0
	}
	image := -math.Copysign(math.Hypot(x[0], tail), x[0])
	for i, value := range x {
		normal[i] = value / (x[0] - image)
	}
	normal[0], weight = 1, (image-x[0])/image
	clear(x)
	x[0] = image
	return weight
}

// addRowsOf adds alpha·xᵀ·a to a row.
func addRowsOf(row Matrix, alpha float64, x []float64, a Matrix) {
	for top := 0; top < a.Rows; top += streamedRows {
		count := min(streamedRows, a.Rows-top)
		row.AddMul(alpha, Shaped(1, count, x[top:top+count]), a.RowRange(top, top+count))
	}
}

// Into overwrites a symmetric s with QᵀSQ, at 2n³ operations.
func (q Rotation) Into(s Matrix) Matrix {
	for _, block := range q {
		transform(s, block.u, block.v)
	}
	s.MirrorLower()
	return s
}

// Back overwrites a symmetric s with QSQᵀ.
func (q Rotation) Back(s Matrix) Matrix {
	for _, block := range slices.Backward(q) {
		transform(s, block.v, block.u)
	}
	s.MirrorLower()
	return s
}

// transform overwrites the lower triangle of a symmetric s, which is all that it reads, with that of (I − vᵀu) S (I −
// uᵀv).
func transform(s, u, v Matrix) {
	room := TakeRoom()
	defer room.Release()
	rest := v.Cols
	first := s.Rows - rest
	corner := s.Block(first, first, rest, rest)
	corner.MirrorLower()
	moved := room.Mul(u, s.RowRange(first, s.Rows))
	left, inner := moved.ColRange(0, first), moved.ColRange(first, s.Cols)
	s.Block(first, 0, rest, first).AddTMul(-1, v, left)
	inner.AddMul(-0.5, room.MulT(inner, u), v)
	corner.AddToLower(-1, room.Stacked(v, inner), room.Stacked(inner, v))
}

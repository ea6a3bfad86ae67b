package linalg

import (
	"runtime"

	"github.com/kindred/kindred/internal/parallel"
)

// Banded is a square matrix that is zero above its first Upper superdiagonals. Its products skip those zeros.
type Banded struct {
	Matrix
	Upper int
}

// SquareInto adds f² to a zero matrix, at n³/3 operations if the band is narrow.
func (f *Banded) SquareInto(square *Banded, p Precision) {
	square.Upper = min(2*f.Upper, f.Rows)
	if !f.paysIn(p) {
		accumulate(&square.Matrix, 1, &f.Matrix, &f.Matrix, p.form())
		return
	}
	upper := f.Upper
	accumulateWithin(square.Matrix, f.Matrix, f.Matrix, 0, func(t tile) (from, to int) {
		return t.left - upper, t.bottom + upper
	})
}

// AddCongruence adds fᵀ·s·f to a symmetric s, at n³ operations if the band is narrow.
// It overwrites room, which is of the same size.
func (f *Banded) AddCongruence(p Precision, s, room *Matrix) {
	room.Zero()
	if !f.paysIn(p) {
		accumulate(room, 1, s, &f.Matrix, p.form())
		accumulate(s, 1, &f.Matrix, room, p.form()|transposeA|symmetric)
		return
	}
	upper, n := f.Upper, f.Rows
	// The lower triangle of the result needs no more of s·f than f has of itself.
	accumulateWithin(*room, *s, f.Matrix, 0, func(t tile) (from, to int) {
		if t.bottom <= t.left-upper {
			return 0, 0
		}
		return t.left - upper, n
	})
	accumulateWithin(*s, f.Matrix, *room, transposeA, func(t tile) (from, to int) {
		if t.bottom <= t.left {
			return 0, 0
		}
		return t.top - upper, n
	})
	s.MirrorLower()
}

// paysIn reports whether skipping the zeros, in double precision, is quicker than a whole product.
func (f *Banded) paysIn(p Precision) bool {
	widest := 3 * f.Rows / 4
	if p.Pays(f.Rows) {
		widest = f.Rows / 8
	}
	return f.Upper < widest && activeKernel != gonumKernel
}

// tile is the rows from top up to bottom of one panel of a product, which starts at the column left.
type tile struct{ top, bottom, left int }

// accumulateWithin adds a·b to c, where each tile's sums need only the terms from one place up to another.
func accumulateWithin(c, left, right Matrix, f form, terms func(tile) (from, to int)) {
	var a, b operand
	a.view(&left, f&transposeA != 0)
	b.view(&right, false)
	inStripes(c.Rows, c.Rows*c.Cols*a.cols/3, func(blocks []int) {
		buffer := packBuffers.Get().(*[depthBlock * colBlock]float64)
		defer packBuffers.Put(buffer)
		width := int(activeKernel)
		for first := 0; first < c.Cols; first += colBlock {
			end := min(first+colBlock, c.Cols)
			for k := 0; k < a.cols; k += depthBlock {
				depth := min(depthBlock, a.cols-k)
				pack(buffer[:], b.block(k, first, depth, end-first), width)
				for _, block := range blocks {
					for j := first; j < end; j += width {
						for top := block; top < min(block+rowBlock, c.Rows); top += 2 * tileRows {
							t := tile{top, min(top+2*tileRows, c.Rows), j}
							from, to := terms(t)
							from, to = max(from, k), min(to, k+depth)
							if from < to {
								panel(t.bottom-top, min(width, end-j), to-from, 1, a.at(top, from), a.rowStep, a.colStep,
									&buffer[(j-first)*depth+(from-k)*width], width, &c.Data[top*c.Stride+j], c.Stride)
							}
						}
					}
				}
			}
		}
	})
}

// inStripes deals the blocks of rows out in turn, since their work differs. It gives each core the tops of its blocks.
func inStripes(rows, multiplications int, work func(blocks []int)) {
	cores := 1
	if multiplications >= parallelWork {
		cores = min(runtime.GOMAXPROCS(0), 1+rows/rowBlock)
	}
	parallel.Each(cores, func(core int) {
		var blocks []int
		for top := core * rowBlock; top < rows; top += cores * rowBlock {
			blocks = append(blocks, top)
		}
		work(blocks)
	})
}

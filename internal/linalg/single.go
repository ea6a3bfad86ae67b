package linalg

import "sync"

// Precision is that of the sums in a product. The matrices are always of float64.
type Precision bool

// Single keeps about six digits, where [Precision.Pays] says that it is quicker. Elsewhere it is Double.
const Double, Single Precision = false, true

// SingleError is about the relative error of a product in Single.
const SingleError = 1e-6

// Pays reports whether products of n×n matrices are nearly twice as quick as in Double.
func (p Precision) Pays(n int) bool {
	const fewestRows = 96
	return p == Single && hasSingle() && n >= fewestRows
}

func (p Precision) form() form {
	if p == Single {
		return single
	}
	return 0
}

// AddMul and the like are the methods of [Matrix], in this precision.
func (p Precision) AddMul(m Matrix, alpha float64, a, b Matrix) Matrix {
	accumulate(&m, alpha, &a, &b, p.form())
	return m
}

func (p Precision) AddTMul(m Matrix, alpha float64, a, b Matrix) Matrix {
	accumulate(&m, alpha, &a, &b, p.form()|transposeA)
	return m
}

func (p Precision) AddSymMul(m Matrix, alpha float64, a, b Matrix) Matrix {
	accumulate(&m, alpha, &a, &b, p.form()|symmetric)
	return m
}

func (p Precision) AddSymTMul(m Matrix, alpha float64, a, b Matrix) Matrix {
	accumulate(&m, alpha, &a, &b, p.form()|transposeA|symmetric)
	return m
}

const (
	// shallowest is the least depth that repays rounding the factors.
	shallowest = 24
	// leftStride keeps the rows of a block of A out of each other's cache sets.
	leftStride = depthBlock + 16
)

// singleBlocks holds the rounded parts of the factors.
type singleBlocks struct {
	right [depthBlock * colBlock]float32
	left  [(rowBlock + tileRows) * leftStride]float32
}

var singleBuffers = sync.Pool{New: func() any { return new(singleBlocks) }}

// accumulateInSingle is accumulateInPanels, for a b that is not transposed.
func accumulateInSingle(c *Matrix, alpha float64, a, b *operand, lowerOnly bool, first, end int) {
	blocks := singleBuffers.Get().(*singleBlocks)
	defer singleBuffers.Put(blocks)
	width := 2 * int(activeKernel)
	for left := 0; left < c.Cols; left += colBlock {
		right := min(left+colBlock, c.Cols)
		if lowerOnly {
			right = min(right, end)
		}
		for k := 0; k < a.cols && left < right; k += depthBlock {
			depth := min(depthBlock, a.cols-k)
			packNarrowed(blocks.right[:], b.block(k, left, depth, right-left), width)
			for top := first; top < end; top += rowBlock {
				bottom, rowStep, colStep := min(top+rowBlock, end), leftStride, 1
				if a.colStep == 1 {
					narrow(bottom-top, depth, a.from(top, k), a.rowStep, blocks.left[:], rowStep)
				} else {
					rowStep, colStep = 1, rowBlock+tileRows
					narrow(depth, bottom-top, a.from(top, k), a.colStep, blocks.left[:], colStep)
				}
				for j := left; j < right && (!lowerOnly || j < bottom); j += width {
					i := top
					if lowerOnly {
						i = max(top, j)
					}
					singlePanel(bottom-i, min(width, right-j), depth, alpha, &blocks.left[(i-top)*rowStep], rowStep, colStep,
						&blocks.right[(j-left)*depth], c.Data[i*c.Stride+j:], c.Stride)
				}
			}
		}
	}
}

// packNarrowed is [pack] in single precision.
func packNarrowed(packed []float32, b operand, width int) {
	for top := 0; top < b.rows; top += streamedRows {
		for j := 0; j < b.cols; j += width {
			narrow(min(streamedRows, b.rows-top), min(width, b.cols-j), b.from(top, j), b.rowStep,
				packed[j*b.rows+top*width:], width)
		}
	}
}

package linalg

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/kindred/kindred/internal/parallel"
)

// kernel names an implementation of the product; its value is the width of its panels.
type kernel int

const (
	gonumKernel  kernel = 0
	avx2Kernel   kernel = 8
	neonKernel   kernel = 8
	avx512Kernel kernel = 24
)

// activeKernel is the fastest that this processor supports. Only tests change it.
var activeKernel = supportedKernels()[0]

const (
	tileRows = 6
	// A depthBlock of one panel of B stays in L1, and a rowBlock of A in L2.
	depthBlock = 256
	rowBlock   = 16 * tileRows
	colBlock   = 40 * int(avx512Kernel)
	// Packing B pays once it outgrows L1 and enough rows of A reuse it.
	packEntries = 80 * 80
	packRows    = 8 * tileRows
	// The processor can fetch ahead in streamedRows that are read side by side, from end to end.
	streamedRows = 16
)

var packBuffers = sync.Pool{New: func() any { return new([depthBlock * colBlock]float64) }}

// parallelWork is the number of multiplications from which a product is worth sharing between cores.
const parallelWork = 1 << 25

// accumulateInBands deals rows out to the cores. No sum changes its order, so the bits are those of one core.
func accumulateInBands(c Matrix, alpha float64, a, b operand, f form, cores int) {
	edge := func(band int) int {
		share := float64(band) / float64(cores)
		if f&symmetric != 0 {
			share = math.Sqrt(share)
		}
		return int(share * float64(c.Rows))
	}
	parallel.Each(cores, func(band int) { accumulateRows(&c, alpha, &a, &b, f, edge(band), edge(band+1)) })
}

// accumulateRows works on the rows from first up to, but not including, end.
func accumulateRows(c *Matrix, alpha float64, a, b *operand, f form, first, end int) {
	if f&single != 0 && hasSingle() && b.colStep == 1 && min(a.cols, c.Rows) >= shallowest {
		accumulateInSingle(c, alpha, a, b, f&symmetric != 0, first, end)
	} else {
		accumulateInPanels(c, alpha, a, b, f&symmetric != 0, first, end)
	}
}

func accumulateInPanels(c *Matrix, alpha float64, a, b *operand, lowerOnly bool, first, end int) {
	var packed []float64
	if b.colStep != 1 || b.rows*b.cols > packEntries && c.Rows >= packRows {
		buffer := packBuffers.Get().(*[depthBlock * colBlock]float64)
		defer packBuffers.Put(buffer)
		packed = buffer[:]
	}
	width := int(activeKernel)
	for left := 0; left < c.Cols; left += colBlock {
		right := min(left+colBlock, c.Cols)
		if lowerOnly {
			right = min(right, end)
		}
		for k := 0; k < a.cols && left < right; k += depthBlock {
			depth := min(depthBlock, a.cols-k)
			if packed != nil {
				pack(packed, b.block(k, left, depth, right-left), width)
			}
			for top := first; top < end; top += rowBlock {
				bottom := min(top+rowBlock, end)
				for j := left; j < right; j += width {
					i := top
					if lowerOnly {
						i = max(top, j)
						if i >= bottom {
							break
						}
					}
					source, stride := b.at(k, j), b.rowStep
					if packed != nil {
						source, stride = &packed[(j-left)*depth], width
					}
					cols := min(width, right-j)
					// The rows that cross the diagonal end before the panel does.
					for ; lowerOnly && depth >= shallowest && i+tileRows < bottom &&
						i+tileRows-j <= min(cols-1, width*2/3); i += tileRows {
						panel(tileRows, i+tileRows-j, depth, alpha, a.at(i, k), a.rowStep, a.colStep, source, stride,
							&c.Data[i*c.Stride+j], c.Stride)
					}
					panel(bottom-i, cols, depth, alpha, a.at(i, k), a.rowStep, a.colStep, source, stride,
						&c.Data[i*c.Stride+j], c.Stride)
				}
			}
		}
	}
}

// pack lays b out as consecutive panels of the given width.
func pack(packed []float64, b operand, width int) {
	band := streamedRows
	if b.colStep != 1 {
		band = b.rows
	}
	for top := 0; top < b.rows; top += band {
		for j := 0; j < b.cols; j += width {
			rows, cols := min(band, b.rows-top), min(width, b.cols-j)
			from, to := b.data[top*b.rowStep+j*b.colStep:], packed[j*b.rows+top*width:]
			if b.colStep == 1 {
				copyBlock(rows, cols, from, b.rowStep, to, width)
			} else {
				transposeBlock(cols, rows, from, b.colStep, to, width)
			}
		}
	}
}

func accumulateWithGonum(c *Matrix, alpha float64, a, b *operand) {
	aTrans, aStride := a.blasLayout()
	bTrans, bStride := b.blasLayout()
	gonum.Implementation{}.Dgemm(aTrans, bTrans, c.Rows, c.Cols, a.cols, alpha, a.data, aStride, b.data,
		bStride, 1, c.Data, c.Stride)
}

func (o *operand) blasLayout() (blas.Transpose, int) {
	if o.colStep == 1 && o.rowStep >= o.cols {
		return blas.NoTrans, o.rowStep
	}
	return blas.Trans, o.colStep
}

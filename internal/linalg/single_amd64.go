//go:build !purego

package linalg

func hasSingle() bool { return activeKernel != gonumKernel }

// narrow rounds a block with at least one row.
func narrow(rows, cols int, from []float64, fromStride int, to []float32, toStride int) {
	switch {
	case activeKernel == avx512Kernel:
		narrowAVX512(rows, cols, &from[0], fromStride, &to[0], toStride)
	case cols >= sweepLanes:
		narrowAVX2(rows, cols, &from[0], fromStride, &to[0], toStride)
	default:
		for i := range rows {
			for j := range cols {
				to[i*toStride+j] = float32(from[i*fromStride+j])
			}
		}
	}
}

// singlePanel adds alpha·A·B to at most rowBlock rows of C.
// B is a whole panel, and A has rows up to a multiple of tileRows.
func singlePanel(rows, cols, depth int, alpha float64, a *float32, aRowStep, aColStep int, b *float32,
	c []float64, cStride int) {
	const width = 2 * int(avx2Kernel)
	switch {
	case activeKernel == avx512Kernel:
		singlePanelAVX512(rows, 1<<cols-1, depth, alpha, a, aRowStep, aColStep, b, &c[0], cStride)
	case cols == width:
		singlePanelAVX2(rows, depth, alpha, a, aRowStep, aColStep, b, &c[0], cStride)
	default:
		// AVX2's masked stores are slower than these copies.
		var padded [rowBlock * width]float64
		copyBlock(rows, cols, c, cStride, padded[:], width)
		singlePanelAVX2(rows, depth, alpha, a, aRowStep, aColStep, b, &padded[0], width)
		copyBlock(rows, cols, padded[:], width, c, cStride)
	}
}

//go:build !purego

package linalg

import "golang.org/x/sys/cpu"

// supportedKernels lists what this processor can run, fastest first.
func supportedKernels() []kernel {
	var kernels []kernel
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512VL && cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		kernels = append(kernels, avx512Kernel)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		kernels = append(kernels, avx2Kernel)
	}
	return append(kernels, gonumKernel)
}

func panel(rows, cols, depth int, alpha float64, a *float64, aRowStep, aColStep int, b *float64, bStride int,
	c *float64, cStride int) {
	switch {
	case activeKernel != avx512Kernel:
		panelAVX2(rows, cols, depth, alpha, a, aRowStep, aColStep, b, bStride, c, cStride)
	case cols > narrowWidth:
		panelAVX512(rows, cols, depth, alpha, a, aRowStep, aColStep, b, bStride, c, cStride)
	default:
		panelNarrow512(rows, cols, depth, alpha, a, aRowStep, aColStep, b, bStride, c, cStride)
	}
}

// Up to narrowWidth columns, wide vectors are slower than narrow ones. The bits are the same.
const narrowWidth = 4

// substitute is [substituteInGo] on the active kernel.
func substitute(t *operand, scales *[leafRows]float64, x *operand, tAt, xAt int) {
	width := int(activeKernel)
	if activeKernel == gonumKernel {
		substituteInGo(t, scales, x, tAt, xAt)
		return
	}
	for j := 0; j < x.cols; j += width {
		switch cols, corner, first := min(width, x.cols-j), &t.data[tAt], &x.data[xAt+j]; {
		case activeKernel != avx512Kernel:
			substituteAVX2(x.rows, cols, corner, t.rowStep, t.colStep, &scales[0], first, x.rowStep)
		case cols > narrowWidth:
			substituteAVX512(x.rows, cols, corner, t.rowStep, t.colStep, &scales[0], first, x.rowStep)
		default:
			substituteNarrow512(x.rows, cols, corner, t.rowStep, t.colStep, &scales[0], first, x.rowStep)
		}
	}
}

// substitutedRows is the most that substitute does as quickly as a product would.
func substitutedRows() int {
	if activeKernel == gonumKernel {
		return tileRows
	}
	return leafRows
}

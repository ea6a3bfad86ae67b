//go:build !purego

package linalg

import "golang.org/x/sys/cpu"

// supportedKernels lists what this processor can run, fastest first.
func supportedKernels() []kernel {
	var kernels []kernel
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		kernels = append(kernels, avx512Kernel)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		kernels = append(kernels, avx2Kernel)
	}
	return append(kernels, gonumKernel)
}

func panel(rows, cols, depth int, alpha float64, a *float64, aRowStep, aColStep int, b *float64, bStride int, c *float64, cStride int) {
	// Half-empty wide vectors are slower than narrow ones, and the bits are the same.
	if activeKernel == avx512Kernel && cols > 4 {
		panelAVX512(rows, cols, depth, alpha, a, aRowStep, aColStep, b, bStride, c, cStride)
	} else {
		panelAVX2(rows, cols, depth, alpha, a, aRowStep, aColStep, b, bStride, c, cStride)
	}
}

// substitute is [substituteInGo] on the active kernel.
func substitute(t *operand, scales *[leafRows]float64, x *operand, tAt, xAt int) {
	width := int(activeKernel)
	if activeKernel == gonumKernel {
		substituteInGo(t, scales, x, tAt, xAt)
		return
	}
	for j := 0; j < x.cols; j += width {
		if cols := min(width, x.cols-j); activeKernel == avx512Kernel && cols > 4 {
			substituteAVX512(x.rows, cols, &t.data[tAt], t.rowStep, t.colStep, &scales[0], &x.data[xAt+j], x.rowStep)
		} else {
			substituteAVX2(x.rows, cols, &t.data[tAt], t.rowStep, t.colStep, &scales[0], &x.data[xAt+j], x.rowStep)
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

var narrow, singlePanel = narrowAVX512, singlePanelAVX512

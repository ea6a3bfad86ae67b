//go:build !purego

package linalg

import (
	"math"
	"unsafe"
)

// Every arm64 processor has NEON.
func supportedKernels() []kernel { return []kernel{neonKernel, gonumKernel} }

// panelNEON adds alpha·A·B to C, for an even number of columns up to 8, and a depth of at least 1.
//
//go:noescape
func panelNEON(rows, cols, depth int, alpha float64, a *float64, aRowStep, aColStep int, b *float64,
	bStride int, c *float64, cStride int)

func panel(rows, cols, depth int, alpha float64, a *float64, aRowStep, aColStep int, b *float64, bStride int,
	c *float64, cStride int) {
	if cols > 1 {
		panelNEON(rows, cols&^1, depth, alpha, a, aRowStep, aColStep, b, bStride, c, cStride)
	}
	// NEON has no masks, so an odd last column is summed here, in the same order.
	at := func(p *float64, offset int) *float64 { return (*float64)(unsafe.Add(unsafe.Pointer(p), 8*offset)) }
	for i := 0; i < rows && cols%2 == 1; i++ {
		sum, to := 0.0, at(c, i*cStride+cols-1)
		for k := range depth {
			sum = math.FMA(*at(a, i*aRowStep+k*aColStep), *at(b, k*bStride+cols-1), sum)
		}
		*to = math.FMA(alpha, sum, *to)
	}
}

func substitute(t *operand, scales *[leafRows]float64, x *operand, tAt, xAt int) {
	substituteInGo(t, scales, x, tAt, xAt)
}

func substitutedRows() int { return tileRows }

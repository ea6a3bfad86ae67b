//go:build !amd64 || purego

package linalg

// Only AVX-512 has a kernel in single precision.
var (
	narrow      func(rows, cols int, from *float64, fromStride int, to *float32, toStride int)
	singlePanel func(rows int, columns uint64, depth int, alpha float64, a *float32, aRowStep, aColStep int, b *float32, c *float64,
		cStride int)
)

//go:build !(amd64 || arm64) || purego

package linalg

func supportedKernels() []kernel { return []kernel{gonumKernel} }

func panel(int, int, int, float64, *float64, int, int, *float64, int, *float64, int) {
	panic("linalg: there is no assembly kernel on this platform")
}

func substitute(t *operand, scales *[leafRows]float64, x *operand, tAt, xAt int) {
	substituteInGo(t, scales, x, tAt, xAt)
}

func substitutedRows() int { return tileRows }

//go:build !purego

package linalg

// These do their work and report true, unless the block is too small or the active kernel has no vectors.

const sweepLanes = 4

func copyByVectors(rows, cols int, from []float64, fromStride int, to []float64, toStride int) bool {
	if activeKernel == gonumKernel || rows == 0 || cols < sweepLanes {
		return false
	}
	// The kernels check no bounds, so touch the far corners here.
	_, _ = from[(rows-1)*fromStride+cols-1], to[(rows-1)*toStride+cols-1]
	copyAVX2(rows, cols, &from[0], fromStride, &to[0], toStride)
	return true
}

func transposeByVectors(rows, cols int, from []float64, fromStride int, to []float64, toStride int) bool {
	if activeKernel == gonumKernel || rows < sweepLanes || cols < sweepLanes {
		return false
	}
	_, _ = from[(rows-1)*fromStride+cols-1], to[(cols-1)*toStride+rows-1]
	transposeAVX2(rows, cols, &from[0], fromStride, &to[0], toStride)
	return true
}

func dotByVectors(x, y []float64) (float64, bool) {
	if activeKernel == gonumKernel || len(x) < 2*sweepLanes {
		return 0, false
	}
	return dotAVX2(len(x), &x[0], &y[0]), true
}

func stepsByVectors(m *Matrix, sums, largest []float64) bool {
	if activeKernel == gonumKernel || m.Rows < 2 || m.Cols < sweepLanes {
		return false
	}
	_, _, _ = m.Data[(m.Rows-1)*m.Stride+m.Cols-1], sums[m.Cols-1], largest[m.Cols-1]
	stepsAVX2(m.Rows-1, m.Cols, &m.Data[0], m.Stride, &sums[0], &largest[0])
	return true
}

// shiftByVectors returns how many of the leading columns it has done.
func shiftByVectors(m *Matrix, by, sums []float64) int {
	if activeKernel == gonumKernel || m.Rows == 0 || m.Cols < sweepLanes {
		return 0
	}
	_, _, _ = m.Data[(m.Rows-1)*m.Stride+m.Cols-1], by[m.Cols-1], sums[m.Cols-1]
	shiftAVX2(m.Rows, m.Cols/sweepLanes, &m.Data[0], m.Stride, &by[0], &sums[0])
	return m.Cols / sweepLanes * sweepLanes
}

func recurByVectors(r *Recurrence, s *Step, signals *Matrix, from, to int) bool {
	recur := recurAVX2
	if activeKernel == gonumKernel {
		return false
	} else if activeKernel == avx512Kernel {
		recur = recurAVX512
	}
	in, out, width := r.From(from), r.From(from + 1)[r.State(0):], int(activeKernel)
	first := &in[0]
	if signals.Cols > 0 {
		first = &signals.Data[from*signals.Stride]
	}
	// The last column goes first, since the others need it.
	for j := (r.Lanes - 1) / width * width; j >= 0; j -= width {
		cols := min(width, r.Lanes-j)
		recur(to-from, s.a.Rows, cols, s.a.Cols, &s.a.Data[0], s.a.Stride, &in[j], &out[j], r.Lanes,
			r.Frames.Stride, &s.gains.Data[j], s.gains.Stride, first, signals.Cols, signals.Stride, &in[r.cols-1],
			s.gains.Rows-1-signals.Cols, s.busyIn(j, j+cols))
	}
	return true
}

package linalg

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
)

// Schur is the real Schur form a = Z·T·Zᵀ. Z is orthogonal, and T is upper
// triangular but for a 2×2 block on its diagonal for each complex pair.
type Schur struct{ T, Z Matrix }

// FactorSchur reports false if a is not finite or the iteration does not converge.
func FactorSchur(a Matrix) (s Schur, ok bool) {
	n := a.Rows
	if n == 0 {
		return Schur{}, true
	}
	order, tau, work := make([]float64, n), make([]float64, n-1), make([]float64, 128*n+8192)
	turn, size, ok := persist(a, func(t Matrix) bool {
		// Permuting first keeps the eigenvalues of a triangular matrix exact.
		low, high := lapackRoutines.Dgebal(lapack.Permute, n, t.Data, n, order)
		lapackRoutines.Dgehrd(n, low, high, t.Data, n, tau, work, len(work))
		s = Schur{t, t.Clone()}
		lapackRoutines.Dorghr(n, low, high, s.Z.Data, n, tau, work, len(work))
		unconverged := lapackRoutines.Dhseqr(lapack.EigenvaluesAndSchur, lapack.SchurOrig, n, low, high, t.Data, n,
			make([]float64, n), make([]float64, n), s.Z.Data, n, work, len(work))
		lapackRoutines.Dgebak(lapack.Permute, lapack.EVRight, n, low, high, order, n, s.Z.Data, n)
		return unconverged == 0
	})
	if !ok {
		return Schur{}, false
	}
	for i := 2; i < n; i++ {
		clear(s.T.Row(i)[:i-1])
	}
	if turn.Rows > 0 {
		s.Z = Mul(turn, s.Z)
	}
	return s, s.T.Scale(size).Finite()
}

// blockSize returns the size of the diagonal block that starts at row i.
func (s Schur) blockSize(i int) int {
	if i+1 < s.T.Rows && s.T.At(i+1, i) != 0 {
		return 2
	}
	return 1
}

// Eigenvalues are in the order of T's diagonal.
func (s Schur) Eigenvalues() []complex128 {
	t, values := s.T, make([]complex128, 0, s.T.Rows)
	for i := 0; i < t.Rows; i += s.blockSize(i) {
		if s.blockSize(i) == 1 {
			values = append(values, complex(t.At(i, i), 0))
			continue
		}
		_, _, _, _, re1, im1, re2, im2, _, _ := lapackRoutines.Dlanv2(t.At(i, i), t.At(i, i+1), t.At(i+1, i), t.At(i+1, i+1))
		values = append(values, complex(re1, im1), complex(re2, im2))
	}
	return values
}

// LeadWith moves the chosen eigenvalues to the top of T, and counts them.
// It reports false if some are too close to the others to be moved.
func (s Schur) LeadWith(chosen func(complex128) bool) (count int, ok bool) {
	n := s.T.Rows
	work := make([]float64, n)
	for i := 0; i < n; {
		size := s.blockSize(i)
		if chosen(Schur{T: s.T.Block(i, i, size, size)}.Eigenvalues()[0]) {
			if _, _, ok := lapackRoutines.Dtrexc(lapack.UpdateSchur, n, s.T.Data, n, s.Z.Data, n, i, count, work); !ok {
				return count, false
			}
			count += size
		}
		i += size
	}
	return count, true
}

// Resolve overwrites x = re + i·im with (z·I − T)⁻¹·x.
func (s Schur) Resolve(z complex128, re, im []float64) {
	t := s.T
	known := func(i, from int) complex128 {
		row := t.Row(i)[from:]
		return complex(re[i]+floats.Dot(row, re[from:]), im[i]+floats.Dot(row, im[from:]))
	}
	set := func(i int, x complex128) { re[i], im[i] = real(x), imag(x) }
	for i := t.Rows - 1; i >= 0; i-- {
		d := z - complex(t.At(i, i), 0)
		if i == 0 || t.At(i, i-1) == 0 {
			set(i, known(i, i+1)/d)
			continue
		}
		a, b, c := z-complex(t.At(i-1, i-1), 0), complex(t.At(i-1, i), 0), complex(t.At(i, i-1), 0)
		first, second, determinant := known(i-1, i+1), known(i, i+1), a*d-b*c
		set(i-1, (d*first+b*second)/determinant)
		set(i, (c*first+a*second)/determinant)
		i--
	}
}

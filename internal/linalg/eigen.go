package linalg

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/mat"
)

// converges runs one of gonum's iterations.
// Some panic where they fail to converge, in the fallback that was meant to help.
func converges(iterate func() bool) (ok bool) {
	defer func() { ok = recover() == nil && ok }()
	return iterate()
}

// persist runs the QR iteration on turnᵀ·a·turn/size, and reports whether it converged. It can cycle on a matrix with
// symmetries, and overflow on a large one, so after a failure it is tried in other units and then in other coordinates.
// An empty turn is none.
func persist(a Matrix, iterate func(moved Matrix) bool) (turn Matrix, size float64, ok bool) {
	const turns, safe = 3, 1e50
	if !a.Finite() {
		return Matrix{}, 1, false
	}
	_, exponent := math.Frexp(a.MaxAbs())
	size = math.Ldexp(1, min(max(exponent, -1000), 1000))
	if size < safe && size > 1/safe && converges(func() bool { return iterate(a.Clone()) }) {
		return Matrix{}, 1, true
	}
	scaled := a.Clone().Scale(1 / size)
	if converges(func() bool { return iterate(scaled.Clone()) }) {
		return Matrix{}, size, true
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for range turns {
		turn = OrthonormalRows(Gaussian(rng, a.Rows, a.Rows))
		if converges(func() bool { return iterate(TMul(turn, Mul(scaled, turn))) }) {
			return turn, size, true
		}
	}
	return Matrix{}, 1, false
}

// Eigenvalues returns the eigenvalues of a square a, or NaNs if it is not finite.
func Eigenvalues(a Matrix) []complex128 {
	n := a.Rows
	if n == 0 {
		return []complex128{}
	}
	room := TakeRoom()
	defer room.Release()
	re, im, work := room.Floats(n), room.Floats(n), room.Floats(64*n+1)
	// Scaling a matrix whose entries span too many decades would lose the small ones.
	if a.Finite() && a.MaxAbs() > 1e50 {
		a = a.Clone()
		Balance(a, nil, nil)
	}
	_, size, ok := persist(a, func(moved Matrix) bool {
		return lapackRoutines.Dgeev(lapack.LeftEVNone, lapack.RightEVNone, n, moved.Data, n, re, im, nil, 1,
			nil, 1, work, len(work)) == 0
	})
	if !ok {
		size = math.NaN()
	}
	values := make([]complex128, n)
	for i := range values {
		values[i] = complex(re[i]*size, im[i]*size)
	}
	return values
}

// SpectralRadius returns the largest magnitude of an eigenvalue of a.
func SpectralRadius(a Matrix) float64 {
	radius := 0.0
	for _, v := range Eigenvalues(a) {
		radius = max(radius, math.Hypot(real(v), imag(v)))
	}
	return radius
}

// leftEigenvectors returns each one's real and imaginary parts as two rows, or nothing if they cannot be found.
func leftEigenvectors(a Matrix) (values []complex128, vectors []Matrix) {
	var eigen mat.Eigen
	if a.Rows == 0 {
		return nil, nil
	}
	turn, size, ok := persist(a, func(moved Matrix) bool { return eigen.Factorize(moved.Dense(), mat.EigenLeft) })
	if !ok {
		return nil, nil
	}
	var columns mat.CDense
	eigen.LeftVectorsTo(&columns)
	for k, value := range eigen.Values(nil) {
		parts := New(2, a.Rows)
		for i := range a.Rows {
			parts.Set(0, i, real(columns.At(i, k)))
			parts.Set(1, i, imag(columns.At(i, k)))
		}
		if turn.Rows > 0 {
			parts = MulT(parts, turn)
		}
		values, vectors = append(values, value*complex(size, 0)), append(vectors, parts)
	}
	return values, vectors
}

// MeanRate returns the power of two nearest the geometric mean of the eigenvalues' magnitudes, or 1 if one is zero.
// No change of coordinates moves it, so it serves as a unit of time.
func MeanRate(a Matrix) float64 {
	a = a.Clone()
	if _, ok := FactorLU(a); !ok {
		return 1
	}
	sum := 0.0
	for i := range a.Rows {
		sum += math.Log2(math.Abs(a.At(i, i)))
	}
	return PowerOfTwo(math.Exp2(sum / float64(a.Rows)))
}

package linalg

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
)

// Exp returns eᵃ, which is not finite if it overflows.
// It squares a Padé approximant, with Higham's bounds for its degrees.
func Exp(a Matrix) Matrix {
	room := RoomFor(a.Rows)
	defer room.Release()
	n, x := a.Rows, room.Clone(a)
	scales, norm := Balance(x, nil, nil), 0.0
	for i := range n {
		norm = max(norm, floats.Norm(x.Row(i), 1))
	}
	if !(norm < 1e100) {
		return undefined(n, n)
	}
	degree, squarings := 7, 0
	if norm > 0.95 {
		degree, squarings = 13, max(int(math.Ceil(math.Log2(norm/5.37))), 0)
	}
	x.Scale(math.Ldexp(1, -squarings))
	// The numerator is even + x·odd, and the denominator even − x·odd. Each step of Horner's rule is in x².
	square, even, odd := room.Mul(x, x), room.New(n, n), room.New(n, n)
	for k, coefficient := degree, 1.0; k > 0; k -= 2 {
		below := coefficient * float64(k*(2*degree-k+1)) / float64(degree-k+1)
		odd, even = room.Mul(square, odd).AddDiagonal(coefficient), room.Mul(square, even).AddDiagonal(below)
		coefficient = below * float64((k-1)*(2*degree-k+2)) / float64(degree-k+2)
	}
	odd = room.Mul(x, odd)
	denominator, ok := FactorLU(room.Clone(even).Add(-1, odd))
	if !ok {
		return undefined(n, n)
	}
	exponential := denominator.Solve(even.Add(1, odd)).Clone()
	for range squarings {
		exponential.Copy(x.Zero().AddMul(1, exponential, exponential))
	}
	return exponential.ScaleBoth(scales, Reciprocals(scales))
}

// Log returns the principal logarithm of a, by taking square roots until a Padé
// approximant is exact to rounding. It reports false unless the exponential of
// the result gives a back, as when an eigenvalue is zero or real and negative.
func Log(a Matrix) (Matrix, bool) {
	const maxRoots, nodes = 60, 10
	n, balanced := a.Rows, a.Clone()
	scales := Balance(balanced, nil, nil)
	root, factor := balanced, 1.0
	for roots := 0; root.Clone().AddDiagonal(-1).Norm() > 0.4; roots++ {
		var ok bool
		if root, ok = squareRoot(root); !ok || roots == maxRoots {
			return Matrix{}, false
		}
		factor *= 2
	}
	// log(I + X) is the integral of X·(I + tX)⁻¹ over t from 0 to 1.
	x, logarithm := root.Clone().AddDiagonal(-1), New(n, n)
	for k := range nodes {
		t, weight := quad.Legendre{}.FixedLocationSingle(nodes, k, 0, 1)
		term, ok := Solve(x.Clone().Scale(t).AddDiagonal(1), x)
		if !ok {
			return Matrix{}, false
		}
		logarithm.Add(factor*weight, term)
	}
	// The exponential cannot show the rate of a mode that all but vanishes, and the determinant does.
	const exponentialError, rateError = 1e-10, 1e-6
	excess := logarithm.Trace()
	for _, value := range Eigenvalues(balanced) {
		excess -= math.Log(cmplx.Abs(value))
	}
	ok := Exp(logarithm).Add(-1, balanced).Norm() <= exponentialError*balanced.Norm() &&
		math.Abs(excess) <= rateError*max(logarithm.Norm(), 1)
	return logarithm.ScaleBoth(scales, Reciprocals(scales)), ok
}

// squareRoot is the iteration of Denman and Beavers.
func squareRoot(a Matrix) (Matrix, bool) {
	const maxSteps = 100
	identity := Identity(a.Rows)
	root, inverseRoot, previous := a, identity, math.Inf(1)
	for range maxSteps {
		first, firstOK := Solve(inverseRoot, identity)
		second, secondOK := Solve(root, identity)
		if !firstOK || !secondOK {
			break
		}
		change := max(first.Clone().Add(-1, root).Norm()/root.Norm(),
			second.Clone().Add(-1, inverseRoot).Norm()/inverseRoot.Norm())
		root, inverseRoot = first.Add(1, root).Scale(0.5), second.Add(1, inverseRoot).Scale(0.5)
		if change < 4*Epsilon || change < 1e-8 && change > previous/2 {
			return root, true
		}
		previous = change
	}
	return Matrix{}, false
}

package linalg

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
)

// Exp returns eᵃ, which is not finite if it overflows.
func Exp(a Matrix) Matrix {
	balanced := a.Clone()
	scales := Balance(balanced, nil, nil)
	// gonum squares once for each bit of the norm, and panics on one that overflows.
	if !(balanced.MaxAbs() < 1e100) {
		return undefined(a.Rows, a.Cols)
	}
	var exponential mat.Dense
	exponential.Exp(balanced.Dense())
	return From(&exponential).ScaleBoth(scales, Reciprocals(scales))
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
	ok := Exp(logarithm).Add(-1, balanced).Norm() <= exponentialError*balanced.Norm() && math.Abs(excess) <= rateError*max(logarithm.Norm(), 1)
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
		change := max(first.Clone().Add(-1, root).Norm()/root.Norm(), second.Clone().Add(-1, inverseRoot).Norm()/inverseRoot.Norm())
		root, inverseRoot = first.Add(1, root).Scale(0.5), second.Add(1, inverseRoot).Scale(0.5)
		if change < 4*Epsilon || change < 1e-8 && change > previous/2 {
			return root, true
		}
		previous = change
	}
	return Matrix{}, false
}

// Package prior learns what a fleet says of a plant's parameters, for any structure, by empirical Bayes.
//
// It sees only each plant's normal equations. The prior of any part of the fleet follows from those, with no more
// work on rows, so that validation can leave plants out cheaply.
//
// Parameters are a matrix. Most structures have one column, their θ. A regression for one step has a column for each
// output. Those share their equations, so its covariance is Σ ⊗ Ω, with Σ that of the noise, and only Ω is held.
package prior

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
)

// Equations are a plant's normal equations. A step δ from At changes its cost by δᵀ·Information·δ/2 − δᵀ·Downhill.
type Equations struct {
	At, Downhill, Information linalg.Matrix
	// Squares sums the products of the errors at At. It is empty if the cost is already in units of the noise.
	Squares linalg.Matrix
	Pairs   int
}

// Population is a fleet under one structure.
type Population struct {
	// Own has each plant's equations near its own fit, and AtPooled at the fit that suits them all at once.
	Own, AtPooled []Equations
	// Shared has rows of indices into the parameters. Those rows share the fleet's directions Φ.
	Shared [][]int
	// Predictive widens the learnt covariance to a new plant's. Few plants show correlations by chance, and no spread at
	// all in most directions. A regression has validation choose its prior's strength instead.
	Predictive bool
	// Tying is nil, or has each output's noise variance, where the outputs' parameters follow one another in θ.
	Tying []float64
	// PerPair is empty, or replaces one pair's share of all the plants' information.
	PerPair linalg.Matrix
}

// SmallestFleet is the fewest plants that leave some to learn from when one is left out.
const SmallestFleet = 3

// Sum adds up some plants' equations, which are all at the same parameters.
func Sum(all []Equations) Equations {
	at := all[0].At
	sum := Equations{At: at, Downhill: linalg.New(at.Rows, at.Cols), Information: linalg.New(at.Rows, at.Rows)}
	sum.Squares = linalg.New(all[0].Squares.Rows, all[0].Squares.Rows)
	for _, e := range all {
		if e.Pairs > 0 {
			sum.Downhill.Add(1, e.Downhill)
			sum.Information.Add(1, e.Information)
			sum.Squares.Add(1, e.Squares)
			sum.Pairs += e.Pairs
		}
	}
	return sum
}

// PerPair is one pair's share of the information. It is floored, since no direction is worth knowing to more digits.
func (e Equations) PerPair() linalg.Matrix {
	const floor = 1e-9
	share := e.Information.Clone().Scale(1 / float64(max(e.Pairs, 1)))
	return share.AddDiagonal(floor * share.Trace() / float64(share.Rows))
}

// Least returns the parameters with the least cost, under a prior about At that is worth one pair.
func (e Equations) Least() linalg.Matrix {
	return linalg.FactorSemidefinite(e.PerPair().Add(1, e.Information)).Solve(e.Downhill.Clone()).Add(1, e.At)
}

// downhillAt is Downhill at other parameters.
func (e Equations) downhillAt(room *linalg.Room, at linalg.Matrix) linalg.Matrix {
	return room.Clone(e.Downhill).AddMul(1, e.Information, room.Clone(e.At).Add(-1, at))
}

// squaresAt is Squares at other parameters.
func (e Equations) squaresAt(at linalg.Matrix) linalg.Matrix {
	return e.Squares.Clone().AddTMul(1, e.At.Clone().Add(-1, at), e.downhillAt(linalg.Heap, at).Add(1, e.Downhill)).
		Symmetrize()
}

// Noise is the covariance Σ between the columns of the parameters.
type Noise struct {
	Covariance linalg.Matrix
	// Outputs counts the noise's directions that are above rounding. An exact controller or a repeated channel has fewer.
	Outputs float64
	// floored is the covariance with rounding added, and the other fields follow from it.
	floored, whitener linalg.Matrix
	logDet            float64
}

// NoiseOf returns the noise with some covariance. An empty covariance stands for a cost in units of the noise.
func NoiseOf(covariance linalg.Matrix) Noise {
	const rounding = 1e-11
	if covariance.Rows == 0 {
		return Noise{Outputs: 1}
	}
	floored := covariance.Clone().Symmetrize().AddDiagonal(rounding)
	factor := linalg.FactorSemidefinite(floored.Clone())
	return Noise{covariance, max(1, linalg.Dot(factor.Inverse(), covariance)), floored, factor.Whitener(), factor.LogDet()}
}

// Floored is the covariance that Ω is relative to. With exact logs it is the covariance of rounding.
func (n Noise) Floored() linalg.Matrix { return n.floored.Clone() }

// whitened returns a gap between parameters, scaled so that its outer product is the Ω which it suggests.
func (n Noise) whitened(room *linalg.Room, gap linalg.Matrix) linalg.Matrix {
	if n.whitener.Rows == 0 {
		return gap
	}
	return room.MulT(gap, n.whitener).Scale(1 / math.Sqrt(n.Outputs))
}

// Outer returns the Ω that a gap between parameters suggests.
func (n Noise) Outer(gap linalg.Matrix) linalg.Matrix {
	return linalg.Outer(n.whitened(linalg.Heap, gap))
}

func inverse(m linalg.Matrix) linalg.Matrix { return linalg.FactorSemidefinite(m.Clone()).Inverse() }

// sizeOf returns the size of another noise, as a multiple of this one.
func (n Noise) sizeOf(other Noise) float64 {
	return linalg.Dot(linalg.Gram(n.whitener), other.floored) / float64(n.whitener.Rows)
}

package stein

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
)

// Powers holds F, F², F⁴, … for a stable F. Each doubles the number of terms in
// X = Σ (Fᵀ)ᵏ Q Fᵏ, which is Smith's method.
type Powers struct {
	powers []linalg.Matrix
	// entry is W = √2 (F − I)⁻¹ in continuous time, where X is the sum for the powers of I + √2 W, and WᵀQW.
	entry linalg.Matrix
	// Gain estimates the factor by which the equation magnifies a residual.
	Gain float64
	// exact counts the first powers, whose terms need double precision.
	exact int
}

// Past this gain, rounding in the powers could make an unstable F look stable.
const largestGain = 1e-5 / linalg.Epsilon

// NewPowers squares F until the terms that remain are under the tolerance. It
// reports whether that came about, which proves that F is stable.
func (time Time) NewPowers(f linalg.Matrix, tolerance float64) (*Powers, bool) {
	// The rounding of terms this small, in single precision, is under that of the whole sum in double.
	const faint = 16 * linalg.Epsilon / linalg.SingleError
	return time.newPowers(f, tolerance, faint, largestGain)
}

// NewRoughPowers is NewPowers in single precision, for corrections. It also fails where that precision could hide an unstable F.
func (time Time) NewRoughPowers(f linalg.Matrix) (*Powers, bool) {
	return time.newPowers(f, linalg.SingleError, math.Inf(1), 0.1/linalg.SingleError)
}

// newPowers works in single precision from the first power whose squared norm is at most rough.
func (time Time) newPowers(f linalg.Matrix, tolerance, rough, largestGain float64) (*Powers, bool) {
	p := &Powers{powers: make([]linalg.Matrix, 0, 10), Gain: 1}
	if time == Continuous {
		shifted, ok := linalg.FactorLU(f.Clone().AddDiagonal(-1))
		if !ok {
			return nil, false
		}
		p.entry = shifted.Solve(linalg.New(f.Rows, f.Rows).AddDiagonal(math.Sqrt2))
		f = p.entry.Clone().Scale(math.Sqrt2).AddDiagonal(1)
	}
	n := float64(f.Rows)
	// total is about Σ‖Fᵏ‖², and slowest the part of it that one mode accounts for.
	total, slowest := n, 1.0
	for terms := 1.0; total < largestGain; terms *= 2 {
		size := linalg.Dot(f, f)
		if size <= tolerance {
			return p, true
		}
		total, slowest = total+terms*size, slowest+terms*min(size, 1)
		p.powers, p.Gain = append(p.powers, f), max(total/n, slowest)
		if size > rough {
			p.exact = len(p.powers)
		}
		if size*size <= tolerance {
			return p, true
		}
		f = linalg.Precision(size*size <= rough).AddMul(linalg.New(f.Rows, f.Rows), 1, f, f)
	}
	return nil, false
}

// Term returns the first in the sum for a Q or a residual, which is what Gain acts on. It may be q itself.
func (p *Powers) Term(q linalg.Matrix) linalg.Matrix {
	if p.entry.Rows == 0 {
		return q
	}
	return linalg.Congruence(p.entry, q)
}

// Moved returns about how far the first power moves when F changes by left·right.
func (p *Powers) Moved(left, right linalg.Matrix) float64 {
	if p.entry.Rows > 0 {
		left, right = linalg.Mul(p.entry, left), linalg.Mul(right, p.entry)
	}
	return linalg.Mul(left, right).Norm()
}

// Trusts reports whether a solution with n states and this relative residual needs no
// refinement. Rounding spreads over all modes, and about 1/√n of it falls on the slowest.
func (p *Powers) Trusts(residual float64, n int) bool {
	return p.Gain*residual <= trusted*math.Sqrt(float64(n))
}

// Solve overwrites q with X.
func (p *Powers) Solve(q linalg.Matrix) linalg.Matrix {
	product := linalg.New(q.Rows, q.Cols)
	if p.entry.Rows > 0 {
		product.AddMul(1, q, p.entry)
		q.Zero().AddSymTMul(1, p.entry, product)
	}
	for i, power := range p.powers {
		precision := linalg.Precision(i >= p.exact)
		precision.AddSymTMul(q, 1, power, precision.AddMul(product.Zero(), 1, q, power))
	}
	return q
}

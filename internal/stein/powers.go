package stein

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
)

// Powers holds F, F², F⁴, … for a stable F. Each doubles the number of terms in
// X = Σ (Fᵀ)ᵏ Q Fᵏ, which is Smith's method.
type Powers struct {
	powers []linalg.Banded
	// basis, unless it is nil, is the basis in which the powers are held.
	basis linalg.Rotation
	// entry is W = √2 (F − I)⁻¹ in continuous time, where X is the sum for the powers of I + √2 W, and WᵀQW.
	entry linalg.Matrix
	// Gain estimates the factor by which the equation magnifies a residual.
	Gain float64
	// exact counts the first powers, whose terms need double precision.
	exact int
	room  *linalg.Room
	// product is where Solve works.
	product linalg.Matrix
	// usual spares an allocation, up to a spectral radius of 0.95.
	usual [9]linalg.Banded
}

// Past this gain, rounding in the powers could make an unstable F look stable.
const largestGain = 1e-5 / linalg.Epsilon

// The rounding of terms this small, in single precision, is under that of the whole sum in double.
const faint = 16 * linalg.Epsilon / linalg.SingleError

// NewPowers squares F until the terms that remain are under the tolerance. It
// reports whether that came about, which proves that F is stable.
func (time Time) NewPowers(f linalg.Matrix, tolerance float64) (*Powers, bool) {
	return time.newPowers(f, squaring{tolerance: tolerance, rough: faint, largestGain: largestGain})
}

// NewRoughPowers is NewPowers in single precision, for corrections.
// It also fails where that precision could hide an unstable F.
func (time Time) NewRoughPowers(f linalg.Matrix) (*Powers, bool) {
	return time.newPowers(f, squaring{
		tolerance: linalg.SingleError, rough: math.Inf(1), largestGain: 0.1 / linalg.SingleError,
	})
}

// NewBandedPowers is NewPowers in the basis of F's Hessenberg form, whose first powers are mostly zeros and cost a
// third as much. That basis mixes the states, so a small entry of X gets the errors of the large ones.
func (time Time) NewBandedPowers(f linalg.Matrix, tolerance float64) (*Powers, bool) {
	return time.newPowers(f, squaring{tolerance: tolerance, rough: faint, largestGain: largestGain, banded: true})
}

type squaring struct {
	// Sums are in single precision from the first power whose squared norm is at most rough.
	tolerance, rough, largestGain float64
	banded                        bool
}

func (time Time) newPowers(f linalg.Matrix, s squaring) (*Powers, bool) {
	p := &Powers{Gain: 1, room: linalg.RoomFor(f.Rows)}
	p.powers = p.usual[:0]
	if time == Continuous {
		shifted, ok := linalg.FactorLU(f.Clone().AddDiagonal(-1))
		if !ok {
			p.Release()
			return nil, false
		}
		p.entry = shifted.Solve(linalg.New(f.Rows, f.Rows).AddDiagonal(math.Sqrt2))
		f = p.entry.Clone().Scale(math.Sqrt2).AddDiagonal(1)
	}
	power := linalg.Banded{Matrix: f, Upper: f.Rows}
	if s.banded {
		power = linalg.Banded{Matrix: f.Clone(), Upper: 1}
		p.basis = linalg.Hessenberg(power.Matrix)
	}
	n := float64(f.Rows)
	// total is about Σ‖Fᵏ‖², and slowest the part of it that one mode accounts for.
	total, slowest := n, 1.0
	for terms := 1.0; total < s.largestGain; terms *= 2 {
		size := linalg.Dot(power.Matrix, power.Matrix)
		if size <= s.tolerance {
			return p, true
		}
		total, slowest = total+terms*size, slowest+terms*min(size, 1)
		p.powers, p.Gain = append(p.powers, power), max(total/n, slowest)
		if size > s.rough {
			p.exact = len(p.powers)
		}
		if size*size <= s.tolerance {
			return p, true
		}
		last := power
		power.Matrix = p.room.New(f.Rows, f.Rows)
		last.SquareInto(&power, linalg.Precision(size*size <= s.rough))
	}
	p.Release()
	return nil, false
}

// Release lets later powers reuse the memory of these, which must not be used again. It need not be called.
func (p *Powers) Release() {
	if p != nil {
		p.room.Release()
	}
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
// But the residual is itself the first term of the error, whatever the gain.
func (p *Powers) Trusts(residual float64, n int) bool {
	return max(1, p.Gain/math.Sqrt(float64(n)))*residual <= trusted
}

// Solve overwrites q with X.
func (p *Powers) Solve(q linalg.Matrix) linalg.Matrix {
	if p.product.Rows == 0 {
		p.product = p.room.Unset(q.Rows, q.Rows)
	}
	if p.entry.Rows > 0 {
		p.product.Zero().AddMul(1, q, p.entry)
		q.Zero().AddSymTMul(1, p.entry, p.product)
	}
	p.basis.Into(q)
	for i := range p.powers {
		p.powers[i].AddCongruence(linalg.Precision(i >= p.exact), &q, &p.product)
	}
	return p.basis.Back(q)
}

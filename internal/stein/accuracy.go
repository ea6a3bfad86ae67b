package stein

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
)

const (
	// trusted is the estimated relative error under which a solution needs no refinement.
	trusted = 1e-13
	// settled is the relative size of a correction that only moves the last bits.
	settled = 4 * linalg.Epsilon
	// tolerable is the largest relative error of a solution that refinement cannot improve.
	tolerable = 1e-11
)

// Scales returns each state's size in a solution x of an equation with the
// constant term q: the root of its diagonal entry, so that units cancel in [Relative].
func Scales(x, q linalg.Matrix) []float64 {
	scales, largest := make([]float64, x.Rows), 0.0
	for i := range scales {
		scales[i] = math.Sqrt(max(math.Abs(x.At(i, i)), math.Abs(q.At(i, i))))
		largest = max(largest, scales[i])
	}
	// An entry that should be zero keeps shrinking and never settles.
	floor := max(largest*linalg.Epsilon*linalg.Epsilon, 1e-150)
	for i := range scales {
		scales[i] = max(scales[i], floor)
	}
	return scales
}

// Scales leaves out q in continuous time, where it is far larger than x for a fast state.
func (time Time) Scales(x, q linalg.Matrix) []float64 {
	if time == Continuous {
		q = x
	}
	return Scales(x, q)
}

// Relative returns the largest |eᵢⱼ|/(scalesᵢ·scalesⱼ) of a symmetric e, or NaN if an entry is.
func Relative(e linalg.Matrix, scales []float64) float64 {
	inverse, largest := linalg.Reciprocals(scales), 0.0
	for i := range e.Rows {
		var row uint64
		for j, v := range e.Row(i)[:i+1] {
			row = max(row, math.Float64bits(math.Abs(v*inverse[j])))
		}
		largest = max(largest, math.Float64frombits(row)*inverse[i])
	}
	return largest
}

// IsTrusted reports whether a solution's error is too small to need refinement.
func IsTrusted(e linalg.Matrix, scales []float64) bool { return Relative(e, scales) <= trusted }

// Refinement watches a solution's corrections shrink.
type Refinement struct {
	previous float64
	stalls   int
	// Accurate says that the latest correction was small enough to vouch for the solution.
	Accurate bool
}

// Done takes a correction that was just added to x, and reports whether more would be of no use.
func (r *Refinement) Done(correction, x, q linalg.Matrix) bool {
	size, change := correction.MaxAbs(), Relative(correction, Scales(x, q))
	r.Accurate = x.Finite() && size <= tolerable*max(x.MaxAbs(), linalg.Epsilon*q.MaxAbs())
	if r.previous > 0 && size > 0.75*r.previous {
		r.stalls++
	}
	r.previous = size
	return !x.Finite() || r.Accurate && (change <= settled || r.stalls >= 3)
}

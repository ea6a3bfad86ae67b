// Package stein solves X = FᵀXF + Q, or in continuous time FᵀX + XF + Q = 0, for one F and many symmetric Q, to working
// precision and with no check of the result. The public solvers verify and refine.
//
// F must be finite and should be balanced. In continuous time its eigenvalues should lie about 1 in size.
// Solutions are exactly symmetric.
package stein

import "github.com/kindred/kindred/internal/linalg"

// Time chooses between the two equations.
type Time bool

// These are its values.
const Discrete, Continuous Time = false, true

// Solver is a factorisation of the equation: [Powers] or [Triangular].
type Solver interface {
	// Solve overwrites q with X.
	Solve(q linalg.Matrix) linalg.Matrix
}

// Origin is the pole of an integrator.
func (t Time) Origin() float64 {
	if t == Continuous {
		return 0
	}
	return 1
}

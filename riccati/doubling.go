package riccati

import "github.com/kindred/kindred/internal/linalg"

const (
	// maxDoublings is a horizon of 2⁵⁰ steps, past which a pole cannot be told from 1.
	maxDoublings = 50
	// After roughDoublings, a pole is too near 1 for single precision to show that it is stable.
	roughDoublings = 18
	// halfDigits is the accuracy from which one Newton step gives the rest.
	halfDigits = 1e-9
	// roughDigits is the relative error from which two Newton steps are enough.
	roughDigits = 1e-4
	// diverged is an error from which the next step could overflow.
	diverged = 1e200
	// With fewStates, doubling loses so little to rounding that going on to the end usually spares that step.
	fewStates = 6
)

// byDoubling returns at least about half the digits of the limit of the finite-horizon
// costs, which need not stabilise. Each step doubles the horizon:
//
//	W = I + GH,  A ← A W⁻¹A,  G ← G + A W⁻¹G Aᵀ,  H ← H + AᵀH W⁻¹A.
//
// It keeps F = Aᵀ, since the kernels transpose a left factor for nothing.
func (e *equation) byDoubling() (linalg.Matrix, bool) {
	f, g, h, ok := e.withoutCrossTerm()
	if !ok {
		return h, false
	}
	return double(e.room, f, g, h, linalg.Double)
}

// errorLeft is about that in H.
// W⁻¹A is near the closed loop's power for the horizon so far, and the error near its fourth power.
func errorLeft(wa linalg.Matrix) float64 {
	size := linalg.Dot(wa, wa)
	return size * size
}

// double overwrites its arguments, and returns H.
func double(room *linalg.Room, f, g, h linalg.Matrix, precision linalg.Precision) (linalg.Matrix, bool) {
	n := f.Rows
	enough, steps := halfDigits, maxDoublings
	if n <= fewStates {
		enough = linalg.Epsilon
	} else if precision == linalg.Single {
		enough, steps = roughDigits, roughDoublings
	}
	// solved is W⁻¹[A G], and stepped its transpose times F.
	square, stepped, solved := room.Unset(n, n), room.Unset(2*n, n), room.Unset(n, 2*n)
	wa, wg, nextF, wgf := solved.ColRange(0, n), solved.ColRange(n, 2*n), stepped.RowRange(0, n), stepped.RowRange(n, 2*n)
	w := linalg.LU{Precision: precision}
	for range steps {
		if !w.Factor(precision.AddMul(square.Zero().AddDiagonal(1), 1, g, h)) {
			break
		}
		wa.CopyT(f)
		// The last step needs no W⁻¹G. That repays a second solve only for large matrices.
		if precision == linalg.Single {
			w.Solve(wa)
		} else {
			wg.Copy(g)
			w.Solve(solved)
		}
		precision.AddSymMul(h, 1, f, precision.AddMul(nextF.Zero(), 1, h, wa))
		left := errorLeft(wa)
		if left <= enough {
			return h, h.Finite()
		}
		if !(left < diverged) {
			break
		}
		if precision == linalg.Single {
			w.Solve(wg.Copy(g))
		}
		precision.AddTMul(stepped.Zero(), 1, solved, f)
		precision.AddSymTMul(g, 1, f, wgf)
		f.Copy(nextF)
	}
	return h, false
}

// withoutCrossTerm returns F = (A − BR⁻¹Sᵀ)ᵀ, G = BR⁻¹Bᵀ and H = Q − SR⁻¹Sᵀ.
func (e *equation) withoutCrossTerm() (f, g, h linalg.Matrix, ok bool) {
	r, ok := linalg.FactorLU(e.room.Clone(e.r))
	if !ok {
		return f, g, h, false
	}
	f, h = e.room.T(e.a), e.room.Clone(e.q)
	perCost := r.Solve(e.room.T(e.b))
	if e.crossed {
		f.AddMul(-1, e.s, perCost)
		h.AddSymMul(-1, e.s, r.Solve(e.s.T()))
	}
	return f, e.room.New(f.Rows, f.Rows).AddSymMul(1, e.b, perCost), h, true
}

// costOfAnyGain returns the cost of the gain that is best for unit weights. It is
// above the solution, from where Newton's method descends if the cost is convex.
func (e *equation) costOfAnyGain() (linalg.Matrix, bool) {
	n, m := e.b.Rows, e.b.Cols
	plain := newEquation(e.plant, linalg.Identity(n+m))
	x, ok := plain.byDoubling()
	if !ok {
		return x, false
	}
	c, ok := plain.evaluateWide(x)
	if !ok {
		return x, false
	}
	solver, stable := c.stableSolver()
	if !stable {
		return x, false
	}
	return solver.Solve(linalg.Congruence(feedback(c.k), e.weights)), true
}

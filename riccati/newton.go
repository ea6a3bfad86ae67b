package riccati

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/stein"
)

// maxNewtonSteps allows for a far start, from which each step only halves the error.
const maxNewtonSteps = 100

// nearNoise is how far above its own rounding a residual may be, for a step to gain nothing.
const nearNoise = 8

// clearlyStable is a gain of the powers that no loop stays under if only rounding makes it stable.
const clearlyStable = 1e5

// quickNewtonStep improves x in place by one step in working precision, if it needs
// one, and reports whether that is enough to trust it.
func (e *equation) quickNewtonStep(x linalg.Matrix) (candidate, bool) {
	before, ok := e.evaluate(x)
	if !ok {
		return before, false
	}
	powers, stable := e.time.NewPowers(before.closedLoop(e.room), halfDigits)
	if !stable {
		return before, false
	}
	defer powers.Release()
	if residual, noise := before.errors(powers); residual <= nearNoise*noise && powers.Trusts(residual+noise, x.Rows) {
		return before, true
	}
	after, ok := e.evaluate(x.Add(1, powers.Solve(before.residual)))
	if !ok {
		return after, false
	}
	if !e.staysStable(powers, before.k, after.k) {
		return after, false
	}
	return e.verify(after, powers)
}

// staysStable reports whether a loop that the powers proved stable stays so under a change of its gain.
func (e *equation) staysStable(powers *stein.Powers, from, to linalg.Matrix) bool {
	return powers.Moved(e.b, from.Clone().Add(-1, to))*powers.Gain*float64(e.b.Rows) < 1e-3
}

// verify reports whether a candidate can be trusted, by the powers of its loop, or of one near it.
func (e *equation) verify(after candidate, powers *stein.Powers) (candidate, bool) {
	x := after.x
	residual, noise := after.errors(powers)
	if powers.Gain > clearlyStable {
		return after, false
	}
	if powers.Trusts(residual+noise, x.Rows) {
		return after, true
	}
	// That bound is often a hundred times the error, which one residual in doubled precision shows.
	wide, ok := e.evaluateWide(x)
	return wide, ok && stein.IsTrusted(powers.Solve(wide.residual.Clone()), e.time.Scales(x, e.q))
}

// errors returns the relative sizes of the residual, as the powers magnify it, and of its rounding.
func (c *candidate) errors(powers *stein.Powers) (residual, noise float64) {
	scales := c.time.Scales(c.x, c.q)
	noise = linalg.Epsilon * stein.Relative(c.uncontrolled, scales)
	if c.time == stein.Continuous {
		// Where R is ill-conditioned, the inputs' costs cancel in KᵀRK, and every evaluation errs alike.
		for i, scale := range scales {
			cost := scale * scale
			for j := range c.k.Rows {
				cost += c.k.At(j, i) * c.k.At(j, i) * math.Abs(c.r.At(j, j))
			}
			noise = max(noise, linalg.Epsilon*cost/(scale*scale))
		}
	}
	return stein.Relative(powers.Term(c.residual), scales), noise
}

// newton corrects x by Δ = FᵀΔF + residual, or FᵀΔ + ΔF + residual = 0, with F the closed loop, until it settles.
func (e *equation) newton(x linalg.Matrix) (candidate, bool) {
	var progress stein.Refinement
	done := false
	for step := 0; ; step++ {
		c, ok := e.evaluateWide(x)
		if !ok {
			return c, false
		}
		solver, stable := c.stableSolver()
		if !stable {
			return c, false
		}
		if done || step == maxNewtonSteps {
			return c, progress.Accurate && c.survivesRounding(solver)
		}
		correction := solver.Solve(c.residual)
		done = progress.Done(correction, x.Add(1, correction), e.q)
	}
}

// stableSolver factors the equation of a Newton step, and reports whether the loop is stable.
func (c *candidate) stableSolver() (stein.Solver, bool) {
	loop := c.closedLoop(linalg.Heap)
	if powers, stable := c.time.NewPowers(loop, linalg.Epsilon); stable {
		return powers, true
	}
	solver, ok := c.time.NewTriangular(loop)
	return solver, ok && solver.IsStable()
}

// survivesRounding reports whether a solution would remain if the equation changed
// by its rounding. Where the true poles lie on the edge of stability, rounding pushes them
// just inside; the sign is that such a change's second-order effect rivals its first.
func (c *candidate) survivesRounding(solver stein.Solver) bool {
	change := stein.Scales(c.x, c.q)
	for i, scale := range change {
		change[i] = linalg.Epsilon*scale*scale + math.Abs(c.residual.At(i, i))
	}
	first := solver.Solve(linalg.Diagonal(change))
	slope := linalg.TMul(c.b, first)
	if c.time == stein.Discrete {
		slope = linalg.Mul(slope, c.closedLoop(linalg.Heap))
	}
	second := solver.Solve(linalg.TMul(slope, c.curvature.Solve(slope.Clone())).Symmetrize())
	return stein.Relative(second, stein.Scales(first, first)) < 0.02
}

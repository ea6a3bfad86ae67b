package riccati

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/stein"
)

// byRoughDoubling is byDoubling in single precision, for X − Q.
// There G is B (R + BᵀQB)⁻¹Bᵀ, so cheap inputs leave W well conditioned.
func (e *equation) byRoughDoubling() (linalg.Matrix, bool) {
	c, ok := e.evaluateIn(linalg.Single, e.q)
	if !ok {
		return linalg.Matrix{}, false
	}
	n := e.b.Rows
	f, h := e.room.T(c.closedLoop(e.room)), c.residual
	g := e.room.New(n, n)
	if curvature, convex := linalg.FactorCholesky(linalg.Congruence(e.b, e.q).Add(1, e.r)); convex {
		root, converged := doubleByRoot(e.room, f, curvature.Whiten(e.b.T()), h)
		if converged {
			return h.Add(1, e.q), h.Finite()
		}
		linalg.Single.AddSymTMul(g, 1, root, root)
	} else {
		linalg.Single.AddSymMul(g, 1, e.b, c.curvature.Solve(e.b.T()))
	}
	rest, ok := double(e.room, f, g, h, linalg.Single)
	return rest.Add(1, e.q), ok
}

// doubleByRoot takes the first steps on a C with G = CᵀC, whose rows start as few as the inputs and double at each
// step. While they are fewer than the states, W⁻¹ = I − Cᵀ(I + CHCᵀ)⁻¹CH spares up to two thirds of a step. It
// overwrites F and H, and returns C.
func doubleByRoot(room *linalg.Room, f, c, h linalg.Matrix) (_ linalg.Matrix, converged bool) {
	const single = linalg.Single
	n := f.Rows
	wa, product := room.Unset(n, n), room.Unset(n, n)
	for 4*c.Rows <= 3*n {
		r := c.Rows
		ch := single.AddMul(room.New(r, n), 1, c, h)
		inner, convex := linalg.FactorCholesky(single.AddSymMul(linalg.Identity(r), 1, ch, room.T(c)))
		if !convex {
			break
		}
		// This is the root of W⁻¹G.
		weighted := inner.Whiten(room.Clone(c))
		wa.CopyT(f)
		single.AddTMul(wa, -1, weighted, single.AddMul(room.New(r, n), 1, inner.Whiten(ch), wa))
		single.AddSymMul(h, 1, f, single.AddMul(product.Zero(), 1, h, wa))
		if errorLeft(wa) <= roughDigits {
			return c, true
		}
		c = room.Stacked(c, single.AddMul(ch.Zero(), 1, weighted, f))
		f.Copy(single.AddTMul(product.Zero(), 1, wa, f))
	}
	return c, false
}

// roughNewton improves x in place by corrections in single precision, until its residual is down to its own rounding.
func (e *equation) roughNewton(x linalg.Matrix) (candidate, bool) {
	// The first step moves the loop too far for its powers to prove the next one stable.
	const freshSteps, mostSteps, progress = 2, 5, 0.1
	var powers *stein.Powers
	var gain linalg.Matrix
	defer func() { powers.Release() }()
	follow := func(c *candidate) (stable bool) {
		powers.Release()
		powers, stable = e.time.NewRoughPowers(c.closedLoop(e.room))
		gain = c.k
		return stable
	}
	previous := math.Inf(1)
	for step := range mostSteps {
		c, ok := e.evaluate(x)
		if !ok || step < freshSteps && !follow(&c) {
			break
		}
		residual, noise := c.errors(powers)
		if step >= freshSteps && (residual <= nearNoise*noise || residual > progress*previous) {
			if !e.staysStable(powers, gain, c.k) && !follow(&c) {
				break
			}
			return e.verify(c, powers)
		}
		previous = residual
		x.Add(1, powers.Solve(c.residual))
	}
	return candidate{}, false
}

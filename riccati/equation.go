package riccati

import (
	"cmp"
	"math"

	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/stein"
)

// equation is a checked copy of a Problem.
type equation struct {
	// plant is [A B], and weights is [Q S; Sᵀ R]. The rest are views of them.
	plant, weights linalg.Matrix
	a, b, q, r, s  linalg.Matrix
	// crossed says that S is not zero.
	crossed bool
	time    stein.Time
	// rate is the unit of A in continuous time.
	rate float64
	// room holds the steps that are taken only a few times.
	room *linalg.Room
}

func newEquation(plant, weights linalg.Matrix) *equation {
	n, m := plant.Rows, plant.Cols-plant.Rows
	return &equation{
		plant, weights, plant.Block(0, 0, n, n), plant.Block(0, n, n, m), weights.Block(0, 0, n, n),
		weights.Block(n, n, m, m),
		weights.Block(0, n, n, m), false, stein.Discrete, 1, linalg.Heap,
	}
}

func readEquation(p Problem) (*equation, error) {
	var read argument.Reader
	a := read.Square("A", p.A)
	b := read.Matrix("B", p.B, a.Rows, argument.Free)
	n, m := a.Rows, b.Cols
	q, r, s := read.Symmetric("Q", p.Q, n), read.Symmetric("R", p.R, m), read.Optional("S", p.S, n, m)
	if read.Err != nil {
		return nil, read.Err
	}
	room := linalg.RoomFor(n + m)
	e := newEquation(room.Unset(n, n+m), room.New(n+m, n+m))
	e.room = room
	e.a.Copy(a)
	e.b.Copy(b)
	e.q.Copy(q)
	e.r.Copy(r)
	e.crossed = s.MaxAbs() > 0
	if e.crossed {
		e.weights.Block(n, 0, m, n).CopyT(e.s.Copy(s))
	}
	return e, nil
}

// units are the powers of two that turn balanced states and inputs into the caller's.
type units struct{ states, inputs []float64 }

// balance changes the equation to units in which an input costs about 1, and a
// state is driven about as strongly as it is seen.
func (e *equation) balance() units {
	n, m := e.b.Rows, e.b.Cols
	room := e.room.Floats(3*n + m)
	driven, observed, both, inputs := room[:n], room[n:2*n], room[2*n:], room[3*n:]
	for i := range n {
		observed[i] = math.Sqrt(math.Abs(e.q.At(i, i)))
	}
	for j := range m {
		// The cost of an input is its own and that of the states it moves.
		cost := math.Sqrt(math.Abs(e.r.At(j, j)))
		for i := range n {
			cost = max(cost, math.Abs(e.b.At(i, j))*observed[i])
		}
		if cost == 0 {
			cost = e.b.ColRange(j, j+1).MaxAbs()
		}
		inputs[j] = 1 / linalg.PowerOfTwo(cost)
	}
	e.b.ScaleCols(inputs)
	for i := range n {
		driven[i] = e.b.RowRange(i, i+1).MaxAbs()
	}
	states := linalg.Balance(e.a, driven, observed)
	e.b.ScaleRows(linalg.Reciprocals(states))
	copy(both, states)
	e.weights.ScaleBoth(both, both)
	return units{states, inputs}
}

// restore returns copies in the caller's units.
func (u units) restore(x, k linalg.Matrix) (linalg.Matrix, linalg.Matrix) {
	perState := linalg.Reciprocals(u.states)
	return x.Clone().ScaleBoth(perState, perState), k.Clone().ScaleBoth(u.inputs, perState)
}

// candidate is an X with what follows from it.
type candidate struct {
	*equation
	x, k linalg.Matrix
	// curvature is R + BᵀXB, or in continuous time R, factored.
	curvature linalg.LU
	// uncontrolled is AᵀXA + Q or AᵀX + XA + Q, and residual the left side of the equation.
	uncontrolled, residual linalg.Matrix
}

// evaluate reports false if R + BᵀXB is singular.
func (e *equation) evaluate(x linalg.Matrix) (candidate, bool) { return e.evaluateIn(linalg.Double, x) }

func (e *equation) evaluateIn(precision linalg.Precision, x linalg.Matrix) (c candidate, ok bool) {
	n, m := e.b.Rows, e.b.Cols
	cost, ahead := e.room.Clone(e.weights), precision.AddMul(e.room.New(n, n+m), 1, x, e.plant)
	if e.time == stein.Continuous {
		cost.RowRange(0, n).Add(2, ahead)
		cost.Symmetrize()
	} else {
		precision.AddSymTMul(cost, 1, e.plant, ahead)
	}
	c.equation, c.x, c.uncontrolled = e, x, cost.Block(0, 0, n, n)
	if !c.curvature.Factor(cost.Block(n, n, m, m)) {
		return c, false
	}
	slope := cost.Block(n, 0, m, n)
	c.k = c.curvature.Solve(e.room.Clone(slope))
	c.residual = e.room.Clone(c.uncontrolled)
	if e.time == stein.Discrete {
		c.residual.Add(-1, x)
	}
	c.residual.AddSymTMul(-1, slope, c.k)
	return c, c.residual.Finite()
}

// evaluateWide is evaluate in doubled precision. It forms the residual as the
// cost of K less X, in which an error in K counts only by its square.
func (e *equation) evaluateWide(x linalg.Matrix) (c candidate, ok bool) {
	const gainRefinements = 2
	n, m := e.b.Rows, e.b.Cols
	cost := e.wideCost(x)
	c = candidate{equation: e, x: x, uncontrolled: cost.Block(0, 0, n, n).Rounded()}
	if c.curvature, ok = linalg.FactorLU(cost.Block(n, n, m, m).Rounded()); !ok {
		return c, false
	}
	c.k = c.curvature.Solve(cost.Block(n, 0, m, n).Rounded())
	loop := feedback(c.k)
	for range gainRefinements {
		change := c.curvature.Solve(cost.Block(n, 0, m, n+m).Mul(loop).Rounded())
		c.k.Add(1, change)
		loop.RowRange(n, n+m).Add(-1, change)
	}
	residual := cost.Mul(loop).T().Mul(loop)
	if e.time == stein.Discrete {
		residual.Add(-1, x)
	}
	c.residual = residual.Rounded().Symmetrize()
	return c, c.residual.Finite()
}

// wideCost returns the weights on x and u, with what X adds to them.
func (e *equation) wideCost(x linalg.Matrix) linalg.Wide {
	if e.time == stein.Discrete {
		return linalg.WideCongruence(e.plant, x).Add(1, e.weights)
	}
	ahead := linalg.WideMul(linalg.Stacked(x, linalg.New(e.b.Cols, x.Cols)), e.plant)
	return ahead.T().AddWide(ahead).Add(1, e.weights)
}

// feedback returns [I; −K], which maps x to x and u.
func feedback(k linalg.Matrix) linalg.Matrix {
	both := linalg.New(k.Cols+k.Rows, k.Cols).AddDiagonal(1)
	both.RowRange(k.Cols, both.Rows).Add(-1, k)
	return both
}

func (c *candidate) closedLoop(room *linalg.Room) linalg.Matrix {
	return room.Clone(c.a).AddMul(-1, c.b, c.k)
}

func (c *candidate) relativeResidual() float64 {
	return c.residual.MaxAbs() / cmp.Or(max(c.uncontrolled.MaxAbs(), c.x.MaxAbs(), c.q.MaxAbs()), 1)
}

package riccati_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/lyapunov"
	"github.com/kindred/kindred/riccati"
)

type row = []float64

func identity(n int) *mat.Dense { return linalg.Identity(n).Dense() }

// solve checks what holds of every answer: exact symmetry, a small residual, a stable loop, and arguments left alone.
func solve(t *testing.T, p riccati.Problem) riccati.Solution {
	t.Helper()
	a, b, q := linalg.From(p.A), linalg.From(p.B), linalg.From(p.Q)
	s, err := riccati.Discrete(p)
	if err != nil {
		t.Fatal(err)
	}
	if !mat.Equal(a.Dense(), p.A) || !mat.Equal(b.Dense(), p.B) || !mat.Equal(q.Dense(), p.Q) {
		t.Error("an argument was modified")
	}
	raw := linalg.Shaped(a.Rows, a.Rows, s.X.RawSymmetric().Data)
	mattest.Near(t, "the lower triangle of X", raw.T().Dense(), raw.Dense(), 0)
	if radius := linalg.SpectralRadius(a.AddMul(-1, b, linalg.From(s.K))); !(radius < 1) || !(s.Residual < 1e-13) {
		t.Errorf("the closed loop's spectral radius is %g, and the residual %g", radius, s.Residual)
	}
	return s
}

func solveExactly(t *testing.T, p riccati.Problem) {
	t.Helper()
	s := solve(t, p)
	if p.S == nil {
		p.S = linalg.From(p.B).Zero().Dense()
	}
	x, k := mattest.Riccati(p.A, p.B, p.Q, p.R, p.S, s.K)
	mattest.Near(t, "X", s.X, x, 5e-13)
	mattest.Near(t, "K", s.K, k, 1e-11)
}

// drawn returns a dense, non-normal problem with a cross term.
func drawn(rng *rand.Rand, n, m int, radius float64) riccati.Problem {
	weights := linalg.Outer(linalg.Gaussian(rng, n+m, n+m))
	return riccati.Problem{
		A: mattest.NonNormal(rng, n, radius).Dense(), B: linalg.Gaussian(rng, n, m).Dense(),
		Q: weights.Block(0, 0, n, n).Dense(), S: weights.Block(0, n, n, m).Dense(), R: weights.Block(n, n, m, m).Dense(),
	}
}

// moved returns the problem in the coordinates units·turn·x and inputUnits·u, with its cost scaled.
func moved(p riccati.Problem, turn linalg.Matrix, units, inputUnits row, cost float64) riccati.Problem {
	perState, perInput := linalg.Reciprocals(units), linalg.Reciprocals(inputUnits)
	both := func(m mat.Matrix) linalg.Matrix { return linalg.MulT(linalg.Mul(turn, linalg.From(m)), turn) }
	result := riccati.Problem{
		A: both(p.A).ScaleBoth(units, perState).Dense(),
		B: linalg.Mul(turn, linalg.From(p.B)).ScaleBoth(units, perInput).Dense(),
		Q: both(p.Q).ScaleBoth(perState, perState).Scale(cost).Sym(),
		R: linalg.From(p.R).ScaleBoth(perInput, perInput).Scale(cost).Dense(),
	}
	if p.S != nil {
		result.S = linalg.Mul(turn, linalg.From(p.S)).ScaleBoth(perState, perInput).Scale(cost).Dense()
	}
	return result
}

// From this size the start is in single precision, where the processor has a kernel for it.
func TestLargeProblemsLoseNothingToSinglePrecision(t *testing.T) {
	const n = 100
	rng := mattest.Seeded(7)
	for _, c := range []struct {
		inputs       int
		radius, cost float64
	}{{25, 0.95, 1}, {40, 1.3, 1e-60}, {2, 0.9999, 1e60}} {
		p := drawn(rng, n, c.inputs, c.radius)
		units := linalg.Gaussian(rng, 1, n+c.inputs).Data
		for i, v := range units {
			units[i] = math.Pow(1000, v)
		}
		p = moved(p, linalg.Identity(n), units[:n], units[n:], c.cost)
		s := solve(t, p)
		// X is the cost of K to second order, and the Lyapunov solver shares no start with this one.
		loop := linalg.Stacked(linalg.Identity(n), linalg.From(s.K).Scale(-1))
		weights := linalg.Stacked(linalg.Beside(linalg.From(p.Q), linalg.From(p.S)),
			linalg.Beside(linalg.From(p.S).T(), linalg.From(p.R)))
		closed := linalg.From(p.A).AddMul(-1, linalg.From(p.B), linalg.From(s.K))
		want := linalg.From(mattest.Must(lyapunov.Discrete(closed.T().Dense(), linalg.Congruence(loop, weights).Sym())))
		mattest.Near(t, fmt.Sprint("X of ", c), linalg.From(s.X).ScaleBoth(units[:n], units[:n]).Dense(),
			want.ScaleBoth(units[:n], units[:n]).Dense(), 1e-12)
	}
}

func TestAgainstExactSolutions(t *testing.T) {
	for seed := range 60 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			solveExactly(t, drawn(mattest.Seeded(seed), 1+seed%5, 1+seed%3, []float64{0.5, 1, 1.5, 4}[seed%4]))
		})
	}
}

func TestResidualOfLargerProblems(t *testing.T) {
	for _, n := range []int{7, 25, 26, 61} {
		p := drawn(mattest.Seeded(n), n, 1+n/4, 1.2)
		s := solve(t, p)
		x, k := linalg.From(s.X), linalg.From(s.K)
		loop := linalg.From(p.A).AddMul(-1, linalg.From(p.B), k)
		cost := linalg.Congruence(loop, x).Add(1, linalg.From(p.Q)).Add(1, linalg.Congruence(k, linalg.From(p.R))).AddMul(-2,
			linalg.From(p.S), k)
		mattest.Near(t, "the cost of K", cost.Sym(), s.X, 1e-12)
	}
}

func TestChangeOfCoordinates(t *testing.T) {
	for seed := range 40 {
		rng, n, m := mattest.Seeded(seed), 2+seed%7, 1+seed%3
		p := drawn(rng, n, m, 1.3)
		turn, units, inputUnits, cost := mattest.Orthogonal(rng, n), mattest.Units(rng, n, 10), mattest.Units(rng, m, 10),
			mattest.Units(rng, 1, 20)[0]
		plain, other := solve(t, p), solve(t, moved(p, turn, units, inputUnits, cost))
		mattest.Near(t, fmt.Sprint("X of seed ", seed),
			linalg.Congruence(turn, linalg.From(other.X).ScaleBoth(units, units)).Scale(1/cost).Dense(), plain.X, 1e-9)
		mattest.Near(t, fmt.Sprint("K of seed ", seed),
			linalg.Mul(linalg.From(other.K).ScaleBoth(linalg.Reciprocals(inputUnits), units), turn).Dense(), plain.K, 1e-9)
	}
}

func TestKindsThatBreakOtherSolvers(t *testing.T) {
	rng := mattest.Seeded(3)
	dense, push := mattest.NonNormal(rng, 3, 1.2).Dense(), linalg.Gaussian(rng, 3, 1).Dense()
	pushes, seen := linalg.Gaussian(rng, 3, 2).Dense(), linalg.Gaussian(rng, 3, 1)
	shift := mattest.Rows(row{0, 1, 0}, row{0, 0, 1}, row{0, 0, 0})
	for name, p := range map[string]riccati.Problem{
		"scalars":            {A: mattest.Scalar(2), B: mattest.Scalar(1), Q: mattest.Scalar(1), R: mattest.Scalar(1)},
		"the identity":       {A: identity(2), B: identity(2), Q: identity(2), R: identity(2)},
		"a nilpotent A":      {A: shift, B: push, Q: identity(3), R: mattest.Scalar(1)},
		"a zero R":           {A: dense, B: push, Q: identity(3), R: mattest.Scalar(0)},
		"a singular R and A": {A: shift, B: pushes, Q: identity(3), R: mattest.Rows(row{1, 1}, row{1, 1})},
		"an indefinite R": {A: linalg.From(dense).Scale(0.2).Dense(), B: pushes, Q: identity(3),
			R: mat.NewDiagDense(2, row{1, -400})},
		"a rounded rank-one Q":      {A: dense, B: pushes, Q: linalg.Outer(seen).Sym(), R: identity(2)},
		"no cost on unstable modes": {A: dense, B: push, Q: mat.NewDense(3, 3, nil), R: mattest.Scalar(1)},
		"one undetectable mode": {A: mat.NewDiagDense(3, row{0.5, 3, -0.2}), B: push, Q: mat.NewDiagDense(3, row{1, 0, 1}),
			R: mattest.Scalar(1)},
		"an unreachable stable mode": {A: mat.NewDiagDense(2, row{0.999, 2}),
			B: mat.NewVecDense(2, row{0, 1}), Q: identity(2),
			R: mattest.Scalar(1)},
		"a feeble input":      {A: dense, B: linalg.From(push).Scale(1e-9).Dense(), Q: identity(3), R: mattest.Scalar(1)},
		"a nearly free input": {A: dense, B: push, Q: identity(3), R: mattest.Scalar(1e-14)},
		"fast sampling": {A: mattest.Rows(row{1, 1e-6}, row{0, 1}), B: mat.NewVecDense(2, row{5e-13, 1e-6}), Q: identity(2),
			R: mattest.Scalar(1)},
		"more inputs than states": drawn(rng, 2, 5, 2),
		"transposes and a band matrix": {A: dense.T(), B: mat.NewDense(1, 3, row{1, 2, 3}).T(),
			Q: mat.NewDiagDense(3, row{1, 2, 3}),
			R: mat.NewSymDense(1, row{2})},
	} {
		t.Run(name, func(t *testing.T) { solveExactly(t, p) })
	}
}

func TestRefusalsHoldInAnyCoordinates(t *testing.T) {
	c, s := math.Cos(1), math.Sin(1)
	swing, last, all := mattest.Rows(row{c, s, 0}, row{-s, c, 0}, row{0, 0, 0.5}), mat.NewVecDense(3, row{0, 0, 1}),
		mat.NewVecDense(3, row{1, 1, 1})
	for name, c := range map[string]struct {
		a, b, q mat.Matrix
		want    error
	}{
		"an unreachable unstable mode": {mat.NewDiagDense(3, row{1.5, 0.3, 0.5}),
			mat.NewVecDense(3, row{0, 1, 1}), identity(3),
			riccati.ErrNotStabilizable},
		"an unreachable oscillation": {swing, last, identity(3), riccati.ErrNotStabilizable},
		"a free oscillation":         {swing, all, mat.NewDiagDense(3, row{0, 0, 1}), riccati.ErrNoStabilizingSolution},
		"a free integrator": {mat.NewDiagDense(3, row{1, 0.3, 0.5}), all, mat.NewDiagDense(3, row{0, 1, 1}),
			riccati.ErrNoStabilizingSolution},
	} {
		for seed := range 12 {
			rng, turn := mattest.Seeded(seed), linalg.Identity(3)
			if seed%2 == 1 {
				turn = mattest.Orthogonal(rng, 3)
			}
			p := moved(riccati.Problem{A: c.a, B: c.b, Q: c.q, R: mattest.Scalar(1)}, turn,
				mattest.Units(rng, 3, float64(seed/2)),
				mattest.Units(rng, 1, 5), 1)
			if _, err := riccati.Discrete(p); !errors.Is(err, c.want) {
				t.Errorf("%s, seed %d: got %v, want %v", name, seed, err, c.want)
			}
		}
	}
}

func TestErrors(t *testing.T) {
	one, two := mattest.Scalar(1), identity(2)
	for name, c := range map[string]struct {
		problem riccati.Problem
		want    error
		says    string
	}{
		"nothing":   {riccati.Problem{}, riccati.ErrShape, "A is nil"},
		"a short B": {riccati.Problem{A: two, B: one, Q: two, R: one}, riccati.ErrShape, "B is 1×1, want 2×1"},
		"a small R": {riccati.Problem{A: two, B: two, Q: two, R: one}, riccati.ErrShape, "R is 1×1, want 2×2"},
		"a small S": {riccati.Problem{A: two, B: two, Q: two, R: two, S: one}, riccati.ErrShape, "S is 1×1, want 2×2"},
		"a NaN":     {riccati.Problem{A: one, B: mattest.Scalar(math.NaN()), Q: one, R: one}, riccati.ErrNotFinite, "B[0,0]"},
		"a skew R": {riccati.Problem{A: two, B: two, Q: two, R: mattest.Rows(row{1, 0.1}, row{0, 1})},
			riccati.ErrNotSymmetric,
			"R[1,0]"},
		"no input at all": {
			riccati.Problem{A: one, B: mattest.Scalar(0), Q: one, R: one}, riccati.ErrNotStabilizable, "mode",
		},
		"no cost at all": {riccati.Problem{A: mattest.Scalar(0.5), B: one, Q: mattest.Scalar(0), R: mattest.Scalar(0)},
			riccati.ErrNoStabilizingSolution, "singular"},
		"no real solution": {riccati.Problem{A: mattest.Scalar(0.5), B: one, Q: mattest.Scalar(-1), R: one},
			riccati.ErrNoStabilizingSolution, "unit circle"},
	} {
		s, err := riccati.Discrete(c.problem)
		if s.X != nil || !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %v that says %q", name, err, c.want, c.says)
		}
	}
}

func BenchmarkDiscrete(b *testing.B) {
	for _, n := range []int{4, 25, 100, 500} {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			rng := mattest.Seeded(n)
			a := linalg.Gaussian(rng, n, n)
			p := riccati.Problem{
				A: a.Scale(0.95 / linalg.SpectralRadius(a)).Dense(), B: linalg.Gaussian(rng, n, n/4).Dense(),
				Q: linalg.Outer(linalg.Gaussian(rng, n, 2*n)).Scale(1 / float64(n)).Sym(), R: identity(n / 4),
			}
			for b.Loop() {
				if _, err := riccati.Discrete(p); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

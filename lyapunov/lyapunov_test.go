package lyapunov_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/stein"
	"github.com/kindred/kindred/lyapunov"
)

type row = []float64

// solve checks what holds of every answer: exact symmetry, and arguments left alone.
func solve(t *testing.T, a, q mat.Matrix) linalg.Matrix {
	t.Helper()
	before, beforeQ := mat.DenseCopyOf(a), mat.DenseCopyOf(q)
	x, err := lyapunov.Discrete(a, q)
	if err != nil {
		t.Fatal(err)
	}
	if !mat.Equal(a, before) || !mat.Equal(q, beforeQ) {
		t.Error("an argument was modified")
	}
	raw := linalg.Shaped(x.SymmetricDim(), x.SymmetricDim(), x.RawSymmetric().Data)
	mattest.Near(t, "the lower triangle of X", raw.T().Dense(), raw.Dense(), 0)
	return raw
}

func TestAgainstExactSolutions(t *testing.T) {
	for seed := range 120 {
		rng := mattest.Seeded(seed)
		n, radius := 1+seed%6, []float64{0.3, 0.95, 1 - 1e-7, 1.4, 30}[seed/6%5]
		a, q := mattest.NonNormal(rng, n, radius).Dense(), linalg.Gaussian(rng, n, n).Sym()
		mattest.Near(t, fmt.Sprint("X of seed ", seed), solve(t, a, q).Dense(), mattest.Lyapunov(a, q), 5e-13)
	}
}

func TestResidualOfLargerProblems(t *testing.T) {
	for seed, n := range []int{7, 13, 25, 26, 49, 90, 203} {
		for _, radius := range []float64{0.9, 1.7} {
			rng := mattest.Seeded(seed)
			a, q := mattest.NonNormal(rng, n, radius), linalg.Outer(linalg.Gaussian(rng, n, 2))
			x := solve(t, a.Dense(), q.Dense())
			size := a.Norm() * a.Norm() * x.Norm()
			if residual := linalg.Congruence(a.T(), x).Add(-1, x).Add(1, q).Norm() / size; residual > 1e-15 {
				t.Errorf("n = %d, radius %g: the relative residual is %g", n, radius, residual)
			}
		}
	}
}

// Large problems are summed in a basis that mixes the states, which must cost the small entries nothing.
func TestEveryEntryOfALargeSolutionIsAccurate(t *testing.T) {
	const n, part = 210, 5
	for name, c := range map[string]struct{ radius, faintest float64 }{
		"even": {0.9, 1}, "slow": {1 - 1e-6, 1}, "graded": {0.9, 1e-24},
	} {
		// Shuffled copies of small problems, whose solutions are known to many digits.
		rng := mattest.Seeded(n)
		a, q, want := linalg.New(n, n), linalg.New(n, n), linalg.New(n, n)
		for at := 0; at < n; at += part {
			ownA := mattest.Orthogonal(rng, part).Scale(c.radius)
			ownQ := linalg.Outer(linalg.Gaussian(rng, part, 2*part)).Scale(math.Pow(c.faintest, float64(at)/n))
			a.Block(at, at, part, part).Copy(ownA)
			q.Block(at, at, part, part).Copy(ownQ)
			want.Block(at, at, part, part).Copy(linalg.From(mattest.Lyapunov(ownA.Dense(), ownQ.Sym())))
		}
		order := rng.Perm(n)
		want = want.Pick(order, order)
		missed := solve(t, a.Pick(order, order).Dense(), q.Pick(order, order).Dense()).Add(-1, want)
		if worst := stein.Relative(missed, stein.Scales(want, want)); !(worst < 1e-13) {
			t.Errorf("%s: an entry is off by %g of its states' sizes", name, worst)
		}
	}
}

func TestChangeOfCoordinates(t *testing.T) {
	for seed := range 40 {
		rng, n := mattest.Seeded(seed), 2+seed%9
		a, q := mattest.NonNormal(rng, n, []float64{0.8, 2}[seed%2]), linalg.Outer(linalg.Gaussian(rng, n, n))
		turn, units := mattest.Orthogonal(rng, n), mattest.Units(rng, n, 12)
		inverse := linalg.Reciprocals(units)
		moved := solve(t, linalg.MulT(linalg.Mul(turn, a), turn).ScaleBoth(units, inverse).Dense(),
			linalg.Congruence(turn.T(), q).ScaleBoth(units, units).Dense())
		back := linalg.Congruence(turn, moved.ScaleBoth(inverse, inverse))
		mattest.Near(t, fmt.Sprint("X of seed ", seed), back.Dense(), solve(t, a.Dense(), q.Dense()).Dense(), 1e-8)
	}
}

func TestKindsThatBreakOtherSolvers(t *testing.T) {
	rng := mattest.Seeded(1)
	jordan := linalg.Identity(6).Scale(0.99)
	jordan.Block(0, 1, 5, 5).AddDiagonal(1)
	pairs := mattest.Rows(row{0.9, 1.1, 3, -2}, row{-0.7, 0.9, 1, 4}, row{0, 0, -0.2, 2.5}, row{0, 0, -0.6, -0.2})
	for name, c := range map[string]struct{ a, q mat.Matrix }{
		"scalars":  {mattest.Scalar(-0.5), mattest.Scalar(3)},
		"a zero A": {mat.NewDense(3, 3, nil), linalg.Identity(3).Dense()},
		"a nilpotent A": {
			mattest.Rows(row{0, 1e9, 0}, row{0, 0, 1e-4}, row{0, 0, 0}), linalg.Identity(3).Dense(),
		},
		"a slow Jordan block": {jordan.Dense(), linalg.Identity(6).Dense()},
		"dense complex pairs": {mattest.Rotated(rng, linalg.From(pairs)).Dense(), linalg.Gaussian(rng, 4, 4).Sym()},
		"an eigenvalue near −1": {
			mattest.Rotated(rng, linalg.Diagonal(row{-1 + 1e-9, 0.5, 0.1})).Dense(), linalg.Identity(3).Dense(),
		},
		"a tiny Q":               {pairs, linalg.Identity(4).Scale(1e-250).Dense()},
		"a transpose and a band": {pairs.T(), mat.NewDiagDense(4, row{1, 0, 2, 0})},
		"a triangle and a subblock": {
			mat.NewTriDense(2, mat.Upper, row{0.5, 2, 0, 3}), linalg.Identity(4).Dense().Slice(1, 3, 1, 3),
		},
	} {
		t.Run(name, func(t *testing.T) {
			mattest.Near(t, "X", solve(t, c.a, c.q).Dense(), mattest.Lyapunov(c.a, c.q), 1e-13)
		})
	}
}

func TestRoundedAsymmetryIsAcceptedInAnyUnits(t *testing.T) {
	for _, unit := range []float64{1e-30, 1, 1e30} {
		a := mattest.Rows(row{0.5, 0}, row{0, 0.5})
		x := solve(t, a, mattest.Rows(row{3 * unit * unit, unit * (1 + 1e-14)}, row{unit, 3}))
		mattest.Within(t, "X[0,1]", x.At(0, 1)/unit, 4.0/3, 1e-13)
		if _, err := lyapunov.Discrete(a, mattest.Rows(row{3 * unit * unit, unit * 1.001}, row{unit, 3})); !errors.Is(err,
			lyapunov.ErrNotSymmetric) {
			t.Errorf("unit %g: got %v", unit, err)
		}
	}
}

func TestErrors(t *testing.T) {
	rng, one := mattest.Seeded(2), linalg.Identity(3).Dense()
	c, s := math.Cos(0.3), math.Sin(0.3)
	for name, c := range map[string]struct {
		a, q mat.Matrix
		want error
		says string
	}{
		"nil":           {nil, one, lyapunov.ErrShape, "A is nil"},
		"a nil pointer": {one, (*mat.SymDense)(nil), lyapunov.ErrShape, "Q is nil"},
		"an oblong A":   {mat.NewDense(3, 2, nil), one, lyapunov.ErrShape, "A is 3×2, want 3×3"},
		"a small Q":     {one, mattest.Scalar(1), lyapunov.ErrShape, "Q is 1×1, want 3×3"},
		"a NaN":         {mattest.Scalar(math.NaN()), mattest.Scalar(1), lyapunov.ErrNotFinite, "A[0,0]"},
		"an infinity":   {mattest.Scalar(0), mattest.Scalar(math.Inf(1)), lyapunov.ErrNotFinite, "Q[0,0]"},
		"an overflow":   {mattest.Scalar(0.999), mattest.Scalar(1e308), lyapunov.ErrNotFinite, "overflows"},
		"the identity":  {one, one, lyapunov.ErrNoUniqueSolution, "product"},
		"a rotation": {mattest.Rows(row{c, s}, row{-s, c}), mat.NewDiagDense(2, row{1, 1}), lyapunov.ErrNoUniqueSolution,
			"product"},
		"hidden reciprocals": {mattest.Rotated(rng, linalg.Diagonal(row{4, 0.25, 0.1})).Dense(), one,
			lyapunov.ErrNoUniqueSolution,
			"product"},
		"a hidden Jordan block": {mattest.Rotated(rng, linalg.Shaped(3, 3, row{1, 1, 0, 0, 1, 1, 0, 0, 1})).Dense(), one,
			lyapunov.ErrNoUniqueSolution, "product"},
		"a zero Q, many X": {one, mat.NewDense(3, 3, nil), lyapunov.ErrNoUniqueSolution, "product"},
	} {
		x, err := lyapunov.Discrete(c.a, c.q)
		if x != nil || !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %v that says %q", name, err, c.want, c.says)
		}
	}
}

func BenchmarkDiscrete(b *testing.B) {
	for _, n := range []int{4, 25, 100, 500} {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			rng := mattest.Seeded(n)
			dense := linalg.Gaussian(rng, n, n)
			a, q := dense.Scale(0.95/linalg.SpectralRadius(dense)).Dense(), linalg.Outer(linalg.Gaussian(rng, n, 2*n)).Sym()
			for b.Loop() {
				if _, err := lyapunov.Discrete(a, q); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

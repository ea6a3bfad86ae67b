package lyapunov_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/lyapunov"
)

func TestContinuousAgainstExactSolutionsInAnyUnits(t *testing.T) {
	for seed := range 180 {
		rng, n := mattest.Seeded(seed), 1+seed%6
		// These are well damped, barely stable, unstable, and stiff.
		a := mattest.NonNormal(rng, n, 1).AddDiagonal(-[]float64{2, 1 + 1e-7, 0.3, 0, 2}[seed/6%5])
		q := linalg.Gaussian(rng, n, n).Symmetrize()
		if seed/6%5 == 4 {
			a = mattest.Rotated(rng, linalg.Diagonal(mattest.Units(rng, n, 5)).Scale(-1))
		} else if seed/6%5 == 3 {
			a = linalg.Gaussian(rng, n, n)
		}
		units, rate := mattest.Units(rng, n, float64(seed%7*2)), math.Pow(10, float64(seed%11*3-15))
		inverse := linalg.Reciprocals(units)
		a, q = a.Scale(rate).ScaleBoth(units, inverse), q.ScaleBoth(units, units).Symmetrize()
		x, err := lyapunov.Continuous(a.Dense(), q.Dense())
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		want := linalg.From(mattest.ContinuousLyapunov(a.Dense(), q.Dense()))
		mattest.Near(t, fmt.Sprint("X of seed ", seed), linalg.From(x).ScaleBoth(inverse, inverse).Dense(),
			want.ScaleBoth(inverse, inverse).Dense(), 5e-13)
	}
}

func TestContinuousResidualOfLargerProblems(t *testing.T) {
	for seed, n := range []int{7, 13, 25, 26, 49, 90} {
		for _, shift := range []float64{1.1, 0.4} {
			rng := mattest.Seeded(seed)
			a, q := mattest.NonNormal(rng, n, 1).AddDiagonal(-shift), linalg.Outer(linalg.Gaussian(rng, n, 2))
			x := linalg.From(mattest.Must(lyapunov.Continuous(a.Dense(), q.Dense())))
			if residual := linalg.Mul(a, x).AddMulT(1, x, a).Add(1, q).Norm() / (a.Norm() * x.Norm()); residual > 2e-15 {
				t.Errorf("n = %d, shift %g: the relative residual is %g", n, shift, residual)
			}
		}
	}
}

func TestContinuousRefusesSingularEquations(t *testing.T) {
	for name, a := range map[string]*mat.Dense{
		"an integrator":    mattest.Rows(row{0, 1, 0}, row{0, -1, 1}, row{0, 0, -2}),
		"two integrators":  mattest.Rows(row{0, 1, 0}, row{0, 0, 1}, row{0, 0, -2}),
		"an oscillation":   mattest.Rows(row{0, 3, 0}, row{-3, 0, 1}, row{0, 0, -2}),
		"mirrored poles":   mattest.Rows(row{2, 1, 0}, row{0, -1, 1}, row{0, 0, -2}),
		"nothing but zero": mat.NewDense(3, 3, nil),
	} {
		for seed := range 8 {
			moved := linalg.From(a)
			if seed > 0 {
				moved = mattest.Rotated(mattest.Seeded(seed), moved).Scale(math.Pow(100, float64(seed-4)))
			}
			_, err := lyapunov.Continuous(moved.Dense(), linalg.Identity(3).Dense())
			if !errors.Is(err, lyapunov.ErrNoUniqueSolution) {
				t.Errorf("%s, seed %d: got %v", name, seed, err)
			}
		}
	}
}

func BenchmarkContinuous(b *testing.B) {
	for _, n := range []int{4, 25, 100, 500} {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			rng := mattest.Seeded(n)
			dense := linalg.Gaussian(rng, n, n)
			a := dense.Scale(0.95 / linalg.SpectralRadius(dense)).AddDiagonal(-1).Dense()
			q := linalg.Outer(linalg.Gaussian(rng, n, 2*n)).Sym()
			for b.Loop() {
				mattest.Must(lyapunov.Continuous(a, q))
			}
		})
	}
}

package stein_test

import (
	"fmt"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/stein"
)

func expectSolves(t *testing.T, what string, solver stein.Solver, f linalg.Matrix) {
	t.Helper()
	q := linalg.Gram(linalg.Gaussian(mattest.Seeded(f.Rows), f.Rows, f.Rows))
	x := solver.Solve(q.Clone())
	mattest.Near(t, what, linalg.Congruence(f, x).Add(1, q).Dense(), x.Dense(), 1e-9)
	mattest.Near(t, what+", transposed", x.T().Dense(), x.Dense(), 0)
}

func TestBothSolversMeetTheEquation(t *testing.T) {
	for _, n := range []int{2, 3, 7, 20} {
		for _, radius := range []float64{0.3, 0.95, 1.4} {
			f, what := mattest.NonNormal(mattest.Seeded(n), n, radius), fmt.Sprintf("n = %d, radius %g", n, radius)
			powers, stable := stein.Discrete.NewPowers(f, linalg.Epsilon)
			if stable != (radius < 1) {
				t.Fatalf("%s: the powers decay: %v", what, stable)
			}
			if stable {
				expectSolves(t, what+", by powers", powers, f)
			}
			triangular, _ := stein.Discrete.NewTriangular(f)
			expectSolves(t, what+", by a Schur form", triangular, f)
		}
	}
}

func TestReciprocalEigenvaluesAreSingular(t *testing.T) {
	for second, want := range map[float64]bool{0.5: true, 0.4999: false} {
		triangular, _ := stein.Discrete.NewTriangular(linalg.Shaped(2, 2, []float64{2, 3, 0, second}))
		if a, b, singular := triangular.Closest(); singular != want || a*b != complex(2*second, 0) {
			t.Errorf("got %v and %v, singular: %v", a, b, singular)
		}
	}
}

func TestRefinementVouchesOnlyForSmallCorrections(t *testing.T) {
	x := linalg.Diagonal([]float64{1e8, 1})
	var r stein.Refinement
	for _, step := range []struct {
		size           float64
		accurate, done bool
	}{{1, false, false}, {1e-8, true, false}, {1e-17, true, true}} {
		if done := r.Done(linalg.Diagonal([]float64{0, step.size}), x, x); done != step.done || r.Accurate != step.accurate {
			t.Errorf("a correction of %g is accurate: %v, and the last: %v", step.size, r.Accurate, done)
		}
	}
}

package riccati_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/riccati"
)

// expectContinuous compares in the given units of the states and inputs.
func expectContinuous(t *testing.T, name string, p riccati.Problem, units, inputUnits row) {
	t.Helper()
	p.R = linalg.From(p.R).Sym()
	s, err := riccati.Continuous(p)
	if err != nil {
		t.Errorf("%s: %v", name, err)
		return
	}
	if p.S == nil {
		p.S = linalg.From(p.B).Zero().Dense()
	}
	x, k := mattest.ContinuousRiccati(p.A, p.B, p.Q, p.R, p.S, s.K)
	mattest.Near(t, name+": X", linalg.From(s.X).ScaleBoth(units, units).Dense(),
		linalg.From(x).ScaleBoth(units, units).Dense(), 5e-13)
	perInput := linalg.Reciprocals(inputUnits)
	mattest.Near(t, name+": K", linalg.From(s.K).ScaleBoth(perInput, units).Dense(),
		linalg.From(k).ScaleBoth(perInput, units).Dense(), 1e-11)
	for _, pole := range linalg.Eigenvalues(linalg.From(p.A).AddMul(-1, linalg.From(p.B), linalg.From(s.K))) {
		if !(real(pole) < 0) {
			t.Errorf("%s: the closed loop has a pole at %g", name, pole)
		}
	}
}

func TestContinuousAgainstExactSolutionsInAnyUnits(t *testing.T) {
	for seed := range 120 {
		rng, n, m := mattest.Seeded(seed), 1+seed%5, 1+seed%3
		units, inputUnits := mattest.Units(rng, n, float64(seed%7*2)), mattest.Units(rng, m, 4)
		p := moved(drawn(rng, n, m, []float64{0.01, 1, 30}[seed/15%3]), linalg.Identity(n), units, inputUnits,
			math.Pow(10, float64(seed%4*5-8)))
		rate := math.Pow(10, float64(seed%11*2-10))
		p.A, p.B = linalg.From(p.A).Scale(rate).Dense(), linalg.From(p.B).Scale(rate).Dense()
		expectContinuous(t, fmt.Sprint("seed ", seed), p, units, inputUnits)
	}
}

func TestContinuousKindsThatBreakOtherSolvers(t *testing.T) {
	chain, last := mattest.Rows(row{0, 1, 0}, row{0, 0, 1}, row{0, 0, 0}), mat.NewVecDense(3, row{0, 0, 1})
	one := mattest.Scalar(1)
	all, first := mat.NewVecDense(3, row{1, 1, 1}), mat.NewDiagDense(3, row{1, 0, 0})
	for name, p := range map[string]riccati.Problem{
		"three integrators":    {A: chain, B: last, Q: first, R: one},
		"cheap control":        {A: chain, B: last, Q: identity(3), R: mattest.Scalar(1e-10)},
		"dear control":         {A: chain, B: last, Q: identity(3), R: mattest.Scalar(1e12)},
		"a stiff plant":        {A: mat.NewDiagDense(3, row{-1e6, -1, 1e-4}), B: all, Q: identity(3), R: one},
		"an undetectable mode": {A: mat.NewDiagDense(3, row{-1, 2, 1}), B: all, Q: first, R: one},
		"no cost on the states": {
			A: mat.NewDiagDense(3, row{1.0718, -2, 0.5}), B: all, Q: mat.NewDense(3, 3, nil), R: one,
		},
		"a mode that is barely moved": {
			A: mat.NewDiagDense(3, row{1, -2, -1}), B: mat.NewVecDense(3, row{1e-3, 1, 1}), Q: identity(3), R: one,
		},
		"a barely damped, cheap swing": {A: mattest.Rows(row{0, 1, 0}, row{-1, 0, 1}, row{0, 0, -1}), B: last,
			Q: linalg.Identity(3).Scale(1e-10).Dense(), R: one},
		"an indefinite R": {A: chain, B: mattest.Rows(row{0, 0.1}, row{0, 0}, row{1, 0}), Q: identity(3),
			R: mat.NewDiagDense(2, row{1, -5})},
	} {
		_, m := p.B.Dims()
		ones := row{1, 1, 1}
		expectContinuous(t, name, p, ones, ones[:m])
		expectContinuous(t, name+", turned", moved(p, mattest.Orthogonal(mattest.Seeded(1), 3), ones, ones[:m], 1),
			ones, ones[:m])
	}
}

func TestContinuousRefusalsHoldInAnyCoordinates(t *testing.T) {
	swing, last, all := mattest.Rows(row{0, 2, 0}, row{-2, 0, 0}, row{0, 0, -1}),
		mat.NewVecDense(3, row{0, 0, 1}), mat.NewVecDense(3,
			row{1, 1, 1})
	for name, c := range map[string]struct {
		a, b, q mat.Matrix
		r       float64
		want    error
	}{
		"an unreachable unstable mode": {mat.NewDiagDense(3, row{0.5, -3, -1}),
			mat.NewVecDense(3, row{0, 1, 1}), identity(3), 1,
			riccati.ErrNotStabilizable},
		"an unreachable oscillation": {swing, last, identity(3), 1, riccati.ErrNotStabilizable},
		"a free oscillation":         {swing, all, mat.NewDiagDense(3, row{0, 0, 1}), 1, riccati.ErrNoStabilizingSolution},
		"a free integrator": {mat.NewDiagDense(3, row{0, -3, -1}), all, mat.NewDiagDense(3, row{0, 1, 1}), 1,
			riccati.ErrNoStabilizingSolution},
		"a free input": {swing, all, identity(3), 0, riccati.ErrNoStabilizingSolution},
	} {
		for seed := range 24 {
			rng, turn := mattest.Seeded(seed), linalg.Identity(3)
			if seed%2 == 1 {
				turn = mattest.Orthogonal(rng, 3)
			}
			p := moved(riccati.Problem{A: c.a, B: c.b, Q: c.q, R: mattest.Scalar(c.r)}, turn,
				mattest.Units(rng, 3, float64(seed/4)),
				mattest.Units(rng, 1, 5), 1)
			if _, err := riccati.Continuous(p); !errors.Is(err, c.want) {
				t.Errorf("%s, seed %d: got %v, want %v", name, seed, err, c.want)
			}
		}
	}
}

func BenchmarkContinuous(b *testing.B) {
	for _, n := range []int{4, 25, 100, 500} {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			rng := mattest.Seeded(n)
			a := linalg.Gaussian(rng, n, n)
			p := riccati.Problem{
				A: a.Scale(0.95 / linalg.SpectralRadius(a)).Dense(), B: linalg.Gaussian(rng, n, n/4).Dense(),
				Q: linalg.Outer(linalg.Gaussian(rng, n, 2*n)).Scale(1 / float64(n)).Sym(), R: identity(n / 4),
			}
			for b.Loop() {
				mattest.Must(riccati.Continuous(p))
			}
		})
	}
}

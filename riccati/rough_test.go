package riccati

import (
	"fmt"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/stein"
)

// A wrong start would only cost time, since other starts follow it, so no test of an answer would show it.
func TestTheRoughStartHasFourDigits(t *testing.T) {
	const n = 100
	for _, c := range []struct {
		name          string
		inputs        int
		radius, first float64
	}{
		{"few inputs", 2, 0.95, 1},
		{"a loop that settles before the root is square", 1, 0.3, 1},
		{"an unstable plant", 25, 1.2, 1},
		{"more inputs than states", 110, 0.95, 1},
		{"an input that plays against the others", 25, 0.8, -1e4},
	} {
		rng := mattest.Seeded(c.inputs)
		a, r := linalg.Gaussian(rng, n, n), linalg.Identity(c.inputs)
		r.Set(0, 0, c.first)
		p := Problem{
			A: a.Scale(c.radius / linalg.SpectralRadius(a)).Dense(), B: linalg.Gaussian(rng, n, c.inputs).Dense(),
			Q: linalg.Outer(linalg.Gaussian(rng, n, 2*n)).Scale(1.0 / n).Sym(), R: r.Dense(),
		}
		x, ok := mattest.Must(readEquation(p)).byRoughDoubling()
		if !ok {
			t.Fatalf("%s: no start", c.name)
		}
		mattest.Near(t, fmt.Sprint("X with ", c.name), x.Dense(), mattest.Must(Discrete(p)).X, roughDigits)
	}
}

// With as many cheap inputs as states the loop is nearly zero, so nothing magnifies the residual, but R + BᵀXB makes it
// noisy.
func TestCheapInputsLeaveNoMoreErrorThanIsTrusted(t *testing.T) {
	const n, promised = 120, 1.5e-13
	for seed := range 4 {
		rng := mattest.Seeded(seed)
		e := mattest.Must(readEquation(Problem{
			A: mattest.NonNormal(rng, n, 0.99).Dense(), B: linalg.Gaussian(rng, n, n).Dense(),
			Q: linalg.Outer(linalg.Gaussian(rng, n, 2*n)).Sym(), R: linalg.Outer(linalg.Gaussian(rng, n, 2*n)).Scale(1e-4).Sym(),
		}))
		e.balance()
		found, solved := e.solve()
		exact, refined := e.newton(found.x.Clone())
		gap := stein.Relative(found.x.Add(-1, exact.x), stein.Scales(exact.x, e.q))
		if !solved || !refined || !(gap <= promised) {
			t.Errorf("seed %d: the relative error is %g", seed, gap)
		}
	}
}

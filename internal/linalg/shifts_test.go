package linalg_test

import (
	"math"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestACompanionDecaysJustWhereItsEigenvaluesSay(t *testing.T) {
	stable := 0
	for seed := range 300 {
		rng := mattest.Seeded(seed)
		heads, size := 1+seed%3, 4+seed%17
		a := linalg.New(size, size)
		a.RowRange(0, heads).Copy(linalg.Gaussian(rng, heads, size).Scale(0.7 / math.Sqrt(float64(size))))
		for i := heads; i < size; i++ {
			a.Set(i, max(i-1-rng.IntN(heads+1), 0), 1)
		}
		radius := linalg.SpectralRadius(a)
		if got := linalg.NewCompanion(a, 0).Decays(); got != (radius < 1) {
			t.Errorf("seed %d: the spectral radius is %g, and Decays gives %v", seed, radius, got)
		} else if got {
			stable++
		}
	}
	if stable < 50 || stable > 250 {
		t.Errorf("%d of 300 are stable, which tries only one answer", stable)
	}
}

func TestCopiesOfStatesGoAndTheResponseStays(t *testing.T) {
	// States 1, 2 and 3, 4 both keep a history of state 0, and state 5 is state 0 over again.
	a, b := linalg.New(6, 6), linalg.Shaped(6, 1, []float64{2, 0, 0, 0, 0, 2})
	for _, row := range []int{0, 5} {
		copy(a.Row(row), []float64{0.3, 0.1, -0.2, 0.15, 0.05, 0.1})
	}
	for row, source := range map[int]int{1: 0, 2: 1, 3: 0, 4: 3} {
		a.Set(row, source, 1)
	}
	c := linalg.Gaussian(mattest.Seeded(1), 2, 6)
	fewerA, fewerB, fewerC := linalg.WithoutCopies(a, b, c)
	if fewerA.Rows != 3 {
		t.Errorf("%d states are left", fewerA.Rows)
	}
	for range 8 {
		mattest.Near(t, "the impulse response", linalg.Mul(fewerC, fewerB).Dense(), linalg.Mul(c, b).Dense(), 1e-14)
		b, fewerB = linalg.Mul(a, b), linalg.Mul(fewerA, fewerB)
	}
}

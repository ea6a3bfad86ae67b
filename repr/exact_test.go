package repr_test

import (
	"slices"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/repr"
)

// alike draws plants that differ a little from one of unit size.
func alike(seed int, noise float64) *world {
	w := newWorld(seed, 6, 2, 2)
	w.nominal, w.noise = linalg.Gaussian(w.rng, 2, 6), noise
	w.phi.Scale(0.05)
	return w
}

// shortNewcomer fits one from fewer pairs than regressors.
func shortNewcomer(t *testing.T, w *world, fleet *repr.Result, m linalg.Matrix) repr.Estimate {
	return mattest.Must(fleet.Prior.FewShot(t.Context(), summarise(w.pairs(m, 4))))[0]
}

func TestAFleetWithNextToNoNoiseStillHelpsAShortLog(t *testing.T) {
	for noise, tolerance := range map[float64]float64{0: 0.05, 1e-5: 1e-3} {
		w := alike(1, noise)
		fleet := mattest.Must(repr.Learn(t.Context(), w.fleet(slices.Repeat([]int{100}, 8)...), repr.Settings{}))
		m := w.task()
		mattest.Near(t, "M", shortNewcomer(t, w, fleet, m).M, m.Dense(), tolerance)
	}
}

func TestOnePlantWithNoNoiseDoesNotOutvoteItsFleet(t *testing.T) {
	w := alike(2, 0)
	plants := w.fleet(100)
	w.noise = 0.1
	fleet := mattest.Must(repr.Learn(t.Context(), append(plants, w.fleet(slices.Repeat([]int{100}, 7)...)...),
		repr.Settings{}))
	if at := slices.IndexFunc(fleet.Plants, func(e repr.Estimate) bool { return e.PoorFit }); at >= 0 {
		t.Errorf("plant %d is called a poor fit", at)
	}
	m := w.task()
	mattest.Near(t, "M", shortNewcomer(t, w, fleet, m).M, m.Dense(), 0.1)
}

func TestALogTooShortToValidateCanStillShowAPoorFit(t *testing.T) {
	w := alike(3, 0.1)
	fleet := mattest.Must(repr.Learn(t.Context(), w.fleet(slices.Repeat([]int{100}, 8)...), repr.Settings{}))
	if shortNewcomer(t, w, fleet, w.task()).PoorFit || !shortNewcomer(t, w, fleet, w.task().Scale(-1)).PoorFit {
		t.Error("only the plant that is reversed should be a poor fit")
	}
}

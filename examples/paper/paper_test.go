package main

import (
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestBothChangesToFedRepGiveDFW(t *testing.T) {
	w := mattest.Must(identification(1)(1, 3))
	start, tasks := w.start(), mattest.Must(w.batches(3, 100))
	mattest.Near(t, "phi",
		mattest.Must(alternating{step: 0.1, debiased: true, whiten: true}.update(t.Context(), start, tasks)).Dense(),
		mattest.Must(dfw(0.1, headShare)(t.Context(), start, tasks)).Dense(), 1e-7)
}

func TestFedRepFindsPhiOnIsotropicData(t *testing.T) {
	w := mattest.Must(regression(1, 5))
	w.draw = func(task, count int) (batch, error) {
		z := linalg.Gaussian(w.rng, count, w.phi.Cols)
		return batch{z, linalg.MulT(z, w.truth[task])}, nil
	}
	mattest.Within(t, "the distance",
		w.distance(mattest.Must(w.settle(t.Context(), fedRep(7.5e-3), 5, 100, 150)).Dense()), 0, 1e-6)
}

func TestTheNetworksGradientIsThatOfItsLoss(t *testing.T) {
	rng := mattest.Seeded(1)
	n, b := newNetwork(rng, 4, 6, 2), batch{linalg.Gaussian(rng, 30, 4), linalg.Gaussian(rng, 30, 3)}
	for part, gradient := range n.gradient(b).parameters() {
		for i, want := range gradient {
			const h = 1e-6
			at := func(shift float64) float64 {
				n.parameters()[part][i] += shift
				defer func() { n.parameters()[part][i] -= shift }()
				return loss(n.features(b.z), b.y) / 2
			}
			mattest.Within(t, "a derivative", (at(h)-at(-h))/(2*h), want, 1e-7)
		}
	}
	before := loss(n.features(b.z), b.y)
	n.descend(0.01, []batch{b})
	if loss(n.features(b.z), b.y) >= before {
		t.Error("a step did not lower the loss")
	}
}

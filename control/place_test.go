package control_test

import (
	"errors"
	"testing"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestPlaceInAnyUnits(t *testing.T) {
	inAnyUnits(func(plant control.Continuous, _ []float64) {
		for tolerance, poles := range map[float64][]complex128{
			1e-9: {-1, -2 + 3i, -2 - 3i, -7}, 1e-7: {-2, -2, -3, -3}, 1e-2: {-4, -4, -4, -4},
		} {
			k := linalg.From(mattest.Must(control.Place(plant, poles)))
			expectRoots(t, "the poles", linalg.Eigenvalues(linalg.From(plant.A).AddMul(-1, linalg.From(plant.B), k)),
				poles, tolerance)
		}
	})
}

func TestPlaceRefusesAModeOutOfReach(t *testing.T) {
	twins := control.System{A: linalg.Diagonal(row{0.5, 0.5}).Dense(), B: mattest.Rows(row{1}, row{2})}
	if _, err := control.Place(twins, []complex128{0.1, 0.2}); !errors.Is(err, control.ErrNotControllable) {
		t.Errorf("got %v", err)
	}
}

func TestFiniteLQRCostsWhatItSaysAndNearsLQR(t *testing.T) {
	plant := mattest.Must(densePlant(row{1, 10, 0.1, 1}).Sample(0.2))
	cost := control.Cost{Q: linalg.Identity(4).Dense(), R: linalg.Identity(2).Dense()}
	terminal := linalg.Diagonal(row{9, 0, 3, 1})
	start := linalg.Shaped(4, 1, row{1, -2, 3, 0.5})
	stages, x, sum := mattest.Must(control.FiniteLQR(plant, cost, terminal.Dense(), 5)), start, 0.0
	for _, stage := range stages {
		u := linalg.Mul(linalg.From(stage.K), x)
		sum += linalg.Dot(x, x) + linalg.Dot(u, u)
		x = linalg.Mul(linalg.From(plant.A), x).AddMul(-1, linalg.From(plant.B), u)
	}
	mattest.Within(t, "the cost", linalg.Congruence(start, linalg.From(stages[0].X)).At(0, 0),
		sum+linalg.Congruence(x, terminal).At(0, 0), 1e-9)
	mattest.Near(t, "K", mattest.Must(control.FiniteLQR(plant, cost, nil, 300))[0].K,
		mattest.Must(control.LQR(plant, cost)).K, 1e-12)
}

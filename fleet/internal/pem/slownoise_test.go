package pem

import (
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestWiderTakesTheLargerAlongEachSharedAxis(t *testing.T) {
	axes := linalg.Gaussian(mattest.Seeded(1), 4, 4)
	along := func(variances ...float64) linalg.Matrix { return linalg.Congruence(axes, linalg.Diagonal(variances)) }
	mattest.Near(t, "the wider", wider(along(1, 5, 0, 2), along(3, 4, 7, 2)).Dense(), along(3, 5, 7, 2).Dense(), 1e-9)
}

package arx

import (
	"testing"

	"github.com/kindred/kindred/internal/linalg"
)

func TestAThinlySpreadEffectStartsWhereItsSumKeepsItsSign(t *testing.T) {
	for want, weights := range map[int][]float64{
		0: {1, 2, -1, 3, 1},
		2: {1, -2, 3, 2, -1},
		3: {0, 0, 0, -2, -1},
	} {
		if got := (Fit{M: linalg.Shaped(1, len(weights), weights)}).firstLasting(linalg.Indices(len(weights))); got != want {
			t.Errorf("the weights %v start at %d, want %d", weights, got, want)
		}
	}
}

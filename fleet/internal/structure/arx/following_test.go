package arx

import (
	"testing"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/regressor"
)

func TestOnlyTheTruePlantFollowsItsLogs(t *testing.T) {
	layout, rng := regressor.Layout{States: []string{"y"}, Inputs: []string{"u"}, Lags: 1}, mattest.Seeded(1)
	plant := func(pole, gain float64) Plant {
		return Plant{Fit: Fit{Layout: layout, M: linalg.Shaped(1, 2, []float64{pole, gain}), Offset: []float64{0}}}
	}
	for _, pole := range []float64{0.95, 1} {
		pairs, y := linalg.New(400, 3), 0.0
		for k := range pairs.Rows {
			u := float64(k/50%2*2 - 1)
			copy(pairs.Row(k), []float64{y, u, pole*y + 0.1*u + 0.02*rng.NormFloat64()})
			y = pairs.At(k, 2)
		}
		for gain, follows := range map[float64]bool{0.1: true, 0.08: true, -0.016: false, 0.02: false, 0.5: false} {
			f := structure.CheckSimulation(plant(pole, gain), layout, []linalg.Matrix{pairs})
			if strays := f.Free != nil && f.Settles || f.Short != nil; strays == follows {
				t.Errorf("with a pole at %g, a gain of %g for 0.1 gives %+v", pole, gain, f)
			}
		}
	}
}

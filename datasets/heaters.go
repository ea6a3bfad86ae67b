package datasets

import (
	"cmp"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

const heaterDt = 2

// heaters are two lags in series behind a dead time, and log only the temperature of the second.
func heaters(s Simulation) (*Truth, error) {
	count, scatter := cmp.Or(s.Plants, 12), cmp.Or(s.Diversity, 0.2)
	switch {
	case !(scatter > 0 && scatter <= 1):
		return nil, fault.Of(ErrSetting, "a diversity of %g is not between 0 and 1", scatter)
	case s.Paper || s.Feedback || s.Kind == Imitation:
		return nil, fault.Of(ErrSetting, "the heaters are a fleet of their own, which is logged in open loop")
	}
	truth := &Truth{Columns: Columns{States: []string{"temp_C"}, Inputs: []string{"power_pct"}}, Dt: heaterDt, hold: 40}
	rng := rand.New(rand.NewPCG(s.Seed, 0))
	scattered := func(nominal float64) float64 { return nominal * math.Exp(scatter*rng.NormFloat64()) }
	for i := range count + 1 {
		gain, block, sensor, delay := scattered(1.2), scattered(120), scattered(20), 1+int(scattered(8))
		lags, err := control.Continuous{
			A: mat.NewDense(2, 2, []float64{-1 / block, 0, 1 / sensor, -1 / sensor}),
			B: mat.NewDense(2, 1, []float64{gain / block, 0}),
		}.Sample(heaterDt)
		if err != nil {
			return nil, err
		}
		// The power passes along the states after the two lags, from the last to the first.
		size := 2 + delay
		whole, process := linalg.New(size, size+1), make([]float64, size)
		whole.Block(0, 0, 2, 3).Copy(linalg.Beside(linalg.From(lags.A), linalg.From(lags.B)))
		whole.Block(2, 3, delay, delay).AddDiagonal(1)
		process[0] = 0.01
		truth.Plants = append(truth.Plants, TruePlant{
			Name: plantName("heater", i, count),
			System: control.System{
				A: whole.ColRange(0, size).Dense(), B: whole.ColRange(size, size+1).Dense(),
				C:  linalg.Identity(size).RowRange(1, 2).Dense(),
				Dt: heaterDt,
			},
			Noise:  control.Noise{Input: variances(12), Process: variances(process...), Sensor: variances(0.05)},
			Offset: []float64{50},
		})
	}
	return truth, nil
}

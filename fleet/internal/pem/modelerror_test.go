package pem

import (
	"math"
	"testing"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/regressor"
)

// misfitIn takes the errors that some response and some noise leave, under steps about every so many rows.
func misfitIn(every int, response func(lag int) float64, noise func(row int) float64) structure.ModelError {
	const count = 1000
	pairs, errors, rng := linalg.New(count, 3), linalg.New(count, 1), mattest.Seeded(1)
	level, next := 0.0, 10
	for k := range count {
		if k == next {
			level, next = 1-level, k+every/2+rng.IntN(every)
		}
		pairs.Set(k, 1, level)
		for lag := range k {
			errors.Data[k] += response(lag) * (pairs.At(k-lag, 1) - pairs.At(k-lag-1, 1))
		}
		errors.Data[k] += noise(k) * rng.NormFloat64()
	}
	rows := &structure.Rows{
		Layout: regressor.Layout{States: []string{"y"}, Inputs: []string{"u"}, Lags: 1}, Stretches: []linalg.Matrix{pairs},
	}
	return modelErrorOf(rows, []structure.Residuals{{Errors: errors}})
}

// beyondChance is the size of a misfit at some angle.
func beyondChance(m structure.ModelError, angle float64) float64 {
	if m.Chance == nil {
		return 0
	}
	return math.Sqrt(max(structure.Power(m.Weights.Row(0), angle)-m.Chance[0], 0))
}

func TestAMissedResonanceIsFoundAtItsSize(t *testing.T) {
	ringing := func(lag int) float64 { return math.Exp(-0.015*float64(lag)) * math.Sin(0.3*float64(lag)) }
	misfit := misfitIn(400, ringing, func(int) float64 { return 0.5 })
	mattest.Within(t, "its peak", beyondChance(misfit, 0.3)*2*0.015, 1, 0.2)
}

func TestAResponseThatEveryStepRepeatsIsNotTakenForChance(t *testing.T) {
	spike := func(lag int) float64 { return float64(max(1-lag, 0)) }
	mattest.Within(t, "its size", beyondChance(misfitIn(37, spike, func(int) float64 { return 0.05 }), 1), 1, 0.15)
}

func TestABurstOfNoiseAfterAStepIsNoResponse(t *testing.T) {
	misfit := misfitIn(2000, func(int) float64 { return 0 }, func(row int) float64 {
		return 0.05 + math.Exp(-math.Abs(float64(row-15))/8)
	})
	for angle := 0.05; angle < math.Pi; angle += 0.05 {
		mattest.Within(t, "what it misses", beyondChance(misfit, angle), 0, 0)
	}
}

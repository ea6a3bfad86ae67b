package pem_test

import (
	"math"
	"testing"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure/structuretest"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestWhichInputsSweepAndWhichASampleLeavesOut(t *testing.T) {
	const rows = 4000
	levels := linalg.Gaussian(mattest.Seeded(1), rows, 1).Data
	rising := func(k float64) float64 { return math.Sin(0.003 * rows / 6 * math.Exp(6*k/rows)) }
	for name, c := range map[string]struct {
		input               func(k float64) float64
		sweeps, isUnsampled bool
	}{
		"a linear sweep":      {func(k float64) float64 { return math.Sin(0.3 * k * k / rows) }, true, true},
		"a logarithmic sweep": {rising, true, true},
		"a falling sweep":     {func(k float64) float64 { return rising(rows - k) }, true, false},
		"a sine":              {func(k float64) float64 { return math.Sin(0.1 * k) }, false, false},
		"noise":               {func(k float64) float64 { return levels[int(k)] }, false, false},
		"steps":               {func(k float64) float64 { return levels[int(k)/300] }, false, false},
		"a late step":         {func(k float64) float64 { return math.Floor(k / 3300) }, false, false},
		"a ramp, then a step": {func(k float64) float64 { return math.Mod(k, 2500) }, false, true},
	} {
		log, layout := linalg.Gaussian(mattest.Seeded(2), rows, 2), structuretest.Layout(1, 1)
		for k := range rows {
			log.Set(k, 1, c.input(float64(k)))
		}
		survey := structuretest.Survey(layout, structuretest.Plant(layout, log))
		if survey.Sweeps != c.sweeps {
			t.Errorf("%s: Sweeps is %t", name, survey.Sweeps)
		}
		if (pem.Unsampled{Units: survey.Units, Rows: 1200}).Answer(survey.Plants[0]) != c.isUnsampled {
			t.Errorf("%s: Unsampled is not %t", name, c.isUnsampled)
		}
	}
}

package choose

import (
	"math"
	"testing"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/structuretest"
	"github.com/kindred/kindred/internal/linalg"
)

// scoredAs has one-step errors and held-out errors of some RMS, and so many parameters.
func scoredAs(facts structure.Facts, parameters int, noise, inflation, heldOut float64) scored {
	p := &population{
		Objective: structure.Objective{Leads: 1, Inflation: inflation}, Pooled: make([]float64, parameters),
		Fits: []pem.Estimate{{Normal: structure.Normal{Variances: linalg.Diagonal([]float64{noise * noise})}}},
	}
	s := scored{candidates: []*candidate{{population: p, facts: facts}}, score: math.Log(heldOut)}
	s.logErrors = []float64{s.score, s.score, s.score}
	s.ahead = s.logErrors
	return s
}

func TestWhenACloserFitOverrulesHeldOutRows(t *testing.T) {
	lag := scoredAs(structure.Facts{Tier: structure.Settling, Order: 1, Physical: true}, 5, 1, 1, 1)
	for name, c := range map[string]struct {
		noise, inflation float64
		sweeps, wins     bool
	}{
		"a little closer":               {noise: 0.8, inflation: 1},
		"a little closer after a sweep": {noise: 0.8, inflation: 1, sweeps: true, wins: true},
		"no closer after a sweep":       {noise: 1, inflation: 1, sweeps: true},
		"far closer":                    {noise: 0.3, inflation: 1, wins: true},
		"far closer, but not white":     {noise: 0.3, inflation: 9, sweeps: true},
	} {
		l := learner{forControl: true, Survey: pem.Survey{
			Layout: structuretest.Layout(1, 1), Plants: make([]*pem.Plant, 8), TypicalRows: 3000, Sweeps: c.sweeps,
		}}
		box := scoredAs(structure.Facts{Tier: structure.BlackBox, Order: 4}, 15, c.noise, c.inflation, 2)
		if wins := l.simplest([]scored{lag, box}).last() == box.last(); wins != c.wins {
			t.Errorf("%s: the black box wins: %t", name, wins)
		}
	}
}

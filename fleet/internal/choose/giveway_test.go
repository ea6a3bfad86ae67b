package choose

import (
	"math"
	"testing"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/structuretest"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/prior"
)

// underTightFleet fits a lag in a fleet whose pole, input's weight and offset are 0.8, 0.4 and 0, each ± 0.01.
func underTightFleet(lag structuretest.Lag, seed int) checkedFit {
	layout := structuretest.Layout(1, 1)
	m := Method{
		Objective: structure.Objective{Structure: arx.Structure{Layout: layout}, Leads: 1, Inflation: 1},
		Setting:   prior.Setting{Shape: prior.Learnt, Strength: 1}, Spread: linalg.Identity(3).Scale(1e-4),
		Prior: pem.Prior{Mean: []float64{0.8, 0.4, 0}, Precision: linalg.Identity(3).Scale(1e4)},
	}
	plant := structuretest.Plant(layout, lag.Run(mattest.Seeded(seed), 60, 2))
	return m.fit(plant, structure.Units{Centre: []float64{0, 0}, Scale: []float64{1, 1}}, Earlier{})
}

func TestAPriorGivesWayInOneDirectionAndHoldsTheRest(t *testing.T) {
	theta := underTightFleet(structuretest.Lag{Pole: 0.8, Gain: 5, Load: 0.5}, 1).fit.Theta
	if math.Abs(theta[1]-1) > 0.2 || math.Abs(theta[2]) > 0.01 {
		t.Errorf("it gives %.3f", theta)
	}
}

func TestErrorBarsNearAPlantsOwnFitWhereItsRowsOnlyHintThatItDiffers(t *testing.T) {
	// The weight is 0.7, and about half of such short logs are sure that it is not the fleet's.
	const logs = 40
	hints := 0
	for seed := range logs {
		l := underTightFleet(structuretest.Lag{Pole: 0.8, Gain: 3.5, Load: 0.5}, seed)
		if fit, own := l.fit.Theta[1], l.own.Theta[1]; fit < 0.45 && own > 0.6 {
			if hints++; 0.75*(own-fit) > 2*math.Sqrt(l.fit.Covariance.At(1, 1)) {
				t.Errorf("log %d: %.2f ± %.2f misses %.2f", seed, fit, 2*math.Sqrt(l.fit.Covariance.At(1, 1)), own)
			}
		}
	}
	if hints < logs/8 {
		t.Errorf("only %d logs hint at it", hints)
	}
}

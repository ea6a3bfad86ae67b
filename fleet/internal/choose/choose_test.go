package choose

import (
	"errors"
	"testing"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/fleet/internal/structure/process"
	"github.com/kindred/kindred/fleet/internal/structure/statespace"
	"github.com/kindred/kindred/fleet/internal/structure/structuretest"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/prior"
)

func learnFrom(t *testing.T, count int, lag structuretest.Lag, settings Settings) (*Fleet, error) {
	rng, layout := mattest.Seeded(1), structuretest.Layout(1, 1)
	var plants []*pem.Plant
	for range count {
		own := lag
		own.Gain *= 1 + 0.2*rng.NormFloat64()
		plants = append(plants, structuretest.Plant(layout, own.Run(rng, 400, 6)))
	}
	return Learn(t.Context(), layout, plants, settings)
}

func TestTheLagsReachADeadTimeAndGoNoFurther(t *testing.T) {
	lag := structuretest.Lag{Pole: 0.6, Gain: 2, Load: 0.05, Delay: 3}
	fleet := mattest.Must(learnFrom(t, 8, lag, Settings{Horizon: 10, Families: []Family{arx.Lags{Most: 16}}}))
	if lags := fleet.Chosen().Facts().Lags; lags != 4 {
		t.Errorf("it takes %d lags", lags)
	}
	if first := fleet.Methods[0]; first.Shape == prior.Pooled || first.Error > first.PooledError/2 {
		t.Errorf("from %d rows, %s has the error %.3f, and the pooled fit %.3f", first.Rows, first.Words(),
			first.Error, first.PooledError)
	}
}

func TestANoisySensorGetsARegressionLongWindows(t *testing.T) {
	lag := structuretest.Lag{Pole: 0.9, Gain: 2, Noise: 0.3}
	whole := mattest.Must(learnFrom(t, 6, lag, Settings{Horizon: 20, Families: []Family{arx.Lags{Most: 1}}})).Whole()
	if whole.Objective.Leads == 1 || !(whole.Error < whole.OneStepError) {
		t.Errorf("%s has the error %.3f, and a one-step fit %.3f", whole.Words(), whole.Error, whole.OneStepError)
	}
}

func TestABlackBoxDoesNotDisplaceAProcessThatIsRight(t *testing.T) {
	timing := innovations.Timing{Delays: []float64{0}, Fixed: []bool{false}}
	settings := Settings{
		Families: []Family{process.Shapes{Timing: timing}, statespace.Orders{Timing: timing}}, Rival: arx.Lags{Most: 16},
	}
	facts := mattest.Must(learnFrom(t, 1, structuretest.Lag{Pole: 0.9, Gain: 2, Noise: 0.05, Delay: 5}, settings)).
		Chosen().Facts()
	if facts.Tier != structure.Settling || facts.Order != 1 {
		t.Errorf("it takes %s", facts.Name)
	}
}

func TestAHorizonPastTheRunsIsRefused(t *testing.T) {
	_, err := learnFrom(t, 1, structuretest.Lag{Pole: 0.9, Gain: 2, Load: 0.1},
		Settings{Horizon: 500, Families: []Family{arx.Lags{Most: 1}}})
	if !errors.Is(err, ErrTooShort) {
		t.Errorf("got %v", err)
	}
}

func TestLoadsAreNotSoughtInRowsThatWereReadWithLags(t *testing.T) {
	lag := structuretest.Lag{Pole: 0.9, Gain: 2, Noise: 0.05, Delay: 3}
	timing := innovations.Timing{Delays: []float64{0}, Fixed: []bool{false}}
	// This is a plant alone, whose process lost to a regression.
	fleet := mattest.Must(learnFrom(t, 1, lag, Settings{Horizon: 10, Families: []Family{arx.Lags{Most: 16}}}))
	fleet.plainest = mattest.Must(learnFrom(t, 1, lag, Settings{Families: []Family{process.Shapes{Timing: timing}}})).
		plainest
	layout := structuretest.Layout(1, 1).WithLags(fleet.Chosen().Facts().Lags)
	plant := pem.NewPlant(layout, 0)
	for k, row := 0, make([]float64, layout.Width()); k < 100; k++ {
		plant.Add(row, []float64{float64(k)}, k > 0)
	}
	read := pem.NewPlant(layout, 0)
	read.Append(plant)
	loads := mattest.Must(fleet.PlainLoads(t.Context(), layout, []*pem.Plant{read}))
	if layout.Lags == 1 || loads[0].At != 0 {
		t.Errorf("with %d lags it finds %v", layout.Lags, loads)
	}
}

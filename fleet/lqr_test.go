package fleet_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// settle runs a gain on the stacked history of a true plant without noise, and returns its last state.
func settle(truth datasets.TruePlant, gain fleet.Gain, lags int) []float64 {
	n, m := truth.B.Dims()
	states, inputs := make([]float64, n*lags), make([]float64, m*(lags-1))
	for range 3000 {
		u := floats.SubTo(make([]float64, m), gain.Offset, linalg.From(gain.K).MulVec(slices.Concat(states, inputs)))
		next := linalg.Beside(linalg.From(truth.A), linalg.From(truth.B)).MulVec(slices.Concat(states[:n], u))
		states, inputs = slices.Concat(next, states)[:len(states)], slices.Concat(u, inputs)[:len(inputs)]
	}
	return states[:n]
}

func TestLQRHoldsTheTruePlantAtItsSetpoint(t *testing.T) {
	world := simulate(datasets.Simulation{})
	cost := control.Cost{Q: mat.NewDiagDense(4, []float64{0, 0, 100, 1}), R: mat.NewDiagDense(2, []float64{0.1, 1000})}
	for _, lags := range []int{1, 3} {
		model := fewShot(t, world.fit(t, 300, fleet.Settings{Lags: lags}), world.newLog(0, 30_000))
		design := mattest.Must(fleet.LQR(model,
			fleet.LQRSettings{Q: cost.Q, R: cost.R, Setpoint: map[string]float64{"LOAD*": 55}}))
		mattest.Within(t, "the load's speed", settle(world.newcomer(), design.Gain, lags)[3], 55, 0.2)
		if design.Setpoint["load_rad_s"] != 55 || model.Plants[0].Gain != nil || design.Model.Plants[0].Gain == nil {
			t.Errorf("the setpoint is %v, or the gain is in the wrong model", design.Setpoint)
		}
		if lags == 1 {
			mattest.Near(t, "K", design.K, mattest.Must(control.LQR(world.newcomer().System, cost)).K, 0.1)
		}
	}
}

func TestLQRRefusals(t *testing.T) {
	model := simulate(datasets.Simulation{Plants: 1}).fit(t, 500, fleet.Settings{})
	for name, c := range map[string]struct {
		settings fleet.LQRSettings
		want     error
	}{
		"an unknown plant":  {fleet.LQRSettings{Plant: "other"}, fleet.ErrUnknownPlant},
		"an unknown column": {fleet.LQRSettings{Setpoint: map[string]float64{"load": 1}}, datasets.ErrColumn},
		"too many setpoints": {fleet.LQRSettings{
			Setpoint: map[string]float64{"current_A": 1, "*_rad_s": 50, "voltage_V": 30},
		},
			fleet.ErrNoEquilibrium},
		"a small Q":    {fleet.LQRSettings{Q: mattest.Scalar(1)}, control.ErrShape},
		"a negative R": {fleet.LQRSettings{R: mat.NewDiagDense(2, []float64{1, -1})}, control.ErrNotSemidefinite},
	} {
		if _, err := fleet.LQR(model, c.settings); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
	far := mattest.Must(fleet.LQR(model, fleet.LQRSettings{Setpoint: map[string]float64{"load_rad_s": 5000}}))
	if far.Vouched ||
		len(far.Doubts) == 0 {
		t.Error("a setpoint far from the logs raised no doubt")
	}
}

func TestTheTruePlantSettlesAsNearAsIsSaid(t *testing.T) {
	sweep(t)
	elsewhere := map[string]float64{"load_rad_s": 60}
	for name, c := range map[string]struct {
		datasets.Simulation
		setpoint map[string]float64
	}{
		"exact states, at a setpoint": {setpoint: elsewhere},
		"noisy sensors, at the logs' mean": {Simulation: datasets.Simulation{Feedback: true,
			SensorNoise: map[string]float64{"*_rad_s": 0.8, "twist_rad": 0.02}}},
	} {
		vouched, covered := 0.0, 0.0
		for c.Seed = range 3 {
			world := simulate(c.Simulation)
			model := world.fit(t, 400, fleet.Settings{})
			for _, plant := range world.Plants[:len(model.Plants)] {
				design := mattest.Must(fleet.LQR(model, fleet.LQRSettings{Plant: plant.Name, Setpoint: c.setpoint}))
				if !design.Vouched {
					continue
				}
				miss := math.Abs(settle(plant, design.Gain, model.Lags)[3] - design.Setpoint["load_rad_s"])
				vouched++
				if miss <= design.SettlesWithin[3] {
					covered++
				} else if !(miss <= 2*design.SettlesWithin[3]) {
					t.Errorf("%s: %s settles %g off, and not within %g", name, plant.Name, miss, design.SettlesWithin[3])
				}
			}
			if design := mattest.Must(fleet.LQR(model,
				fleet.LQRSettings{Plant: "servo-01", Setpoint: elsewhere})); model.Lags > 1 &&
				design.SettlesWithin != nil {
				t.Error("a model with lags says how near it settles to a setpoint")
			}
		}
		t.Logf("%s: %g of %g", name, covered, vouched)
		if vouched < 25 || covered < 0.92*vouched {
			t.Fail()
		}
	}
}

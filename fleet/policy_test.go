package fleet_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestAPolicyRepeatsItsExpert(t *testing.T) {
	log, _ := levelLoop(mattest.Seeded(1), "tank", 200)
	policy := mattest.Must(train(t, datasets.Trajectories{log}, fleet.Settings{Lags: 2, InputLags: 1}).
		Policy(fleet.PolicySettings{Limits: unlimited}))
	policy.Rest[0] = 0
	levels := linalg.From(log.States)
	for k := range levels.Rows {
		if _, err := policy.Step([]float64{math.NaN()}, nil); err == nil {
			t.Fatal("a NaN was taken")
		}
		mattest.Within(t, "the action", mattest.Must(policy.Step(levels.Row(k), nil))[0], log.Inputs.At(k, 0), 1e-5)
	}
	if allocations := testing.AllocsPerRun(10, func() { _, _ = policy.Step(levels.Row(0), nil) }); allocations > 0 {
		t.Errorf("a step allocates %g times", allocations)
	}
}

func TestLimitsMustHoldTheSetpoint(t *testing.T) {
	model := mattest.Must(fleet.LQR(simulate(datasets.Simulation{Plants: 1}).fit(t, 500, fleet.Settings{}),
		fleet.LQRSettings{})).Model
	rest := model.Plants[0].Gain.Setpoint["voltage_V"]
	for low, want := range map[float64]error{rest - 1: nil, rest + 1: datasets.ErrSetting} {
		if _, err := model.Policy(fleet.PolicySettings{Force: true, Limits: map[string]fleet.Limit{"voltage_V": {Low: low,
			High: rest + 2}}}); !errors.Is(err, want) {
			t.Errorf("a limit of %g, with a setpoint of %g, gave %v", low, rest, err)
		}
	}
}

func TestResidualsShowWhatABaselineMisses(t *testing.T) {
	world := simulate(datasets.Simulation{})
	model := fewShot(t, world.fit(t, 200, fleet.Settings{}), world.newLog(0, 3000))
	for _, r := range mattest.Must(fleet.Evaluate(t.Context(), model, world.newLog(1, 3000), fleet.EvaluateSettings{})).
		Residuals {
		correlations := linalg.Shaped(1, 41, slices.Concat(r.Auto[0][1:], r.Cross[0][0]))
		if clean := correlations.MaxAbs() < 2.2*r.Band; clean != (r.Method == fleet.Fitted || r.Method == fleet.OwnData) {
			t.Errorf("%s has correlations up to %g, and the band is %g", r.Method, correlations.MaxAbs(), r.Band)
		}
		mattest.Within(t, "the correlation at no distance", r.Auto[0][0], 1, 1e-12)
	}
}

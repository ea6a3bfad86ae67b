package fleet_test

import (
	"errors"
	"math"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/repr"
)

// lagLog is that of y' = (2 (u − friction) + 3 − y) / 8, three samples late, with a little noise.
func lagLog(friction float64) datasets.Trajectories {
	const rows = 600
	rng, y, u := mattest.Seeded(1), linalg.New(rows, 1), linalg.New(rows, 1)
	state, kept := 3.0, math.Exp(-1.0/8)
	for k := range rows {
		if y.Data[k], u.Data[k] = state+0.002*rng.NormFloat64(), u.Data[max(k-1, 0)]; k%15 == 5 {
			u.Data[k] = 2 * rng.NormFloat64()
		}
		late := u.Data[max(k-3, 0)]
		state = kept*state + (1-kept)*(2*(late-min(max(late, -friction), friction))+3)
	}
	return datasets.Trajectories{{Plant: "lag", States: y.Dense(), Inputs: u.Dense(), Dt: 1}}
}

func TestASimulationFollowsTheLogAndDescribeFindsItsLag(t *testing.T) {
	y, u := []string{"y"}, []string{"u"}
	for name, c := range map[string]struct {
		friction float64
		settings fleet.Settings
	}{
		"lags":     {0, fleet.Settings{States: y, Inputs: u, Lags: 4}},
		"terms":    {0, fleet.Settings{States: y, Inputs: u, Lags: 4, Terms: []string{"tanh(u)"}}},
		"friction": {0.5, fleet.Settings{Outputs: y, Inputs: u}},
		"equations": {0, fleet.Settings{Outputs: y, Inputs: u, Equations: &fleet.Equations{
			Text: "[parameters]\nk = 1\nlag = 5\nrest = 2\n[derivatives]\ny = \"(k*u + rest - y) / lag\"",
		}}},
	} {
		log := lagLog(c.friction)
		model := mattest.Must(fleet.Fit(t.Context(), log, c.settings))
		got := mattest.Must(model.Simulate(t.Context(), fleet.SimulateSettings{Inputs: log[0].Inputs}))
		if worst := linalg.From(got).Add(-1, linalg.From(log[0].States)).MaxAbs(); worst > 0.03 {
			t.Errorf("%s: the simulation is up to %g off", name, worst)
		}
		f := mattest.Must(model.Describe(fleet.DescribeSettings{})).FirstOrders[0]
		if math.Abs(f.Gain-2) > 0.02 || math.Abs(f.TimeConstant-8) > 0.1 || math.Abs(f.DeadTime-3) > 0.1 || f.Error > 0.01 {
			t.Errorf("%s: got %+v", name, f)
		}
		if _, err := model.Simulate(t.Context(), fleet.SimulateSettings{}); !errors.Is(err, repr.ErrShape) {
			t.Errorf("%s, with no inputs: got %v", name, err)
		}
	}
}

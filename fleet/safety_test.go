package fleet_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

var unlimited = map[string]fleet.Limit{"*": fleet.Limit(actuator.Unlimited)}

var ovenLoop = sync.OnceValue(func() *fleet.Model {
	return mattest.Must(fleet.PID(ovens(), fleet.PIDSettings{Plant: "oven0", Derivative: true})).Model
})

func TestAGainThatIsNotVouchedForNeedsForceAndIsMarked(t *testing.T) {
	model := mattest.Must(fleet.PID(ovens(), fleet.PIDSettings{Plant: "oven0", MaxSensitivity: 6})).Model
	// To say otherwise in the file changes nothing.
	model.Plants[0].Gain.Vouched, model.Plants[0].Gain.Doubts = true, nil
	settings := fleet.PolicySettings{Plant: "oven0", Limits: unlimited}
	if _, err := model.Policy(settings); !errors.Is(err, fleet.ErrNotVouched) ||
		!strings.Contains(err.Error(), "peak sensitivity") {
		t.Errorf("got %v", err)
	}
	settings.Force = true
	if header := string(mattest.Must(model.CHeader(settings, "loop"))); !strings.Contains(header, "\n#warning") {
		t.Error("the header has no #warning")
	}
	if header := string(mattest.Must(ovenLoop().CHeader(settings, "loop"))); strings.Contains(header, "#warning") {
		t.Error("a gain that is vouched for has a #warning")
	}
	if mattest.Must(model.Reviewed()).Plants[0].Gain.Vouched {
		t.Error("a review vouches for it")
	}
}

func TestAnExpertThatSaturatesUnstatedIsRefused(t *testing.T) {
	demonstration, _, limit := saturating(mattest.Seeded(1), "it", 3000, 0.1)
	logs := datasets.Trajectories{demonstration}
	model := train(t, logs, fleet.Settings{})
	if _, err := model.Policy(fleet.PolicySettings{}); !errors.Is(err, fleet.ErrNotVouched) ||
		!mattest.Must(model.Policy(fleet.PolicySettings{Force: true})).Forced {
		t.Errorf("got %v", err)
	}
	mattest.Must(train(t, logs, fleet.Settings{Limits: map[string]fleet.Limit{"u1": {Low: -limit, High: limit}}}).
		Policy(fleet.PolicySettings{}))
}

func TestAnEditedGainIsRefused(t *testing.T) {
	servo := simulate(datasets.Simulation{Plants: 1}).fit(t, 500, fleet.Settings{})
	for kind, model := range map[string]*fleet.Model{
		"a PID": ovenLoop(), "a plain gain": mattest.Must(fleet.LQR(servo, fleet.LQRSettings{})).Model,
		"an observer": mattest.Must(fleet.LQR(ovens(), fleet.LQRSettings{Plant: "oven0"})).Model,
		"integrals":   mattest.Must(fleet.LQR(ovens(), fleet.LQRSettings{Plant: "oven0", Integral: []string{"x1"}})).Model,
	} {
		settings := fleet.PolicySettings{Plant: model.Plants[0].Name, Limits: unlimited, Force: true}
		if mattest.Must(reloaded(t, model).Policy(settings)).Forced {
			t.Errorf("%s is not vouched for", kind)
		}
		edits := map[string]func(*fleet.Gain){
			"K":        func(g *fleet.Gain) { g.K.Scale(-100, g.K) },
			"offset":   func(g *fleet.Gain) { g.Offset[0] += 0.5 },
			"setpoint": func(g *fleet.Gain) { g.Setpoint[model.States[0]] += 0.5 },
		}
		if kind == "a PID" {
			edits["kp"] = func(g *fleet.Gain) { g.Tuning.Kp *= 1.01 }
			edits["ki"] = func(g *fleet.Gain) { g.Tuning.Ki = 0 }
			edits["setpoint weight"] = func(g *fleet.Gain) { g.Tuning.SetpointWeight += 0.1 }
		} else if kind == "a plain gain" {
			edits["r"] = func(g *fleet.Gain) { g.R.ScaleSym(2, g.R) }
		}
		for field, edit := range edits {
			edited := reloaded(t, model)
			edit(edited.Plants[0].Gain)
			if _, err := edited.Policy(settings); !errors.Is(err, fleet.ErrModel) {
				t.Errorf("%s with another %s gives %v", kind, field, err)
			}
		}
	}
}

func TestAnIntegratorNeedsLimitsToRun(t *testing.T) {
	log, _ := levelLoop(mattest.Seeded(1), "tank", 200)
	for _, model := range []*fleet.Model{
		ovenLoop(), train(t, datasets.Trajectories{log}, fleet.Settings{Lags: 2, InputLags: 1}),
	} {
		settings := fleet.PolicySettings{Plant: model.Plants[0].Name, Force: true}
		if _, err := model.CHeader(settings, "loop"); !strings.Contains(fmt.Sprint(err), "u1=-inf:inf") {
			t.Errorf("got %v", err)
		}
		mattest.Must(model.ControlLaw(settings))
		settings.Limits = unlimited
		mattest.Must(model.Policy(settings))
	}
}

func TestALostSensorIsHeldThenSafeThenTakenOver(t *testing.T) {
	level := ovenLoop().Plants[0].Gain.Setpoint["x1"]
	settings := fleet.PolicySettings{
		Plant: "oven0", Limits: map[string]fleet.Limit{"u1": {Low: -1, High: 3}, "x1": {Low: 0, High: 100}},
	}
	for safe, lost := range map[float64]float64{0: math.NaN(), 0.25: 850} {
		if settings.Safe = nil; safe != 0 {
			settings.Safe = map[string]float64{"u1": safe}
		}
		policy := mattest.Must(ovenLoop().Policy(settings))
		if u, err := policy.Step([]float64{lost}, nil); u[0] != safe || !errors.Is(err, fleet.ErrSafe) {
			t.Errorf("with no reading yet: %v and %v", u, err)
		}
		mattest.Must(0, policy.Setpoint([]float64{level + 9}))
		for range 50 {
			mattest.Must(policy.Step([]float64{level + 1}, nil))
		}
		for k := range 2 * policy.Hold {
			want, status := 3.0, fleet.ErrHolding
			if k >= policy.Hold {
				want, status = safe, fleet.ErrSafe
			}
			if u, err := policy.Step([]float64{lost}, nil); u[0] != want || !errors.Is(err, status) {
				t.Fatalf("step %d gives %v and %v", k, u, err)
			}
		}
		mattest.Within(t, "the first input after it", mattest.Must(policy.Step([]float64{level + 1}, nil))[0], safe, 1e-12)
		// The setpoint that was given is kept, and so the input rises.
		mattest.Within(t, "the next", mattest.Must(policy.Step([]float64{level + 1}, nil))[0],
			min(safe+8*ovenLoop().Plants[0].Gain.Tuning.Ki, 3), 1e-6)
	}
	settings.Safe = map[string]float64{"u1": 4}
	if _, err := ovenLoop().Policy(settings); !errors.Is(err, datasets.ErrSetting) {
		t.Errorf("a safe value past the limits gives %v", err)
	}
}

func TestAReadingOutsideItsRangeIsMissingFromAFit(t *testing.T) {
	rng := mattest.Seeded(26)
	log := drawRigs(rng, "tank", 1)[0].log(rng, 600)
	open, empty := log.Clone(), log.Clone()
	for k := 200; k < 300; k++ {
		open.Row(k)[0], empty.Row(k)[0] = 850, math.NaN()
	}
	_, got := fitAlone(t, fleet.Settings{Limits: map[string]fleet.Limit{"x1": {Low: -100, High: 100}}}, open)
	_, want := fitAlone(t, fleet.Settings{}, empty)
	if !slices.Equal(linalg.From(got.B).Data, linalg.From(want.B).Data) {
		t.Errorf("B is %v, want %v", got.B, want.B)
	}
}

package fleet_test

import (
	"errors"
	"math"
	"math/cmplx"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/mattest"
)

// peakOn returns that of a controller's sensitivity on a kiln itself.
func (k kiln) peakOn(controller control.System) (peak float64) {
	angles := floats.LogSpan(make([]float64, 1000), 1e-3, 3)
	plant, gains := mattest.Must(k.machine().FrequencyResponse(angles)), mattest.Must(controller.FrequencyResponse(angles))
	for i, angle := range angles {
		peak = max(peak, 1/cmplx.Abs(1+plant[i].At(0, 0)*gains[i].At(0, 0)*cmplx.Rect(1, -angle*float64(k.delay))))
	}
	return peak
}

func TestGivenGainsAreJudgedAndRunAsTheyWereTyped(t *testing.T) {
	kilns, model := kilnFleet()
	for _, g := range []fleet.Gains{
		{Kp: 0.5}, {Kp: 1, Kd: 3}, {Kp: 0.5, Ki: 0.01}, {Kp: 1, Ki: 0.03, Kd: 4, SetpointWeight: new(0.5)},
	} {
		d := mattest.Must(fleet.PID(model, fleet.PIDSettings{Plant: "kiln0", Gains: &g}))
		want := kilns[0].peakOn(d.Model.Controller(&d.Model.Plants[0]))
		if !d.Vouched || math.Abs(d.PeakSensitivity()/want-1) > 0.02 || d.Tuned.Tuning.Given ||
			(g.Ki == 0) != (math.Abs(d.Load.Final) > 1e-6) {
			t.Errorf("%+v: a peak of %g, want %g; %v %+v", g, d.PeakSensitivity(), want, d.Doubts, d.Load)
		}
		policy := mattest.Must(reloaded(t, d.Model).Policy(fleet.PolicySettings{Plant: "kiln0", Limits: unlimited}))
		y, u := d.Setpoint["x1"], d.Setpoint["u1"]
		mattest.Must(policy.Step([]float64{y}, nil))
		if err := policy.Setpoint([]float64{y + 1}); err != nil {
			t.Fatal(err)
		}
		for k := 1.0; k < 4; k++ {
			got, want := mattest.Must(policy.Step([]float64{y}, nil))[0]-u, g.Kp*d.Tuning.SetpointWeight+k*g.Ki
			if math.Abs(got-want) > 1e-9 {
				t.Errorf("%+v: step %g after the setpoint's moves the input by %g, want %g", g, k, got, want)
			}
		}
	}
	for says, g := range map[string]fleet.Gains{
		"unstable": {Kp: 30, Ki: 1}, "unstable with": {Kp: -1, Ki: -0.1}, "rings": {Kp: 2, Ki: 0.15},
	} {
		d := mattest.Must(fleet.PID(model, fleet.PIDSettings{Plant: "kiln0", Gains: &g}))
		_, err := reloaded(t, d.Model).Policy(fleet.PolicySettings{Plant: "kiln0", Limits: unlimited})
		if d.Vouched || !strings.Contains(d.Doubts[0], says) || !errors.Is(err, fleet.ErrNotVouched) {
			t.Errorf("%+v: %v, and %v", g, d.Doubts, err)
		}
	}
	for _, g := range []fleet.Gains{{Ki: 1}, {Kp: 1, Ki: -1}, {Kp: math.NaN()}, {Kp: 1, Kd: 1, Filter: new(-1.0)}} {
		if _, err := fleet.PID(model, fleet.PIDSettings{Plant: "kiln0", Gains: &g}); !errors.Is(err, datasets.ErrSetting) {
			t.Errorf("%+v gives %v", g, err)
		}
	}
}

func TestOneSetOfGainsHoldsOnEveryPlantAndIsNoGentlerThanItMustBe(t *testing.T) {
	kilns, model := kilnFleet()
	s := mattest.Must(fleet.SharedPID(t.Context(), model, fleet.PIDSettings{Plant: "kiln*"}))
	reviewed, peaks, gentlest := mattest.Must(reloaded(t, s.Model).Reviewed()), map[string]float64{}, math.Inf(1)
	for i, d := range s.Plants {
		peaks[d.Plant], gentlest = kilns[i].peakOn(reviewed.Controller(&reviewed.Plants[i])), min(gentlest, d.Tuned.Tuning.Ki)
		if peaks[d.Plant] > 1.65 || !reviewed.Plants[i].Gain.Vouched || *d.Tuning != s.Tuning {
			t.Errorf("%s has a peak of %g with %+v: %v", d.Plant, peaks[d.Plant], d.Tuning, d.Doubts)
		}
	}
	if !s.Vouched || peaks[s.Limiting] < 1.55 || s.Tuning.Ki < 0.8*gentlest {
		t.Errorf("%s limits it at a peak of %g, with Ki %g; alone, the gentlest has %g", s.Limiting,
			peaks[s.Limiting], s.Tuning.Ki, gentlest)
	}
	_, err := fleet.SharedPID(t.Context(), model, fleet.PIDSettings{Plant: "oven*"})
	if !errors.Is(err, fleet.ErrUnknownPlant) {
		t.Errorf("got %v", err)
	}
}

package fleet_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

var (
	servoSensors = map[string]float64{"current_A": 0.2, "motor_rad_s": 0.8, "twist_rad": 0.02, "load_rad_s": 0.8}
	servoCost    = control.Cost{
		Q: mat.NewDiagDense(4, []float64{0, 0, 300, 1}), R: mat.NewDiagDense(2, []float64{0.01, 100}),
	}
)

func design(model *fleet.Model, settings fleet.LQRSettings) (*fleet.Design, error) {
	settings.Q, settings.R = servoCost.Q, servoCost.R
	return fleet.LQR(model, settings)
}

// costOverBest is that of a design on the true plant, over the best LQG controller's.
// It is +Inf if the loop is unstable.
func costOverBest(truth datasets.TruePlant, d *fleet.Design) float64 {
	noise := control.Noise{Process: truth.Noise.Process, Sensor: truth.Noise.Sensor}
	cost, err := control.ClosedLoopCost(truth.System, d.Model.Controller(mattest.Must(d.Model.Plant(d.Plant))),
		servoCost, noise)
	if err != nil {
		return math.Inf(1)
	}
	return cost / mattest.Must(control.ClosedLoopCost(truth.System,
		mattest.Must(control.LQG(truth.System, servoCost, noise)), servoCost,
		noise))
}

func TestLagsStayAtOneForExactStates(t *testing.T) {
	sweep(t)
	for _, s := range []datasets.Simulation{{}, {Feedback: true}, {Plants: 1}, {Paper: true, Plants: 6}} {
		for _, rows := range []int{60, 3000} {
			if model := simulate(s).fit(t, rows, fleet.Settings{Rank: 1}); model.Lags != 1 || !model.Whiteness.White ||
				model.Plants[0].Has(fleet.Coloured) {
				t.Errorf("%+v, %d rows: %d lags, %+v", s, rows, model.Lags, model.Whiteness)
			}
		}
	}
}

func TestNoisyClosedLoopLogsGiveAGoodGainOrADoubt(t *testing.T) {
	world := simulate(datasets.Simulation{Feedback: true, SensorNoise: servoSensors})
	model := fewShot(t, world.fit(t, 1000, fleet.Settings{}), world.newLog(0, 300))
	good := mattest.Must(design(model, fleet.LQRSettings{RequireStable: true}))
	if cost := costOverBest(world.newcomer(), good); model.Lags < 2 || !good.Vouched || cost > 1.25 {
		t.Errorf("%d lags give %g times the best cost, with the doubts %q", model.Lags, cost, good.Doubts)
	}

	// Twenty rows cannot show that one lag is too few, but the fleet could.
	if d := mattest.Must(design(fewShot(t, world.fit(t, 300, fleet.Settings{Lags: 1}), world.newLog(0, 20)),
		fleet.LQRSettings{})); d.Vouched {
		t.Error("one lag is vouched for, under feedback and at the default horizon")
	}
	oneLag := fewShot(t, world.fit(t, 1000, fleet.Settings{Lags: 1, Horizon: 1}), world.newLog(0, 20))
	doubted := mattest.Must(design(oneLag, fleet.LQRSettings{}))
	_, err := design(oneLag, fleet.LQRSettings{RequireStable: true})
	if !errors.Is(err, fleet.ErrNotVouched) || doubted.Vouched ||
		doubted.Stability != nil || !oneLag.Plants[0].Has(fleet.Coloured) {
		t.Errorf("one lag gave %v, and the doubts %q", err, doubted.Doubts)
	}
}

func TestFeedbackWithoutDitherIsUnidentifiable(t *testing.T) {
	still := simulate(datasets.Simulation{Feedback: true, NoDither: true})
	excited := simulate(datasets.Simulation{Feedback: true})
	blind, knowing := still.fit(t, 300, fleet.Settings{}), excited.fit(t, 300, fleet.Settings{})
	if details := blind.Plants[0].Details[fleet.Unidentifiable]; !strings.Contains(details, "voltage_V, brake_Nm") ||
		!strings.Contains(details, "random signal") {
		t.Errorf("the warning is %q", details)
	}
	_, refusal := design(blind, fleet.LQRSettings{Plant: "servo-01"})
	if forced := mattest.Must(design(blind, fleet.LQRSettings{Plant: "servo-01", Force: true})); !errors.Is(refusal,
		fleet.ErrUnidentifiable) || forced.Vouched {
		t.Errorf("without force: %v; with it: %q", refusal, forced.Doubts)
	}
	steady := excited.newLog(0, 100)
	linalg.Shaped(100, 2, steady[0].Inputs.(*mat.Dense).RawMatrix().Data).ColRange(1, 2).Zero()
	for name, c := range map[string]struct {
		fleet *fleet.Model
		log   datasets.Trajectories
		want  fleet.Warning
	}{
		"no dither, after an excited fleet": {knowing, still.newLog(0, 100), fleet.Borrowed},
		"a constant input, after the same":  {knowing, steady, fleet.Borrowed},
		"no dither anywhere":                {blind, still.newLog(0, 100), fleet.Unidentifiable},
		"too short to tell":                 {blind, still.newLog(0, 6), fleet.Unidentifiable},
		"dither, after a blind fleet":       {blind, excited.newLog(0, 100), ""},
	} {
		plant := fewShot(t, c.fleet, c.log).Plants[0]
		if plant.Has(fleet.Borrowed) != (c.want == fleet.Borrowed) ||
			plant.Has(fleet.Unidentifiable) != (c.want == fleet.Unidentifiable) {
			t.Errorf("%s: the warnings are %q", name, plant.Warnings)
		}
	}
}

func TestAnUncertainFitIsNotVouchedFor(t *testing.T) {
	world := simulate(datasets.Simulation{Plants: 1})
	bold := fleet.LQRSettings{Q: mat.NewDiagDense(4, []float64{0, 0, 0, 1}), R: mat.NewDiagDense(2, []float64{1e-5, 1e6})}
	short, long := mattest.Must(fleet.LQR(world.fit(t, 60, fleet.Settings{}), bold)),
		mattest.Must(fleet.LQR(world.fit(t, 20_000, fleet.Settings{}), bold))
	if short.Vouched || short.Stability == nil || *short.Stability > 0.9 {
		t.Errorf("60 rows leave the doubts %q", short.Doubts)
	}
	// So bold a loop is sure to be stable long before it is sure to keep its margins.
	if *long.Stability < 0.99 || long.Vouched || !strings.Contains(long.Doubts[0], "peak sensitivity") {
		t.Errorf("20,000 rows leave the doubts %q", long.Doubts)
	}
	if longest := mattest.Must(fleet.LQR(world.fit(t, 400_000, fleet.Settings{}), bold)); !longest.Vouched {
		t.Errorf("400,000 rows leave the doubts %q", longest.Doubts)
	}
}

// shaftDamping returns the median, over the fitted plants, of the shaft mode's damping over its true value.
func shaftDamping(model *fleet.Model, truths []datasets.TruePlant) float64 {
	damping := func(a *mat.Dense) float64 {
		poles := mattest.Must(control.System{A: a}.Poles())
		return poles[max(0, slices.IndexFunc(poles, func(p control.Pole) bool { return imag(p.Z) > 0.1 }))].Damping
	}
	var ratios []float64
	for i, p := range model.Plants {
		ratios = append(ratios, damping(p.A)/damping(truths[i].A))
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}

func TestSensorBiasIsRemoved(t *testing.T) {
	sensors := map[string]float64{"current_A": 0.1, "motor_rad_s": 0.4, "twist_rad": 0.01, "load_rad_s": 0.4}
	for _, feedback := range []bool{false, true} {
		world := simulate(datasets.Simulation{Feedback: feedback, SensorNoise: sensors})
		if plain := shaftDamping(world.fit(t, 3000, fleet.Settings{Lags: 1, Horizon: 1}), world.Plants); plain < 1.4 {
			t.Errorf("feedback %v: a plain fit has only %.2f times the damping, which tests nothing", feedback, plain)
		}
		for name, settings := range map[string]fleet.Settings{
			"known noise": {SensorNoise: sensors}, "instruments": {Instruments: true},
		} {
			model := world.fit(t, 3000, settings)
			var short datasets.Trajectories
			for plant := range 12 {
				short = append(short, mattest.Must(world.Log(plant, 1, 60)))
			}
			whole, few := shaftDamping(model, world.Plants), shaftDamping(fewShot(t, model, short), world.Plants)
			t.Logf("feedback %v, %s: %.2f times the damping, and %.2f from 60 rows", feedback, name, whole, few)
			if math.Abs(whole-1) > 0.1 || math.Abs(few-1) > 0.3 || model.Lags != 1 ||
				model.Plants[0].Has(fleet.NoiseOverstated) {
				t.Errorf("that is too far off, or it has the warnings %q", model.Plants[0].Warnings)
			}
		}
	}
}

func TestOverstatedSensorNoiseIsHeldBack(t *testing.T) {
	world := simulate(datasets.Simulation{SensorNoise: map[string]float64{"*_rad_s": 0.3}})
	model := world.fit(t, 1000, fleet.Settings{SensorNoise: map[string]float64{"*_rad_s": 30}})
	for i, p := range model.Plants {
		if off := relativeError(p.A, world.Plants[i].A); !p.Has(fleet.NoiseOverstated) || off > 0.1 {
			t.Errorf("%s: A is off by %g, with the warnings %q", p.Name, off, p.Warnings)
		}
	}
	for _, settings := range []fleet.Settings{{Instruments: true, Lags: 2},
		{Instruments: true, SensorNoise: map[string]float64{"x1": 1}},
		{Instruments: true, Kind: datasets.Imitation}} {
		if _, err := fleet.Fit(t.Context(), world.logs(50), settings); !errors.Is(err, datasets.ErrSetting) {
			t.Errorf("%+v gave %v", settings, err)
		}
	}
}

func TestADisturbanceIsNotTheGainsToMove(t *testing.T) {
	world := simulate(datasets.Simulation{Plants: 1})
	log := world.logs(5000)
	inputs := linalg.From(log[0].Inputs)
	log[0].Inputs, log[0].Disturbances = inputs.ColRange(0, 1).Dense(), inputs.ColRange(1, 2).Dense()
	d := mattest.Must(fleet.LQR(mattest.Must(fleet.Fit(t.Context(), log, fleet.Settings{Lags: 2})),
		fleet.LQRSettings{Setpoint: map[string]float64{"x4": 60, "d1": 0.12}}))
	truth := world.Plants[0]
	rest := linalg.From(mattest.Must(truth.DCGain())).MulVec([]float64{d.Setpoint["u1"], 0.12})
	if rows, cols := d.K.Dims(); rows != 1 || cols != 10 || math.Abs(rest[3]-60) > 1 {
		t.Errorf("K is %d×%d, and its input holds the load at %g", rows, cols, rest[3])
	}
}

func TestANewcomersSensorMayHaveNoNoise(t *testing.T) {
	noise, world := map[string]float64{"*_rad_s": 0.3}, simulate(datasets.Simulation{})
	model := mattest.Must(fleet.FewShot(t.Context(), world.fit(t, 200, fleet.Settings{SensorNoise: noise}),
		datasets.Trajectories{mattest.Must(world.Log(0, 1, 60))},
		fleet.FewShotSettings{SensorNoise: map[string]float64{"load_rad_s": 0}}))
	if got := model.SensorNoise; got["load_rad_s"] != 0 || got["motor_rad_s"] != 0.3 {
		t.Errorf("the noise is %v", got)
	}
}

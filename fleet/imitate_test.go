package fleet_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func train(t *testing.T, logs datasets.Trajectories, settings fleet.Settings) *fleet.Model {
	t.Helper()
	settings.Kind = datasets.Imitation
	model, err := fleet.Fit(t.Context(), logs, settings)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// saturating is an expert with a gain of unit norm, a third of whose actions are cut off at ±limit.
func saturating(rng *rand.Rand, name string, rows int,
	noise float64) (log datasets.Trajectory, k linalg.Matrix, limit float64) {
	k = linalg.Gaussian(rng, 1, 3).Scale(0.2).Add(1, linalg.Shaped(1, 3, []float64{1, -1, 0.5}))
	x, limit := linalg.Gaussian(rng, rows, 3), 0.9674*math.Hypot(1, noise)
	u := linalg.Gaussian(rng, rows, 1).Scale(noise).AddMulT(-1, x, k.Scale(1/k.Norm()))
	return clippedLog(name, x, u, limit), k, limit
}

func TestLimitsRecoverTheGainThatAPlainFitMisses(t *testing.T) {
	for _, noise := range []float64{0, 0.1, 0.5} {
		rng := mattest.Seeded(1)
		var logs datasets.Trajectories
		var gains []linalg.Matrix
		for i := range 24 {
			log, k, _ := saturating(rng, fmt.Sprintf("e%02d", i), 1000, noise)
			logs, gains = append(logs, log), append(gains, k)
		}
		meanShare := func(model *fleet.Model, gains ...linalg.Matrix) (share float64) {
			for i, k := range gains {
				share += linalg.Dot(linalg.From(model.Plants[i].K), k) / float64(len(gains))
			}
			return share
		}
		newLog, k, limit := saturating(rng, "new", 400, noise)
		plain, limited := train(t, logs, fleet.Settings{}),
			train(t, logs, fleet.Settings{Limits: map[string]fleet.Limit{"u*": {Low: -limit, High: limit}}})
		mattest.Within(t, "the plain fit's share of the gain", meanShare(plain, gains...), 0.67, 0.02)
		mattest.Within(t, "the share with limits", meanShare(limited, gains...), 1, 1e-6+0.04*noise)
		mattest.Within(t, "the noise", math.Sqrt(limited.Plants[0].Noise.At(0, 0)), noise, 1e-5+0.1*noise)
		details := plain.Plants[0].Details[fleet.Saturated]
		if !strings.Contains(details, fmt.Sprintf("[Settings.Limits] u1=%g:%g",
			-limit, limit)) || limited.Plants[0].Has(fleet.Saturated) {
			t.Errorf("the warnings are %q without limits, and %q with", details, limited.Plants[0].Details)
		}

		loaded := new(fleet.Model)
		if err := loaded.UnmarshalJSON(mattest.Must(limited.MarshalJSON())); err != nil {
			t.Fatal(err)
		}
		newcomer, largest := fewShot(t, loaded, datasets.Trajectories{newLog}), 0.0
		mattest.Within(t, "a newcomer's share", meanShare(newcomer, k), 1, 1e-6+0.15*noise)
		mattest.Must(fleet.Predict(t.Context(), newcomer, datasets.Trajectories{newLog}, fleet.PredictSettings{},
			func(p fleet.Prediction) error {
				largest = max(largest, math.Abs(p.Predicted[0]))
				return nil
			}))
		if largest != limit || newcomer.Plants[0].Samples != 400 {
			t.Errorf("the largest of %d predictions is %g, and the limit %g", newcomer.Plants[0].Samples, largest, limit)
		}
	}
}

func TestCoarseActionsAreNotTakenForSaturation(t *testing.T) {
	rng := mattest.Seeded(2)
	x, u := linalg.New(500, 1), linalg.New(500, 1)
	for i := range x.Data {
		x.Data[i] = 5*rng.Float64() - 2.5
		u.Data[i] = math.Round(x.Data[i])
	}
	logs := datasets.Trajectories{{Plant: "e", States: x.Dense(), Inputs: u.Dense()}}
	if plant := train(t, logs, fleet.Settings{}).Plants[0]; plant.Has(fleet.Saturated) {
		t.Error(plant.Details)
	}
	if plant := train(t, logs, fleet.Settings{Limits: map[string]fleet.Limit{"u1": {Low: math.Inf(-1),
		High: 1}}}).Plants[0]; !strings.Contains(plant.Details[fleet.Saturated], "past the limits") {
		t.Errorf("a wrong limit gave %q", plant.Details)
	}
}

// levelLoop is a tank under an exact PI controller, in its incremental form, with its gain on x[k], x[k−1] and u[k−1].
func levelLoop(rng *rand.Rand, name string, rows int) (datasets.Trajectory, *mat.Dense) {
	proportional, integral := 2*math.Exp(0.3*rng.NormFloat64()), 0.1*math.Exp(0.3*rng.NormFloat64())
	log, level, before, valve := linalg.New(rows, 2), 0.0, 0.0, 0.0
	for k := range rows {
		valve -= proportional*(level-before) + integral*level
		copy(log.Row(k), []float64{level, valve})
		level, before = 0.95*level+0.1*valve+0.1*rng.NormFloat64(), level
	}
	return datasets.Trajectory{Plant: name, States: log.ColRange(0, 1).Dense(), Inputs: log.ColRange(1, 2).Dense(), Dt: 1},
		mat.NewDense(1, 3, []float64{proportional + integral, -proportional, -1})
}

func TestAnExactPIControllerIsRecovered(t *testing.T) {
	rng := mattest.Seeded(3)
	var logs datasets.Trajectories
	for i := range 10 {
		log, _ := levelLoop(rng, fmt.Sprint("tank", i), 300)
		logs = append(logs, log)
	}
	log, k := levelLoop(rng, "new", 12)
	model := fewShot(t, train(t, logs, fleet.Settings{Lags: 2, InputLags: 1}), datasets.Trajectories{log})
	mattest.Near(t, "K", model.Plants[0].K, k, 1e-6)

	tank := control.System{A: mattest.Scalar(0.95), B: mattest.Scalar(0.1), Dt: 1}
	closed := mattest.Must(control.Feedback(tank, model.Controller(&model.Plants[0])))
	mattest.Within(t, "the level after a step in the load", mattest.Must(closed.DCGain()).At(0, 0), 0, 1e-5)
}

func TestStillDirectionsAreNamed(t *testing.T) {
	world := simulate(datasets.Simulation{Kind: datasets.Imitation})
	model, log := world.fit(t, 75, fleet.Settings{Kind: datasets.Imitation}), world.newLog(0, 40)
	if plant := fewShot(t, model, log).Plants[0]; plant.Has(fleet.Unexcited) {
		t.Error(plant.Details)
	}
	x := linalg.From(log[0].States)
	x.ColRange(3, 4).Copy(x.ColRange(1, 2))
	log[0].States = x.Dense()
	if details := fewShot(t, model, log).Plants[0].Details[fleet.Unexcited]; !strings.Contains(details,
		"1 of the state's 4 directions, which involve motor_rad_s, load_rad_s;") {
		t.Errorf("the warning is %q", details)
	}
}

func TestTenRowsGiveAGainThatWorks(t *testing.T) {
	world := simulate(datasets.Simulation{Kind: datasets.Imitation, Paper: true})
	model := fewShot(t, world.fit(t, 75, fleet.Settings{Kind: datasets.Imitation}), world.newLog(0, 10))
	loop := mattest.Must(fleet.CloseLoops(model, fleet.TrueDynamics(world.Truth), fleet.LoopSettings{}))[0]
	plant, truth := model.Plants[0], world.newcomer()
	withFleet, alone := relativeError(plant.K, truth.K), relativeError(linalg.From(plant.Own.M).Scale(-1).Dense(), truth.K)
	if withFleet > 0.4*alone || !loop.Stable || loop.CostRatio < 1 || loop.CostRatio > 1.5 || len(loop.Margins) != 4 {
		t.Errorf("the error is %g with the fleet and %g alone, and the loop %+v", withFleet, alone, loop)
	}
	mattest.Within(t, "the radius", loop.Radius,
		linalg.SpectralRadius(linalg.From(truth.A).AddMul(-1, linalg.From(truth.B), linalg.From(plant.K))), 1e-9)

	plant.K.Scale(-1, plant.K)
	if loop := mattest.Must(fleet.CloseLoops(model, fleet.TrueDynamics(world.Truth),
		fleet.LoopSettings{}))[0]; loop.Stable ||
		loop.Radius < 1 || loop.CostRatio != 0 {
		t.Errorf("the opposite gain gives %+v", loop)
	}
}

func TestDynamicsAreMatchedByName(t *testing.T) {
	world := simulate(datasets.Simulation{Kind: datasets.Imitation, Plants: 3})
	experts := fewShot(t, world.fit(t, 200, fleet.Settings{Kind: datasets.Imitation}), world.newLog(0, 200))
	want := mattest.Must(fleet.CloseLoops(experts, fleet.TrueDynamics(world.Truth), fleet.LoopSettings{}))[0]
	closeOn := func(change func(*datasets.Trajectory, *fleet.Settings)) ([]fleet.Loop, error) {
		log := world.newLog(1, 20_000)
		settings := fleet.Settings{States: slices.Clone(world.States), Inputs: world.Inputs, Lags: 2}
		change(&log[0], &settings)
		return fleet.CloseLoops(experts,
			mattest.Must(fleet.FittedDynamics(mattest.Must(fleet.Fit(t.Context(), log, settings)))),
			fleet.LoopSettings{})
	}
	reordered := mattest.Must(closeOn(func(log *datasets.Trajectory, settings *fleet.Settings) {
		log.States = linalg.From(log.States).Pick(linalg.Indices(20_000), []int{3, 2, 1, 0}).Dense()
		slices.Reverse(settings.States)
	}))[0]
	mattest.Within(t, "the radius on a fitted plant", reordered.Radius, want.Radius, 0.02)
	mattest.Within(t, "its phase margin", reordered.Margins[0].Phase, want.Margins[0].Phase, 3)

	if _, err := closeOn(func(log *datasets.Trajectory, _ *fleet.Settings) {
		log.Dt = 0.02
	}); !errors.Is(err, datasets.ErrSampleTime) {
		t.Errorf("another sample time gave %v", err)
	}
	if _, err := closeOn(func(_ *datasets.Trajectory, settings *fleet.Settings) {
		settings.States[0] = "amps"
	}); !errors.Is(err,
		datasets.ErrColumn) {
		t.Errorf("another name gave %v", err)
	}
	_, asDynamics := fleet.FittedDynamics(experts)
	_, asPlant := fleet.LQR(experts, fleet.LQRSettings{})
	if !errors.Is(asDynamics, fleet.ErrKind) || !errors.Is(asPlant, fleet.ErrKind) {
		t.Errorf("an imitation model gave %v as dynamics, and %v as a plant", asDynamics, asPlant)
	}
}

// Each expert's noise drifts as slowly as its states move, so a short window is fitted well by a wrong gain.
func TestSmoothLogsMakeNoStrangers(t *testing.T) {
	rng := mattest.Seeded(4)
	experts := func(count, rows int) (logs datasets.Trajectories) {
		for i := range count {
			smooth := linalg.Gaussian(rng, rows+300, 3)
			for range 2 {
				for k := 1; k < smooth.Rows; k++ {
					smooth.RowRange(k, k+1).Add(0.95, smooth.RowRange(k-1, k))
				}
			}
			signals := smooth.RowRange(300, smooth.Rows)
			logs = append(logs, datasets.Trajectory{
				Plant: fmt.Sprint(i), States: signals.ColRange(0, 2).Dense(),
				Inputs: linalg.MulT(signals, linalg.Shaped(1, 3, []float64{1, -2, 0.5})).Dense(),
			})
		}
		return logs
	}
	newcomers := fewShot(t, train(t, experts(20, 1000), fleet.Settings{}), experts(100, 20)).Plants
	strangers := len(slices.DeleteFunc(newcomers, func(p fleet.Plant) bool { return !p.Has(fleet.Stranger) }))
	if strangers > 3 {
		t.Errorf("%d of 100 members were taken for strangers", strangers)
	}
}

// clippedLog clips the actions u in place.
func clippedLog(name string, x, u linalg.Matrix, limit float64) datasets.Trajectory {
	for row, v := range u.Data {
		u.Data[row] = min(max(v, -limit), limit)
	}
	return datasets.Trajectory{Plant: name, States: x.Dense(), Inputs: u.Dense()}
}

func TestLimitsLeaveNoBiasWhereTheExpertsAreAlike(t *testing.T) {
	const fleets, experts, noise, limit = 10, 8, 0.5, 1
	rng, k, share := mattest.Seeded(2), linalg.Shaped(1, 3, []float64{2, -2, 1}).Scale(1.0/3), 0.0
	for range fleets {
		var logs datasets.Trajectories
		for i := range experts {
			x := linalg.Gaussian(rng, 60, 3)
			u := linalg.Gaussian(rng, x.Rows, 1).Scale(noise).AddMulT(-1, x, k)
			logs = append(logs, clippedLog(fmt.Sprint(i), x, u, limit))
		}
		model := train(t, logs, fleet.Settings{Limits: map[string]fleet.Limit{"u*": {Low: -limit, High: limit}}})
		for _, p := range model.Plants {
			share += linalg.Dot(linalg.From(p.K), k) / (fleets * experts)
		}
	}
	mattest.Within(t, "the share of the gain", share, 1, 0.04)
}

func TestANewcomerThatNeverLeavesItsLimitKeepsItsFleetsGain(t *testing.T) {
	const limit = 1
	rng, k := mattest.Seeded(2), linalg.Shaped(1, 2, []float64{0.8, 0.6})
	demonstrate := func(name string, x linalg.Matrix) datasets.Trajectory {
		u := linalg.Gaussian(rng, x.Rows, 1).Scale(0.05).AddMulT(-scattered(rng, 1), x, k)
		return clippedLog(name, x, u, limit)
	}
	var logs datasets.Trajectories
	for i := range 12 {
		logs = append(logs, demonstrate(fmt.Sprint(i), linalg.Gaussian(rng, 200, 2)))
	}
	known := train(t, logs, fleet.Settings{Limits: map[string]fleet.Limit{"u*": {Low: -limit, High: limit}}})
	far := linalg.Gaussian(rng, 15, 2).Scale(0.3)
	floats.AddConst(2, far.Data)
	p := fewShot(t, known, datasets.Trajectories{demonstrate("new", far)}).Plants[0]
	if mattest.Near(t, "its gain", p.K, k.Dense(), 0.3); p.Has(fleet.Stranger) {
		t.Errorf("it is a stranger: %s", p.Details[fleet.Stranger])
	}
}

package fleet_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// pendulum has its angle as x1, and its speed as x2.
type pendulum struct{ gravity, drag, friction, drive float64 }

const pendulumStep = 0.05

var pendulumTerms = []string{"sin(x1)", "tanh(5*x2)"}

func drawPendulum(rng *rand.Rand) pendulum {
	return pendulum{9 * (1 + 0.1*rng.NormFloat64()), 1.5 * (1 + 0.1*rng.NormFloat64()), 0.8 * (1 + 0.1*rng.NormFloat64()),
		1 + 0.1*rng.NormFloat64()}
}

// swung reaches some 1.5 radians from the vertical.
func (p pendulum) swung(rng *rand.Rand, name string, rows int, sensorNoise float64) datasets.Trajectory {
	states, torques := linalg.Gaussian(rng, rows, 2).Scale(sensorNoise), linalg.New(rows, 1)
	angle, speed, torque := 1.4, 0.0, 0.0
	for k := range rows {
		if k%8 == 0 {
			torque = 10 * (rng.Float64() - 0.5)
		}
		states.RowRange(k, k+1).AddToRows(1, []float64{angle, speed})
		torques.Set(k, 0, torque)
		speed += pendulumStep*(p.drive*torque-p.gravity*math.Sin(angle)-p.drag*speed-p.friction*math.Tanh(5*speed)) +
			0.002*rng.NormFloat64()
		angle += pendulumStep*speed + 0.0005*rng.NormFloat64()
	}
	return datasets.Trajectory{Plant: name, States: states.Dense(), Inputs: torques.Dense(), Dt: pendulumStep}
}

func pendulums(rng *rand.Rand, sensorNoise float64) (logs datasets.Trajectories) {
	for i := range 12 {
		logs = append(logs, drawPendulum(rng).swung(rng, fmt.Sprint("arm", i), 300, sensorNoise))
	}
	return logs
}

func TestAFleetOfPendulumsTeachesANewcomerItsTerms(t *testing.T) {
	for _, horizon := range []int{1, fleet.FreeRun} {
		const noise, newcomers = 0.003, 6
		rng := mattest.Seeded(1)
		logs, settings := pendulums(rng, noise), fleet.Settings{Lags: 1, Horizon: horizon}
		linear := mattest.Must(fleet.Fit(t.Context(), logs, settings))
		settings.Terms = pendulumTerms
		shared := reloaded(t, mattest.Must(fleet.Fit(t.Context(), logs, settings)))
		if trial := shared.TermTrial; !(trial.Error < 0.5*trial.Linear) {
			t.Errorf("at the horizon %d the terms' trial is %+v", horizon, trial)
		}
		var withFleet, withoutTerms, alone float64
		for range newcomers {
			p := drawPendulum(rng)
			short := datasets.Trajectories{p.swung(rng, "new", 15, noise)}
			later := datasets.Trajectories{p.swung(rng, "new", 300, noise)}
			logError := func(model *fleet.Model) float64 { return math.Log(min(freeRunError(t, model, later), 1)) / newcomers }
			withFleet += logError(fewShot(t, shared, short))
			withoutTerms += logError(fewShot(t, linear, short))
			alone += logError(mattest.Must(fleet.Fit(t.Context(), short, fleet.Settings{Lags: 1, Terms: pendulumTerms})))
		}
		t.Logf("horizon %d: %.3f with the fleet, %.3f without terms, %.3f alone", horizon,
			math.Exp(withFleet), math.Exp(withoutTerms),
			math.Exp(alone))
		if !(withFleet < min(withoutTerms, alone)-math.Log(2)) {
			t.Errorf("at the horizon %d the fleet's terms do not halve the error", horizon)
		}
	}
}

func TestDesignIsOnTheTangentAtTheSetpoint(t *testing.T) {
	rng, truth := mattest.Seeded(2), pendulum{9, 1.5, 0.8, 1}
	model := mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{truth.swung(rng, "arm", 3000, 0)},
		fleet.Settings{Terms: pendulumTerms}))
	plant := &model.Plants[0]
	mattest.Within(t, "the weight of gravity", plant.TermWeights.At(1, 0),
		-pendulumStep*truth.gravity, 4*plant.Std().At(1, 3))
	for _, angle := range []float64{0, 1} {
		setpoint := map[string]float64{"x1": angle}
		d := mattest.Must(model.Describe(fleet.DescribeSettings{Setpoint: setpoint}))
		mattest.Within(t, "the torque", d.LinearizedAt["u1"], truth.gravity*math.Sin(angle), 0.03)
		design := mattest.Must(fleet.LQR(model, fleet.LQRSettings{Setpoint: setpoint, RequireStable: true}))
		designed := reloaded(t, design.Model)
		mattest.Within(t, "the stiffness", designed.System(&designed.Plants[0]).A.At(1, 0),
			-pendulumStep*truth.gravity*math.Cos(angle), 0.002)
		policy, x := policyOf(t, design, nil), []float64{-0.5, 0}
		for range 400 {
			x[1] += pendulumStep * (mattest.Must(policy.Step(x,
				nil))[0] - truth.gravity*math.Sin(x[0]) - truth.drag*x[1] - truth.friction*math.Tanh(5*x[1]))
			x[0] += pendulumStep * x[1]
		}
		mattest.Within(t, "the angle", x[0], angle, 0.01)
	}

	dry := mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{truth.swung(rng, "arm", 3000, 0)},
		fleet.Settings{Terms: []string{"sin(x1), sign(x2)"}}))
	if d := mattest.Must(fleet.LQR(dry, fleet.LQRSettings{})); !strings.Contains(strings.Join(d.Doubts, ""),
		"switches at the operating point") {
		t.Errorf("dry friction leaves the doubts %q", d.Doubts)
	}
}

func TestIntervalsOfATangentCover(t *testing.T) {
	const trials = 60
	truth, held := pendulum{9, 1.5, 0.8, 1}, 0
	for seed := range trials {
		logs := datasets.Trajectories{truth.swung(mattest.Seeded(seed), "arm", 1000, 0)}
		model := mattest.Must(fleet.Fit(t.Context(), logs, fleet.Settings{Terms: pendulumTerms, Lags: 1}))
		d := mattest.Must(model.Describe(fleet.DescribeSettings{Setpoint: map[string]float64{"x1": 1}}))
		if holds(d.DCGains[0].Interval, 1/(truth.gravity*math.Cos(1))) {
			held++
		}
	}
	if t.Log(held); held < trials*92/100 {
		t.Errorf("%d of %d intervals hold the gain", held, trials)
	}
}

func TestProductsDoNotDependOnUnitsOrOrigins(t *testing.T) {
	for _, horizon := range []int{1, 10} {
		var errors []float64
		for _, unit := range []struct{ scale, origin float64 }{{1, 0}, {57.3, 400}} {
			rng, truth := mattest.Seeded(3), pendulum{9, 1.5, 0.2, 1}
			logs := datasets.Trajectories{truth.swung(rng, "arm", 400, 0.003), truth.swung(rng, "arm", 400, 0.003)}
			for i, log := range logs {
				logs[i].States = linalg.From(log.States).Scale(unit.scale).AddToRows(unit.origin, []float64{1, 1}).Dense()
			}
			model := mattest.Must(fleet.Fit(t.Context(), logs[:1], fleet.Settings{Lags: 1, Degree: 3, Horizon: horizon}))
			if errors = append(errors, freeRunError(t, model, logs[1:])); !(model.TermTrial.Error < model.TermTrial.Linear) {
				t.Errorf("the products' trial is %+v", model.TermTrial)
			}
		}
		mattest.Within(t, fmt.Sprint("the error in other units, at the horizon ", horizon), errors[1],
			errors[0], 0.05*errors[0])
	}
}

func TestProductsThatDoNotHelpAreShrunk(t *testing.T) {
	logs := datasets.Trajectories{mattest.Must(mattest.Must(datasets.Simulate(datasets.Simulation{})).Log(0, 0, 150))}
	model := mattest.Must(fleet.Fit(t.Context(), logs, fleet.Settings{Lags: 1, Degree: 2}))
	spreads, outputs := model.Prior.Spreads()
	first := len(model.All())
	size := func(m linalg.Matrix) float64 {
		return m.ColRange(first, m.Cols).ScaleBoth(linalg.Reciprocals(outputs), spreads[first:]).Norm()
	}
	shrunk, plain := size(linalg.From(model.Coefficients(&model.Plants[0]))), size(linalg.From(model.Plants[0].Own.M))
	if !(shrunk < plain/3) {
		t.Errorf("the products of a linear plant weigh %g, and %g by least squares", shrunk, plain)
	}
}

func TestTermsGoThroughSummariesAndTracking(t *testing.T) {
	rng := mattest.Seeded(4)
	logs, settings := pendulums(rng, 0), fleet.Settings{Lags: 2, Terms: []string{"sin(x1), tanh(5*x2), sign(diff(x1))"}}
	direct := mattest.Must(fleet.Fit(t.Context(), logs, settings))
	summary := mattest.Must(fleet.LoadSummary(saved(t, logs, fleet.SummarySettings{Settings: settings, Excerpts: true})))
	joined := mattest.Must(fleet.FitSummaries(t.Context(), []*fleet.Summary{summary}, nil, fleet.Settings{}))
	mattest.Near(t, "the weights", joined.Plants[3].TermWeights, direct.Plants[3].TermWeights, 1e-9)
	_, err := fleet.FitSummaries(t.Context(), []*fleet.Summary{summary}, nil, fleet.Settings{Terms: pendulumTerms})
	if !errors.Is(err,
		datasets.ErrSetting) {
		t.Errorf("other terms give %v", err)
	}

	p := drawPendulum(rng)
	tracker := mattest.Must(fleet.NewTracker(direct, fleet.TrackSettings{Plant: "new"}))
	mattest.Must(tracker.Follow(t.Context(), datasets.Trajectories{p.swung(rng, "new", 200, 0)}, nil))
	got := freeRunError(t, reloaded(t, mattest.Must(tracker.Model())), datasets.Trajectories{p.swung(rng, "new", 300, 0)})
	if got > 0.05 {
		t.Errorf("a tracked pendulum has an error of %g", got)
	}
}

func TestASimulationThatLeavesTheLogsIsReported(t *testing.T) {
	rng := mattest.Seeded(5)
	gentle, bold := pendulum{9, 1.5, 0.8, 1}, pendulum{9, 1.5, 0.8, 1}.swung(rng, "arm", 300, 0)
	model := reloaded(t, mattest.Must(fleet.Fit(t.Context(), datasets.Trajectories{gentle.swung(rng, "arm", 1000, 0)},
		fleet.Settings{Terms: pendulumTerms})))
	for _, scale := range []float64{0.5, 5} {
		bold.Inputs = linalg.From(bold.Inputs).Scale(scale).Dense()
		warnings := mattest.Must(fleet.Evaluate(t.Context(), model, datasets.Trajectories{bold}, fleet.EvaluateSettings{})).
			Reading.Warnings
		if strings.Contains(strings.Join(warnings, ""), "leaves the range") != (scale > 1) {
			t.Errorf("with torques times %g, the warnings are %q", scale, warnings)
		}
	}
}

func TestBadTermsAreRefusedWithTheirCause(t *testing.T) {
	log := pendulum{9, 1.5, 0.8, 1}.swung(mattest.Seeded(6), "arm", 100, 0)
	states := linalg.From(log.States)
	states.Set(41, 0, 0.25)
	log.States = states.Dense()
	for want, settings := range map[string]fleet.Settings{
		"line 42: the term 1/(x1-0.25) is +Inf": {Terms: []string{"1/(x1 - 0.25)"}, Lags: 3},
		"makes 4995 products":                   {Degree: 6, Lags: 3},
		"is linear":                             {Terms: []string{"diff(x1)/2"}},
		"among the products":                    {Terms: []string{"x1*x2"}, Degree: 2},
		"twice":                                 {Terms: []string{"x1^2, (x1)**2"}},
		"at least 2":                            {Terms: []string{"abs(diff(x1))"}, Lags: 1},
		"which has no [Settings.Order]":         {Degree: 2, Outputs: []string{"x1", "x2"}, Order: 2},
		`no column "u1"`:                        {Terms: []string{"u1^2"}, Kind: datasets.Imitation},
	} {
		_, err := fleet.Fit(t.Context(), datasets.Trajectories{log}, settings)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

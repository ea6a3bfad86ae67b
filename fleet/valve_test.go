package fleet_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

const valveGain = 1.5

// throughValve logs the commands to a lag behind a valve. They are steps, or a PI's answer to steps.
func throughValve(rng *rand.Rand, isOpen bool, valve func(command float64) float64) datasets.Trajectory {
	const rows, lag, delay = 800, 40, 5
	y, u, opened := linalg.Gaussian(rng, rows, 1).Scale(0.1), linalg.New(rows, 1), make([]float64, delay, rows+delay)
	x, integral := valveGain*valve(0), 0.0
	for k := range rows {
		level := []float64{0, 8, 8, 2, 2, 2, -8, -8, 3, 3}[k/80]
		if y.Data[k] += x; isOpen {
			u.Data[k] = level
		} else {
			integral += (level - y.Data[k]) / lag
			u.Data[k] = 2 * (level - y.Data[k] + integral)
		}
		opened = append(opened, valve(u.Data[k]))
		x += (1 - math.Exp(-1.0/lag)) * (valveGain*opened[k] - x)
	}
	return datasets.Trajectory{Plant: "valve", States: y.Dense(), Inputs: u.Dense(), Dt: 1}
}

func TestBacklashLeavesTheGainRightWhereverTheValveStood(t *testing.T) {
	const play = 1.2
	for _, position := range []float64{-play, 0, play} {
		valve := func(command float64) float64 {
			position = min(max(position, command-play), command+play)
			return position
		}
		model := reloaded(t, fitChannels(t, throughValve(mattest.Seeded(1), true, valve)))
		d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
		mattest.Within(t, "the gain", d.DCGains[0].Value, valveGain, 0.03)
		mattest.Within(t, "the backlash", parametersOf(model, "")["backlash"].Value, 2*play, 0.2)
	}
}

func TestACommandThatSaturatesGivesTheGainAndOnlyTheLimitsThatWereReached(t *testing.T) {
	for low, reached := range map[float64]int{-7: 2, math.Inf(-1): 1} {
		valve := func(command float64) float64 { return min(max(command, low), 8) }
		model := reloaded(t, fitChannels(t, throughValve(mattest.Seeded(2), false, valve)))
		d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
		mattest.Within(t, "the gain", d.DCGains[0].Value, valveGain, 0.05)
		mattest.Within(t, "the upper limit", parametersOf(model, "")["upper limit"].Value, 8, 0.3)
		if len(d.Parameters) != reached {
			t.Errorf("with a lower limit of %g the parameters are %v", low, d.Parameters)
		}
		if mattest.Must(fleet.PID(model, fleet.PIDSettings{Setpoint: map[string]float64{"x1": 14}})).Vouched {
			t.Error("a setpoint past the limit is vouched for")
		}
		mattest.Must(mattest.Must(fleet.PID(model, fleet.PIDSettings{})).Model.Policy(
			fleet.PolicySettings{Limits: map[string]fleet.Limit{"u1": {Low: low, High: 8}}}))
		far := mat.NewDense(5, 1, slices.Repeat([]float64{30}, 5))
		held := mattest.Must(model.Simulate(t.Context(), fleet.SimulateSettings{Inputs: far}))
		mattest.Within(t, "the output under a command past the limit", held.At(4, 0), 8*valveGain, 0.3)
	}
}

func TestNoiseOnAMeasuredInputIsNoLimit(t *testing.T) {
	rng := mattest.Seeded(1)
	m := oven(rng, 5)
	m.noise = 0.005
	log := m.run(rng, "it", 600, nil, func(k int, _ []float64) []float64 {
		return []float64{float64((k + 200) / 280 % 2)}
	})
	log.Inputs = linalg.From(log.Inputs).Add(0.05, linalg.Gaussian(rng, 600, 1)).AddToRows(1, []float64{4}).Dense()
	model := fitChannels(t, log)
	if own := parametersOf(model, ""); len(own) > 0 || !mattest.Must(fleet.PID(model, fleet.PIDSettings{})).Vouched {
		t.Errorf("its loop is not vouched for, or it has the parameters %v", own)
	}
}

func TestACurvedValveHasItsGainAtEachSetpointAndNoLimit(t *testing.T) {
	const curve = 0.04
	valve := func(command float64) float64 { return math.Expm1(curve*command) / curve }
	model := reloaded(t, fitChannels(t, throughValve(mattest.Seeded(3), false, valve)))
	for _, command := range []float64{-6, 0, 4} {
		setpoint := map[string]float64{"x1": valveGain * valve(command)}
		d := mattest.Must(model.Describe(fleet.DescribeSettings{Setpoint: setpoint}))
		if mattest.Within(t, "the gain", d.DCGains[0].Value, valveGain*math.Exp(curve*command), 0.05); len(d.Parameters) > 0 {
			t.Errorf("the parameters are %v", d.Parameters)
		}
	}
}

func throughSlowValve(seed int, rate float64) datasets.Trajectory {
	position := 0.0
	return throughValve(mattest.Seeded(seed), false, func(command float64) float64 {
		position = min(max(command, position-rate), position+rate)
		return position
	})
}

// A model that took the limit for a lag would have a PID cancel a lag that small moves do not meet.
func TestARateLimitIsNotTakenForALag(t *testing.T) {
	const rate, dt = 0.4, 0.5
	log := throughSlowValve(4, rate)
	log.Dt = dt
	model := reloaded(t, fitChannels(t, log))
	d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
	mattest.Within(t, "the rate limit", parametersOf(model, "")["rate limit"].Value, rate/dt, 0.05)
	mattest.Within(t, "the dead time", d.FirstOrders[0].DeadTime, 5*dt, dt)
}

func TestASoundValveGetsNoParts(t *testing.T) {
	for seed := range 4 {
		model := fitChannels(t, throughValve(mattest.Seeded(seed), seed%2 == 0, func(u float64) float64 { return u }))
		d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
		if mattest.Within(t, "the gain", d.DCGains[0].Value, valveGain, 0.02); len(d.Parameters) > 0 || model.Nonlinear() {
			t.Errorf("the parameters are %v, and nonlinear is %t", d.Parameters, model.Nonlinear())
		}
	}
}

func TestALogMayBeginWhileTheValveIsOnItsWay(t *testing.T) {
	const rate, afterAStep = 0.4, 85
	whole := throughSlowValve(5, rate)
	late := whole
	late.States = linalg.From(whole.States).RowRange(afterAStep, 800).Dense()
	late.Inputs = linalg.From(whole.Inputs).RowRange(afterAStep, 800).Dense()
	own := mattest.Must(fitChannels(t, late).Describe(fleet.DescribeSettings{}))
	mattest.Within(t, "the dead time", own.FirstOrders[0].DeadTime, 5, 0.5)
	model := fitChannels(t, throughSlowValve(4, rate))
	scores := mattest.Must(fleet.Evaluate(t.Context(), model, datasets.Trajectories{late}, fleet.EvaluateSettings{}))
	for _, score := range scores.Plants[0].Scores {
		if score.Method == fleet.Fitted && !(score.RMS[0] < 0.3) {
			t.Errorf("at a horizon of %d the error is %g, where the noise is 0.1", score.Horizon, score.RMS[0])
		}
	}
}

func TestARateLimitThatAPlantNeverMetHasNoUpperEnd(t *testing.T) {
	var logs []datasets.Trajectory
	for i, rate := range []float64{0.4, 0.45, 0.35, 0.4, math.Inf(1)} {
		logs = append(logs, throughSlowValve(i, rate))
		logs[i].Plant = string(rune('a' + i))
	}
	model := fitChannels(t, logs...)
	for plant, isOpen := range map[string]bool{"a": false, "e": true} {
		if rate := parametersOf(model, plant)["rate limit"]; rate.Low == nil || (rate.High == nil) != isOpen {
			t.Errorf("%s has the rate limit %+v", plant, rate)
		}
	}
}

package fleet_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/repr"
)

// drive is a motor with dry friction, whose speed is logged.
type drive struct {
	machine
	friction float64
}

func motor(rng *rand.Rand) drive {
	lag := scattered(rng, 0.25)
	m := machineOf(0.02, 1, []float64{-1 / lag}, []float64{scattered(rng, 0.4) / lag}, []float64{1})
	m.delay, m.noise = 2, 0.01
	return drive{m, scattered(rng, 1)}
}

// driven logs a run from rest, whose first row already has the power on.
func (d drive) driven(rng *rand.Rand, name string, rows int, volts func(k int) float64) datasets.Trajectory {
	logged := linalg.New(rows, 1)
	log := d.run(rng, name, rows, nil, func(k int, _ []float64) []float64 {
		logged.Data[k] = volts(k)
		return []float64{math.Copysign(max(math.Abs(volts(k))-d.friction, 0), volts(k))}
	})
	log.Inputs = logged.Dense()
	return log
}

// standardTest is a slow ramp and a step, each way.
func (d drive) standardTest(rng *rand.Rand, name string) (logs datasets.Trajectories) {
	for _, way := range []float64{1, -1} {
		logs = append(logs, d.driven(rng, name, 300, func(k int) float64 { return way * float64(k) / 60 }),
			d.driven(rng, name, 100, func(int) float64 { return way * 6 }))
	}
	return logs
}

func TestAMotorsStandardTestGivesItsFrictionAndALoop(t *testing.T) {
	for seed := range 3 {
		rng := mattest.Seeded(seed)
		m := motor(rng)
		model := fitHidden(t, m.standardTest(rng, "it"), nil)
		d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
		if d.Integrates || len(d.Parameters) != 1 || len(d.Doubts) > 0 {
			t.Fatalf("%s gives %+v", model.Form(), d)
		}
		mattest.Within(t, "the gain while it moves", d.DCGains[0].Value/m.gain(), 1, 0.02)
		mattest.Within(t, "the friction", d.Parameters[0].Value/m.friction, 1, 0.05)
		mattest.Within(t, "the dead time", d.Delays[0].Seconds, 0.04, 0.005)
		if design := mattest.Must(fleet.PID(model, fleet.PIDSettings{})); !design.Vouched {
			t.Errorf("the loop has the doubts %q", design.Doubts)
		}
	}
}

func TestOneSizeOfStepShowsNoFriction(t *testing.T) {
	if d := mattest.Must(ovens().Describe(fleet.DescribeSettings{Plant: "oven1"})); len(d.Parameters) > 0 || d.Integrates {
		t.Errorf("%s gives %+v", ovens().Form(), d)
	}
}

func TestATestThatEndsBeforeThePlantSettlesLeavesTheGainOpen(t *testing.T) {
	open, missed := 0, 0
	for seed := range 12 {
		rng := mattest.Seeded(seed)
		m := machineOf(1, 1, []float64{-1.0 / 1000}, []float64{20.0 / 1000}, []float64{1})
		d := mattest.Must(fitHidden(t, datasets.Trajectories{m.stepTest(rng, "it", 80)}, nil).
			Describe(fleet.DescribeSettings{}))
		for _, gain := range d.DCGains {
			if gain.Low != nil && gain.High == nil {
				open++
			}
			if gain.Low != nil && *gain.Low > 20 || gain.High != nil && *gain.High < 20 {
				missed++
			}
		}
	}
	if open == 0 || missed > 1 {
		t.Errorf("of 12 intervals, %d are open and %d leave out the gain", open, missed)
	}
}

func TestPhiIsOfTheModelThatWasChosen(t *testing.T) {
	rng := mattest.Seeded(1)
	var logs datasets.Trajectories
	for i := range 6 {
		logs = append(logs, oven(rng, 3).shaken(rng, fmt.Sprint("oven", i), 200, 10))
	}
	model := fitHidden(t, logs, func(s *fleet.Settings) { s.Order, s.Rank, s.Structure = 2, 2, repr.Nominal })
	if _, columns := model.Phi.Dims(); model.Rank() != 2 || columns != len(model.PhiColumns()) ||
		!slices.Contains(model.PhiColumns(), "gain 1") {
		t.Errorf("%s has the rank %d over %q", model.Form(), model.Rank(), model.PhiColumns())
	}
	newcomer := oven(rng, 3)
	fitted := fewShot(t, model, datasets.Trajectories{newcomer.stepTest(rng, "new", 150)})
	mattest.Within(t, "a newcomer's gain",
		mattest.Must(fitted.Describe(fleet.DescribeSettings{})).DCGains[0].Value/newcomer.gain(), 1, 0.1)
}

func TestTermsGoWithOutputs(t *testing.T) {
	rng := mattest.Seeded(1)
	angleOf := func(log datasets.Trajectory) datasets.Trajectories {
		log.States = linalg.From(log.States).ColRange(0, 1).Dense()
		return datasets.Trajectories{log}
	}
	arm := pendulum{9, 1.5, 0, 1}
	given, later := angleOf(arm.swung(rng, "arm", 1500, 0)), angleOf(arm.swung(rng, "arm", 400, 0))
	linear := freeRunError(t, fitHidden(t, given, nil), later)
	got := freeRunError(t, fitHidden(t, given, func(s *fleet.Settings) { s.Terms = []string{"sin(x1)"} }), later)
	if got > linear/2 {
		t.Errorf("the free run's error is %.3f with the term, and %.3f without", got, linear)
	}
}

func TestADeadTimeThatIsFittedAsZeroKeepsItsDoubt(t *testing.T) {
	atZero := 0
	for seed := range 12 {
		rng := mattest.Seeded(seed)
		m := machineOf(1, 1, []float64{-1.0 / 12}, []float64{1.0 / 12}, []float64{1})
		m.delay, m.noise = 1, 0.1
		d := mattest.Must(fitHidden(t, datasets.Trajectories{m.stepTest(rng, "it", 120)}, nil).
			Describe(fleet.DescribeSettings{}))
		if delay := d.Delays[0]; delay.Seconds == 0 {
			if atZero++; *delay.High < 1 {
				t.Errorf("seed %d: a dead time of 1 s is said to be under %.2g s", seed, *delay.High)
			}
		}
	}
	if atZero == 0 {
		t.Error("no fit had a dead time of 0")
	}
}

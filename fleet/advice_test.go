package fleet_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// A piece of advice is met in some logs, and must be gone, with no other doubt in its place, once it has been followed.
func TestTheAdviceOfEachWarningHelps(t *testing.T) {
	sweep(t)
	rng := mattest.Seeded(21)
	tank, spring, held := drawRigs(rng, "tank", 1)[0], drawRigs(rng, "oscillator", 1)[0], drawRigs(rng, "levitator", 1)[0]
	alone := func(logs ...linalg.Matrix) (runs datasets.Trajectories) {
		for _, log := range logs {
			runs = append(runs, named("it", log))
		}
		return runs
	}
	oneStep := func(lags int) fleet.Settings { return fleet.Settings{Lags: lags, Horizon: 1} }
	step := func(before int) []float64 {
		return append(make([]float64, before), slices.Repeat([]float64{1}, 300)...)
	}
	sweeping := func(pace float64) (inputs []float64) {
		for k := range 1000 {
			inputs = append(inputs, math.Sin(0.02*float64(k)+pace*float64(k*k)))
		}
		return inputs
	}
	late, noisy, looped := tank.late(5).log(rng, 1500), spring.log(rng, 3000), held.log(rng, 1500)
	sound := spring.log(rng, 600)
	noisy.ColRange(0, 2).Add(0.05, linalg.Gaussian(rng, noisy.Rows, 2))
	reversed, dead, spiked, emptied := spring.log(rng, 300), tank.log(rng, 600), late.Clone(), late.Clone()
	reversed.ColRange(2, 3).Scale(-1)
	spiked.Set(400, 1, 1e6)
	emptied.Set(400, 1, math.NaN())
	faint := oven(rng, 4)
	faint.noise = 2
	stepOf := func(size float64) datasets.Trajectories {
		return datasets.Trajectories{faint.run(rng, "it", 200, nil, func(k int, _ []float64) []float64 {
			return []float64{size * float64(min(k/40, 1))}
		})}
	}
	demonstration, _, limit := saturating(rng, "it", 3000, 0.1)
	imitate := fleet.Settings{Kind: datasets.Imitation, Lags: 1}
	limited := imitate
	limited.Limits = map[string]fleet.Limit{"u1": {Low: -limit, High: limit}}
	type call struct {
		logs     datasets.Trajectories
		settings fleet.Settings
	}
	for _, c := range []struct {
		warning       fleet.Warning
		says          string
		before, after call
	}{
		{fleet.Delayed, "[Settings.Lags] 6", call{alone(late), oneStep(2)}, call{alone(late), oneStep(6)}},
		{fleet.Coloured, "more [Settings.Lags]", call{alone(noisy), oneStep(1)}, call{alone(noisy), oneStep(8)}},
		{fleet.Coloured, "[Settings.Outputs]", call{
			alone(noisy), oneStep(1),
		}, call{alone(noisy), fleet.Settings{Outputs: []string{"x1", "x2"}}}},
		{fleet.FewRows, "log more rows", call{alone(sound.RowRange(0, 15)), oneStep(1)}, call{alone(sound), oneStep(1)}},
		{fleet.Unidentifiable, "random signal", call{
			alone(held.drive(rng, make([]float64, 500))), oneStep(1),
		}, call{alone(looped), oneStep(1)}},
		{fleet.Unidentifiable, "2 rows before", call{
			alone(tank.drive(rng, step(1))), oneStep(2),
		}, call{alone(tank.drive(rng, step(2))), oneStep(2)}},
		{
			fleet.Unidentifiable, "higher frequencies",
			call{alone(spring.drive(rng, sweeping(5e-5))), oneStep(4)},
			call{alone(spring.drive(rng, sweeping(1e-3))), oneStep(4)},
		},
		{fleet.Unidentifiable, "times as large", call{stepOf(0.2), fromOutputs}, call{stepOf(6), fromOutputs}},
		{fleet.Contradicted, "fit only the runs", call{alone(sound, reversed), oneStep(1)}, call{alone(sound), oneStep(1)}},
		{
			fleet.Stuck, "leave the column out",
			call{alone(linalg.Beside(linalg.New(dead.Rows, 1), dead)), oneStep(1)}, call{alone(dead), oneStep(1)},
		},
		{fleet.Unconfirmed, "empty any", call{alone(spiked), oneStep(6)}, call{alone(emptied), oneStep(6)}},
		{
			fleet.NoiseOverstated, "[Settings.Instruments]",
			call{alone(sound), fleet.Settings{SensorNoise: map[string]float64{"x*": 1}}},
			call{alone(sound), fleet.Settings{Instruments: true}},
		},
		{fleet.Saturated, "[Settings.Limits] u1=", call{
			datasets.Trajectories{demonstration}, imitate,
		}, call{datasets.Trajectories{demonstration}, limited}},
	} {
		expectWarning(t, c.says, &mattest.Must(fleet.Fit(t.Context(), c.before.logs, c.before.settings)).Plants[0],
			c.warning, c.says)
		// An expert's actions that were filled in cost it only its error bars.
		p := mattest.Must(fleet.Fit(t.Context(), c.after.logs, c.after.settings)).Plants[0]
		if p.Doubts() != nil && !p.Has(fleet.Censored) || p.Has(c.warning) {
			t.Errorf("after %q: %q", c.says, p.Doubts())
		}
	}
}

// retested logs the test that a design asks for.
func (m machine) retested(rng *rand.Rand, test *fleet.Test) datasets.Trajectory {
	hold := int(test.Hold / m.Dt)
	return m.run(rng, "it", (test.Steps+1)*hold, nil, func(k int, _ []float64) []float64 {
		return []float64{[]float64{test.Low, test.High}[k/hold%2]}
	})
}

func TestTheTestThatIsAdvisedLiftsTheLoop(t *testing.T) {
	sweep(t)
	for name, design := range map[string]func(*fleet.Model) (*fleet.Design, error){
		"pid": func(m *fleet.Model) (*fleet.Design, error) { return fleet.PID(m, fleet.PIDSettings{}) },
		"lqr": func(m *fleet.Model) (*fleet.Design, error) {
			return fleet.LQR(m, fleet.LQRSettings{R: mattest.Scalar(0.05), Integral: []string{"x1"}})
		},
	} {
		var lifted share
		for seed := range 10 {
			rng := mattest.Seeded(30 + seed)
			m := oven(rng, 4)
			m.noise = 0.25
			logs := datasets.Trajectories{m.stepTest(rng, "it", 150)}
			before := mattest.Must(design(fitHidden(t, logs, nil)))
			if before.Test == nil {
				continue
			}
			if before.Test.Low != 0 || before.Test.High != 1 {
				t.Errorf("%+v leaves the logged range", *before.Test)
			}
			after := mattest.Must(design(fitHidden(t, append(logs, m.retested(rng, before.Test)), nil)))
			t.Logf("%s: %+v takes the cost from %.2f (%v) to %.2f (%v)", name, *before.Test, before.Gentler,
				before.Vouched, after.Gentler, after.Vouched)
			lifted.add(after.Vouched && (!before.Vouched || after.Gentler < 0.7*before.Gentler))
		}
		lifted.expect(t, name, 0.8, 1)
	}
}

func TestTheAdviceOnALoopThatCannotBeTunedHelps(t *testing.T) {
	rng := mattest.Seeded(22)
	// An unstable lag needs a high peak.
	r := sampledRig(1, 1, []float64{0.25}, []float64{1})
	model, _ := fitAlone(t, fleet.Settings{}, r.log(rng, 3000))
	_, err := fleet.PID(model, fleet.PIDSettings{MaxSensitivity: 1.2})
	_, advice, found := strings.Cut(fmt.Sprint(err), "[PIDSettings.MaxSensitivity] ")
	if !errors.Is(err, fleet.ErrNoTuning) || !found {
		t.Fatalf("got %v", err)
	}
	limit := mattest.Must(strconv.ParseFloat(advice, 64))
	if d := mattest.Must(fleet.PID(model, fleet.PIDSettings{MaxSensitivity: limit})); !d.Vouched {
		t.Errorf("with %g, the doubts are %q", limit, d.Doubts)
	}
	model, _ = fitAlone(t, fleet.Settings{}, drawRigs(rng, "levitator", 1)[0].log(rng, 3000))
	_, err = fleet.PID(model, fleet.PIDSettings{Output: "x1"})
	if !strings.Contains(fmt.Sprint(err), "[PIDSettings.Derivative]") {
		t.Errorf("a PI for a levitator gives %v", err)
	}
	if d := mattest.Must(fleet.PID(model, fleet.PIDSettings{Output: "x1", Derivative: true})); !d.Vouched {
		t.Errorf("its PID has the doubts %q", d.Doubts)
	}
}

func TestAPIDThatRingsIsNeverVouchedFor(t *testing.T) {
	rng := mattest.Seeded(25)
	m := oven(rng, 20)
	m.noise = 0.002
	model := fitHidden(t, datasets.Trajectories{m.shaken(rng, "it", 1000, 25)}, func(s *fleet.Settings) { s.Order = 2 })
	for _, limit := range []float64{2, 3.5, 8} {
		d := mattest.Must(fleet.PID(model, fleet.PIDSettings{MaxSensitivity: limit, Derivative: true}))
		rings := d.PeakSensitivities[0] > 3
		if d.Vouched == rings || rings && !strings.Contains(d.Doubts[0], "of 2 or less") {
			t.Errorf("a peak of %.1f has the doubts %q", d.PeakSensitivities[0], d.Doubts)
		}
	}
}

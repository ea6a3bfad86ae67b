package fleet_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// kiln is a heater's gain, lag and dead time, which can be changed.
type kiln struct {
	gain, lag float64
	delay     int
}

func drawKiln(rng *rand.Rand) kiln {
	return kiln{scattered(rng, 2), scattered(rng, 40), 3 + rng.IntN(3)}
}

func (k kiln) machine() machine {
	m := machineOf(1, 2, []float64{-1 / k.lag, 0, 1.0 / 6, -1.0 / 6}, []float64{k.gain / k.lag, 0}, []float64{0, 1})
	m.delay, m.level = k.delay, 20
	return m
}

// inService logs it under a PI loop, whose setpoint moves by some size now and then.
func (k kiln) inService(rng *rand.Rand, name string, rows int, size float64) datasets.Trajectory {
	setpoint, integral := 20.0, 0.0
	return k.machine().run(rng, name, rows, nil, func(row int, y []float64) []float64 {
		if row%200 == 50 {
			setpoint = 20 + size*rng.NormFloat64()
		}
		integral += 0.01 * (setpoint - y[0])
		return []float64{integral + 0.5*(setpoint-y[0])}
	})
}

var kilnFleet = sync.OnceValues(func() ([]kiln, *fleet.Model) {
	rng, kilns, logs := mattest.Seeded(1), make([]kiln, 10), datasets.Trajectories{}
	for i := range kilns {
		kilns[i] = drawKiln(rng)
		logs = append(logs, kilns[i].machine().shaken(rng, fmt.Sprint("kiln", i), 500, 40))
	}
	return kilns, mattest.Must(fleet.Fit(context.Background(), logs, fromOutputs))
})

func compared(t *testing.T, model *fleet.Model, logs ...datasets.Trajectory) []fleet.PlantComparison {
	t.Helper()
	return mattest.Must(fleet.Compare(t.Context(), model, datasets.Trajectories(logs), fleet.CompareSettings{})).Plants
}

func TestAChangeIsNamedFromLogsInService(t *testing.T) {
	kilns, model := kilnFleet()
	var covered share
	for what, change := range map[string]func(*kiln) float64{
		"":                       func(*kiln) float64 { return 0 },
		fleet.GainChange:         func(k *kiln) float64 { k.gain *= 0.7; return k.gain },
		fleet.TimeConstantChange: func(k *kiln) float64 { k.lag *= 1.6; return k.lag },
		fleet.DelayChange:        func(k *kiln) float64 { k.delay += 8; return float64(k.delay) },
	} {
		rng := mattest.Seeded(2 + len(what))
		for i, k := range kilns {
			truth := change(&k)
			c := compared(t, model, k.inService(rng, fmt.Sprint("kiln", i), 800, 2))[0]
			if what == "" && c.Status != fleet.Unchanged ||
				what != "" && (c.Status != fleet.Changed || c.Changes[0].What != what) {
				t.Errorf("a change of %q in kiln %d: %s: %s", what, i, c.Status, c.Reason)
			} else if what != "" {
				covered.add(holds(c.Changes[0].Interval, truth))
			}
		}
	}
	covered.expect(t, "changed figures", 0.85, 1)
}

func TestAQuietLogIsNeverCalledUnchanged(t *testing.T) {
	kilns, model := kilnFleet()
	rng := mattest.Seeded(3)
	for i, k := range kilns {
		k.gain *= 0.7
		name := fmt.Sprint("kiln", i)
		for _, log := range []datasets.Trajectory{
			k.inService(rng, name, 400, 0), k.inService(rng, name, 400, 0.03), k.inService(rng, name, 8, 2),
			k.machine().run(rng, name, 400, nil, func(int, []float64) []float64 { return []float64{0} }),
		} {
			if c := compared(t, model, log)[0]; c.Status == fleet.Unchanged || c.Fault != "" || c.Reason == "" {
				t.Errorf("%s, from %d samples: %+v", name, c.Samples, c)
			}
		}
	}
}

func TestFaultsInTheWiringAreNamedAsSuchAndComeFirst(t *testing.T) {
	kilns, model := kilnFleet()
	rng := mattest.Seeded(4)
	shaken := func(i int) datasets.Trajectory { return kilns[i].machine().shaken(rng, fmt.Sprint("kiln", i), 400, 40) }
	stuck, reversed := shaken(5), shaken(7)
	stuck.States = linalg.New(400, 1).AddToRows(1, []float64{21}).Dense()
	reversed.Inputs = linalg.From(reversed.Inputs).Scale(-1).Dense()
	all := compared(t, model, shaken(1), stuck, reversed)
	for i, want := range []fleet.Fault{fleet.StuckSensor, fleet.ReversedInput} {
		if c := all[i]; c.Fault != want || c.Status != fleet.Changed || c.Changes[0].What != fleet.GainChange {
			t.Errorf("got %+v, want %s", c, want)
		}
	}
	if after, plants := updated(t, model, reversed); plants[0].Outcome != fleet.Rejected ||
		!mat.Equal(after.Plants[7].B, model.Plants[7].B) || !after.Plants[7].Has(fleet.Drifted) {
		t.Errorf("a reversed input gives %+v, and the warnings %v", plants, after.Plants[7].Warnings)
	}
	updated := mattest.Must(fleet.Update(t.Context(), model, datasets.Trajectories{stuck}, fleet.UpdateSettings{}))
	if updated.Plants[0].Outcome != fleet.Rejected ||
		!bytes.Equal(mattest.Must(updated.Model.MarshalJSON()), mattest.Must(model.MarshalJSON())) {
		t.Errorf("faulty logs changed the model: %+v", updated.Plants)
	}
}

func TestALoopsMarginsAreGivenThenAndNow(t *testing.T) {
	kilns, model := kilnFleet()
	d, later := mattest.Must(fleet.PID(model, fleet.PIDSettings{Plant: "kiln2"})), kilns[2]
	later.gain *= 1.5
	loop := compared(t, reloaded(t, d.Model), later.inService(mattest.Seeded(5), "kiln2", 800, 2))[0].Loop
	if loop == nil || *loop.Before.Gain != d.Margins[0].UpperGain ||
		math.Abs(*loop.Before.Gain / *loop.After.Gain - 1.5) > 0.1 {
		t.Errorf("with a gain 1.5 times as high, the loop is %+v", loop)
	}
}

func TestEveryStructureIsCompared(t *testing.T) {
	rng := mattest.Seeded(6)
	expect := func(what string, c fleet.PlantComparison, status fleet.Condition, change string) {
		t.Helper()
		if c.Status != status || change != "" && c.Changes[0].What != change {
			t.Errorf("%s: %s: %s", what, c.Status, c.Reason)
		}
	}
	weaker := func(log datasets.Trajectory, times float64) datasets.Trajectory {
		log.Inputs = linalg.From(log.Inputs).Scale(times).Dense()
		return log
	}
	servos, experts := simulate(datasets.Simulation{}), simulate(datasets.Simulation{Kind: datasets.Imitation})
	for what, c := range map[string]struct {
		simulated
		fleet.Settings
	}{
		"one step": {servos, fleet.Settings{}}, "a horizon": {servos, fleet.Settings{Horizon: 10}},
		"experts": {experts, fleet.Settings{Kind: datasets.Imitation}},
	} {
		model := reloaded(t, c.fit(t, 300, c.Settings))
		for plant := range 4 {
			log := mattest.Must(c.Log(plant, 1, 600))
			expect(what, compared(t, model, log)[0], fleet.Unchanged, "")
			expect(what, compared(t, model, weaker(log, 1.5))[0], fleet.Changed, fleet.GainChange)
		}
	}

	arms, logs := swingArms(rng, 4, 400)
	model := reloaded(t, mattest.Must(fleet.Fit(t.Context(), logs,
		fleet.Settings{Outputs: []string{"x1"}, Inputs: []string{"u1"}, Equations: armEquations})))
	expect("an arm", compared(t, model, arms[0].swing(rng, "arm00", 400, 0))[0], fleet.Unchanged, "")
	arms[0].constants["kG"] *= 1.4
	expect("a heavier arm", compared(t, model, arms[0].swing(rng, "arm00", 400, 0))[0], fleet.Changed, "kG")

	cart := func(gain float64) datasets.Trajectory {
		m := machineOf(1, 2, []float64{-0.2, 0, 1, 0}, []float64{0.02 * gain, 0}, []float64{0, 1})
		return m.shaken(rng, "cart", 600, 10)
	}
	model = fitHidden(t, datasets.Trajectories{cart(1)}, nil)
	expect("an integrator", compared(t, model, cart(1))[0], fleet.Unchanged, "")
	expect("a weaker integrator", compared(t, model, cart(0.7))[0], fleet.Changed, fleet.GainChange)

	replayed, _ := operators()
	_, later := demonstrations(1, 8, 900)
	expect("an operator", compared(t, reloaded(t, replayed), later[0])[0], fleet.Unchanged, "")
	expect("a bolder operator", compared(t, replayed, weaker(later[0], 1.6))[0], fleet.Changed, fleet.GainChange)
}

func TestTrackingFollowsAProcessAndNamesItsChange(t *testing.T) {
	kilns, model := kilnFleet()
	rng, aged := mattest.Seeded(7), kilns[3]
	aged.gain *= 0.7
	gainOf := func(model *fleet.Model) fleet.DCGain {
		return mattest.Must(model.Describe(fleet.DescribeSettings{})).DCGains[0]
	}

	tracked, driftedAt := track(t, model, fleet.TrackSettings{Plant: "kiln3"}, kilns[3].inService(rng, "kiln3", 5000, 2))
	if p := tracked.Plants[0]; driftedAt > 0 || p.Doubts() != nil || p.Samples != 499+4999 ||
		math.Abs(gainOf(tracked).Value/kilns[3].gain-1) > 0.01 {
		t.Errorf("a steady kiln drifted at %d, with %d samples and a gain of %+v: %v", driftedAt, p.Samples,
			gainOf(tracked), p.Doubts())
	}
	stale, driftedAt := track(t, tracked, fleet.TrackSettings{}, aged.inService(rng, "kiln3", 1500, 2))
	if expectWarning(t, "an aged kiln", &stale.Plants[0], fleet.Drifted,
		"its gain from u1 to x1 was"); driftedAt == 0 || driftedAt > 600 {
		t.Errorf("its change was seen at %d", driftedAt)
	}
	for _, name := range []string{"kiln3", "newcomer"} {
		followed, _ := track(t, model, fleet.TrackSettings{Plant: name, Memory: 600},
			aged.inService(rng, name, 3000, 2), aged.inService(rng, name, 4000, 0))
		if got := gainOf(followed); math.Abs(got.Value/aged.gain-1) > 0.05 {
			t.Errorf("with a memory, and after standing idle, %s has a gain of %g, want %g", name, got.Value, aged.gain)
		}
	}
}

func TestEveryStructureIsTracked(t *testing.T) {
	servos := simulate(datasets.Simulation{})
	for _, settings := range []fleet.Settings{{Horizon: 10}, {Instruments: true}} {
		model, log := servos.fit(t, 200, settings), servos.newLog(0, 3000)
		tracked, driftedAt := track(t, model, fleet.TrackSettings{Plant: datasets.Newcomer}, log...)
		if gap := relativeError(tracked.Plants[0].A, fewShot(t, model, log).Plants[0].A); gap > 0.02 || driftedAt > 0 {
			t.Errorf("with %+v, tracking is %g from a fit at once, and drifted at %d", settings, gap, driftedAt)
		}
	}
	replayed, _ := operators()
	first, later := demonstrations(1, 8, 900)
	tracked, driftedAt := track(t, replayed, fleet.TrackSettings{Plant: "operator0"}, later[0])
	if gap := relativeError(tracked.Plants[0].K, fewShot(t, replayed, datasets.Trajectories{first[0], later[0]}).
		Plants[0].K); gap > 0.2 || driftedAt > 0 || !tracked.Plants[0].Has(fleet.Replayed) {
		t.Errorf("a replayed gain is %g from a fit at once, and drifted at %d", gap, driftedAt)
	}
}

func BenchmarkCompare(b *testing.B) {
	kilns, model := kilnFleet()
	log := datasets.Trajectories{kilns[0].inService(mattest.Seeded(1), "kiln0", 1000, 2)}
	for b.Loop() {
		mattest.Must(fleet.Compare(b.Context(), model, log, fleet.CompareSettings{}))
	}
}

// BenchmarkTrackProcess gives the rows a second, and the heap that a tracker holds after so many.
func BenchmarkTrackProcess(b *testing.B) {
	kilns, model := kilnFleet()
	for _, rows := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			log := datasets.Trajectories{kilns[0].inService(mattest.Seeded(1), "kiln0", rows, 2)}
			heap := func() float64 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.GC()
				runtime.ReadMemStats(&stats)
				return float64(stats.HeapAlloc)
			}
			var tracker *fleet.Tracker
			before := heap()
			for b.Loop() {
				tracker = mattest.Must(fleet.NewTracker(model, fleet.TrackSettings{Plant: "kiln0"}))
				mattest.Must(tracker.Follow(b.Context(), log, nil))
			}
			b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
			b.ReportMetric((heap()-before)/1024, "kB-held")
			runtime.KeepAlive(tracker)
			runtime.KeepAlive(log)
		})
	}
}

func TestALoadOnALateLoopIsNoChangeOfThePlant(t *testing.T) {
	const rows = 1200
	rng, kilns, logs := mattest.Seeded(1), make([]kiln, 6), datasets.Trajectories{}
	for i := range kilns {
		kilns[i] = drawKiln(rng)
		kilns[i].delay = 110 + rng.IntN(20)
		logs = append(logs, kilns[i].machine().shaken(rng, fmt.Sprint("kiln", i), rows, 90))
	}
	model := mattest.Must(fleet.Fit(t.Context(), logs, fromOutputs))
	for i, k := range kilns {
		integral, load, setpoints := 0.0, linalg.New(rows, 1), linalg.Gaussian(rng, rows, 1).Scale(3)
		for row := rows / 2; row < rows; row++ {
			load.Data[row] = 0.975*load.Data[row-1] + 0.025*5
		}
		log := k.machine().run(rng, fmt.Sprint("kiln", i), rows, nil, func(row int, y []float64) []float64 {
			e := 20 + setpoints.Data[row/220] - y[0] - load.Data[row]
			integral += 0.0015 * e
			return []float64{integral + 0.07*e}
		})
		log.States = linalg.From(log.States).Clone().Add(1, load).Dense()
		if c := compared(t, model, log)[0]; c.Status == fleet.Changed {
			t.Errorf("kiln %d: %s", i, c.Reason)
		}
	}
}

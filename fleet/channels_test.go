package fleet_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// column has a lag and a dead time from each of two inputs to each of two outputs, as a distillation column does.
type column [2][2]struct {
	gain, lag float64
	delay     int
}

func drawColumn(rng *rand.Rand) column {
	c := column{{{1.3, 17, 2}, {-0.9, 21, 4}}, {{0.4, 11, 8}, {-1.9, 14, 1}}}
	for i := range 4 {
		own := &c[i/2][i%2]
		own.gain, own.lag = scattered(rng, own.gain), scattered(rng, own.lag)
	}
	return c
}

// run starts at rest. drive gives the inputs from the row and its outputs.
func (c column) run(rng *rand.Rand, name string, rows int, drive func(k int,
	y []float64) []float64) datasets.Trajectory {
	y, u, x := linalg.Gaussian(rng, rows, 2).Scale(0.01), linalg.New(rows, 2), linalg.New(2, 2)
	for k := range rows {
		floats.Add(y.Row(k), x.MulVec([]float64{1, 1}))
		copy(u.Row(k), drive(k, y.Row(k)))
		for i := range x.Data {
			if own := c[i/2][i%2]; k >= own.delay {
				x.Data[i] += (1 - math.Exp(-1/own.lag)) * (own.gain*u.At(k-own.delay, i%2) - x.Data[i])
			}
		}
	}
	return datasets.Trajectory{Plant: name, States: y.Dense(), Inputs: u.Dense(), Dt: 1}
}

func (c column) stepped(rng *rand.Rand, name string, rows int) datasets.Trajectory {
	levels := linalg.Gaussian(rng, rows, 2)
	return c.run(rng, name, rows, func(k int, _ []float64) []float64 {
		return []float64{levels.At(k/37, 0), levels.At(k/29, 1)}
	})
}

func columns(t *testing.T, rng *rand.Rand) *fleet.Model {
	var logs datasets.Trajectories
	for i := range 4 {
		logs = append(logs, drawColumn(rng).stepped(rng, fmt.Sprint(i), 400))
	}
	return fitChannels(t, logs...)
}

func TestEachChannelOfAColumnHasItsOwnDeadTime(t *testing.T) {
	rng := mattest.Seeded(1)
	known := columns(t, rng)
	c := drawColumn(rng)
	model := reloaded(t, fewShot(t, known, datasets.Trajectories{c.stepped(rng, "new", 250)}))

	d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
	continuous := mattest.Must(model.Continuous(&model.Plants[0]))
	for i, delay := range d.Delays {
		own := c[i%2][i/2]
		mattest.Within(t, "the dead time of "+delay.Channel(), delay.Seconds, float64(own.delay), 0.3)
		mattest.Within(t, "its gain", d.DCGains[i].Value, own.gain, 0.02)
		mattest.Within(t, "its input's least", continuous.InputDelay[i/2],
			float64(min(c[0][i/2].delay, c[1][i/2].delay)), 0.3)
	}
	if len(d.Delays) != 4 || d.Delays[1].Channel() != "u1 to x2" {
		t.Errorf("the dead times are %+v", d.Delays)
	}

	if missed := freeRunError(t, model, datasets.Trajectories{c.stepped(rng, "new", 300)}); missed > 0.03 {
		t.Errorf("a free run misses by %g", missed)
	}
	design := mattest.Must(fleet.LQR(model, fleet.LQRSettings{Integral: []string{"x*"}, RequireStable: true}))
	policy, setpoints := policyOf(t, design, nil), []float64{1, -0.5}
	if err := policy.Setpoint(setpoints); err != nil {
		t.Fatal(err)
	}
	held := c.run(rng, "new", 400, func(_ int, y []float64) []float64 { return mattest.Must(policy.Step(y, nil)) })
	for i, mean := range linalg.From(held.States).RowRange(300, 400).Means() {
		mattest.Within(t, "where an output settles", mean, setpoints[i], 0.01)
	}
}

func TestANewcomerWithItsInputsSwappedGetsItsOwnGains(t *testing.T) {
	rng := mattest.Seeded(2)
	known := columns(t, rng)
	for range 8 {
		c := drawColumn(rng)
		for i := range c {
			c[i][0], c[i][1] = c[i][1], c[i][0]
		}
		model := fewShot(t, known, datasets.Trajectories{c.run(rng, "new", 120, func(k int, _ []float64) []float64 {
			return []float64{float64(min(k/20, 1)), float64(k / 60)}
		})})
		for i, gain := range mattest.Must(model.Describe(fleet.DescribeSettings{})).DCGains {
			mattest.Within(t, "a gain", gain.Value, c[i%2][i/2].gain, 0.15)
		}
	}
}

// path is one input's way to an output. It has a zero with a lead, and swings with a damping.
type path struct {
	gain, lag, damping, lead float64
	delay                    int
}

// response is to an input that starts from zero.
func (p path) response(u []float64) []float64 {
	const substeps = 50
	y, x, rate := make([]float64, len(u)), 0.0, 0.0
	for k := p.delay; k < len(u); k++ {
		y[k] = x + p.lead*rate
		for range substeps {
			if pull := (p.gain*u[k-p.delay] - x) / p.lag; p.damping == 0 {
				rate = pull
			} else {
				rate += (pull - 2*p.damping*rate) / p.lag / substeps
			}
			x += rate / substeps
		}
	}
	return y
}

// through logs some inputs, and an output for each row of paths.
func through(rng *rand.Rand, name string, u linalg.Matrix, noise float64, paths ...[]path) datasets.Trajectory {
	y := linalg.Gaussian(rng, len(paths), u.Rows).Scale(noise)
	for output, row := range paths {
		for input, p := range row {
			floats.Add(y.Row(output), p.response(u.Col(input)))
		}
	}
	return datasets.Trajectory{Plant: name, States: y.T().Dense(), Inputs: u.Dense(), Dt: 1}
}

// after leaves out a log's first rows.
func after(unlogged int, log datasets.Trajectory) datasets.Trajectory {
	y, u := linalg.From(log.States), linalg.From(log.Inputs)
	log.States, log.Inputs = y.RowRange(unlogged, y.Rows).Dense(), u.RowRange(unlogged, u.Rows).Dense()
	return log
}

// steps holds each input for so many rows at a time.
func steps(rng *rand.Rand, rows int, holds ...int) linalg.Matrix {
	u, levels := linalg.New(rows, len(holds)), linalg.Gaussian(rng, rows, len(holds))
	for i := range u.Data {
		input := i % u.Cols
		u.Data[i] = levels.At(i/u.Cols/holds[input], input)
	}
	return u
}

func fitChannels(t *testing.T, logs ...datasets.Trajectory) *fleet.Model {
	outputs, inputs := linalg.From(logs[0].States).Cols, linalg.From(logs[0].Inputs).Cols
	return fitHidden(t, logs, func(s *fleet.Settings) {
		s.Outputs, s.Inputs = []string{"x1", "x2"}[:outputs], []string{"u1", "u2", "u3", "u4"}[:inputs]
	})
}

func TestEachOfFourInputsHasItsOwnLag(t *testing.T) {
	rng := mattest.Seeded(1)
	paths := []path{
		{gain: 1, lag: 4, delay: 9}, {gain: -2, lag: 45, delay: 2}, {gain: 0.7, lag: 15}, {gain: 1.5, lag: 25, delay: 14},
	}
	model := fitChannels(t, through(rng, "it", steps(rng, 900, 41, 53, 37, 61), 0.01, paths))
	d := mattest.Must(model.Describe(fleet.DescribeSettings{}))
	for i, p := range paths {
		mattest.Within(t, "a gain", d.DCGains[i].Value, p.gain, 0.02)
		mattest.Within(t, "a dead time", d.Delays[i].Seconds, float64(p.delay), 0.5)
	}
}

func TestChannelsMayRingOrFirstTurnTheWrongWay(t *testing.T) {
	rng := mattest.Seeded(1)
	paths := [][]path{
		{{gain: 1, lag: 5, damping: 0.25, delay: 3}, {gain: 0.5, lag: 20, delay: 6}},
		{{gain: -0.6, lag: 12, delay: 1}, {gain: 1.4, lag: 10, damping: 1.1, lead: -15, delay: 4}},
	}
	model := fitChannels(t, through(rng, "it", steps(rng, 700, 43, 59), 0.01, paths...))
	later := through(rng, "it", steps(rng, 400, 31, 47), 0.01, paths...)
	if missed := freeRunError(t, model, datasets.Trajectories{later}); missed > 0.03 {
		t.Errorf("with %s, a free run misses by %g", model.Form(), missed)
	}
}

func TestOneInputMayFillATankWhileAnotherOnlyMovesItsLevel(t *testing.T) {
	for seed := range 3 {
		rng := mattest.Seeded(seed)
		u := steps(rng, 800, 41, 53)
		log := through(rng, "it", u, 0.01, []path{{lag: 1}, {gain: 0.8, lag: 20, delay: 6}})
		level, inflow := linalg.From(log.States).Clone(), path{gain: 0.02, lag: 5, delay: 3}.response(u.Col(0))
		floats.Add(level.Data, floats.CumSum(inflow, inflow))
		log.States = level.Dense()
		model := fitChannels(t, log)
		if d := mattest.Must(model.Describe(fleet.DescribeSettings{})); !d.Integrates || d.FirstOrders[1].Integrates {
			t.Errorf("seed %d gives %s", seed, model.Form())
		} else {
			mattest.Within(t, "the rate", d.FirstOrders[0].Gain, 0.02, 0.001)
			mattest.Within(t, "the gain", d.FirstOrders[1].Gain, 0.8, 0.02)
		}
	}
}

func TestAnInputThatANewcomerNeverMovesKeepsItsFleetsLag(t *testing.T) {
	rng := mattest.Seeded(1)
	draw := func() []path {
		return []path{
			{gain: scattered(rng, 1), lag: scattered(rng, 35), damping: 1.5, delay: 4},
			{gain: 0.6, lag: 60, damping: 1.1, delay: 8},
		}
	}
	var logs datasets.Trajectories
	for i := range 6 {
		logs = append(logs, through(rng, fmt.Sprint(i), steps(rng, 1200, 170, 230), 0.01, draw()))
	}
	known, test := fitChannels(t, logs...), linalg.New(300, 2)
	for k := 20; k < test.Rows; k++ {
		test.Set(k, 0, 1)
	}
	for range 4 {
		paths := draw()
		paths[0].lag *= 0.4
		model := fewShot(t, known, datasets.Trajectories{through(rng, "new", test, 0.01, paths)})
		later := through(rng, "new", steps(rng, 900, 170, 230), 0.01, paths)
		if missed := freeRunError(t, model, datasets.Trajectories{later}); missed > 0.1 {
			t.Errorf("a free run misses by %g", missed)
		}
	}
}

// stepsAt has an input for each row at which one steps.
func stepsAt(rows int, at ...int) linalg.Matrix {
	u := linalg.New(rows, len(at))
	for i := range u.Data {
		if i/u.Cols >= at[i%u.Cols] {
			u.Data[i] = 1
		}
	}
	return u
}

func TestInputsThatStepWithinADeadTimeCannotBeToldApart(t *testing.T) {
	paths := []path{{gain: 1.2, lag: 60, delay: 7}, {gain: -0.7, lag: 18, delay: 20}}
	for second, isTold := range map[int]bool{12: false, 100: true} {
		p := &fitChannels(t, through(mattest.Seeded(1), "it", stepsAt(250, 10, second), 0.01, paths)).Plants[0]
		if p.Has(fleet.Unidentifiable) == isTold {
			t.Errorf("steps at rows 10 and %d give the warnings %v", second, p.Details)
		}
	}
}

func TestShortStepsGiveANewcomerALoopOnTheInputThatItMoved(t *testing.T) {
	rng := mattest.Seeded(1)
	draw := func() []path {
		return []path{
			{gain: scattered(rng, 1.2), lag: scattered(rng, 30), delay: 7}, {gain: scattered(rng, -0.7), lag: 12, delay: 4},
		}
	}
	var logs datasets.Trajectories
	for i := range 6 {
		logs = append(logs, through(rng, fmt.Sprint(i), stepsAt(90, 10, 45), 0.01, draw()))
	}
	test := through(rng, "new", stepsAt(80, 10, 80), 0.01, draw())
	model := reloaded(t, fewShot(t, fitChannels(t, logs...), datasets.Trajectories{test}))
	for input, isMoved := range map[string]bool{"u1": true, "u2": false} {
		d := mattest.Must(fleet.PID(model, fleet.PIDSettings{Input: input}))
		if d.Vouched != isMoved || mattest.Must(d.Model.Reviewed()).Plants[0].Gain.Vouched != isMoved {
			t.Errorf("the loop on %s has the doubts %q, or others on review", input, d.Doubts)
		}
	}
}

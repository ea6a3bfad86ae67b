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
	return fitHidden(t, logs, func(s *fleet.Settings) {
		s.Outputs, s.Inputs = []string{"x1", "x2"}, []string{"u1", "u2"}
	})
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

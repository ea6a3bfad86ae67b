package fleet_test

import (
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

var balancing = control.Cost{Q: mat.NewDiagDense(4, []float64{10, 1, 10, 1}), R: mat.NewDiagDense(1, []float64{1})}

// cartPoles have noise on their positions and angles, ten times that on their rates, and dither on their force.
type cartPoles struct{ sensorNoise, dither float64 }

// log returns a random one, upright, and its log under a controller that acts on noisy sensors.
func (c cartPoles) log(rng *rand.Rand, name string, rows int) (control.System, datasets.Trajectory) {
	const gravity, dt = 9.81, 0.02
	about := func(usual float64) float64 { return usual * math.Exp(0.2*rng.NormFloat64()) }
	cart, bob, length, friction := about(1), about(0.2), about(0.5), about(0.5)
	a := mat.NewDense(4, 4, []float64{0, 1, 0, 0, 0, -friction / cart, -bob * gravity / cart, 0, 0, 0, 0, 1, 0,
		friction / cart / length,
		(cart + bob) * gravity / cart / length, 0})
	plant := mattest.Must(control.Continuous{
		A: a, B: mat.NewDense(4, 1, []float64{0, 1 / cart, 0, -1 / cart / length}),
	}.Sample(dt))
	gain := linalg.From(mattest.Must(control.LQR(plant, balancing)).K)
	measured, forces := linalg.Gaussian(rng, rows, 4).ScaleCols([]float64{1, 10, 1, 10}).Scale(c.sensorNoise),
		linalg.Gaussian(rng, rows, 1).Scale(c.dither)
	shocks, step, x := linalg.Gaussian(rng, rows, 4).ScaleCols([]float64{1e-4, 3e-3, 1e-4, 5e-3}),
		linalg.Beside(linalg.From(plant.A), linalg.From(plant.B)), make([]float64, 4)
	for k := range rows {
		floats.Add(measured.Row(k), x)
		floats.Sub(forces.Row(k), gain.MulVec(measured.Row(k)))
		x = floats.AddTo(x, step.MulVec(slices.Concat(x, forces.Row(k))), shocks.Row(k))
	}
	return plant, datasets.Trajectory{Plant: name, States: measured.Dense(), Inputs: forces.Dense(), Dt: dt}
}

func (c cartPoles) fit(tb testing.TB, rng *rand.Rand, settings fleet.Settings) *fleet.Model {
	var logs datasets.Trajectories
	for i := range 12 {
		_, log := c.log(rng, fmt.Sprint("cart-", i), 1000)
		logs = append(logs, log)
	}
	saved := new(fleet.Model)
	err := saved.UnmarshalJSON(mattest.Must(mattest.Must(fleet.Fit(tb.Context(), logs, settings)).MarshalJSON()))
	if err != nil {
		tb.Fatal(err)
	}
	return saved
}

// balance designs a newcomer's gain, and reports whether it stabilises the true plant.
func (c cartPoles) balance(tb testing.TB, rng *rand.Rand, model *fleet.Model, rows int) (*fleet.Design, bool) {
	truth, log := c.log(rng, "new", rows)
	newcomer := mattest.Must(fleet.FewShot(tb.Context(), model, datasets.Trajectories{log}, fleet.FewShotSettings{}))
	d := mattest.Must(fleet.LQR(newcomer, fleet.LQRSettings{Q: balancing.Q, R: balancing.R, Force: true}))
	closed := mattest.Must(control.Feedback(truth, d.Model.Controller(&d.Model.Plants[0])))
	return d, linalg.SpectralRadius(linalg.From(closed.A)) < 1
}

func TestMemoryThatPassesForWhiteIsNotVouchedFor(t *testing.T) {
	sweep(t)
	for carts, works := range map[cartPoles]bool{{0.005, 1}: false, {0.001, 1}: true} {
		rng := mattest.Seeded(1)
		model := carts.fit(t, rng, fleet.Settings{Lags: 6, Rank: 3})
		d, stable := carts.balance(t, rng, model, 1000)
		if !model.Whiteness.White || stable != works {
			t.Fatalf("%+v tests nothing: %+v, and the true loop is stable: %v", carts, model.Whiteness, stable)
		}
		if d.Vouched != works || !works && (d.Stability != nil || !strings.Contains(d.Doubts[0], "[Settings.Lags] 12")) {
			t.Errorf("%+v leaves the doubts %q", carts, d.Doubts)
		}
	}
}

// BenchmarkVouching counts, of 30 newcomers, the gains that work and those that are vouched for.
func BenchmarkVouching(b *testing.B) {
	for _, carts := range []cartPoles{{0.001, 1}, {0.005, 1}, {0.005, 0.2}} {
		for _, lags := range []int{0, 12} {
			b.Run(fmt.Sprintf("noise=%g/dither=%g/lags=%d", carts.sensorNoise, carts.dither, lags), func(b *testing.B) {
				rng, counts := mattest.Seeded(2), map[string]float64{}
				model := carts.fit(b, rng, fleet.Settings{Lags: lags})
				for i := range 30 {
					d, stable := carts.balance(b, rng, model, []int{40, 200, 2000}[i%3])
					counts[map[bool]string{true: "vouched", false: "doubted"}[d.Vouched]+map[bool]string{true: "-stable",
						false: "-unstable"}[stable]]++
				}
				b.ReportMetric(float64(model.Lags), "lags")
				for name, count := range counts {
					b.ReportMetric(count, name)
				}
			})
		}
	}
}

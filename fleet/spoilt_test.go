package fleet_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/repr"
)

// rig is a true plant whose leading states are logged, under feedback with dither if it needs that.
type rig struct {
	control.System
	measured int
	feedback linalg.Matrix
}

// rigKinds each draw a plant from a fleet of their own.
var rigKinds = map[string]func(about func(float64) float64) rig{
	"levitator": func(about func(float64) float64) rig {
		return sampledRig(0.01, 2, []float64{0, 1, about(60), -1}, []float64{0, about(12)})
	},
	"motor": func(about func(float64) float64) rig {
		return sampledRig(0.05, 2, []float64{0, 1, 0, -about(2)}, []float64{0, about(4)})
	},
	"oscillator": func(about func(float64) float64) rig {
		return sampledRig(0.05, 2, []float64{0, 1, -about(25), -about(0.8)}, []float64{0, about(3)})
	},
	"tank": func(about func(float64) float64) rig {
		return sampledRig(1, 1, []float64{-about(0.08)}, []float64{about(0.15)})
	},
}

func sampledRig(dt float64, n int, a, b []float64) rig {
	r := rig{measured: n, feedback: linalg.New(1, n)}
	r.System = mattest.Must(control.Continuous{A: mat.NewDense(n, n, a), B: mat.NewDense(n, 1, b)}.Sample(dt))
	if linalg.SpectralRadius(linalg.From(r.A)) > 0.999 {
		r.feedback = linalg.From(mattest.Must(control.LQR(r.System,
			control.Cost{Q: linalg.Identity(n).Sym(), R: linalg.Identity(1).Sym()})).K)
	}
	return r
}

func drawRigs(rng *rand.Rand, kind string, count int) (rigs []rig) {
	for range count {
		rigs = append(rigs, rigKinds[kind](func(usual float64) float64 { return usual * math.Exp(0.1*rng.NormFloat64()) }))
	}
	return rigs
}

// late returns the rig with its input delayed, and in open loop.
func (r rig) late(steps int) rig {
	n := r.measured
	a, b := linalg.New(n+steps, n+steps), linalg.New(n+steps, 1)
	a.Block(0, 0, n, n+1).Copy(linalg.Beside(linalg.From(r.A), linalg.From(r.B)))
	a.Block(n, n+1, steps-1, steps-1).AddDiagonal(1)
	b.Set(b.Rows-1, 0, 1)
	return rig{control.System{A: a.Dense(), B: b.Dense(), Dt: r.Dt}, n, linalg.New(1, n)}
}

// drive returns a row per input, of the measured states and then the input with any feedback.
func (r rig) drive(rng *rand.Rand, inputs []float64) linalg.Matrix {
	step := linalg.Beside(linalg.From(r.A), linalg.From(r.B))
	log, x := linalg.New(len(inputs), r.measured+1), make([]float64, step.Rows)
	for k, u := range inputs {
		u -= r.feedback.MulVec(x[:r.measured])[0]
		log.Row(k)[copy(log.Row(k), x[:r.measured])] = u
		x = step.MulVec(append(x, u))
		floats.AddScaled(x[:r.measured], 0.01, linalg.Gaussian(rng, 1, r.measured).Data)
	}
	return log
}

func (r rig) log(rng *rand.Rand, rows int) linalg.Matrix {
	return r.drive(rng, linalg.Gaussian(rng, 1, rows).Data)
}

func named(name string, log linalg.Matrix) datasets.Trajectory {
	n := log.Cols - 1
	return datasets.Trajectory{Plant: name, States: log.ColRange(0, n).Dense(), Inputs: log.ColRange(n, n+1).Dense()}
}

func logsOf(rng *rand.Rand, rigs []rig, rows int) (logs datasets.Trajectories) {
	for i, r := range rigs {
		logs = append(logs, named(fmt.Sprint("rig", i), r.log(rng, rows)))
	}
	return logs
}

// judge designs a bold gain for the plant "it", and reports whether that is vouched for and holds the truth.
func (r rig) judge(model *fleet.Model) (d *fleet.Design, stable bool) {
	d, err := fleet.LQR(model, fleet.LQRSettings{Plant: "it", R: mattest.Scalar(0.05), Force: true})
	if err != nil {
		return &fleet.Design{Gain: fleet.Gain{Doubts: []string{err.Error()}}}, false
	}
	truth := control.System{A: r.A, B: r.B, C: linalg.New(r.measured, linalg.From(r.A).Rows).AddDiagonal(1).Dense()}
	closed := mattest.Must(control.Feedback(truth, d.Model.Controller(mattest.Must(d.Model.Plant("it")))))
	return d, linalg.SpectralRadius(linalg.From(closed.A)) < 1
}

// entryPoint fits the plant "it", beside the sound logs of some others or their model.
type entryPoint func(ctx context.Context, it, others datasets.Trajectories, known *fleet.Model) (*fleet.Model, error)

var entryPoints = map[string]entryPoint{
	"alone": func(ctx context.Context, it, _ datasets.Trajectories, _ *fleet.Model) (*fleet.Model, error) {
		return fleet.Fit(ctx, it, fleet.Settings{})
	},
	"fleet": func(ctx context.Context, it, others datasets.Trajectories, _ *fleet.Model) (*fleet.Model, error) {
		return fleet.Fit(ctx, slices.Concat(it, others), fleet.Settings{Rank: 1, Structure: repr.Nominal})
	},
	"few-shot": func(ctx context.Context, it, _ datasets.Trajectories, known *fleet.Model) (*fleet.Model, error) {
		return fleet.FewShot(ctx, known, it, fleet.FewShotSettings{})
	},
	"summary": func(ctx context.Context, it, _ datasets.Trajectories, _ *fleet.Model) (*fleet.Model, error) {
		summary := mattest.Must(fleet.Summarize(ctx, it, fleet.SummarySettings{Settings: fleet.Settings{Lags: 1}}))
		return fleet.FitSummaries(ctx, []*fleet.Summary{summary}, nil, fleet.Settings{})
	},
	"site": func(ctx context.Context, it, _ datasets.Trajectories, _ *fleet.Model) (*fleet.Model, error) {
		return fleet.FitSites(ctx, atSites(it), fleet.Settings{Lags: 1})
	},
	"track": func(ctx context.Context, it, _ datasets.Trajectories, known *fleet.Model) (*fleet.Model, error) {
		tracker := mattest.Must(fleet.NewTracker(known, fleet.TrackSettings{Plant: "it"}))
		mattest.Must(tracker.Follow(ctx, it, nil))
		return tracker.Model()
	},
}

// spoiler returns a rig's faulty log, and the plant that it is really of.
type spoiler func(rng *rand.Rand, r rig) (linalg.Matrix, rig)

func wildCells(column, count, length int, value float64) spoiler {
	return func(rng *rand.Rand, r rig) (linalg.Matrix, rig) {
		log := r.log(rng, 1500)
		for range count {
			log.Block(rng.IntN(log.Rows-length), min(column, log.Cols-1), length, 1).Zero().AddToRows(1, []float64{value})
		}
		return log, r
	}
}

func delayedBy(steps int) spoiler {
	return func(rng *rand.Rand, r rig) (linalg.Matrix, rig) {
		if r.feedback.MaxAbs() == 0 {
			r = r.late(steps)
		}
		return r.log(rng, 1500), r
	}
}

func deadFrom(row int) spoiler {
	return func(rng *rand.Rand, r rig) (linalg.Matrix, rig) {
		log := r.log(rng, 600)
		log.Block(row, 0, log.Rows-row, 1).Zero().AddToRows(1, []float64{log.At(row, 0)})
		return log, r
	}
}

var spoilers = map[string]spoiler{
	"an input of 1e6": wildCells(9, 1, 1, 1e6), "an input of 60": wildCells(9, 1, 1, 60),
	"a state of 50":      wildCells(0, 1, 1, 50),
	"many inputs of 999": wildCells(9, 20, 1, 999), "a burst of inputs": wildCells(9, 1, 30, -9999),
	"bursts of states": wildCells(1, 3, 4, 200),
	"a delay of 5":     delayedBy(5), "a delay of 40": delayedBy(40), "a delay of 140": delayedBy(140),
	"a dead sensor": deadFrom(0), "a sensor that dies": deadFrom(300),
	"twelve rows": func(rng *rand.Rand, r rig) (linalg.Matrix, rig) { return r.log(rng, 12), r },
	"inputs a row late": func(rng *rand.Rand, r rig) (linalg.Matrix, rig) {
		log := r.log(rng, 300)
		return linalg.Beside(log.Block(1, 0, 299, r.measured), log.Block(0, r.measured, 299, 1)), r
	},
	"a lead reversed": func(rng *rand.Rand, r rig) (linalg.Matrix, rig) {
		r.B, r.feedback = linalg.From(r.B).Scale(-1).Dense(), r.feedback.Clone().Scale(-1)
		return r.log(rng, 300), r
	},
}

func TestNoGainThatIsVouchedForIsUnstable(t *testing.T) {
	sweep(t)
	vouched := 0
	for seed, kind := range slices.Sorted(maps.Keys(rigKinds)) {
		rng := mattest.Seeded(seed)
		others := logsOf(rng, drawRigs(rng, kind, 5), 300)
		known := mattest.Must(fleet.Fit(t.Context(), others, fleet.Settings{}))
		for _, fault := range slices.Sorted(maps.Keys(spoilers)) {
			log, truth := spoilers[fault](rng, drawRigs(rng, kind, 1)[0])
			for entry, fit := range entryPoints {
				d, stable := truth.judge(mattest.Must(fit(t.Context(), datasets.Trajectories{named("it", log)}, others, known)))
				if d.Vouched {
					vouched++
				}
				if d.Vouched && !stable {
					t.Errorf("a %s with %s, by %s: an unstable gain is vouched for", kind, fault, entry)
				}
			}
		}
	}
	// Wild cells are mended, and those are over a third of the faults.
	if all := len(rigKinds) * len(spoilers) * len(entryPoints); 3*vouched < all {
		t.Errorf("only %d of %d gains are vouched for", vouched, all)
	}
}

// BenchmarkFalseDoubts gives the percentage of sound logs that are taken to have a fault, through every entry point.
// Apart from those it counts the gains that are too bold for what the logs say, which is no fault in the logs.
func BenchmarkFalseDoubts(b *testing.B) {
	for _, rows := range []int{100, 300, 2000} {
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			var doubted, tooUnsure share
			for seed, kind := range slices.Sorted(maps.Keys(rigKinds)) {
				rng := mattest.Seeded(100 + seed)
				others := logsOf(rng, drawRigs(rng, kind, 8), 500)
				known := mattest.Must(fleet.Fit(b.Context(), others, fleet.Settings{}))
				for _, r := range drawRigs(rng, kind, 10) {
					it := datasets.Trajectories{named("it", r.log(rng, rows))}
					for _, fit := range entryPoints {
						model := mattest.Must(fit(b.Context(), it, others, known))
						d, _ := r.judge(model)
						unsure := d.Stability != nil && !d.Vouched
						doubted.add(!d.Vouched && !unsure)
						tooUnsure.add(unsure)
					}
				}
			}
			b.ReportMetric(100*doubted.held/doubted.tried, "%doubted")
			b.ReportMetric(100*tooUnsure.held/tooUnsure.tried, "%too-unsure")
		})
	}
}

package repr_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/repr"
)

type updater interface{ Update(z, y []float64) error }

func feed(tb testing.TB, fit updater, z, y linalg.Matrix) {
	for k := range z.Rows {
		if err := fit.Update(z.Row(k), y.Row(k)); err != nil {
			tb.Fatal(err)
		}
	}
}

func recursive(tb testing.TB, w *world, memory float64) (*repr.Prior, *repr.Recursive) {
	prior := mattest.Must(repr.Learn(tb.Context(), w.fleet(times(10, 120)...), repr.Settings{})).Prior
	return prior, mattest.Must(repr.NewRecursive(mattest.Must(prior.Start(50)), repr.RecursiveSettings{Memory: memory}))
}

func TestRecursiveEqualsTheBatchFit(t *testing.T) {
	for seed, rank := range []int{2, 6} {
		w := newWorld(seed, 6, 3, rank)
		w.nominal.AddDiagonal(float64(seed))
		prior, fit := recursive(t, w, 0)
		z, y := w.pairs(w.task(), 50)
		feed(t, fit, z, y)
		got, want := fit.Estimate(), mattest.Must(prior.FewShot(t.Context(), summarise(z, y)))[0]
		mattest.Near(t, "M", got.M, want.M, 1e-8)
		mattest.Near(t, "the offset", mattest.Rows(got.Offset), mattest.Rows(want.Offset), 1e-6)
		mattest.Within(t, "the noise's deviation", math.Sqrt(mat.Trace(got.Noise)/3), w.noise, 0.05)
	}
}

func TestForgettingFollowsAStepAndDoesNotWindUp(t *testing.T) {
	w := newWorld(2, 4, 2, 4)
	_, forgetful := recursive(t, w, 100)
	_, steadfast := recursive(t, w, 0)
	after := w.task()
	for _, m := range []linalg.Matrix{w.task(), after} {
		z, y := w.pairs(m, 1000)
		feed(t, forgetful, z, y)
		feed(t, steadfast, z, y)
	}
	followed, averaged := gap(forgetful.Estimate().M, after), gap(steadfast.Estimate().M, after)
	if followed > 0.1 || averaged < 0.3 {
		t.Errorf("the error after the step is %g with forgetting and %g without", followed, averaged)
	}

	w.colour.Scale(1e-6)
	z, y := w.pairs(after, 100_000)
	feed(t, forgetful, z, y)
	// One pair of unit spread leaves a coefficient as uncertain as the noise.
	quiet := forgetful.Estimate()
	widest := slices.Max(linalg.Gram(linalg.From(quiet.Posterior).T()).Diag()[:4])
	if widest > 1.05 || gap(quiet.M, after) > 0.1 {
		t.Errorf("a quiet input took a coefficient's variance to %g times the noise's, and the error to %g",
			widest, gap(quiet.M, after))
	}
}

func TestForgettingDropsAnEarlierOperatingPoint(t *testing.T) {
	w := newWorld(4, 4, 2, 4)
	_, fit := recursive(t, w, 200)
	var last linalg.Matrix
	for _, shift := range []float64{0, 100} {
		last = w.task()
		z, y := w.pairs(last, 4000)
		move := slices.Repeat([]float64{shift}, 4)
		feed(t, fit, z.AddToRows(1, move), y.AddToRows(1, last.MulVec(move)).AddToRows(1, move[:2]))
	}
	if off := gap(fit.Estimate().M, last); off > 0.1 {
		t.Errorf("twenty memories after the move, the error is %g", off)
	}
}

func TestForgettingFollowsWhatThePriorRuledOut(t *testing.T) {
	w := newWorld(5, 4, 2, 4)
	certain := repr.Estimate{
		Affine: repr.Affine{M: w.task().Dense(), Offset: make([]float64, 2)}, Noise: linalg.Identity(2).Sym(),
		Posterior: mat.NewDense(5, 1, []float64{0, 0, 0, 0, 1}),
	}
	fit, after := mattest.Must(repr.NewRecursive(certain, repr.RecursiveSettings{Memory: 200})), w.task()
	z, y := w.pairs(after, 3000)
	feed(t, fit, z, y)
	if gap(fit.Estimate().M, after) > 0.1 {
		t.Errorf("the error is %g", gap(fit.Estimate().M, after))
	}
}

// The bound is (4/n)·(σ√d + R‖w₀ − w*‖)², for any R with E[‖z‖² z zᵀ] ⪯ R² E[z zᵀ].
func TestAveragedSGDStaysWithinItsBound(t *testing.T) {
	const d, n, trials, noise = 8, 5000, 20, 1.0
	for name, c := range map[string]struct{ decay, burst float64 }{
		"isotropic": {1, 1}, "ill-conditioned": {0.2, 1}, "bursty": {0.7, 10},
	} {
		rng, scales := mattest.Seeded(1), make([]float64, d)
		for i := range scales {
			scales[i] = math.Pow(c.decay, float64(i))
		}
		// One pair in fifty is a burst. For normal pairs R² is tr Σ + 2‖Σ‖, and bursts raise it by their kurtosis.
		second, fourth := 0.98+0.02*c.burst*c.burst, 0.98+0.02*math.Pow(c.burst, 4)
		radius := math.Sqrt((linalg.Dot(linalg.Diagonal(scales), linalg.Diagonal(scales)) + 2) * fourth / second)
		best, excess := linalg.Shaped(1, d, slices.Repeat([]float64{1 / math.Sqrt(d)}, d)), 0.0
		for range trials {
			z := linalg.Gaussian(rng, n, d).ScaleCols(scales)
			for k := range n {
				if rng.Float64() < 0.02 {
					z.RowRange(k, k+1).Scale(c.burst)
				}
			}
			fit := mattest.Must(repr.NewAveragedSGD(linalg.Identity(d).Dense(), mat.NewDense(1, d, nil)))
			feed(t, fit, z, linalg.Gaussian(rng, n, 1).Scale(noise).AddMulT(1, z, best))
			excess += second * math.Pow(linalg.From(fit.Head()).Add(-1, best).ScaleCols(scales).Norm(), 2) / trials
		}
		bound := 4.0 / n * math.Pow(noise*math.Sqrt(d)+radius, 2)
		if excess > bound || name == "isotropic" && excess > 2*noise*noise*d/n {
			t.Errorf("%s: the excess risk is %g, and the bound %g", name, excess, bound)
		}
	}
}

func TestUpdatesAllocateNothingAndRefuseBadPairs(t *testing.T) {
	w := newWorld(3, 5, 2, 2)
	prior, rls := recursive(t, w, 100)
	z, y := w.pairs(w.task(), 1)
	for _, fit := range []updater{rls, mattest.Must(repr.NewAveragedSGD(w.phi.Dense(), mat.NewDense(2, 2, nil)))} {
		if allocations := testing.AllocsPerRun(10, func() { feed(t, fit, z, y) }); allocations > 0 {
			t.Errorf("%T allocates %g times", fit, allocations)
		}
		if short, broken := fit.Update(z.Row(0)[1:], y.Row(0)),
			fit.Update(z.Row(0), []float64{1, math.NaN()}); !errors.Is(short, repr.ErrShape) ||
			!errors.Is(broken, repr.ErrNotFinite) {
			t.Errorf("%T gave %v and %v", fit, short, broken)
		}
	}
	_, err := repr.NewRecursive(mattest.Must(prior.Start(1)), repr.RecursiveSettings{Memory: 5})
	if !errors.Is(err, repr.ErrSetting) {
		t.Errorf("too short a memory gave %v", err)
	}
}

func BenchmarkAt25States(b *testing.B) {
	w := newWorld(1, 27, 25, 6)
	prior, rls := recursive(b, w, 1000)
	z, y := w.pairs(w.task(), 1000)
	for name, fit := range map[string]updater{"Recursive": rls,
		"AveragedSGD": mattest.Must(repr.NewAveragedSGD(w.phi.Dense(), mat.NewDense(25, 6, nil)))} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for k := 0; b.Loop(); k++ {
				_ = fit.Update(z.Row(k%z.Rows), y.Row(k%z.Rows))
			}
		})
	}
	b.Run("FewShot", func(b *testing.B) {
		for newcomer := summarise(z.RowRange(0, 20), y.RowRange(0, 20)); b.Loop(); {
			mattest.Must(prior.FewShot(b.Context(), newcomer))
		}
	})
}

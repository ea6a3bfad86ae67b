package repr_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/repr"
)

// world draws tasks with M = nominal + F Φ, on regressors that are far from isotropic.
type world struct {
	rng                  *rand.Rand
	phi, nominal, colour linalg.Matrix
	noise                float64
}

func newWorld(seed, regressors, outputs, rank int) *world {
	rng := mattest.Seeded(seed)
	return &world{
		rng: rng, phi: linalg.OrthonormalRows(linalg.Gaussian(rng, rank, regressors)),
		nominal: linalg.New(outputs, regressors),
		colour:  mattest.Orthogonal(rng, regressors).ScaleRows(mattest.Units(rng, regressors, 0.5)), noise: 0.3,
	}
}

func (w *world) task() linalg.Matrix {
	return w.nominal.Clone().AddMul(1, linalg.Gaussian(w.rng, w.nominal.Rows, w.phi.Rows), w.phi)
}

func (w *world) pairs(m linalg.Matrix, count int) (z, y linalg.Matrix) {
	z = linalg.Mul(linalg.Gaussian(w.rng, count, m.Cols), w.colour)
	return z, linalg.Gaussian(w.rng, count, m.Rows).Scale(w.noise).AddMulT(1, z, m)
}

func summarise(z, y linalg.Matrix) *repr.Summary {
	s := new(repr.Summary)
	for i := range z.Rows {
		if err := s.Add(z.Row(i), y.Row(i)); err != nil {
			panic(err)
		}
	}
	return s
}

// fleet returns a summary for each length.
func (w *world) fleet(lengths ...int) (summaries []*repr.Summary) {
	for _, count := range lengths {
		summaries = append(summaries, summarise(w.pairs(w.task(), count)))
	}
	return summaries
}

func times(plants, pairs int) []int { return slices.Repeat([]int{pairs}, plants) }

func learn(t *testing.T, plants []*repr.Summary, settings repr.Settings) *repr.Result {
	t.Helper()
	result, err := repr.Learn(t.Context(), plants, settings)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func gap(fit *mat.Dense, truth linalg.Matrix) float64 {
	return linalg.From(fit).Add(-1, truth).Norm() / truth.Norm()
}

func TestLearnFindsRankAndPhi(t *testing.T) {
	for name, lengths := range map[string][]int{
		"ample logs":                  times(20, 100),
		"fewer pairs than regressors": times(120, 10),
		"logs of every length":        slices.Concat(times(6, 2), times(8, 30), times(6, 2000)),
	} {
		w := newWorld(1, 16, 5, 3)
		result := learn(t, w.fleet(lengths...), repr.Settings{})
		distance := mattest.Must(repr.SubspaceDistance(result.Phi, w.phi.Dense()))
		if result.Phi.RawMatrix().Rows != 3 || distance > 0.06 {
			t.Errorf("%s: rank %d at a distance of %g", name, result.Phi.RawMatrix().Rows, distance)
		}
		mattest.Near(t, "phi's Gram matrix", linalg.Outer(linalg.From(result.Phi)).Dense(),
			linalg.Identity(result.Phi.RawMatrix().Rows).Dense(), 1e-13)
	}
}

func TestFewShotBeatsOwnPairsUnderEitherStructure(t *testing.T) {
	for _, structure := range []repr.Structure{repr.LowRank, repr.Nominal} {
		w := newWorld(2, 12, 6, 2)
		if structure == repr.Nominal {
			w.nominal.AddDiagonal(3)
		}
		result := learn(t, w.fleet(times(20, 80)...), repr.Settings{})
		if structure == repr.Nominal && (result.Structure != repr.Nominal || result.Phi.RawMatrix().Rows != 2) {
			t.Errorf("a nominal fleet was learnt as %s of rank %d", result.Structure, result.Phi.RawMatrix().Rows)
		}
		var withFleet, alone float64
		for range 10 {
			m := w.task()
			fit := mattest.Must(result.Prior.FewShot(t.Context(), summarise(w.pairs(m, 8))))[0]
			withFleet, alone = withFleet+gap(fit.M, m), alone+gap(fit.Own.M, m)
		}
		if withFleet > 0.25*alone {
			t.Errorf("%s: the error is %g with the fleet and %g alone", structure, withFleet/10, alone/10)
		}
	}
}

func TestAStrangerIsFittedOnItsOwnPairs(t *testing.T) {
	w := newWorld(3, 10, 4, 2)
	prior := learn(t, w.fleet(times(15, 100)...), repr.Settings{}).Prior
	member, stranger := w.task(), linalg.Gaussian(w.rng, 4, 10)
	fits := mattest.Must(prior.FewShot(t.Context(), summarise(w.pairs(member, 300)), summarise(w.pairs(stranger, 300))))
	if fits[0].Stranger || !fits[1].Stranger || gap(fits[1].M, stranger) > 1.1*gap(fits[1].Own.M, stranger) {
		t.Errorf("strangers: %v and %v; the second's error is %g", fits[0].Stranger, fits[1].Stranger,
			gap(fits[1].M, stranger))
	}
}

func TestConstantAndDuplicatedChannels(t *testing.T) {
	w := newWorld(4, 6, 3, 2)
	awkward := func(z, y linalg.Matrix) (linalg.Matrix, linalg.Matrix) {
		constant := linalg.Shaped(z.Rows, 1, slices.Repeat([]float64{101325}, z.Rows))
		return linalg.Beside(z, constant, z.ColRange(0, 1)), linalg.Beside(y, constant, y.ColRange(0, 1))
	}
	var plants []*repr.Summary
	for range 12 {
		plants = append(plants, summarise(awkward(w.pairs(w.task(), 60))))
	}
	m := w.task()
	fit := mattest.Must(learn(t, plants, repr.Settings{}).Prior.FewShot(t.Context(),
		summarise(awkward(w.pairs(m, 20)))))[0]
	w.noise = 0
	z, y := awkward(w.pairs(m, 200))
	errors := y.AddMulT(-1, z, linalg.From(fit.M)).AddOuter(-1, slices.Repeat([]float64{1}, 200), fit.Offset)
	if rms := errors.Norm() / math.Sqrt(200*5); rms > 0.2 || errors.ColRange(3, 4).MaxAbs() > 1e-6 {
		t.Errorf("the RMS error is %g, and %g on the constant", rms, errors.ColRange(3, 4).MaxAbs())
	}
}

func TestUnitsAndOriginsChangeNothing(t *testing.T) {
	w := newWorld(5, 6, 3, 2)
	zUnits, yUnits, ones := mattest.Units(w.rng, 6, 6), mattest.Units(w.rng, 3, 6), slices.Repeat([]float64{1}, 200)
	var plain, moved []*repr.Summary
	for range 9 {
		z, y := w.pairs(w.task(), 200)
		plain = append(plain, summarise(z, y))
		moved = append(moved, summarise(z.AddOuter(1e5, ones, ones[:6]).ScaleCols(zUnits),
			y.AddOuter(-1e4, ones, ones[:3]).ScaleCols(yUnits)))
	}
	want := learn(t, plain, repr.Settings{})
	for i, fit := range learn(t, moved, repr.Settings{}).Plants {
		mattest.Near(t, "M", linalg.From(fit.M).ScaleBoth(linalg.Reciprocals(yUnits), zUnits).Dense(), want.Plants[i].M, 1e-6)
	}
}

func TestCoresChangeNoBit(t *testing.T) {
	plants := newWorld(6, 8, 3, 2).fleet(times(40, 30)...)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := learn(t, plants, repr.Settings{})
	runtime.GOMAXPROCS(5)
	if !reflect.DeepEqual(one, learn(t, plants, repr.Settings{})) {
		t.Error("one core and five disagree")
	}
}

func TestOneOrTwoPlantsAreFittedAlone(t *testing.T) {
	w := newWorld(7, 4, 2, 2)
	z, y := w.pairs(w.task(), 50)
	result := learn(t, []*repr.Summary{summarise(z, y)}, repr.Settings{})
	var want mat.Dense
	err := want.Solve(linalg.Beside(z, linalg.Shaped(50, 1, slices.Repeat([]float64{1}, 50))).Dense(), y.Dense())
	if err != nil {
		t.Fatal(err)
	}
	fit := result.Plants[0]
	mattest.Near(t, "[M offset]", linalg.Beside(linalg.From(fit.M), linalg.Shaped(2, 1, fit.Offset)).Dense(),
		want.T(), 1e-7)
	if !fit.Alone || result.Validation != nil {
		t.Error("a single plant passed for a fleet")
	}
}

func TestAPriorSurvivesJSON(t *testing.T) {
	w := newWorld(8, 5, 2, 1)
	prior, loaded := learn(t, w.fleet(times(6, 50)...), repr.Settings{}).Prior, new(repr.Prior)
	if err := json.Unmarshal(mattest.Must(json.Marshal(prior)), loaded); err != nil {
		t.Fatal(err)
	}
	newcomer := w.fleet(1)
	if !reflect.DeepEqual(mattest.Must(prior.FewShot(t.Context(), newcomer...)),
		mattest.Must(loaded.FewShot(t.Context(), newcomer...))) {
		t.Error("the loaded prior fits differently")
	}
}

func TestSummariesMergeWithoutLosingDigits(t *testing.T) {
	rng := mattest.Seeded(9)
	z := linalg.Gaussian(rng, 3000, 2)
	_, want := summarise(z, z).Regressors()
	z.AddOuter(1e9, slices.Repeat([]float64{1}, 3000), []float64{1, -1})
	whole := new(repr.Summary)
	for from := 0; from < 3000; from += 500 {
		if err := whole.Merge(summarise(z.RowRange(from, from+500), z.RowRange(from, from+500))); err != nil {
			t.Fatal(err)
		}
	}
	_, got := whole.Regressors()
	mattest.Near(t, "the covariance", got, want, 1e-7)
}

func errorOf[T any](_ T, err error) error { return err }

func TestLearnErrors(t *testing.T) {
	w := newWorld(10, 4, 2, 1)
	plants, other := w.fleet(times(4, 30)...), newWorld(10, 5, 2, 1).fleet(30)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	try := func(plants []*repr.Summary, settings repr.Settings) error {
		return errorOf(repr.Learn(t.Context(), plants, settings))
	}
	for name, c := range map[string]struct{ got, want error }{
		"no plants":         {try(nil, repr.Settings{}), repr.ErrTooFewSamples},
		"a nil plant":       {try(append(plants[:3:3], nil), repr.Settings{}), repr.ErrTooFewSamples},
		"tiny logs":         {try(w.fleet(2, 2, 2), repr.Settings{}), repr.ErrTooFewSamples},
		"one short log":     {try(w.fleet(5), repr.Settings{}), repr.ErrTooFewSamples},
		"mixed shapes":      {try(slices.Concat(plants, other), repr.Settings{}), repr.ErrShape},
		"too large a rank":  {try(plants, repr.Settings{Rank: 5}), repr.ErrRank},
		"no such structure": {try(plants, repr.Settings{Structure: "sparse"}), repr.ErrSetting},
		"a NaN":             {new(repr.Summary).Add([]float64{math.NaN()}, []float64{1}), repr.ErrNotFinite},
		"an empty prior":    {errorOf(new(repr.Prior).FewShot(t.Context(), plants...)), repr.ErrSetting},
		"cancelled":         {errorOf(repr.Learn(cancelled, plants, repr.Settings{})), context.Canceled},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestAPlantThatDiffersInOneWayKeepsTheFleetsHelpInTheOthers(t *testing.T) {
	w := newWorld(4, 20, 6, 3)
	w.nominal = linalg.Gaussian(w.rng, 6, 20)
	w.phi.Scale(0.02)
	prior := learn(t, w.fleet(times(20, 4000)...), repr.Settings{}).Prior
	withFleet, alone := 0.0, 0.0
	for range 10 {
		far := w.task().AddMul(20, linalg.Gaussian(w.rng, 6, 3), w.phi)
		fit := mattest.Must(prior.FewShot(t.Context(), summarise(w.pairs(far, 60))))[0]
		withFleet, alone = withFleet+gap(fit.M, far), alone+gap(fit.Own.M, far)
	}
	if t.Log(withFleet / alone); withFleet > 0.5*alone {
		t.Errorf("its error is %.2f of that alone", withFleet/alone)
	}
}

func TestAPriorIsLearntAgainInItsOwnStructureAndRank(t *testing.T) {
	w := newWorld(1, 8, 2, 3)
	first := learn(t, w.fleet(times(8, 100)...), repr.Settings{Structure: repr.LowRank, Rank: 3})
	again := mattest.Must(first.Prior.Relearn(t.Context(), w.fleet(times(12, 100)...)))
	truth := w.task()
	fit := mattest.Must(again.Prior.FewShot(t.Context(), summarise(w.pairs(truth, 50))))[0]
	if again.Structure != repr.LowRank || again.Phi.RawMatrix().Rows != 3 || gap(fit.M, truth) > 0.15 {
		t.Errorf("it is %s of rank %d, and misses by %g", again.Structure, again.Phi.RawMatrix().Rows, gap(fit.M, truth))
	}
}

func TestAVaguePriorFromOnePlantLeavesItsNoiseAsItIs(t *testing.T) {
	plant := newWorld(1, 2, 1, 1).fleet(20)
	alone := learn(t, plant, repr.Settings{})
	mattest.Near(t, "the noise", mattest.Must(alone.Prior.Vague().FewShot(t.Context(), plant...))[0].Noise,
		alone.Plants[0].Noise, 1e-12)
}

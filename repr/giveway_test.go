package repr_test

import (
	"math"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/repr"
)

// covered returns the share of the true coefficients that lie within a fit's 95% intervals.
func covered(fit repr.Estimate, truth linalg.Matrix) (share float64) {
	variances := linalg.Outer(linalg.From(fit.Posterior)).Diag()
	for i := range truth.Rows {
		for j, value := range truth.Row(i) {
			if math.Abs(fit.M.At(i, j)-value) <= 1.96*math.Sqrt(variances[j]*fit.Noise.At(i, i)) {
				share += 1 / float64(len(truth.Data))
			}
		}
	}
	return share
}

func TestAShortLogThatDiffersInOneInputIsNamedAndFitted(t *testing.T) {
	const newcomers, pairs = 40, 6
	w := alike(5, 0.1)
	prior := learn(t, w.fleet(times(12, 200)...), repr.Settings{}).Prior
	named, mistaken, coverage := 0, 0, 0.0
	for i := range newcomers {
		reversed := w.task()
		reversed.ColRange(i%6, i%6+1).Scale(-1)
		fits := mattest.Must(prior.FewShot(t.Context(), summarise(w.pairs(reversed, pairs)),
			summarise(w.pairs(w.task(), pairs))))
		if coverage += covered(fits[0], reversed) / newcomers; fits[0].Stranger {
			named++
		}
		if fits[1].Stranger {
			mistaken++
		}
	}
	if named < 0.75*newcomers || mistaken > 1 || coverage < 0.93 {
		t.Errorf("%d were named and %d others mistaken, and the intervals cover %.2f", named, mistaken, coverage)
	}
}

func TestANoisyPlantIsNoStranger(t *testing.T) {
	w := alike(6, 0.1)
	prior := learn(t, w.fleet(times(12, 200)...), repr.Settings{}).Prior
	w.noise *= 3
	mistaken := 0
	for _, fit := range mattest.Must(prior.FewShot(t.Context(), w.fleet(times(100, 12)...)...)) {
		if fit.Stranger {
			mistaken++
		}
	}
	if mistaken > 5 {
		t.Errorf("%d of 100 were taken for strangers", mistaken)
	}
}

func TestErrorBarsAllowForARankThatWasGivenTooLow(t *testing.T) {
	for _, structure := range []repr.Structure{repr.LowRank, repr.Nominal} {
		w := newWorld(7, 8, 4, 4)
		result, coverage := learn(t, w.fleet(times(20, 200)...), repr.Settings{Rank: 1, Structure: structure}), 0.0
		for range 20 {
			m := w.task()
			coverage += covered(mattest.Must(result.Prior.FewShot(t.Context(), summarise(w.pairs(m, 5))))[0], m) / 20
		}
		m := w.task()
		member := learn(t, append(w.fleet(times(19, 200)...), summarise(w.pairs(m, 200))),
			repr.Settings{Rank: 1, Structure: structure}).Plants[19]
		if min(coverage, covered(member, m)) < 0.9 {
			t.Errorf("%s: the intervals cover %.2f, and a member's %.2f", structure, coverage, covered(member, m))
		}
	}
}

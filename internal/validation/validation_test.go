package validation_test

import (
	"slices"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/validation"
)

func TestEachJudgedPlantIsLeftOutOnceAndOfNoOtherFold(t *testing.T) {
	for plants, wantFolds := range map[int]int{4: 4, 24: 6, 60: 3, 500: 1} {
		// Each plant's only parameter is its number, and is known well.
		p := &prior.Population{Shared: [][]int{{0}}}
		for i := range plants {
			p.Own = append(p.Own, prior.Equations{
				At: linalg.New(1, 1), Downhill: linalg.Diagonal([]float64{1e6 * float64(i)}),
				Information: linalg.Diagonal([]float64{1e6}), Pairs: 1e9,
			})
		}
		p.AtPooled = p.Own
		folds := validation.LeaveOut(t.Context(), p, 24, 6)
		var all []int
		for fold, others := range folds.Without {
			sum := plants * (plants - 1) / 2
			for _, plant := range folds.In(fold) {
				sum, all = sum-plant, append(all, plant)
			}
			mattest.Within(t, "the others' pooled fit", others.Prior(prior.Pooled, 0).Mean.At(0, 0),
				float64(sum)/float64(plants-len(folds.In(fold))), 1e-6)
		}
		if slices.Sort(all); len(folds.Without) != wantFolds || len(all) != min(plants, 24) || !slices.Equal(all, folds.Judged) {
			t.Errorf("%d plants: %d folds leave out %v", plants, len(folds.Without), all)
		}
	}
}

func TestOnlyASureGainDisplacesTheSimplerChoice(t *testing.T) {
	plain, lucky, surely := []float64{0, 0, 0, 0}, []float64{-1, 0.3, 0.3, 0.2}, []float64{-0.02, -0.03, -0.02, -0.01}
	for want, rival := range [][]float64{lucky, surely} {
		if got := validation.Simplest(linalg.Shaped(2, 4, slices.Concat(plain, rival)).T(), 0); got != want {
			t.Errorf("against %v, the simplest is %d", rival, got)
		}
		all := []validation.Tried{{Setting: prior.Setting{Shape: prior.Learnt}, Errors: plain}, {Errors: rival}}
		if got := validation.Winner(all); got.Shape != all[want].Shape {
			t.Errorf("against %v, the winner is %v", rival, got)
		}
	}
}

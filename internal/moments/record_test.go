package moments

import (
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func recordOf(rows linalg.Matrix) *Record {
	r := &Record{Regressors: 2, Outputs: 1}
	for i := range rows.Rows {
		r.Add(rows.Row(i)[:2], rows.Row(i)[2:])
	}
	return r
}

func TestARecordIsBoundedAndLosesNoPair(t *testing.T) {
	rng := mattest.Seeded(1)
	for _, count := range []int{4, 127, 128, 129, 1025, 50_000} {
		rows := linalg.Gaussian(rng, count, 3)
		joined := &Record{Regressors: 2, Outputs: 1}
		for from := 0; from < count; {
			to := min(count, from+1+rng.IntN(300))
			joined.Append(recordOf(rows.RowRange(from, to)))
			from = to
		}
		for _, r := range []*Record{recordOf(rows), joined} {
			mattest.Near(t, "the cross moments", r.Total().ZY.Dense(), MomentsOf(rows, 2).ZY.Dense(), 1e-11)
			kept := 0
			for _, block := range r.Blocks {
				kept += block.Window.Rows
			}
			if r.Count() != count || kept > maxBlocks*windowPairs {
				t.Errorf("%d pairs: counted %d, and kept %d", count, r.Count(), kept)
			}
			for f, fold := range r.cut() {
				if share := float64(countPairs(fold)) / float64(count); share < 0.1 || share > 0.45 {
					t.Errorf("%d pairs: fold %d holds %.2f of them", count, f, share)
				}
			}
		}
	}
}

func TestRidgeIsThePosteriorMean(t *testing.T) {
	rng := mattest.Seeded(2)
	rows := linalg.Gaussian(rng, 3, 6).AddOuter(2, Equal(3, 1), Equal(6, 1))
	variances := []float64{0.1, 1, 5, 30, 0.7}
	design := linalg.Beside(rows.ColRange(0, 4), linalg.Shaped(3, 1, Equal(3, 1)))
	want, _ := linalg.Solve(linalg.Gram(design).Add(1, linalg.Diagonal(linalg.Reciprocals(variances))),
		linalg.TMul(design, rows.ColRange(4, 6)))
	fit := MomentsOf(rows, 4).Ridge(variances[:4], variances[4])
	mattest.Near(t, "the weights", linalg.Stacked(fit.Weights, linalg.Shaped(1, 2, fit.Offset)).Dense(),
		want.Dense(), 1e-10)
}

func TestAddingToARecordChangesNoOther(t *testing.T) {
	rng := mattest.Seeded(1)
	grow := func(r *Record, pairs int) *Record {
		for range pairs {
			r.Add([]float64{rng.NormFloat64()}, []float64{rng.NormFloat64()})
		}
		return r
	}
	for _, pairs := range []int{40 * windowPairs, 41*windowPairs + 5, 90 * windowPairs} {
		later := grow(&Record{Regressors: 1, Outputs: 1}, pairs)
		joined := grow(&Record{Regressors: 1, Outputs: 1}, 200*windowPairs)
		joined.Append(later)
		mapped, before := later.Mapped(linalg.Identity(1), []float64{0}), later.Total()
		grow(joined, 3*windowPairs)
		mattest.Near(t, "the record that was appended", later.Total().YY.Dense(), before.YY.Dense(), 0)
		grow(later, 3*windowPairs)
		mattest.Near(t, "the mapped record", mapped.Total().YY.Dense(), before.YY.Dense(), 0)
	}
}

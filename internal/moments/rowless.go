package moments

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// ShortWindows are the lengths of log for which a prior is tuned.
var ShortWindows = []int{10, 20, 50, 100}

// FewestHidden is the fewest pairs whose moments do not give them away: one more than they have columns.
func FewestHidden(regressors, outputs int) int { return regressors + outputs + 1 }

// DropRows takes the records of one plant's runs, each of at least [FewestHidden] pairs, and leaves no rows in them.
// The longest gets the [Checks] of all, since screening never sets the longest run aside as a copy.
func DropRows(layout regressor.Layout, runs []*Record) {
	plant := Record{Regressors: runs[0].Regressors, Outputs: runs[0].Outputs}
	for _, run := range runs {
		plant.Append(run)
	}
	checks := plant.ownChecks(layout)
	for _, run := range runs {
		run.dropWindows(plant.Count())
	}
	slices.MaxFunc(runs, func(a, b *Record) int { return a.Count() - b.Count() }).Checks = checks
}

// dropWindows first cuts a short record into folds, which it could not do afterwards.
func (r *Record) dropWindows(plantPairs int) {
	least, count := FewestHidden(r.Regressors, r.Outputs), r.Count()
	*r = r.Closed()
	if kept := r.Stretches(); kept[0].Rows == count {
		parts := min(Folds, count/least, r.share(plantPairs))
		r.Blocks = nil
		for i := range parts {
			r.Blocks = append(r.Blocks, Block{Window: kept[0].RowRange(i*count/parts, (i+1)*count/parts)})
		}
	}
	for slices.ContainsFunc(r.Blocks, func(b Block) bool { return b.count() < least }) {
		r.mergeSmallest()
	}
	for i, block := range r.Blocks {
		own, from := Block{Window: linalg.New(0, r.Regressors+r.Outputs), Moments: block.moments(r.Regressors)}, 0
		// What is left of the block follows from its pieces, so that must be hidden too.
		for _, to := range ShortWindows {
			if to-from >= least && block.count()-to >= least && to <= block.Window.Rows {
				own.Pieces, from = append(own.Pieces, MomentsOf(block.Window.RowRange(from, to), r.Regressors)), to
			}
		}
		r.Blocks[i] = own
	}
}

// piecedWindows returns the moments of up to so many runs of about some length, each from the start of a block.
func piecedWindows(blocks []Block, length, count int) []Moments {
	const nearEnough = 0.25
	var windows [][]Moments
	for start := range blocks {
		var before, best []Moments
		least := nearEnough
		consider := func(parts []Moments) {
			pairs := 0
			for _, part := range parts {
				pairs += part.Count
			}
			if gap := math.Abs(math.Log(float64(pairs) / float64(length))); gap < least {
				best, least = parts, gap
			}
		}
		for _, block := range blocks[start:] {
			for i := range block.Pieces {
				consider(slices.Concat(before, block.Pieces[:i+1]))
			}
			before = append(slices.Clip(before), block.Moments)
			consider(before)
		}
		if best != nil {
			windows = append(windows, best)
		}
	}
	var joined []Moments
	for _, parts := range linalg.EvenlySpaced(windows, count) {
		joined = append(joined, Join(parts...))
	}
	return joined
}

package repr

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
)

// learnAlone serves one or two plants, which are no fleet, and baselines: the prior leaves
// everything to a plant's own pairs, and Φ only spans their fits.
func learnAlone(ctx context.Context, members moments.Fleet, settings Settings) (*Result, error) {
	size, total := sizeOf(members), members.Total()
	isAlone := size.plants < prior.SmallestFleet
	for _, own := range members.Totals {
		if err := checkEnoughAlone(own.Count, size.regressors); err != nil && isAlone {
			return nil, err
		}
	}
	pooled, sizes := total.LeastSquares(0), vagueSizes(size.regressors, size.outputs, members.Totals[0].Count)
	result := &Result{Structure: cmp.Or(settings.Structure, Nominal), Prior: &Prior{priorFields{
		Alone: isAlone, Units: members.Units, Noise: linalg.New(size.outputs, size.outputs),
		Sizes: sizes, Ridges: sizes, Pooled: pooled.Weights, Structure: settings.Structure, Rank: settings.Rank,
	}}}
	if !isAlone {
		result.Prior.fields.Noise = total.Errors(pooled).Scale(1 / float64(total.Count)).AddDiagonal(moments.RoundingFloor)
	}
	if settings.Baseline {
		return result, nil
	}
	population := members.Population()
	for i, own := range population.Own {
		population.Own[i].At = own.Least()
	}
	return result, result.setPhi(members.Units,
		population.Everyone(ctx).Phi(prior.LowRank, cmp.Or(settings.Rank, size.largestRank())))
}

// checkEnoughAlone asks for a pair per coefficient and offset, and one more for the noise.
func checkEnoughAlone(count, regressors int) error {
	if need := regressors + 2; count < need {
		return fmt.Errorf("%w: with no fleet of %d or more plants to learn from, "+
			"%d regressors need %d pairs, and a plant has %d",
			ErrTooFewSamples, prior.SmallestFleet, regressors, need, count)
	}
	return nil
}

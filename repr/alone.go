package repr

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
)

// learnAlone serves one or two plants, which are no fleet, and baselines: the prior leaves
// everything to a plant's own pairs, and Φ only spans their fits.
func learnAlone(ctx context.Context, all group, size fleetSize, counts []int, settings Settings) (*Result, error) {
	isAlone := size.plants < smallestFleet
	for _, count := range counts {
		if err := checkEnoughAlone(count, size.regressors); err != nil && isAlone {
			return nil, err
		}
	}
	pool, err := all.pool(ctx)
	if err != nil {
		return nil, err
	}
	sizes := vagueSizes(size.regressors, size.outputs, counts[0])
	prior := &Prior{priorFields{
		Alone: isAlone, Units: all.units, Noise: linalg.New(size.outputs, size.outputs),
		Sizes: sizes, Ridges: sizes, Pooled: pool.weights,
	}}
	result := &Result{Structure: cmp.Or(settings.Structure, Nominal), Prior: prior}
	if !isAlone {
		prior.fields.Noise = pool.noise
	}
	if settings.Baseline {
		return result, nil
	}
	question := rounds.Spectrum{Mean: sizes[0].Mean, NoisePrecision: linalg.Identity(size.outputs), Variance: rounds.Vague}
	basis, err := all.spectralStart(ctx, question, cmp.Or(settings.Rank, size.largestRank()))
	if err != nil {
		return nil, err
	}
	return result, result.setPhi(all.units, basis)
}

// checkEnoughAlone asks for a pair per coefficient and offset, and one more for the noise.
func checkEnoughAlone(count, regressors int) error {
	if need := regressors + 2; count < need {
		return fmt.Errorf("%w: with no fleet of %d or more plants to learn from, "+
			"%d regressors need %d pairs, and a plant has %d",
			ErrTooFewSamples, smallestFleet, regressors, need, count)
	}
	return nil
}

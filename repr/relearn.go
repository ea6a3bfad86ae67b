package repr

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/validation"
)

// Vague returns a prior with the same units and noise that says nothing of the coefficients, so that each plant is
// fitted by itself.
func (p *Prior) Vague() *Prior {
	vague := &Prior{p.fields}
	regressors, outputs := p.Dims()
	vague.fields.Alone, vague.fields.PriorError = false, linalg.Matrix{}
	vague.fields.Sizes = vagueSizes(regressors, outputs, 1)
	return vague
}

// UpToScale returns a wider prior, under which a plant may also be a multiple of the fleet's mean. The share is that
// multiple's standard deviation about 1.
func (p *Prior) UpToScale(share float64) *Prior {
	wider, noise := &Prior{p.fields}, prior.NoiseOf(p.fields.Noise)
	wider.fields.Sizes = slices.Clone(p.fields.Sizes)
	for i, sized := range wider.fields.Sizes {
		omega := linalg.Outer(sized.Factor()).Add(share*share, noise.Outer(sized.Mean))
		own := moments.PriorOf(prior.Normal{Mean: sized.Mean, Covariance: omega}).Scaled(1)
		wider.fields.Sizes[i].Basis, wider.fields.Sizes[i].Variances = own.Basis, own.Variances
	}
	return wider
}

func vagueSizes(regressors, outputs, samples int) []moments.SizedPrior {
	width := regressors + 1
	return []moments.SizedPrior{{Samples: samples, Prior: moments.Prior{
		Mean: linalg.New(width, outputs), Basis: linalg.Identity(width), Variances: moments.Equal(width, moments.Vague),
		OffsetVariance: moments.Flat,
	}}}
}

// Relearn learns the prior again, from all the plants of a fleet that has grown. It uses only their total moments, so
// it keeps what validation chose: the structure, the rank, and each prior's shape and strength. A prior that came from
// no fleet, or from a far smaller one, gains the fleet's covariance. The result has no plants and no validation.
func (p *Prior) Relearn(ctx context.Context, plants []*Summary) (*Result, error) {
	if p == nil || len(p.fields.Sizes) == 0 {
		return nil, errEmptyPrior
	} else if len(plants) < prior.SmallestFleet {
		return nil, fmt.Errorf("%w: a prior needs %d plants", ErrTooFewSamples, prior.SmallestFleet)
	}
	regressors, outputs := p.Dims()
	members, err := fleetOf(plants, regressors, outputs)
	if err != nil {
		return nil, err
	}
	members.Units = p.fields.Units
	largest := sizeOf(members).largestRank()
	c := chosen{
		structure: cmp.Or(p.fields.Structure, Nominal), rank: min(cmp.Or(p.fields.Rank, largest), largest),
		sizes: slices.Clone(p.fields.Sizes),
	}
	for i, sized := range c.sizes {
		if sized.Setting.Shape == "" || c.structure == Nominal {
			c.sizes[i].Setting = validation.Kept(sized.Setting, p.fields.Judged, len(plants))
		}
	}
	result, err := learnChosen(ctx, members, members.Population().Everyone(ctx), c)
	if err == nil {
		fields := &result.Prior.fields
		fields.Ridges, fields.Bounds, fields.Judged = p.fields.Ridges, boundsOf(members.Totals), p.fields.Judged
	}
	return result, err
}

package repr

import (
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

func vagueSizes(regressors, outputs, samples int) []moments.SizedPrior {
	width := regressors + 1
	return []moments.SizedPrior{{Samples: samples, Prior: moments.Prior{
		Mean: linalg.New(width, outputs), Basis: linalg.Identity(width), Variances: moments.Equal(width, moments.Vague),
		OffsetVariance: moments.Flat,
	}}}
}

// Relearn learns the prior again, from all the plants of a fleet that has grown. It uses only their total moments, so
// it keeps what validation chose: the structure, the rank, and each prior's shape and strength. One that came from no
// fleet, or from a far smaller one, gains the fleet's covariance. The result has no plants and no validation.
func (p *Prior) Relearn(ctx context.Context, plants []*Summary, structure Structure, rank int) (*Result, error) {
	regressors, outputs := p.Dims()
	members, err := fleetOf(plants, regressors, outputs)
	if err != nil {
		return nil, err
	}
	if len(plants) < prior.SmallestFleet || rank < 1 || structure != Nominal && structure != LowRank {
		return nil, fmt.Errorf("%w: a prior needs %d plants, a structure and a rank", ErrSetting, prior.SmallestFleet)
	}
	members.Units = p.fields.Units
	c := chosen{structure, min(rank, sizeOf(members).largestRank()), nil, slices.Clone(p.fields.Sizes), nil}
	for i, sized := range c.sizes {
		if sized.Setting.Shape == "" || structure == Nominal && validation.Outgrown(p.fields.Judged, len(plants)) {
			c.sizes[i].Setting = prior.Setting{Shape: prior.Learnt, Strength: 1}
		}
	}
	result, err := learnChosen(ctx, members, members.Population(), c)
	if err == nil {
		result.Prior.fields.Judged = p.fields.Judged
		result.Prior.fields.Ridges, result.Prior.fields.Bounds = p.fields.Ridges, boundsOf(members.Totals)
	}
	return result, err
}

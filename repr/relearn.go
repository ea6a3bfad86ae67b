package repr

import (
	"context"
	"fmt"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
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

func vagueSizes(regressors, outputs, samples int) []rounds.SizedPrior {
	width := regressors + 1
	return []rounds.SizedPrior{{Samples: samples, Prior: rounds.Prior{
		Mean: linalg.New(width, outputs), Basis: linalg.Identity(width), Variances: rounds.Equal(width, rounds.Vague),
		OffsetVariance: rounds.Flat,
	}}}
}

// Relearn learns the prior again, from all the plants of a fleet that has grown. It uses only their total moments, so
// it keeps what validation chose: the structure, the rank, and each prior's shape and scale. One that came from no
// fleet gains the fleet's covariance. The result has no plants and no validation.
func (p *Prior) Relearn(ctx context.Context, plants []*Summary, structure Structure, rank int) (*Result, error) {
	size := fleetSize{plants: len(plants)}
	size.regressors, size.outputs = p.Dims()
	fleet, err := local(plants, size.regressors, size.outputs)
	if err != nil {
		return nil, err
	}
	if size.plants < smallestFleet || rank < 1 || structure != Nominal && structure != LowRank {
		return nil, fmt.Errorf("%w: a prior needs %d plants, a structure and a rank", ErrSetting, smallestFleet)
	}
	rank = min(rank, size.largestRank())
	all := everyone(fleet, size.plants)
	profiles, err := rounds.AskEach[rounds.Profile](ctx, fleet, all.request(rounds.Survey{}))
	if err != nil {
		return nil, err
	}
	all.units = p.fields.Units
	shared, err := all.learnCommon(ctx)
	if err != nil {
		return nil, err
	}
	chosen := p.fields
	if chosen.Alone {
		chosen.Sizes = []rounds.SizedPrior{{Samples: chosen.Sizes[0].Samples, Shape: int(blendAboutMean), Scale: 1}}
	}
	result, err := all.finish(ctx, shared, size, structure, rank, nil,
		func(final shapes) (sizes, ridges []rounds.SizedPrior) {
			sizes = slices.Clone(chosen.Sizes)
			for i, sized := range sizes {
				if learnt := final.priors[min(max(sized.Shape, 0), int(shapeCount-1))]; learnt.Mean.Rows > 0 {
					sizes[i].Prior = learnt.Tuned(sized.Scale, sized.OffsetVariance)
				}
			}
			return sizes, chosen.Ridges
		})
	if err == nil {
		result.Prior.fields.Bounds = boundsOf(profiles)
	}
	return result, err
}

package repr

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
)

// Result is what a fleet has in common, and a fit of each of its plants.
type Result struct {
	// Structure is LowRank or Nominal.
	Structure Structure
	// Phi has orthonormal rows, as many as the rank, and a column per regressor.
	// It is given even where validation prefers a prior that does not use it.
	Phi *mat.Dense
	// Prior fits new plants.
	Prior *Prior
	// Plants are in the order of the summaries.
	Plants []Estimate
	// Validation is nil for one or two plants, which are fitted alone, and for a baseline.
	Validation *Validation
}

// Learn finds the representation and the prior that the plants share, choosing
// rank, structure and prior by leaving plants out, and fits each plant under that
// prior. Plants may differ in length and may have fewer pairs than regressors;
// channels may be constant or duplicated.
func Learn(ctx context.Context, plants []*Summary, settings Settings) (*Result, error) {
	if len(plants) == 0 || plants[0].Count() == 0 {
		return nil, fmt.Errorf("%w: there is no first plant, or it has no pairs", ErrTooFewSamples)
	}
	regressors, outputs := plants[0].Dims()
	all, err := fleetOf(plants, regressors, outputs)
	if err != nil {
		return nil, err
	}
	distinct, err := settings.takingPart(len(plants))
	if err != nil {
		return nil, err
	}
	if settings, err = settings.complete(fleetSize{len(distinct), regressors, outputs}); err != nil {
		return nil, err
	}
	places, bounds := membersOf(all, distinct)
	members, learn := all.Among(places), learnTogether
	if len(places) < prior.SmallestFleet || settings.Baseline {
		learn = learnAlone
	}
	result, err := learn(ctx, members, settings)
	if err != nil {
		return nil, err
	}
	result.Prior.fields.Bounds = bounds
	if result.Plants, err = result.Prior.fit(ctx, all, settings.givesWay()); err != nil {
		return nil, err
	}
	for _, i := range distinct {
		_, isMember := slices.BinarySearch(places, i)
		result.Plants[i].Outlier = !isMember
	}
	settings.Progress("fitting every plant", 1)
	return result, nil
}

// learnTogether returns a result with no plants yet.
func learnTogether(ctx context.Context, members moments.Fleet, settings Settings) (*Result, error) {
	size, pairs := sizeOf(members), 0
	for _, total := range members.Totals {
		pairs += total.Count
	}
	if need := 2 * (size.regressors + size.plants); pairs < need {
		return nil, fmt.Errorf("%w: %d plants with %d regressors need %d pairs in all, and have %d",
			ErrTooFewSamples, size.plants, size.regressors, need, pairs)
	}
	settings.Progress("comparing plants", 0)
	t := newTrials(ctx, members, settings)
	settings.Progress("choosing the rank", 0.3)
	curves, err := t.chooseRanks(ctx)
	if err != nil {
		return nil, err
	}
	settings.Progress("choosing the prior", 0.4)
	choices, err := t.choosePriors(ctx)
	if err != nil {
		return nil, err
	}
	structure, structureErrors := t.chooseStructure(choices)
	validation := &Validation{Ranks: append([]float64{}, curves[structure]...), Structures: structureErrors}
	sizes, ridges := sizedPriors(choices, structure)
	if err := t.setMargins(ctx, choices, sizes); err != nil {
		return nil, err
	}
	if err := t.report(ctx, validation, choices, sizes, ridges); err != nil {
		return nil, err
	}
	settings.Progress("fitting every plant", 0.7)
	result, err := learnChosen(ctx, members, t.Whole(ctx),
		chosen{structure, t.ranks[structure], curves[structure], sizes, ridges})
	if err == nil {
		result.Validation, result.Prior.fields.Judged = validation, size.plants
	}
	return result, err
}

// chosen is what validation settles. The sized priors have only their settings.
type chosen struct {
	structure Structure
	rank      int
	// rankErrors has the error at each rank, or is nil.
	rankErrors    []float64
	sizes, ridges []moments.SizedPrior
}

// learnChosen learns the priors from the whole fleet.
func learnChosen(ctx context.Context, members moments.Fleet, all *prior.Fleet, c chosen) (*Result, error) {
	whole := newShapes(all, map[Structure]int{c.structure: c.rank})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	fields := priorFields{
		Units: members.Units, Noise: whole.Noise().Floored(),
		Pooled: members.Total().LeastSquares(0).Weights, Structure: c.structure, Rank: c.rank,
		Sizes: whole.learnt(c.sizes), Ridges: whole.learnt(c.ridges),
	}
	fields.allowForUncertainty(members, whole.Fleet, c)
	result := &Result{Structure: c.structure, Prior: &Prior{fields}}
	return result, result.setPhi(members.Units, whole.Phi(c.structure.shape(), c.rank))
}

// setPhi puts Φ in the units of the pairs.
func (r *Result) setPhi(units moments.Units, phi linalg.Matrix) error {
	phi = linalg.OrthonormalRows(phi.Clone().ScaleCols(linalg.Reciprocals(units.ZScale)))
	r.Phi = phi.Dense()
	if !phi.Finite() {
		return errOverflow
	}
	return nil
}

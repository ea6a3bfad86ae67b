package repr

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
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

// smallestFleet is the fewest plants that leave some to learn from when one is left out.
const smallestFleet = 3

// Refinement converges slowly on measured data, and validation needs less of it.
const (
	splitRefinements, wideSplitRefinements = 8, 3
	finalRefinements                       = 60
)

// Learn finds the representation and the prior that the plants share, choosing
// rank, structure and prior by leaving plants out, and fits each plant under that
// prior. Plants may differ in length and may have fewer pairs than regressors;
// channels may be constant or duplicated.
func Learn(ctx context.Context, plants []*Summary, settings Settings) (*Result, error) {
	var fleet rounds.Plants
	if len(plants) > 0 && plants[0] != nil {
		fleet = (*rounds.Kept)(plants[0]).Elsewhere()
	}
	if fleet == nil && (len(plants) == 0 || plants[0].Count() == 0) {
		return nil, fmt.Errorf("%w: there is no first plant, or it has no pairs", ErrTooFewSamples)
	}
	regressors, outputs := plants[0].Dims()
	if fleet == nil {
		var err error
		if fleet, err = local(plants, regressors, outputs); err != nil {
			return nil, err
		}
	}
	return learn(ctx, fleet, fleetSize{len(plants), regressors, outputs}, settings)
}

func learn(ctx context.Context, plants rounds.Plants, size fleetSize, settings Settings) (*Result, error) {
	distinct := everyone(plants, size.plants)
	isCopy := make([]bool, size.plants)
	for _, index := range settings.LeftOut {
		if index < 0 || index >= size.plants {
			return nil, fmt.Errorf("%w: there is no plant %d to leave out", ErrSetting, index)
		}
		isCopy[index] = true
	}
	if !slices.Contains(isCopy, false) {
		return nil, fmt.Errorf("%w: every plant is left out", ErrSetting)
	}
	distinct.among = slices.DeleteFunc(distinct.among, func(index int) bool { return isCopy[index] })
	settings, err := settings.complete(fleetSize{len(distinct.among), size.regressors, size.outputs})
	if err != nil {
		return nil, err
	}
	all := everyone(plants, size.plants)
	profiles, err := rounds.AskEach[rounds.Profile](ctx, plants, all.request(rounds.Survey{}))
	if err != nil {
		return nil, err
	}
	members, bounds, err := distinct.members(ctx, profiles, size.regressors)
	if err != nil {
		return nil, err
	}
	result, err := learnFrom(ctx, members, profiles, size, settings)
	if err != nil {
		return nil, err
	}
	all.units, result.Prior.fields.Bounds = members.units, bounds
	if result.Plants, err = result.Prior.fit(ctx, all, settings.guarded()); err != nil {
		return nil, err
	}
	for i := range result.Plants {
		_, isMember := slices.BinarySearch(members.among, i)
		result.Plants[i].Outlier = !isMember && (!isCopy[i] || bounds.exclude(profiles[i]))
	}
	settings.Progress("fitting every plant", 1)
	return result, nil
}

// learnFrom returns a result with no plants yet.
func learnFrom(ctx context.Context, members group, profiles []rounds.Profile, size fleetSize,
	settings Settings) (*Result, error) {
	var counts []int
	total := 0
	for _, i := range members.among {
		counts, total = append(counts, profiles[i].Count), total+profiles[i].Count
	}
	size.plants = len(counts)
	if size.plants < smallestFleet || settings.Baseline {
		return learnAlone(ctx, members, size, counts, settings)
	}
	if need := 2 * (size.regressors + size.plants); total < need {
		return nil, fmt.Errorf("%w: %d plants with %d regressors need %d pairs in all, and have %d",
			ErrTooFewSamples, size.plants, size.regressors, need, total)
	}
	slices.Sort(counts)
	return learnTogether(ctx, members, size, counts[len(counts)/2], settings)
}

func learnTogether(ctx context.Context, all group, size fleetSize, typicalPairs int,
	settings Settings) (*Result, error) {
	settings.Progress("comparing plants", 0)
	splits := splitFleet(all, size)
	if err := inParallel(ctx, splits, func(ctx context.Context, _ int, s *split) (err error) {
		s.common, err = s.kept.learnCommon(ctx)
		return err
	}); err != nil {
		return nil, err
	}

	settings.Progress("choosing the rank", 0.15)
	ranks, curves := map[Structure]int{}, map[Structure][]float64{}
	for _, structure := range settings.structures() {
		var err error
		ranks[structure] = settings.Rank
		if settings.Rank == 0 {
			if ranks[structure], curves[structure], err = chooseRank(ctx, splits, structure, size.largestRank()); err != nil {
				return nil, err
			}
		}
	}
	refinements := splitRefinements
	if size.isWide() {
		refinements = wideSplitRefinements
	}
	if err := inParallel(ctx, splits, func(ctx context.Context, _ int, s *split) (err error) {
		s.shapes, err = s.kept.learnShapes(ctx, s.common, ranks, refinements)
		return err
	}); err != nil {
		return nil, err
	}

	done := 0.4
	choices, err := searchPriors(ctx, splits, ranks, windowLengths(typicalPairs), func() {
		done += 0.35 / float64(len(schedule))
		settings.Progress("choosing the prior", done)
	})
	if err != nil {
		return nil, err
	}
	structure, structureErrors := chooseStructure(choices, ranks)
	if err := setMargins(ctx, splits, choices, structure); err != nil {
		return nil, err
	}
	validation := &Validation{Ranks: append([]float64{}, curves[structure]...), Structures: structureErrors}
	if err := validation.scoreHeldOut(ctx, splits, choices, structure, settings); err != nil {
		return nil, err
	}

	settings.Progress("fitting every plant", 0.8)
	shared, err := all.learnCommonAfter(ctx, splits)
	if err != nil {
		return nil, err
	}
	result, err := all.finish(ctx, shared, size, structure, ranks[structure], curves[structure],
		func(final shapes) (_, _ []rounds.SizedPrior) {
			return final.winners(choices, structure), final.ridges(choices)
		})
	if err == nil {
		result.Validation = validation
	}
	return result, err
}

// finish learns the whole fleet's shapes, from which tune makes the priors and the baselines.
// The errors are those at each rank, or nil.
func (g group) finish(ctx context.Context, shared common, size fleetSize, structure Structure,
	rank int, errors []float64,
	tune func(shapes) (sizes, ridges []rounds.SizedPrior)) (*Result, error) {
	final, err := g.learnShapes(ctx, shared, map[Structure]int{structure: rank}, finalRefinements)
	if err != nil {
		return nil, err
	}
	prior := &Prior{priorFields{
		Units: g.units, Noise: shared.whole.noise, Pooled: shared.weights,
		PriorError: shared.priorError(structure, final.populations[structure].omega(), rank, size.plants),
	}}
	prior.fields.Sizes, prior.fields.Ridges = tune(final)
	learnt, err := g.settled(ctx, final.populations[structure], size)
	if err != nil {
		return nil, err
	}
	learnt.allowForSpread(prior.fields.Sizes, shared.spread(structure, learnt, rank, errors, size.plants))
	result := &Result{Structure: structure, Prior: prior}
	return result, result.setPhi(g.units, final.bases[structure])
}

// setPhi puts Φ in the units of the pairs.
func (r *Result) setPhi(units rounds.Units, basis linalg.Matrix) error {
	phi := linalg.OrthonormalRows(units.RestoreRows(basis).RowRange(0, basis.Rows-1).T())
	r.Phi = phi.Dense()
	if !phi.Finite() {
		return errOverflow
	}
	return nil
}

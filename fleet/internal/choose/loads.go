package choose

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/regressor"
)

// Load is what a search found of an unlogged load.
type Load struct {
	// At is 0, or the kept pair at which one seems to arrive.
	At int
	// IsRuledOut says that the rows leave no room for one anywhere.
	IsRuledOut bool
}

// plainestOf returns the best structure of the lowest tier that has no part which could stand in for a load, and then
// the one that fits most closely if it has such a part.
func (l *learner) plainestOf(all []scored) (methods []Method) {
	lowest := slices.MinFunc(all, func(a, b scored) int { return int(a.facts().Tier - b.facts().Tier) }).facts().Tier
	all = slices.DeleteFunc(slices.Clone(all), func(s scored) bool { return s.facts().Tier != lowest })
	best, closest := []scored{l.cheapest(all)}, slices.MinFunc(all, byNoise)
	if all = slices.DeleteFunc(all, func(s scored) bool { return s.facts().HasConfoundedPart }); len(all) > 0 {
		if best[0] = l.cheapest(all); closest.facts().HasConfoundedPart {
			best = append(best, closest)
		}
	}
	for _, s := range best {
		methods = append(methods, Method{
			Rows: 1, Objective: s.candidates[0].Objective, Setting: prior.Setting{Shape: prior.Alone},
			Prior: pem.Vague(len(s.facts().Centre)),
		})
	}
	return methods
}

// PlainLoads searches plants that have no fleet. It goes by the plainest structure, since any other may have been
// chosen just to follow the load.
func (f *Fleet) PlainLoads(ctx context.Context, layout regressor.Layout, plants []*pem.Plant) ([]Load, error) {
	// A filter cannot run on rows that have lags.
	if f.plainest == nil || layout.Lags > 1 {
		return make([]Load, len(plants)), nil
	}
	return ask.All(ctx, plants, loadSearch{f.Units, f.plainest, layout})
}

// loadSearch asks a plant for its [Load].
type loadSearch struct {
	Units    structure.Units
	Plainest []Method
	Layout   regressor.Layout
}

func init() { ask.Handle[loadSearch]() }

func (q loadSearch) Answer(plant *pem.Plant) Load {
	found, rivals := (&Fleet{Units: q.Units, Methods: q.Plainest[:1]}).findLoad(plant, q.Layout)
	// A load can stand in for a further part too, and so must fit more closely than that, by more than its level and
	// its position would by chance.
	if found.at > 0 && len(q.Plainest) > 1 {
		richer := q.Plainest[1].question(q.Units).Likeliest(plant)
		chance := math.Pow(float64(plant.Pairs), 2/float64(plant.Pairs))
		if richer.Runs() && floats.Prod(richer.Variances.Row(0)) < chance*floats.Prod(found.Variances.Row(0)) {
			return Load{}
		}
	}
	return Load{found.at, found.at == 0 && len(rivals) == 0}
}

// findLoad returns the fit with an unlogged load, which is at 0 for none. Other fits take it for the response.
// The rivals are fits with a load elsewhere, which the rows do not rule out. Where there is no search, the plant keeps
// any load that it has.
func (f *Fleet) findLoad(plant *pem.Plant, layout regressor.Layout) (best loadFit, rivals []loadFit) {
	// Among more runs or rows, a load shows as noise that the fit allows for.
	const mostRuns, mostPairs = 2, 4000
	given, plant := plant.Load(), plant.WithLoad(0)
	_, m := f.methodOf(plant, layout, 0)
	if _, isLoadable := m.Objective.Structure.(structure.Loadable); !isLoadable || m.Prior.Precision.Rows == 0 ||
		len(plant.Rows(f.Units).Stretches) > mostRuns || plant.Pairs > mostPairs || plant.Pairs < 4*shortestAfterLoad {
		return loadFit{at: given}, nil
	}
	s := newLoadScan(plant, m, f.Units)
	facts := m.Objective.Structure.Facts()
	readings, inflation := float64(plant.Pairs)/float64(max(facts.Hold, 1)), 1.0
	if m.Shape != prior.Alone {
		inflation = m.Objective.Inflation
	}
	// A load frees a start, a level and its own position. A gain of the BIC's penalty for those makes it a rival. As with
	// a free start, it takes twice that to be fitted.
	penalty := func(starts int) float64 { return float64(starts+len(layout.States)+1) * math.Log(readings) / 2 }
	usual := penalty(facts.Order + layout.Drives())
	var found []loadFit
	for _, c := range s.candidates(usual) {
		c.penaltiesGained = readings * s.gainPerReading(c) / max(c.OwnInflation, inflation) /
			penalty(max(c.FreeStarts-s.whole.FreeStarts, 0))
		if c.penaltiesGained > 1 {
			found = append(found, c)
		}
	}
	if len(found) == 0 {
		return best, nil
	}
	least := slices.MinFunc(found, byCost).cost
	found = slices.DeleteFunc(found, func(c loadFit) bool { return c.cost > least+usual })
	// After a lone step the response and a load can change places, and the first move is the likelier response.
	if slices.ContainsFunc(found, func(c loadFit) bool { return c.penaltiesGained > 2 }) {
		best = found[len(found)-1]
	}
	return best, slices.DeleteFunc(found, func(c loadFit) bool {
		// No dead time is looked for past a third of a log.
		_, delays := m.Objective.Structure.Plant(layout, f.Units, structure.Fit{Theta: c.Theta}).Undelayed()
		return c.at == best.at ||
			slices.ContainsFunc(delays, func(delay float64) bool { return 3*delay > float64(plant.Pairs) })
	})
}

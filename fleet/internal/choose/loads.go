package choose

import (
	"cmp"
	"context"
	"math"
	"slices"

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

// PlainLoads searches plants that have no fleet. It goes by the plainest structure, since an integrator or a black box
// may have been chosen just to follow the load.
func (f *Fleet) PlainLoads(ctx context.Context, layout regressor.Layout, plants []*pem.Plant) ([]Load, error) {
	// A filter cannot run on rows that have lags.
	if f.plainest == nil || layout.Lags > 1 {
		return make([]Load, len(plants)), nil
	}
	return ask.All(ctx, plants, loadSearch{Fleet{Units: f.Units, Methods: []Method{*f.plainest}}, layout})
}

// loadSearch asks a plant for its [Load].
type loadSearch struct {
	Fleet  Fleet
	Layout regressor.Layout
}

func init() { ask.Handle[loadSearch]() }

func (q loadSearch) Answer(plant *pem.Plant) Load {
	at, rivals := q.Fleet.findLoad(plant, q.Layout)
	return Load{at, at == 0 && len(rivals) == 0}
}

// findLoad returns the pair at which an unlogged load arrives, or 0. A fit would take one for part of the response.
// The rivals are fits with a load elsewhere, which the rows do not rule out.
func (f *Fleet) findLoad(plant *pem.Plant, layout regressor.Layout) (at int, rivals []loadFit) {
	// Among more runs or rows, a load shows as noise that the fit allows for.
	const mostRuns, mostPairs = 2, 4000
	plant = plant.WithLoad(0)
	_, m := f.methodOf(plant, layout, 0)
	if _, isLoadable := m.Objective.Structure.(structure.Loadable); !isLoadable || m.Prior.Precision.Rows == 0 ||
		len(plant.Rows(f.Units).Stretches) > mostRuns || plant.Pairs > mostPairs || plant.Pairs < 4*shortestAfterLoad {
		return 0, nil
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
	penaltiesGained := func(c loadFit) float64 {
		return readings * s.gainPerReading(c) / max(c.OwnInflation, inflation) /
			penalty(max(c.FreeStarts-s.whole.FreeStarts, 0))
	}
	usual := penalty(facts.Order + layout.Drives())
	found := slices.DeleteFunc(s.candidates(usual/2), func(c loadFit) bool { return !(penaltiesGained(c) > 1) })
	if len(found) == 0 {
		return 0, nil
	}
	least := slices.MinFunc(found, func(a, b loadFit) int { return cmp.Compare(a.cost, b.cost) }).cost
	found = slices.DeleteFunc(found, func(c loadFit) bool { return c.cost > least+usual })
	// After a lone step the response and a load can change places, and the first move is the likelier response.
	if slices.ContainsFunc(found, func(c loadFit) bool { return penaltiesGained(c) > 2 }) {
		at = found[len(found)-1].at
	}
	return at, slices.DeleteFunc(found, func(c loadFit) bool {
		// No dead time is looked for past a third of a log.
		_, delays := m.Objective.Structure.Plant(layout, f.Units, structure.Fit{Theta: c.Theta}).Undelayed()
		return c.at == at || slices.ContainsFunc(delays, func(delay float64) bool { return 3*delay > float64(plant.Pairs) })
	})
}

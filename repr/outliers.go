package repr

import (
	"context"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
)

// farRatio is how many times the fleet's upper quartile makes an outlier. Sound measured
// logs stay under 5, and corrupt ones are mostly past 100.
const farRatio = 15

// bounds say where a fleet's channels, z then y, lie. They are empty if there was no fleet.
type bounds struct {
	Centre linalg.Vector `json:"centre"`
	// Reach is the largest RMS distance from Centre of a member, or 0 for no limit.
	Reach linalg.Vector `json:"reach"`
}

func distanceFrom(centre float64, p rounds.Profile, channel int) float64 {
	return math.Hypot(p.Mean[channel]-centre, math.Sqrt(p.Scatter[channel]/float64(p.Count)))
}

// shareOfReach is that of a plant's furthest channel.
func (b bounds) shareOfReach(p rounds.Profile) (share float64) {
	for c, reach := range b.Reach {
		if reach > 0 {
			share = max(share, distanceFrom(b.Centre[c], p, c)/reach)
		}
	}
	return share
}

func (b bounds) exclude(p rounds.Profile) bool { return b.shareOfReach(p) > 1 }

func quantile[T any](items []T, share float64, value func(T) float64) float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)-1))]
}

func boundsOf(profiles []rounds.Profile) (b bounds) {
	for c := range profiles[0].Mean {
		centre := quantile(profiles, 0.5, func(p rounds.Profile) float64 { return p.Mean[c] })
		usual := quantile(profiles, 0.75, func(p rounds.Profile) float64 { return distanceFrom(centre, p, c) })
		// A channel that is still in most plants gives no scale to judge the others by.
		if usual <= 1e-13*math.Abs(centre) {
			usual = 0
		}
		b.Centre, b.Reach = append(b.Centre, centre), append(b.Reach, farRatio*usual)
	}
	return b
}

// keeping returns the plants whose place in the group passes, in their own standard units.
func (g group) keeping(profiles []rounds.Profile, regressors int, passes func(place int) bool) group {
	kept := group{plants: g.plants}
	var theirs []rounds.Profile
	for place, index := range g.among {
		if passes(place) {
			kept.among, theirs = append(kept.among, index), append(theirs, profiles[index])
		}
	}
	if len(theirs) == 0 {
		return g.keeping(profiles, regressors, func(int) bool { return true })
	}
	kept.units = standardUnits(theirs, regressors)
	return kept
}

// members leaves out the plants with a channel far outside the fleet's, and then
// those that the pooled fit of the most ordinary plants misses by far.
func (g group) members(ctx context.Context, profiles []rounds.Profile, regressors int) (group, bounds, error) {
	var b bounds
	var theirs []rounds.Profile
	for _, index := range g.among {
		theirs = append(theirs, profiles[index])
	}
	if len(theirs) >= smallestFleet {
		b = boundsOf(theirs)
	}
	g = g.keeping(profiles, regressors, func(place int) bool { return !b.exclude(theirs[place]) })
	if len(g.among) <= smallestFleet {
		return g, b, nil
	}
	oddness := make([]float64, len(g.among))
	for place, index := range g.among {
		oddness[place] = b.shareOfReach(profiles[index])
	}
	// An odd plant pulls a fit toward itself, so the fit leaves out the oddest quarter, twice over.
	for range 2 {
		core, pairs := group{plants: g.plants, units: g.units}, 0
		usual := quantile(oddness, 0.75, func(v float64) float64 { return v })
		for place, index := range g.among {
			if oddness[place] <= usual {
				core.among, pairs = append(core.among, index), pairs+profiles[index].Count
			}
		}
		// Too few pairs, or a channel that only the others move, would make all of those look odd.
		if pairs < 5*regressors || slices.Contains(b.Reach, 0) {
			core = g
		}
		var err error
		if oddness, err = g.misfits(ctx, core); err != nil {
			return g, b, err
		}
	}
	return g.keeping(profiles, regressors, func(place int) bool { return oddness[place] <= farRatio }), b, nil
}

// misfits returns each plant's RMS error under the core's pooled fit, over the group's upper quartile, in its worst
// output.
func (g group) misfits(ctx context.Context, core group) ([]float64, error) {
	const negligible = 1e-5
	pool, err := core.pool(ctx)
	if err != nil {
		return nil, err
	}
	errors, err := rounds.AskEach[rounds.OutputErrors](ctx, g.plants, g.request(rounds.Misfit{Weights: pool.weights}))
	if err != nil {
		return nil, err
	}
	ratios := make([]float64, len(errors))
	for c := range pool.weights.Cols {
		usual := max(negligible, quantile(errors, 0.75, func(e rounds.OutputErrors) float64 { return e[c] }))
		for place, own := range errors {
			ratios[place] = max(ratios[place], math.Sqrt(max(own[c], 0)/usual))
		}
	}
	return ratios, nil
}

package repr

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
)

// farRatio is how many times the fleet's upper quartile makes an outlier. Sound measured
// logs stay under 5, and corrupt ones are mostly past 100.
const farRatio = 15

// bounds say where a fleet's channels, z then y, lie. They are empty if there was no fleet.
type bounds struct {
	Centre linalg.Vector `json:"centre"`
	// Reach has, for each channel, the largest RMS distance from Centre that a member may have, or 0 for no limit.
	Reach linalg.Vector `json:"reach"`
}

func distanceFrom(centre float64, m moments.Moments, channel int) float64 {
	mean, scatter := m.Channel(channel)
	return math.Hypot(mean-centre, math.Sqrt(scatter/float64(m.Count)))
}

// shareOfReach returns the share of its Reach that a plant's furthest channel takes.
func (b bounds) shareOfReach(m moments.Moments) (share float64) {
	for c, reach := range b.Reach {
		if reach > 0 {
			share = max(share, distanceFrom(b.Centre[c], m, c)/reach)
		}
	}
	return share
}

func (b bounds) exclude(m moments.Moments) bool { return b.shareOfReach(m) > 1 }

func quantile[T any](items []T, share float64, value func(T) float64) float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)-1))]
}

func boundsOf(totals []moments.Moments) (b bounds) {
	for c := range len(totals[0].ZMean) + len(totals[0].YMean) {
		centre := quantile(totals, 0.5, func(m moments.Moments) float64 {
			mean, _ := m.Channel(c)
			return mean
		})
		usual := quantile(totals, 0.75, func(m moments.Moments) float64 { return distanceFrom(centre, m, c) })
		// A channel that is still in most plants gives no scale to judge the others by.
		if usual <= 1e-13*math.Abs(centre) {
			usual = 0
		}
		b.Centre, b.Reach = append(b.Centre, centre), append(b.Reach, farRatio*usual)
	}
	return b
}

// within returns the places whose oddness is at most a limit, or all of them if none is.
func within(places []int, oddness []float64, limit float64) (kept []int) {
	for i, place := range places {
		if oddness[i] <= limit {
			kept = append(kept, place)
		}
	}
	if kept == nil {
		return places
	}
	return kept
}

// membersOf takes the indices of some plants. It leaves out the plants with a channel far outside the fleet's, and then
// those that the pooled fit of the most ordinary plants misses by far.
func membersOf(all moments.Fleet, places []int) ([]int, bounds) {
	if len(places) < prior.SmallestFleet {
		return places, bounds{}
	}
	b := boundsOf(linalg.Picked(all.Totals, places))
	shares := func() (shares []float64) {
		for _, place := range places {
			shares = append(shares, b.shareOfReach(all.Totals[place]))
		}
		return shares
	}
	if places = within(places, shares(), 1); len(places) <= prior.SmallestFleet {
		return places, b
	}
	fleet, oddness := all.Among(places), shares()
	// An odd plant pulls a fit toward itself, so the fit leaves out the oddest quarter, twice over.
	for range 2 {
		core, usual := fleet, quantile(oddness, 0.75, func(v float64) float64 { return v })
		core.Totals = linalg.Picked(all.Totals, within(places, oddness, usual))
		total := core.Total()
		// Too few pairs, or a channel that only the others move, would make all of those look odd.
		if total.Count < 5*sizeOf(fleet).regressors || slices.Contains(b.Reach, 0) {
			total = fleet.Total()
		}
		oddness = misfits(fleet.MeanSquares(total.LeastSquares(0).Weights))
	}
	return within(places, oddness, farRatio), b
}

// misfits returns each plant's RMS error over the fleet's upper quartile, in its worst output.
func misfits(meanSquares [][]float64) []float64 {
	const negligible = 1e-5
	ratios := make([]float64, len(meanSquares))
	for c := range meanSquares[0] {
		usual := max(negligible, quantile(meanSquares, 0.75, func(own []float64) float64 { return own[c] }))
		for place, own := range meanSquares {
			ratios[place] = max(ratios[place], math.Sqrt(max(own[c], 0)/usual))
		}
	}
	return ratios
}

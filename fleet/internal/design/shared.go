package design

import (
	"cmp"
	"context"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/parallel"
)

// SharedPID returns the stiffest tuning that meets [Plant.PID]'s limits on each of some plants, and the index of the
// plant that limits it. Few plants ever do, so it tunes for those found so far, and adds the worst of the rest until
// none falls short.
func SharedPID(ctx context.Context, plants []Plant, l Request) (best Tuning, limiting int, _ error) {
	// The search meets the limit at its own angles, to rounding.
	const slack = 1.001
	tuners, err := parallel.Map(ctx, len(plants), func(i int) (*tuner, error) { return plants[i].tunerFor(l) })
	if err != nil {
		return best, 0, err
	}
	lead := tuners[0]
	for {
		if best, _, err = lead.tune(); cmp.Or(err, ctx.Err()) != nil {
			return best, 0, cmp.Or(err, ctx.Err())
		}
		strains := make([]float64, len(tuners))
		parallel.Each(len(tuners), func(i int) { strains[i] = tuners[i].strain(best) })
		limiting = floats.MaxIdx(strains)
		for i, t := range tuners {
			if slices.Contains(lead.all(), t) {
				strains[i] = 0
			}
		}
		worst := floats.MaxIdx(strains)
		if strains[worst] <= slack {
			break
		}
		lead.others = append(lead.others, tuners[worst])
	}
	weights := make([]float64, len(tuners))
	parallel.Each(len(tuners), func(i int) { weights[i] = tuners[i].weightFor(best) })
	best.Weight = slices.Min(weights)
	return best, limiting, nil
}

// strain is how near a tuning takes the plant to what it allows, on its fit or across its uncertainty.
// Past 1 it goes too far.
func (t *tuner) strain(tuning Tuning) float64 {
	// One that fails otherwise than by its peaks comes before any that those leave just short.
	const failing = 1.01
	g := &Regulator{Law: t.bareLaw(tuning), Tuning: &tuning}
	if _, isStable := t.load(Controller(g.Law, 0), tuning); !isStable {
		return math.Inf(1)
	}
	strain := 0.0
	for k, gain := range t.gains {
		loop := gain.Value * complex(tuning.Gain, 0) * tuning.response(t.backs[k])
		strain = max(strain, max(1, cmplx.Abs(loop))/cmplx.Abs(1+loop)/t.limit)
	}
	if r, err := t.riseOf(Controller(g.Law, t.Dt), true); err == nil {
		strain = max(strain, r.worst/(mostRise*r.own))
	}
	if t.Doubts == nil && !t.vouches(tuning) {
		return max(strain, failing)
	}
	return strain
}

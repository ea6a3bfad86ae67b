package choose

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/validation"
	"github.com/kindred/kindred/repr"
)

// Earlier is what a plant's earlier rows said, and how its new rows are to use that. The zero value is for a newcomer.
type Earlier struct {
	pem.Past
	// Fit is the earlier fit, whose doubts the new rows inherit. It is empty for a regression.
	Fit structure.Fit
	// Apart fits the new rows by themselves, by the Method at that index, starting from Theta if there is one.
	Apart  bool
	Method int
	// Quick skips the search for a load.
	Quick bool
}

// method returns the method for the plant's rows, with its index.
func (e Earlier) method(f *Fleet, plant *pem.Plant, layout regressor.Layout) (int, Method) {
	if !e.Apart {
		place, m := f.methodOf(plant, layout, e.Pairs)
		if e.Pairs > 0 {
			// Another day has another level, which says nothing of the gain.
			m = m.loaded()
		}
		return place, m
	}
	// In standard units this prior lets any figure change severalfold, and only holds what the rows say nothing of.
	m := f.Methods[e.Method].on(plant)
	size := len(m.Prior.Mean)
	if m.Prior.Precision, m.Spread, m.Shape = linalg.Identity(size), linalg.Identity(size), prior.Alone; e.Theta != nil {
		m.Prior.Mean = e.Theta
	}
	return e.Method, m
}

// held is a prior's precision on a parameter that is not to move.
const held = 1e10

// allowsNoChange reports whether a fit to new rows fails to reject the plant at the mean of its prior, with the noise
// and the level fitted afresh. Weak rows can lead a fit to a far minimum whose error bars exclude the earlier plant,
// though they are about as likely under it. A regression has one minimum, and no noise model for such a test.
func (m Method) allowsNoChange(plant *pem.Plant, units structure.Units, fit pem.Estimate) bool {
	facts := m.Objective.Structure.Facts()
	if facts.Regression || !fit.Runs() {
		return false
	}
	q := m.loaded().question(units)
	q.Prior.Precision, q.Spread = q.Prior.Precision.Clone(), linalg.Matrix{}
	withNewNoise := slices.Clone(fit.Theta)
	for _, i := range slices.Concat(facts.Shared...) {
		q.Prior.Precision.Set(i, i, held)
		withNewNoise[i] = q.Prior.Mean[i]
	}
	return slices.ContainsFunc([][]float64{q.Prior.Mean, withNewNoise}, func(start []float64) bool {
		q.Start = start
		unchanged, changed := q.Answer(plant), fit
		// The ratio is of both fits' errors, so correlation in either counts. A load leaves it in the unchanged plant's.
		changed.OwnInflation = max(fit.OwnInflation, math.Sqrt(fit.OwnInflation*unchanged.OwnInflation))
		return !refutes(changed, unchanged)
	})
}

// Relearnt returns the fleet with its priors learnt again from its members. The structure stays. So do the kinds of
// prior, unless the fleet has outgrown them. With too few members it is unchanged.
func (f *Fleet) Relearnt(ctx context.Context, members []pem.Past, rank int, phi repr.Structure) *Fleet {
	if len(members) < prior.SmallestFleet {
		return f
	}
	relearnt := *f
	relearnt.Methods, relearnt.Structure = slices.Clone(f.Methods), phi
	population := equationsOfPasts(f.Whole().Objective, linalg.EvenlySpaced(members, learningPlants))
	learnt := population.Everyone(ctx)
	rank = min(cmp.Or(rank, population.LargestRank()), population.LargestRank())
	for i := range relearnt.Methods {
		m := &relearnt.Methods[i]
		m.Setting = validation.Kept(m.Setting, f.Judged, len(members))
		// The pooled fit weighs each plant by its errors there, which takes rows, so that stays.
		switch own := priorOf(learnt, f.Chosen().Facts(), m.Setting, rank); m.Shape {
		case prior.Pooled, prior.Borrowed, prior.Ridge:
		case prior.AboutPooled:
			m.Prior.Precision = own.Precision
		default:
			m.Prior = own
		}
		m.Spread = learnt.SpreadAbout(column(m.Prior.Mean))
	}
	relearnt.Phi = f.Chosen().Directions(f.Units, learnt.Phi(shapeOf(phi), rank))
	return &relearnt
}

// after returns the earlier rows' past together with a fit's.
func (e Earlier) after(fit pem.Estimate) pem.Past {
	past := fit.Past()
	past.Pairs += e.Pairs
	return past
}

package choose

import (
	"cmp"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/prior"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/repr"
)

// Earlier is what a plant's earlier rows said, and what its new ones are to make of that. The zero value is for a newcomer.
type Earlier struct {
	pem.Past
	// Forgotten is the share of the Past that is let go.
	Forgotten float64
	// Apart fits the new rows by themselves, as the Method at that place fitted the earlier ones, and from any Theta.
	Apart  bool
	Method int
}

// method returns the one for the plant's rows, and its place.
func (e Earlier) method(f *Fleet, plant *pem.Plant, layout regressor.Layout) (int, Method) {
	if !e.Apart {
		return f.methodOf(plant, layout, e.Pairs)
	}
	// In standard units this prior lets any figure change severalfold, and only holds what the rows say nothing of.
	m := f.Methods[e.Method].on(plant)
	size := len(m.Prior.Mean)
	if m.Prior.Precision, m.Spread, m.Shape = linalg.Identity(size), linalg.Identity(size), prior.Alone; e.Theta != nil {
		m.Prior.Mean = e.Theta
	}
	return e.Method, m
}

// joined returns a fit that takes in the Past.
func (e Earlier) joined(q pem.Fit, plant *pem.Plant) pem.Fit {
	if q.Past, q.Start = e.Past, e.Theta; e.Theta != nil && e.Forgotten > 0 {
		if fresh := (pem.Linearise{Units: q.Units, Objective: q.Objective, Theta: e.Theta}).Answer(plant); fresh.Information.Rows > 0 {
			q.Past = e.Faded(e.Forgotten, fresh.Information)
		}
	}
	return q
}

// Relearnt returns the fleet with its priors learnt again from its members. The structure and the kinds of prior stay as they
// were validated, and a plant that stood alone gains the fleet's own mean and covariance. With too few it is unchanged.
func (f *Fleet) Relearnt(members []pem.Past, outputs, rank int, phi repr.Structure) *Fleet {
	if len(members) < pem.SmallestFleet {
		return f
	}
	relearnt := *f
	relearnt.Methods, relearnt.Structure = slices.Clone(f.Methods), phi
	population := prior.Of(f.Whole().Objective, outputs, linalg.EvenlySpaced(members, learningPlants))
	learnt := population.Among(linalg.Indices(len(population.Fits)))
	rank = min(cmp.Or(rank, population.LargestRank()), population.LargestRank())
	for i := range relearnt.Methods {
		m := &relearnt.Methods[i]
		if m.Shape == prior.Alone {
			m.Shape = prior.Learnt
		}
		m.Prior = learnt.Prior(prior.Setting{Shape: m.Shape, Strength: cmp.Or(m.Strength, 1), Shrinking: m.Shrinking}, rank)
		m.Spread = learnt.SpreadAbout(m.Prior.Mean)
	}
	relearnt.Phi = f.Chosen().Directions(f.Units, learnt.Phi(shapeOf(phi), rank))
	return &relearnt
}

// after returns the past that a fit leaves.
func (e Earlier) after(fit pem.Estimate) pem.Past {
	past := fit.Past()
	past.Pairs += int((1 - e.Forgotten) * float64(e.Pairs))
	return past
}

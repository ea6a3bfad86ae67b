package repr

import (
	"slices"

	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
)

// shapes are the priors that some plants give, in the form that a fit on moments takes.
type shapes struct {
	*prior.Fleet
	ranks map[Structure]int
	known map[prior.Shape]moments.Prior
}

func newShapes(f *prior.Fleet, ranks map[Structure]int) shapes {
	return shapes{f, ranks, map[prior.Shape]moments.Prior{}}
}

// of returns a shape's prior at a strength of 1.
func (s shapes) of(shape prior.Shape) moments.Prior {
	if _, isKnown := s.known[shape]; !isKnown {
		own := moments.PriorOf(s.Prior(shape, max(s.ranks[structureOf(shape)], 1)))
		// With no fleet, nothing says where a plant's offset lies.
		if shape == prior.ToZero {
			own.OffsetVariance = moments.Flat
		}
		s.known[shape] = own
	}
	return s.known[shape]
}

// learnt returns some sized priors, each with the prior that its setting stands for.
func (s shapes) learnt(sizes []moments.SizedPrior) []moments.SizedPrior {
	sizes = slices.Clone(sizes)
	for i, sized := range sizes {
		sizes[i].Prior = s.of(sized.Setting.Shape).Scaled(1 / sized.Setting.Strength)
	}
	return sizes
}

func structureOf(shape prior.Shape) Structure {
	if shape == prior.LowRank {
		return LowRank
	}
	return Nominal
}

var shapeNames = map[prior.Shape]string{
	prior.Pooled:      "the pooled fit, unchanged",
	prior.ToZero:      "ridge to zero",
	prior.Ridge:       "ridge to the pooled fit",
	prior.Borrowed:    "typical pairs of the fleet beside its own",
	prior.Nominal:     "phi and a remainder, about the mean plant",
	prior.AboutPooled: "the fleet's covariance, about the pooled fit",
	prior.Learnt:      "the fleet's covariance, about the mean plant",
	prior.LowRank:     "within phi",
}

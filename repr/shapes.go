package repr

import (
	"context"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
)

// shape is a prior's centre and the form of its Ω; validation sets its scale.
type shape int

const (
	ridgeAlone shape = iota
	ridgeToPooled
	ridgeToMean
	basisAboutPooled
	basisAboutMean
	wholeAboutPooled
	wholeAboutMean
	blendAboutPooled
	blendAboutMean
	withinBasis
	shapeCount
)

var shapeNames = [shapeCount]string{
	ridgeAlone:       "ridge to zero",
	ridgeToPooled:    "ridge to the pooled fit",
	ridgeToMean:      "ridge to the mean plant",
	basisAboutPooled: "phi and a remainder, about the pooled fit",
	basisAboutMean:   "phi and a remainder, about the mean plant",
	wholeAboutPooled: "the fleet's covariance, about the pooled fit",
	wholeAboutMean:   "the fleet's covariance, about the mean plant",
	blendAboutPooled: "the fleet's covariance and a remainder, about the pooled fit",
	blendAboutMean:   "the fleet's covariance and a remainder, about the mean plant",
	withinBasis:      "within phi",
}

func (s shape) structure() Structure {
	if s == withinBasis {
		return LowRank
	}
	return Nominal
}

// shapes are the priors that a group offers, and each structure's basis and population before any tuning.
type shapes struct {
	priors      [shapeCount]rounds.Prior
	bases       map[Structure]linalg.Matrix
	populations map[Structure]population
}

// learnShapes builds the baselines' priors, and those of each structure that has a rank.
func (g group) learnShapes(ctx context.Context, c common, ranks map[Structure]int, refinements int) (shapes, error) {
	s := shapes{bases: map[Structure]linalg.Matrix{}, populations: map[Structure]population{}}
	offer := func(omega linalg.Matrix, aboutPooled, aboutMean shape, mean linalg.Matrix) {
		s.priors[aboutMean] = priorOf(mean, omega)
		s.priors[aboutPooled] = s.priors[aboutMean]
		s.priors[aboutPooled].Mean = c.weights
	}
	whole := c.whole.omega()
	isotropic := linalg.Outer(c.isotropicLike(whole))
	offer(isotropic, ridgeToPooled, ridgeToMean, c.whole.mean)
	offer(whole, wholeAboutPooled, wholeAboutMean, c.whole.mean)
	offer(whole.Clone().Add(0.3, isotropic), blendAboutPooled, blendAboutMean, c.whole.mean)
	s.priors[ridgeAlone] = priorOf(linalg.New(c.weights.Rows, c.weights.Cols), linalg.Outer(c.isotropic))

	for structure, rank := range ranks {
		basis, err := g.learnBasis(ctx, c, structure, rank, refinements)
		if err != nil {
			return s, err
		}
		within, err := g.populationWithin(ctx, c, structure, basis)
		if err != nil {
			return s, err
		}
		s.bases[structure], s.populations[structure] = basis, within
		if structure == LowRank {
			s.priors[withinBasis] = priorOf(within.mean, within.omega())
		} else {
			offer(within.omega(), basisAboutPooled, basisAboutMean, within.mean)
		}
	}
	return s, nil
}

func priorOf(mean, omega linalg.Matrix) rounds.Prior {
	variances, vectors := linalg.EigenSym(omega)
	for i, v := range variances {
		if v < float64(len(variances))*linalg.Epsilon*variances[0] {
			variances[i] = 0
		}
	}
	return rounds.Prior{Mean: mean, Basis: vectors.T(), Variances: variances}
}

// tuned returns the prior that a contender stands for.
func (s shapes) tuned(c contender, samples int) rounds.SizedPrior {
	return rounds.SizedPrior{
		Samples: samples, Prior: s.priors[c.Shape].Tuned(c.Scale, c.OffsetVariance), Shape: c.Shape,
		Scale: c.Scale, Error: c.meanSquare(),
	}
}

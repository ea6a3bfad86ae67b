package repr

import (
	"context"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
)

const descentRounds = 6

// learnBasis returns Φᵀ for a structure and rank: a spectral start, cross-fitted
// DFW, and at most the given number of rounds of refinement.
func (g group) learnBasis(ctx context.Context, c common, structure Structure,
	rank, refinements int) (linalg.Matrix, error) {
	mean, directions := c.about(structure)
	fallback := orthonormal(directions.ColRange(0, rank))
	if rank == directions.Cols {
		return fallback, nil
	}
	at := rounds.Heads{Mean: mean, NoisePrecision: floorNoise(c.whole.noise).precision}
	variance := linalg.Outer(c.isotropicLike(linalg.Outer(directions))).MaxAbs()
	var err error
	if at.Basis, err = g.spectralStart(ctx,
		rounds.Spectrum{Mean: mean, NoisePrecision: at.NoisePrecision, Variance: variance},
		rank); err != nil {
		return at.Basis, err
	}
	if at.Basis, err = g.descend(ctx, rounds.Descent(at)); err != nil {
		return at.Basis, err
	}
	// DFW cannot run on short logs and is noisy on poorly excited ones, where the
	// population's leading directions are the better start.
	if at.Basis, err = g.likelier(ctx, at, fallback); err != nil {
		return at.Basis, err
	}
	return g.refine(ctx, at, c.covariance, refinements)
}

// orthonormal returns an orthonormal basis with the same slopes, and nothing on the constant.
func orthonormal(basis linalg.Matrix) linalg.Matrix {
	slopes := basis.RowRange(0, basis.Rows-1)
	return linalg.Stacked(linalg.OrthonormalRows(slopes.T()).T(), linalg.New(1, basis.Cols))
}

// spectralStart returns the leading right singular vectors of the plants' stacked ridge fits.
func (g group) spectralStart(ctx context.Context, question rounds.Spectrum, rank int) (linalg.Matrix, error) {
	gram, err := rounds.Ask[*rounds.MatrixSum](ctx, g.plants, g.request(question))
	if err != nil {
		return linalg.Matrix{}, err
	}
	_, vectors := linalg.EigenSym(gram.Sum)
	return orthonormal(vectors.RowRange(0, rank).T()), nil
}

// descend runs cross-fitted DFW, stepping by the inverse of the mean of FᵀΣ⁻¹F.
func (g group) descend(ctx context.Context, question rounds.Descent) (linalg.Matrix, error) {
	for range descentRounds {
		sums, err := rounds.Ask[*rounds.DescentSums](ctx, g.plants, g.request(question))
		if sums == nil {
			return question.Basis, err
		}
		step := guarded(sums.Diversity).SolveRight(sums.Gradient)
		question.Basis = orthonormal(step.Scale(-1).Add(1, question.Basis))
	}
	return question.Basis, nil
}

// guarded factors a matrix that is to be inverted for a step, so that its
// nearly singular directions get a short step in place of a wild one.
func guarded(s linalg.Matrix) linalg.Cholesky {
	return linalg.FactorSemidefinite(s.Clone().Symmetrize().AddDiagonal(1e-8*s.Trace()/float64(s.Rows) + 1e-30))
}

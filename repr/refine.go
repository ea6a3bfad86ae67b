package repr

import (
	"context"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
)

const maxConjugateSteps = 8

func headNoise(at rounds.Heads, sums *rounds.HeadSums) noiseModel {
	return floorNoise(sums.Errors(at.Mean).Scale(1 / float64(sums.Freedom)))
}

// likelier returns at's basis or the rival, whichever leaves the smaller residuals.
// If no plant is long enough to tell, it returns the rival.
func (g group) likelier(ctx context.Context, at rounds.Heads, rival linalg.Matrix) (linalg.Matrix, error) {
	own := at.Basis
	first, err := rounds.Ask[*rounds.HeadSums](ctx, g.plants, g.request(at))
	if first == nil {
		return rival, err
	}
	at.Basis = rival
	second, err := rounds.Ask[*rounds.HeadSums](ctx, g.plants, g.request(at))
	if second == nil || headNoise(at, second).logDet < headNoise(at, first).logDet {
		return rival, err
	}
	return own, nil
}

// refine climbs to the joint maximum likelihood, alternating the heads, the noise and Φ.
func (g group) refine(ctx context.Context, at rounds.Heads, covariance linalg.Matrix,
	limit int) (linalg.Matrix, error) {
	rank := at.Basis.Cols
	parameters := float64(rank * (at.Basis.Rows - 1 - rank))
	whitening := guarded(covariance)
	for range limit {
		sums, err := rounds.Ask[*rounds.HeadSums](ctx, g.plants, g.request(at))
		if sums == nil {
			return at.Basis, err
		}
		step, err := g.solveForBasis(ctx, at, sums, whitening)
		if err != nil {
			return at.Basis, err
		}
		gain := linalg.Dot(step, sums.Ascent) / 2
		at.Basis, at.NoisePrecision = orthonormal(step.Add(1, at.Basis)), headNoise(at, sums).precision
		// The sampling error is worth half a nat per parameter.
		if gain < 5e-4*parameters {
			break
		}
	}
	return at.Basis, nil
}

// solveForBasis returns the step X that solves Σ Szz·X·FᵀΣ⁻¹F = ascent, by conjugate
// gradients. DFW's two whitenings would solve it exactly if all plants had one
// covariance, so they are the preconditioner.
func (g group) solveForBasis(ctx context.Context, at rounds.Heads, sums *rounds.HeadSums,
	covariance linalg.Cholesky) (linalg.Matrix, error) {
	diversity := guarded(sums.Diversity)
	precondition := func(m linalg.Matrix) linalg.Matrix { return covariance.Solve(diversity.SolveRight(m)) }

	step, residual := linalg.New(at.Basis.Rows, at.Basis.Cols), sums.Ascent.Clone()
	direction := precondition(residual)
	size := linalg.Dot(residual, direction)
	enough := 1e-2 * size
	for range maxConjugateSteps {
		applied, err := rounds.Ask[*rounds.MatrixSum](ctx, g.plants,
			g.request(rounds.Curvature{At: at, Direction: direction}))
		if err != nil {
			return step, err
		}
		curvature := linalg.Dot(direction, applied.Sum)
		if !(curvature > 0) {
			break
		}
		step.Add(size/curvature, direction)
		residual.Add(-size/curvature, applied.Sum)
		next := precondition(residual)
		previous := size
		size = linalg.Dot(residual, next)
		if size <= enough {
			break
		}
		direction = next.Add(size/previous, direction)
	}
	return step, nil
}

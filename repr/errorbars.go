package repr

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
)

// priorError returns the factor of the error in a prior that was learnt from so many plants. Their noise leaves
// a multiple of the pooled fit's error: one for the mean, and for Φ the share of the outputs that its rank
// takes up. Their being few leaves a share of Ω: for the mean, and for the directions of Ω itself.
func (c common) priorError(structure Structure, omega linalg.Matrix, rank, plants int) linalg.Matrix {
	outputs := floorNoise(c.whole.noise).outputs
	ofPooled, ofOmega := min(1, float64(rank)/outputs), (1+2*float64(rank+1)/outputs)/float64(plants)
	if structure == Nominal {
		ofPooled++
	}
	return linalg.FactorSemidefinite(linalg.FactorSemidefinite(c.known()).Inverse().Scale(ofPooled).Add(ofOmega, omega)).
		Lower()
}

// known is the fleet's information.
// A direction that no plant moved in is unknown, which here means a coefficient of about 1.
func (c common) known() linalg.Matrix {
	return c.information.Clone().AddDiagonal(max(c.whole.noise.Trace()/float64(c.whole.noise.Rows), 1/rounds.Vague))
}

// positivePart returns a factor of that of a symmetric matrix, with no more columns than it needs.
func positivePart(s linalg.Matrix) linalg.Matrix {
	rounding := float64(s.Rows) * linalg.Epsilon * s.MaxAbs()
	variances, directions := linalg.EigenSym(s.Symmetrize())
	var deviations []float64
	for _, variance := range variances {
		if variance > rounding {
			deviations = append(deviations, math.Sqrt(variance))
		}
	}
	if deviations == nil {
		return linalg.Matrix{}
	}
	return directions.RowRange(0, len(deviations)).ScaleRows(deviations).T()
}

// allowForSpread sets how far the plants lie beyond each tuned prior, given their Ω about the population's mean.
func (p population) allowForSpread(sizes []rounds.SizedPrior, omega linalg.Matrix) {
	noise := floorNoise(p.noise)
	for i, sized := range sizes {
		gap := p.mean.Clone().Add(-1, sized.Mean)
		spread := omega.Clone().Add(1/noise.outputs, linalg.Congruence(gap.T(), noise.precision))
		sizes[i].Beyond = positivePart(spread.AddMulT(-1, sized.Basis.Clone().ScaleCols(sized.Variances), sized.Basis))
	}
}

// spread returns a population's Ω with what its structure leaves out. The rank is the least that predicts about as well
// as any, by the errors at each, so it may drop real directions. A remainder of one size hides the few that make up
// most of it.
func (c common) spread(structure Structure, p population, rank int, errors []float64, plants int) linalg.Matrix {
	// Further on the errors are flat, and their least is by chance.
	const mostDropped = 2
	omega, best := p.omega(), rank
	if len(errors) > 0 {
		best = max(floats.MinIdx(errors[:min(rank+mostDropped, len(errors))])+1, rank)
	}
	_, directions := c.about(structure)
	omega.Add(1, linalg.Outer(directions.ColRange(rank, best)))
	if structure == Nominal {
		omega = linalg.Wider(omega, c.beyondChance(plants))
	}
	return omega.Add(1, c.unresolved(directions.ColRange(0, min(best+1, directions.Cols)), plants))
}

// unresolved is the Ω that few plants cannot tell from none, along some directions. The likeliest Ω is often zero along
// one of them, and a plant would then be held to the mean there. It is a share of one plant's sampling error: what an
// inverse Wishart's mean has beyond the first order, which [common.priorError] holds.
func (c common) unresolved(directions linalg.Matrix, plants int) linalg.Matrix {
	basis := linalg.OrthonormalRows(directions.T())
	ratio := float64(basis.Rows+1) / (float64(plants-1) * floorNoise(c.whole.noise).outputs)
	share := min(ratio*ratio/max(1-ratio, 0), 1)
	return linalg.Congruence(basis, linalg.FactorSemidefinite(linalg.Congruence(basis.T(), c.known())).Inverse()).
		Scale(share * float64(plants))
}

// beyondChance is the part of the unconstrained Ω that the plants' noise cannot explain. Where they are all alike, the
// spread of their own fits reaches (1 + √(directions/values))² times their sampling error.
func (c common) beyondChance(plants int) linalg.Matrix {
	omega, perPlant := c.whole.omega(), linalg.FactorSemidefinite(c.known().Scale(1/float64(plants)))
	ratio := float64(omega.Rows) / (float64(plants-1) * floorNoise(c.whole.noise).outputs)
	excess := linalg.MapEigenvalues(linalg.Congruence(perPlant.Lower(), omega), func(v float64) float64 {
		return max(v-ratio-2*math.Sqrt(ratio), 0)
	})
	return linalg.Congruence(perPlant.Whitener(), excess)
}

// settled goes on with the search for Ω.
// That stops where the fits no longer care, which leaves it too wide for their error bars.
func (g group) settled(ctx context.Context, p population, size fleetSize) (_ population, err error) {
	const passes, roundsInAPass = 4, 2
	for pass := 0; pass < passes && err == nil && !size.isWide(); pass++ {
		p, err = g.climb(ctx, p, roundsInAPass, longStride)
	}
	return p, err
}

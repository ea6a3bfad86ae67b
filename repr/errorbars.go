package repr

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
)

// priorUncertainty works out what a fleet's priors leave out. All its matrices have the form of Ω.
type priorUncertainty struct {
	*prior.Fleet
	chosen
	plants float64
	// known is the fleet's information. A direction that no plant moved in is unknown, which here means a coefficient
	// of about 1.
	known linalg.Matrix
}

// freedom counts the independent rows of coefficients that Ω was learnt from.
func (d priorUncertainty) freedom() float64 { return (d.plants - 1) * d.Noise().Outputs }

// isConfined reports whether validation has found the plants to lie within Φ. A rank that was given proves nothing.
func (d priorUncertainty) isConfined() bool { return d.structure == LowRank && d.rankErrors != nil }

// allowForUncertainty sets the error in what was learnt, and how far the plants lie beyond each prior.
func (f *priorFields) allowForUncertainty(members moments.Fleet, whole *prior.Fleet, c chosen) {
	total, noise := members.Total(), whole.Noise()
	// The gaps between the plants' means tell nothing, since their own offsets take those up.
	known := linalg.BlockDiagonal(members.Within(), linalg.New(1, 1)).AddOuter(float64(total.Count),
		total.ZMean, total.ZMean)
	known.AddDiagonal(max(noise.Covariance.Trace()/float64(noise.Covariance.Rows), 1/prior.Vague))
	d := priorUncertainty{whole, c, float64(len(members.Plants)), known}
	learnt := whole.Prior(c.structure.shape(), c.rank)
	f.PriorError = d.priorError(learnt.Covariance)
	spread, mean := d.spread(), learnt.Mean
	if !d.isConfined() {
		mean = whole.Prior(prior.Learnt, c.rank).Mean
	}
	for i, sized := range f.Sizes {
		own := noise.Outer(mean.Clone().Add(-1, sized.Mean)).Add(1, spread)
		f.Sizes[i].Beyond = positivePart(own.AddMulT(-1, sized.Basis.Clone().ScaleCols(sized.Variances), sized.Basis))
	}
}

// priorError returns a factor of the error's covariance in a prior with some Ω. The plants' noise leaves a multiple of
// the pooled fit's error: once for the mean, and for Φ the share of the outputs that its rank takes up. The plants'
// being few leaves a share of Ω: for the mean, and for the directions of Ω itself.
func (d priorUncertainty) priorError(omega linalg.Matrix) linalg.Matrix {
	outputs := d.Noise().Outputs
	ofPooled, ofOmega := min(1, float64(d.rank)/outputs), (1+2*float64(d.rank+1)/outputs)/d.plants
	if d.structure == Nominal {
		ofPooled++
	}
	return linalg.FactorSemidefinite(linalg.FactorSemidefinite(d.known.Clone()).Inverse().Scale(ofPooled).
		Add(ofOmega, omega)).Lower()
}

// positivePart returns a factor of the positive part of a symmetric matrix, with no more columns than it needs.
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

// spread returns the structure's Ω with what it leaves out. The rank is the least that predicts about as well as any,
// so it may drop real directions. A remainder of one size hides the few that make up most of it.
func (d priorUncertainty) spread() linalg.Matrix {
	// Further on the errors are flat, and their least is by chance.
	const mostDropped = 2
	best := d.rank
	if len(d.rankErrors) > 0 {
		best = max(floats.MinIdx(d.rankErrors[:min(d.rank+mostDropped, len(d.rankErrors))])+1, d.rank)
	}
	_, directions := d.Nested(d.structure.shape())
	omega := d.Prior(d.structure.shape(), d.rank).Covariance.Clone().Add(1,
		linalg.Outer(directions.ColRange(d.rank, best)))
	if !d.isConfined() {
		// A new plant lies further out than the few that the directions were fitted to, as Student's t has it.
		omega = linalg.Wider(omega, d.beyondChance()).Scale(1 + float64(best+2)/d.freedom())
	}
	return omega.Add(1, d.unresolved(directions.ColRange(0, min(best+1, directions.Cols))))
}

// unresolved is the Ω that few plants cannot tell from none, along some directions. The likeliest Ω is often zero along
// one of them, and a plant would then be held to the mean there. It is a share of one plant's sampling error: what an
// inverse Wishart's mean has beyond the first order, which [priorUncertainty.priorError] holds.
func (d priorUncertainty) unresolved(directions linalg.Matrix) linalg.Matrix {
	basis := linalg.OrthonormalRows(directions.T())
	ratio := float64(basis.Rows+1) / d.freedom()
	share := min(ratio*ratio/max(1-ratio, 0), 1)
	return linalg.Congruence(basis, linalg.FactorSemidefinite(linalg.Congruence(basis.T(), d.known)).Inverse()).
		Scale(share * d.plants)
}

// beyondChance is the part of the unconstrained Ω that the plants' noise cannot explain. Where they are all alike, the
// spread of their own fits reaches (1 + √(directions/values))² times their sampling error.
func (d priorUncertainty) beyondChance() linalg.Matrix {
	omega := d.Prior(prior.Learnt, d.rank).Covariance
	perPlant := linalg.FactorSemidefinite(d.known.Clone().Scale(1 / d.plants))
	ratio := float64(omega.Rows) / d.freedom()
	excess := linalg.MapEigenvalues(linalg.Congruence(perPlant.Lower(), omega), func(v float64) float64 {
		return max(v-ratio-2*math.Sqrt(ratio), 0)
	})
	return linalg.Congruence(perPlant.Whitener(), excess)
}

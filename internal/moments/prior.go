package moments

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// Prior says that a plant's weights are normal about Mean, with covariance Ω = Basis·diag(Variances)·Basisᵀ between
// regressors and the noise's covariance between outputs. Its offset has OffsetVariance besides.
type Prior struct {
	Mean linalg.Matrix `json:"mean"`
	// Basis is square and orthogonal as the fleet gives it.
	Basis linalg.Matrix `json:"basis"`
	// Variances that are zero come last.
	Variances      linalg.Vector `json:"variances"`
	OffsetVariance float64       `json:"offset_variance"`
}

// Scaled returns the prior with Ω scaled.
func (p Prior) Scaled(scale float64) Prior {
	p.Variances = slices.Clone(p.Variances)
	for i, variance := range p.Variances {
		p.Variances[i] = min(scale*variance, Vague)
	}
	return p
}

// trimmed drops the directions without variance, which only cost time. One always stays.
func (p Prior) trimmed() Prior {
	free := len(p.Variances)
	for free > 1 && p.Variances[free-1] == 0 {
		free--
	}
	p.Basis, p.Variances = p.Basis.ColRange(0, free), p.Variances[:free]
	return p
}

// reduce moves to the coordinates in which the prior is a plain ridge about zero.
func (p Prior) reduce(room *linalg.Room, m Moments) Moments {
	return m.residual(room, p.Mean).project(room, p.Basis)
}

// ridge fits reduced moments.
func (p Prior) ridge(room *linalg.Room, reduced Moments) Regression {
	return reduced.ridgeIn(room, p.Variances, p.OffsetVariance)
}

// expand turns a fit of reduced moments into weights, with the offset on the constant.
func (p Prior) expand(fit Regression) linalg.Matrix {
	weights := p.Mean.Clone().AddMul(1, p.Basis, fit.Weights)
	floats.Add(weights.Row(weights.Rows-1), fit.Offset)
	return weights
}

// Fit returns the posterior mean of the weights.
func (p Prior) Fit(m Moments) linalg.Matrix {
	room := linalg.TakeRoom()
	defer room.Release()
	p = p.trimmed()
	return p.expand(p.ridge(room, p.reduce(room, m.withoutYY())))
}

// posteriorFactor returns P such that P·Pᵀ takes the place of Ω after the fit.
func (p Prior) posteriorFactor(reduced Moments, fit Regression) linalg.Matrix {
	constant := p.Basis.Rows - 1
	effect := p.Basis.Clone()
	floats.AddScaled(effect.Row(constant), -fit.offsetShare, reduced.ZMean)
	offset := linalg.New(p.Basis.Rows, 1)
	offset.Set(constant, 0, math.Sqrt(fit.offsetShare/float64(reduced.Count)))
	return linalg.Beside(fit.precision.Whiten(effect.T()).T(), offset)
}

// freedomUsed returns how many of the pairs' degrees of freedom a fit used.
func (p Prior) freedomUsed(fit Regression) float64 {
	used := fit.offsetShare
	for i, posterior := range fit.precision.Inverse().Diag() {
		used += max(0, 1-posterior/max(p.Variances[i], 1/Flat))
	}
	return used
}

// SizedPrior is the prior that served best for fits on a number of pairs.
type SizedPrior struct {
	Samples int `json:"samples"`
	Prior
	// Setting is what the prior came from, so that it can be learnt again.
	Setting prior.Setting `json:"setting,omitzero"`
	// Error is the typical mean square error of such fits on other pairs, or 0 if unknown.
	Error float64 `json:"held_out_mean_square"`
	// Margin is what a plant of this size must gain by leaving the prior, to be clear of the gains that misled the
	// fleet's own plants.
	Margin float64 `json:"guard_margin"`
	// IsTried says that the fleet had logs of this size to measure the Margin on.
	IsTried bool `json:"margin_tried,omitzero"`
	// Beyond is a factor, in the form of Ω's, of how much further the plants lie from Mean than Ω says. It may be empty.
	// A prior that is too tight can predict best, but its error bars must be the fleet's.
	Beyond linalg.Matrix `json:"beyond,omitzero"`
}

// Nearest returns the prior whose size is closest, by ratio.
func Nearest(priors []SizedPrior, samples int) SizedPrior { return priors[nearest(priors, samples)] }

// PriorOf converts a fleet's prior to this form.
func PriorOf(normal prior.Normal) Prior {
	variances, vectors := linalg.EigenSym(normal.Covariance.Clone())
	for i, v := range variances {
		if v < float64(len(variances))*linalg.Epsilon*variances[0] {
			variances[i] = 0
		}
	}
	return Prior{Mean: normal.Mean, Basis: vectors.T(), Variances: variances}
}

func nearest(priors []SizedPrior, samples int) int {
	return linalg.NearestInSize(linalg.Indices(len(priors)), samples, func(i int) int { return priors[i].Samples })
}

// Factor returns a factor of Ω.
func (p Prior) Factor() linalg.Matrix {
	deviations := make([]float64, len(p.Variances))
	for i, variance := range p.Variances {
		deviations[i] = math.Sqrt(variance)
	}
	return p.Basis.Clone().ScaleCols(deviations)
}

// surprise is the mean square error of predicting each pair from the pairs before it, less what the fit's own
// uncertainty then explains. Unlike the residuals, it shows a misfit however few the pairs are.
func (p Prior) surprise(reduced Moments, fit Regression) float64 {
	squares := reduced.Errors(fit).Trace()
	for i, variance := range p.Variances {
		squares += linalg.Inner(fit.Weights.Row(i), fit.Weights.Row(i)) / max(variance, 1/Flat)
	}
	return squares / float64(fit.Weights.Cols*reduced.Count)
}

// excludes reports whether some gap from Mean lies far outside the fleet's gaps, given the fleet's noise.
func (p SizedPrior) excludes(gaps, noise linalg.Matrix) bool {
	for i, variance := range linalg.Outer(
		linalg.Beside(slices.DeleteFunc([]linalg.Matrix{p.Factor(), p.Beyond}, isEmpty)...)).Diag() {
		for j, gap := range gaps.Row(i) {
			if prior.IsFar(gap, variance*noise.At(j, j)) {
				return true
			}
		}
	}
	return false
}

package pem

import (
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// Fit asks a plant for its [Estimate].
type Fit struct {
	Units     structure.Units
	Objective structure.Objective
	Prior     Prior
	// Start is nil to start from the prior.
	Start []float64
	// Afresh starts from what a global search of the plant's own rows suggests, however unlike the fleet that is. If the
	// search suggests nothing, the estimate is empty.
	Afresh bool
	// Spread is the covariance of the fleet's plants about the prior's mean. Validation may have chosen a tighter prior.
	// If Spread is empty, the estimate has no Covariance.
	Spread linalg.Matrix
	// CovarianceFloor is empty, or the least covariance that the scatter of the fleet's fits allows.
	CovarianceFloor linalg.Matrix
	// Widening, if it is over 1, multiplies the part of θ's error that comes from the rows' noise.
	Widening float64
	// Bias is the error in θ that is expected of this objective, or nil. The Covariance allows for it.
	Bias []float64
	// Past stands for earlier rows of the plant.
	Past Past
}

// Estimate is one plant's fit.
type Estimate struct {
	Theta []float64
	structure.Normal
	// Unsettled says that the search ran out of steps.
	Unsettled bool
	// OwnInflation is the variance inflation in this plant, from the scatter of its gradient over time, or 0 if that is
	// unknown.
	OwnInflation float64
	// ObjectiveInflation is the Inflation of the objective that was fitted.
	ObjectiveInflation float64
	// Covariance is the covariance of θ's error, and Noise the covariance of the one-step errors.
	Covariance, Noise linalg.Matrix
}

// IsFinite reports whether the estimate has a finite covariance and noise.
func (e Estimate) IsFinite() bool {
	return e.Noise.Rows > 0 && e.Covariance.Finite() && e.Noise.Finite() && e.Variances.Finite()
}

// Fit returns the estimate with its covariance factored.
func (e Estimate) Fit() structure.Fit {
	return structure.Fit{
		Theta: e.Theta, Factor: linalg.FactorSemidefinite(e.Covariance.Clone()).Lower(), Noise: e.Noise,
		Ahead: e.Variances, Rows: e.Pairs,
	}
}

// Answer makes it an [ask.Question].
func (q Fit) Answer(plant *Plant) Estimate {
	p := bind(plant.Rows(q.Units), q.Objective)
	if p.past = q.Past; q.Afresh {
		near := q.Start
		if search, canSearch := p.Problem.(structure.Suggesting); canSearch {
			q.Start = search.Suggest(near)
		}
		if slices.Equal(q.Start, near) {
			return Estimate{}
		}
	}
	return q.at(p, p.solve(q.Prior, q.Start))
}

// at completes the estimate where a search ended.
func (q Fit) at(p *problem, s solution) Estimate {
	// The scatter of the plant's gradient gets half the weight at trustedSpans, and the information the other half.
	const trustedSpans, fewestSpans = 12.0, 4
	e := Estimate{Theta: s.theta, Unsettled: s.unsettled, ObjectiveInflation: q.Objective.Inflation}
	e.Normal = q.Past.addTo(p.Linearise(q.Objective, s.theta, true).OfRows(), s.theta)
	spans, posterior, scatter := float64(e.Spans), linalg.New(len(e.Theta), len(e.Theta)), e.Scatter
	if q.Prior.Precision.Rows > 0 {
		posterior = q.Prior.posterior(e.Information).Inverse()
	}
	scatter.Scale(spans / max(spans-1, 1))
	e.Scatter = linalg.Matrix{}
	if determined := linalg.Dot(posterior, e.Information); e.Spans >= fewestSpans && determined > 0 {
		e.OwnInflation = linalg.Dot(posterior, scatter) / determined * (q.Objective.Inflation / e.RemainingInflation)
	}
	if q.Spread.Rows == 0 {
		return e
	}
	if q.Past.Theta != nil {
		scatter.Add(e.RemainingInflation*spans/(trustedSpans+spans), q.Past.Information)
	}
	e.Covariance = q.sandwich(e.Information, posterior,
		scatter.Add(e.RemainingInflation*trustedSpans/(trustedSpans+spans), e.Information))
	// Only one step ahead is the cost a likelihood, which tells of the noise.
	noise, hasSlowNoise := q.Objective.Structure.(structure.SlowNoise)
	if hasSlowNoise && q.Objective.Leads == 1 && q.Prior.Precision.Rows > 0 && !math.IsInf(e.Cost, 1) {
		information := p.underSlowNoise(noise, q.Prior, e.Theta)
		e.Covariance = linalg.Wider(e.Covariance,
			q.sandwich(information, q.Prior.posterior(information).Inverse(), information))
	}
	if q.CovarianceFloor.Rows > 0 && e.Covariance.Finite() {
		e.Covariance = linalg.Wider(e.Covariance, q.CovarianceFloor)
	}
	if q.Bias != nil {
		e.Covariance.AddOuter(1, q.Bias, q.Bias)
	}
	// The noise covariance comes from all the pairs' errors. Where those are few, it leans on the first lead's variances.
	if errors := stacked(p.Residuals(q.Objective, e.Theta)); errors.Rows > 0 && e.Variances.Rows > 0 {
		e.Noise = linalg.Gram(errors).Add(structure.FleetPairs, linalg.Diagonal(e.Variances.Row(0)))
		e.Noise.Scale(1 / float64(errors.Rows+structure.FleetPairs))
	}
	return e
}

// sandwich returns the covariance P·B·P, which holds for correlated errors, plus the prior's error wherever the rows do
// not overrule the prior.
func (q Fit) sandwich(information, posterior, gradient linalg.Matrix) linalg.Matrix {
	// P is huge where the rows say nothing, and only a product of factors then stays positive in spite of rounding.
	spread := linalg.Outer(linalg.Mul(posterior, linalg.FactorSemidefinite(gradient.Clone()).Lower()).
		Scale(max(q.Widening, 1)))
	inherited := linalg.Identity(posterior.Rows).AddMul(-1, posterior, information)
	return spread.Add(1, linalg.Outer(linalg.Mul(inherited, linalg.FactorSemidefinite(q.Spread.Clone()).Lower())))
}

func stacked(residuals []structure.Residuals) linalg.Matrix {
	var all []linalg.Matrix
	for _, r := range residuals {
		all = append(all, r.Errors)
	}
	if all == nil {
		return linalg.Matrix{}
	}
	return linalg.Stacked(all...)
}

// Likeliest fits from the start and again from what the rows suggest, and returns the better, since either may end in a
// local minimum.
func (q Fit) Likeliest(p *Plant) Estimate {
	cost := func(e Estimate) float64 { return e.Cost + q.Prior.Cost(e.Theta) }
	best := q.Answer(p)
	q.Start, q.Afresh = best.Theta, true
	if own := q.Answer(p); own.Theta != nil && cost(own) < cost(best) {
		return own
	}
	return best
}

// Runs reports whether there is a θ, and its simulations did not overflow.
func (e Estimate) Runs() bool {
	return e.Theta != nil && math.Abs(e.Cost) < math.MaxFloat64 && e.Variances.Finite()
}

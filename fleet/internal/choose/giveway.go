package choose

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// fit leans on the fleet as far as a plant's rows allow: under the method's prior, or else under one that is only as
// tight as the fleet is, or else alone, which it then reports. It also returns the θ that the rows give by themselves.
func (m Method) fit(plant *pem.Plant, units structure.Units, outputs int,
	earlier Earlier) (_ pem.Estimate, ownTheta []float64, isAlone bool) {
	const valuesPerParameter = 5
	q := pem.Fit{Units: units, Objective: m.Objective, Prior: m.Prior.GivingWay(m.Spread), Spread: m.Spread,
		Jitter: m.Jitter, Bias: m.Bias}
	// Where a model tells the noise from the response, held-out errors past its error bars say that there is more noise
	// than it has.
	if !m.Objective.Structure.Facts().Regression {
		q.Widening = max(m.Excess, m.SlowExcess)
	}
	if earlier.Apart {
		fit := q.Likeliest(plant)
		return fit, fit.Theta, false
	}
	// A plant with a past has been set against its fleet before.
	q.Past, q.Start = earlier.Past, earlier.Theta
	fit := q.Answer(plant)
	if m.Shape == prior.Alone || earlier.Theta != nil || plant.Pairs*outputs < valuesPerParameter*len(fit.Theta) {
		return fit, fit.Theta, false
	}
	own := m.ownFit(plant, q, fit)
	if fit = bestOf(plant, q, fit, own); refutes(own, fit) {
		loose := pem.Prior{
			Mean: m.Prior.Mean, Precision: linalg.FactorSemidefinite(m.Spread.Clone()).Inverse().Scale(own.Inflation),
		}
		q.Prior, q.Start = loose.GivingWay(m.Spread), fit.Theta
		if fit = bestOf(plant, q, q.Answer(plant), own); refutes(own, fit) {
			return own, own.Theta, true
		}
	}
	if m.Objective.Structure.Facts().Physical {
		fit = allowingFor(fit, own)
	}
	return fit, own.Theta, false
}

// ownFit has no prior. It starts from the fit under the fleet's, and from a search of the rows, since either may lie in
// a wrong valley. A fit that is far from the fleet may have bent its lags and its noise to make up for a gain that it
// could not reach, so the search then starts from the fleet's mean too.
func (m Method) ownFit(plant *pem.Plant, q pem.Fit, underFleet pem.Estimate) pem.Estimate {
	q.Prior, q.Start = pem.Vague(len(underFleet.Theta)), underFleet.Theta
	best, starts := q.Answer(plant), [][]float64{underFleet.Theta}
	if m.isFarFrom(underFleet.Theta) {
		starts = append(starts, m.Prior.Mean)
	}
	for _, start := range starts {
		q.Start, q.Afresh = start, true
		if own := q.Answer(plant); own.IsFinite() && (own.Cost < best.Cost || !best.IsFinite()) {
			best = own
		}
	}
	return best
}

// bestOf returns the likelier of a fit under some prior, and one that starts from the plant's own.
// The other may be right all the same.
func bestOf(plant *pem.Plant, q pem.Fit, fit, own pem.Estimate) pem.Estimate {
	// A prior costs a fit up to a half for each parameter. With well under that to gain, there is no other valley.
	if q.Prior.Precision.Rows == 0 || !own.IsFinite() || fit.Cost-own.Cost < own.Inflation*float64(len(own.Theta))/4 {
		return fit
	}
	q.Start = own.Theta
	other := q.Answer(plant)
	if other.IsFinite() && !(fit.IsFinite() && fit.Cost+q.Prior.Cost(fit.Theta) <= other.Cost+q.Prior.Cost(other.Theta)) {
		return other
	}
	return fit
}

// refutes is [prefers] at 0.1%, on rows that are discounted by the most that the fleet or their own errors ask.
func refutes(own, fit pem.Estimate) bool {
	return prefers(own, fit, max(own.Discount, own.OwnInflation), 0.001)
}

// isFarFrom reports whether some parameter of the plant itself, and not of its noise, lies far outside the fleet's.
func (m Method) isFarFrom(theta []float64) bool {
	for _, row := range m.Objective.Structure.Facts().Shared {
		for _, i := range row {
			if m.Shape != prior.Alone && math.Abs(theta[i]-m.Prior.Mean[i]) > prior.FarOff*math.Sqrt(m.Spread.At(i, i)) {
				return true
			}
		}
	}
	return false
}

// lacksFriction reports whether a plant's rows refute its structure for one with friction, which the fleet's could not
// show.
func (m Method) lacksFriction(plant *pem.Plant, units structure.Units, theta []float64) bool {
	s, isExtensible := m.Objective.Structure.(structure.Extensible)
	if !isExtensible {
		return false
	}
	var fits []pem.Estimate
	for _, own := range s.Extended(plant.Rows(units), theta) {
		size := len(own.Facts().Centre)
		objective := structure.Objective{Structure: own, Leads: 1, Inflation: 1}
		fits = append(fits, pem.Fit{
			Units: units, Objective: objective, Prior: pem.Vague(size), Spread: linalg.Identity(size),
		}.Likeliest(plant))
	}
	return fits != nil && slices.ContainsFunc(fits[1:], func(richer pem.Estimate) bool { return refutes(richer, fits[0]) })
}

// prefers is a likelihood-ratio test of some size, on rows of which so many count as one.
func prefers(own, fit pem.Estimate, discount, size float64) bool {
	gap := 2 * (fit.Cost - own.Cost) / own.Inflation * own.Discount / discount
	return own.IsFinite() && !(fit.IsFinite() && gap < distuv.ChiSquared{K: float64(len(own.Theta))}.Quantile(1-size))
}

// allowingFor returns a fit whose 95% interval reaches the plant's own, if a test at 5% prefers that. The rows may show
// a far longer dead time than the fleet's, too faintly to overrule it, and the curvature at the fit knows nothing of
// that valley.
func allowingFor(fit, own pem.Estimate) pem.Estimate {
	// A doubt costs only stiffness, so it goes by the memory in the plant's own errors, though its fleet's may have more.
	if prefers(own, fit, max(cmp.Or(own.OwnInflation, own.Discount), 1), 0.05) {
		gap := floats.SubTo(make([]float64, len(own.Theta)), own.Theta, fit.Theta)
		fit.Covariance.AddOuter(1/(traits.Confidence*traits.Confidence), gap, gap)
	}
	return fit
}

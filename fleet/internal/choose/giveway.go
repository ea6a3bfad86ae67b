package choose

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// question asks for a fit by the method.
func (m Method) question(units structure.Units) pem.Fit {
	q := pem.Fit{
		Units: units, Objective: m.Objective, Prior: m.Prior, Spread: m.Spread, CovarianceFloor: m.CovarianceFloor,
		Bias: m.Bias,
	}
	// With a noise model, held-out errors past the error bars mean that there is more noise than was fitted.
	if !m.Objective.Structure.Facts().Regression {
		q.Widening = max(m.ErrorRatio, m.SlowErrorRatio)
	}
	return q
}

// fit fits a plant, and widens its error bars to reach any rival fit.
func (m Method) fit(plant *pem.Plant, units structure.Units, earlier Earlier) (l checkedFit) {
	if earlier.Apart || earlier.Theta == nil {
		l = m.fitGivingWay(plant, m.question(units))
	} else {
		l = m.extend(plant, m.question(units), earlier.Past)
	}
	if q := m.question(units); l.fit.IsFinite() {
		q.Prior, q.Past = l.prior, l.past
		l.fit.Covariance = q.OverDeadTimes(plant, l.fit)
	}
	if l.fit.IsFinite() && l.rival.IsFinite() {
		l.fit.Covariance = reaching(l.fit, l.rival.Theta, l.rival.Covariance)
	}
	if l.fit.IsFinite() {
		l.fit.Covariance = m.reachingHalves(plant, units, l)
	}
	return l
}

// reaching returns a fit's covariance, widened to reach a rival's θ and covariance.
func reaching(fit pem.Estimate, theta []float64, covariance linalg.Matrix) linalg.Matrix {
	gap := column(slices.Clone(theta)).Add(-1, column(fit.Theta))
	return prior.Allowing(fit.Covariance, covariance, linalg.Outer(gap))
}

// ownFit fits a plant with no prior, and gives no covariance. It starts from the fit under the fleet's prior, and from
// a search of the rows, since either may end in a local minimum. A fit that is far from the fleet may have bent its
// lags and noise to make up for a gain that it could not reach, so the search then starts from the fleet's mean too.
func (m Method) ownFit(plant *pem.Plant, q pem.Fit, underFleet pem.Estimate) pem.Estimate {
	q.Prior, q.Spread, q.Start = pem.Vague(len(underFleet.Theta)), linalg.Matrix{}, underFleet.Theta
	best, starts := q.Answer(plant), [][]float64{underFleet.Theta}
	if m.isFarFrom(underFleet.Theta) {
		starts = append(starts, m.Prior.Mean)
	}
	for _, start := range starts {
		q.Start, q.Afresh = start, true
		if own := q.Answer(plant); own.Runs() && (own.Cost < best.Cost || !best.Runs()) {
			best = own
		}
	}
	return best
}

// refutes reports whether a plant's own fit rejects another by a likelihood-ratio test at 0.1%. The rows are discounted
// by the larger of the fleet's inflation and their own.
func refutes(own, fit pem.Estimate) bool {
	const size = 0.001
	gap := 2 * (fit.Cost - own.Cost) / own.RemainingInflation * own.ObjectiveInflation /
		max(own.ObjectiveInflation, own.OwnInflation)
	return own.Runs() && !(fit.Runs() && gap < distuv.ChiSquared{K: float64(len(own.Theta))}.Quantile(1-size))
}

// isFarFrom reports whether some parameter of the plant itself, and not of its noise, lies far outside the fleet's.
func (m Method) isFarFrom(theta []float64) bool {
	for _, row := range m.Objective.Structure.Facts().Shared {
		for _, i := range row {
			if m.Shape != prior.Alone && prior.IsFar(theta[i]-m.Prior.Mean[i], m.Spread.At(i, i)) {
				return true
			}
		}
	}
	return false
}

// lacksFriction reports whether a plant's rows reject its structure for one with friction, which the fleet's rows could
// not show.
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
			Units: units, Objective: objective, Prior: pem.Vague(size),
		}.Likeliest(plant))
	}
	return fits != nil && slices.ContainsFunc(fits[1:], func(richer pem.Estimate) bool { return refutes(richer, fits[0]) })
}

// checkedFit is a plant's fit with as much of its fleet's prior as its rows allow.
type checkedFit struct {
	// fit is under the prior. own has no prior, unless the rows are too few for that.
	prior    pem.Prior
	fit, own pem.Estimate
	// past is what both take of any earlier rows.
	past pem.Past
	// rival is empty, or a fit that the rows do not rule out: with a departure if fit has none, or else without one.
	rival pem.Estimate
	// isBorneOut says that the fit is under a fleet's prior, which did not have to give way.
	isAlone, isBorneOut bool
}

// known returns the precision that θ has without the plant's new rows. It is empty for a pooled model.
func (l checkedFit) known() linalg.Matrix {
	if l.past.Theta == nil || l.prior.Precision.Rows == 0 {
		return l.prior.Precision
	}
	return l.past.Information.Clone().Add(1, l.prior.Precision)
}

// giveWay takes a fit under a wider prior than the fleet's.
func (l *checkedFit) giveWay(wider pem.Prior, fit, rival pem.Estimate) {
	l.prior, l.fit, l.rival, l.isBorneOut = wider, fit, rival, false
}

// fitGivingWay fits under the method's prior. If the rows reject that, it fits under the fleet's real spread plus the
// plant's departure from it, and if they reject that too, alone.
func (m Method) fitGivingWay(plant *pem.Plant, q pem.Fit) checkedFit {
	const valuesPerParameter = 5
	if m.Shape == prior.Alone {
		fit := q.Likeliest(plant)
		return checkedFit{prior: q.Prior, fit: fit, own: fit, past: q.Past}
	}
	fit := q.Answer(plant)
	l := checkedFit{prior: q.Prior, fit: fit, own: fit, past: q.Past, isBorneOut: true}
	// A plant with a past has been set against its fleet before.
	values := (plant.Pairs + q.Past.Pairs) * plant.Outputs()
	if q.Past.Theta == nil && values >= valuesPerParameter*len(fit.Theta) {
		l.own = m.ownFit(plant, q, fit)
	}
	if !l.own.Runs() {
		return l
	}
	l.fit = likelier(plant, q, fit, l.own)
	if d := m.departure(l.own, values); d.Added.Cols > 0 || refutes(l.own, l.fit) {
		l.consider(plant, m.widened(q, d.Added, l.fit), d)
	}
	if l.isAlone = refutes(l.own, l.fit); l.isAlone {
		q.Prior, q.Start = pem.Vague(len(fit.Theta)), l.own.Theta
		l.giveWay(q.Prior, q.Answer(plant), pem.Estimate{})
	}
	return l
}

// departure returns how far a fit to so many values lies outside the fleet's spread.
func (m Method) departure(e pem.Estimate, values int) prior.Departure {
	room := linalg.TakeRoom()
	defer room.Release()
	atMean := e.Past().Times(e.ObjectiveInflation / e.RemainingInflation / ownInflation(e)).At(m.Prior.Mean)
	equations := equationsOf(atMean, m.Prior.Mean)
	// The fit's own errors are taken for the noise.
	equations.Pairs = max(int(float64(values)/ownInflation(e)), 1)
	equations.Squares = column([]float64{float64(equations.Pairs) + 2*max(atMean.Cost, 0)})
	return prior.Depart(room, equations, linalg.FactorSemidefinite(m.Spread.Clone()).Lower())
}

// widened returns a question that goes on from a fit, under the fleet's spread plus added·addedᵀ.
func (m Method) widened(q pem.Fit, added linalg.Matrix, from pem.Estimate) pem.Fit {
	spread := linalg.Outer(added).Add(1, m.Spread)
	q.Prior.Precision = linalg.FactorSemidefinite(spread.Clone()).Inverse().Scale(from.RemainingInflation)
	if q.Start = from.Theta; q.Spread.Rows > 0 {
		q.Spread = spread
	}
	return q
}

// likelier returns the better of a fit under some prior and one that starts from the plant's own fit.
func likelier(plant *pem.Plant, q pem.Fit, fit, own pem.Estimate) pem.Estimate {
	// A prior costs a fit up to a half for each parameter. With well under that to gain, there is no other minimum.
	if q.Prior.Precision.Rows == 0 || fit.Cost-own.Cost < own.RemainingInflation*float64(len(own.Theta))/4 {
		return fit
	}
	q.Start = own.Theta
	other := q.Answer(plant)
	if other.Runs() && !(fit.Runs() && fit.Cost+q.Prior.Cost(fit.Theta) <= other.Cost+q.Prior.Cost(other.Theta)) {
		return other
	}
	return fit
}

// ownInflation is the variance inflation in a plant's own errors, though its fleet's may be larger.
func ownInflation(e pem.Estimate) float64 {
	return max(cmp.Or(e.OwnInflation, e.ObjectiveInflation), 1)
}

// consider fits under the prior that a departure gives, and takes that fit if the rows bear it out.
func (l *checkedFit) consider(plant *pem.Plant, wide pem.Fit, d prior.Departure) {
	if l.rival = likelier(plant, wide, wide.Answer(plant), l.own); !l.rival.Runs() {
		return
	}
	// The departure was found on the parabola about the plant's own fit, which may overstate it by far.
	gain := (l.prior.NegLogEvidence(l.fit) - wide.Prior.NegLogEvidence(l.rival)) * l.own.ObjectiveInflation
	d.Gain = min(d.Gain*ownInflation(l.own), gain) / max(l.own.ObjectiveInflation, l.own.OwnInflation)
	switch {
	case d.IsSure() || refutes(l.own, l.fit):
		l.giveWay(wide.Prior, l.rival, pem.Estimate{})
	case d.IsLikely() && !wide.Objective.Structure.Facts().Regression:
		// Only a model of the noise makes the likelihood worth so much trust.
		l.giveWay(wide.Prior, l.rival, l.fit)
	}
}

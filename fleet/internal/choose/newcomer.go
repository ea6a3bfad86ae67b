package choose

import (
	"context"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/prior"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/repr"
)

// Estimate is one plant's fit by a fleet's method.
type Estimate struct {
	// Method is the place of that among the fleet's.
	Method int
	Fit    structure.Fit
	// Residuals are what its errors still hold, and Unsettled says that its search ran out of steps.
	Residuals pem.Residuals
	Unsettled bool
	// Evidence has, for each input, the standard errors by which the plant's own rows show its effect, or that it has none to speak of.
	// It is nil for a regression, whose moments say as much.
	Evidence []float64
	// Stranger says that the plant's rows overruled the fleet's prior, or that it was dropped since it could not follow them.
	Stranger bool
	// PoorFit says that its errors at the last lead are over poorFitRatio times the fleet's.
	PoorFit bool
}

const (
	// strangerRatio is how many times the error of a fit alone, and of the fleet's own plants, a fit under the prior may have.
	strangerRatio = 3
	// poorFitRatio is as for a fit from moments.
	poorFitRatio = 5
)

// Fit fits plants that were read with the chosen lags. Outliers may leave the fleet's prior, as may any that lie far from it.
func (f *Fleet) Fit(ctx context.Context, layout regressor.Layout, plants []*pem.Plant, isOutlier func(plant int) bool) ([]Estimate, error) {
	estimates, err := pem.Ask(ctx, plants, func(plant int) refit {
		return refit{Fleet{Units: f.Units, Methods: f.Methods}, layout, isOutlier(plant)}
	})
	if err == nil && slices.ContainsFunc(estimates, func(e Estimate) bool { return e.Fit.Theta == nil }) {
		err = fault.Of(repr.ErrNotFinite, "a simulation overflowed; a plant that is unstable needs a shorter [Settings.Horizon]")
	}
	return estimates, err
}

// Plant returns the one that a method's fit stands for.
func (f *Fleet) Plant(layout regressor.Layout, method int, fit structure.Fit) structure.Plant {
	fit.Rows = max(fit.Rows, f.Whole().Rows)
	return f.Methods[method].Objective.Structure.Plant(layout, f.Units, fit)
}

// refit is several questions in one, so that a site is asked only once.
type refit struct {
	Fleet     Fleet
	Layout    regressor.Layout
	IsOutlier bool
}

func init() { pem.Handle[refit]() }

// Answer has no θ if the plant cannot be simulated.
func (q refit) Answer(plant *pem.Plant) (e Estimate) {
	const pairsPerParameter = 5
	f := &q.Fleet
	e.Method = f.methodFor(plant.Pairs+q.Layout.Lags, plant.Rows(f.Units).Motion())
	m := f.Methods[e.Method]
	question := pem.Fit{Units: f.Units, Objective: m.Objective, Prior: m.Prior, Spread: m.Spread, Bias: m.Bias}
	fit := question.Answer(plant)
	// A fit can stick in a wrong valley near the fleet, where only its errors show that.
	isUnlike := q.IsOutlier || m.remoteness(fit.Theta) > 1 || m.Shape != prior.Alone && m.errorRatio(fit) > strangerRatio
	if isUnlike && plant.Pairs*len(q.Layout.States) > pairsPerParameter*len(fit.Theta) {
		fit, e.Stranger = orAlone(plant, question, fit)
	}
	if !fit.IsFinite() {
		return Estimate{}
	}
	e.Stranger = e.Stranger || m.remoteness(fit.Theta) > strangerRatio
	e.Fit, e.PoorFit, e.Unsettled = fit.Fit(), m.errorRatio(fit) > poorFitRatio, fit.Unsettled
	hasNoiseModel := !m.Objective.Structure.Facts().Regression
	e.Residuals = pem.Examine{Units: f.Units, Objective: m.Objective, Theta: fit.Theta, WithMisfit: hasNoiseModel}.Answer(plant)
	if !hasNoiseModel {
		return e
	}
	own := e.Fit
	own.Factor = fit.OwnFactor()
	// No model is the whole of a machine. Where it tells the noise from the response, its flaws widen its uncertainty by their size.
	e.Fit.Misfit, e.Fit.Widening, e.Residuals.Misfit = e.Residuals.Misfit, max(m.Excess, 1), linalg.Matrix{}
	e.Fit.Factor.Scale(e.Fit.Widening)
	e.Evidence = evidenceOfInputs(f.Plant(q.Layout, e.Method, own), f.Units, len(q.Layout.Inputs), plant.Pairs)
	// Under feedback with no excitation, a covariance rests on the shape of the noise model alone.
	for input := range e.Evidence {
		if pem.IsPureFeedback(plant.Rows(f.Units), input) {
			e.Evidence[input] = 0
		}
	}
	return e
}

// evidenceOfInputs looks from the slowest motion that so many pairs can show to nearly the fastest, and at the logs' mean.
func evidenceOfInputs(plant structure.Plant, units structure.Units, inputs, pairs int) []float64 {
	// An effect is slight if the input's spread moves no output by more than this share of its own.
	const frequencies, fastest, slight = 8, 2.0, 0.3
	columns := len(plant.StateSpace().OutputOffset) + inputs + plant.StateSpace().Bd.Cols
	if tangent, _ := plant.Tangent(units.Centre[:columns], units.Scale[:columns]); tangent != nil {
		plant = tangent
	}
	evidence, idle := make([]float64, inputs), make([]float64, inputs)
	angles := floats.LogSpan(make([]float64, frequencies), 1/float64(pairs), fastest)
	for input := range evidence {
		responses, _ := plant.Response(input, angles) // A response that cannot be worked out is no evidence.
		widest := math.NaN()
		for output, response := range responses {
			for k, gain := range response.Gains {
				if deviations := cmplx.Abs(gain) / response.Deviations[k]; deviations > evidence[input] {
					evidence[input] = deviations
				}
				if own := response.Deviations[k] * units.Scale[len(responses)+input] / units.Scale[output]; output+k == 0 || !(own <= widest) {
					widest = own
				}
			}
		}
		idle[input] = slight / widest
	}
	// That an input does next to nothing is knowledge only beside another that does something.
	if slices.ContainsFunc(evidence, func(deviations float64) bool { return deviations >= structure.LeastEffect }) {
		for input, bound := range idle {
			if bound > evidence[input] {
				evidence[input] = bound
			}
		}
	}
	return evidence
}

// errorRatio is that of a fit's RMS error at its last lead to the fleet's, or 0 if that is unknown.
func (m Method) errorRatio(fit pem.Estimate) float64 {
	usual := m.Objective.Variances
	last := min(fit.Variances.Rows, usual.Rows) - 1
	if last < 0 {
		return 0
	}
	return math.Sqrt(floats.Sum(fit.Variances.Row(last)) / floats.Sum(usual.Row(last)))
}

// remoteness is a θ's distance from the fleet, over the most that chance gives. Within the fleet's spread, the squared distance is χ².
func (m Method) remoteness(theta []float64) float64 {
	const clearDeviations = 4
	if m.Shape == prior.Alone {
		return 0
	}
	freedom := float64(len(theta))
	squared := 2 * pem.Prior{Mean: m.Prior.Mean, Precision: linalg.FactorSemidefinite(m.Spread.Clone()).Inverse()}.Cost(theta)
	return math.Sqrt(squared / (freedom + clearDeviations*math.Sqrt(2*freedom)))
}

// orAlone returns the fit under the fleet's prior, unless one alone is far better, which it then reports.
func orAlone(plant *pem.Plant, q pem.Fit, fit pem.Estimate) (pem.Estimate, bool) {
	usual := q.Objective.Variances
	q.Prior, q.Objective.Variances, q.Afresh = pem.Vague(len(fit.Theta)), linalg.Matrix{}, true
	alone := q.Answer(plant)
	// Either the structure's own guess or the fit under the prior may lie in a wrong valley.
	q.Start, q.Afresh = fit.Theta, false
	if other := q.Answer(plant); other.Cost < alone.Cost {
		alone = other
	}
	if min(usual.Rows, fit.Variances.Rows, alone.Variances.Rows) == 0 {
		return fit, false
	}
	last := min(fit.Variances.Rows, usual.Rows) - 1
	allowed := strangerRatio * strangerRatio * max(floats.Sum(alone.Variances.Row(last)), floats.Sum(usual.Row(last)))
	if floats.Sum(fit.Variances.Row(last)) > allowed {
		return alone, true
	}
	// The prior stays, but the plant may as well be what its own rows say.
	gap := floats.SubTo(make([]float64, len(fit.Theta)), alone.Theta, fit.Theta)
	fit.Covariance.AddOuter(1, gap, gap)
	return fit, false
}

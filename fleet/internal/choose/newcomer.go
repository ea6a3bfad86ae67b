package choose

import (
	"cmp"
	"context"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/validation"
	"github.com/kindred/kindred/repr"
)

// Estimate is one plant's fit by a fleet's method.
type Estimate struct {
	// Method is an index into the fleet's Methods.
	Method int
	Fit    structure.Fit
	// Residuals has the correlations in the fit's errors, and Unsettled says that its search ran out of steps.
	Residuals pem.Residuals
	Unsettled bool
	// Evidence has, for each input, by how many standard errors the plant's own rows show its effect, or show that it has
	// none to speak of. It is nil for a regression, whose moments say as much.
	Evidence []float64
	// ConfoundedInputs is the result of [pem.ConfoundedInputs].
	ConfoundedInputs []bool
	// Load is 0, or the kept pair at which an unlogged load seems to arrive. RivalLoads has the pair for each of the
	// fit's Rivals.
	Load       int
	RivalLoads []int
	// Stranger says that the plant's rows overruled the fleet's prior, or that the prior was dropped.
	Stranger bool
	// MayBeUnchanged says, of rows that were fitted apart from earlier ones, that they do not reject the earlier fit.
	MayBeUnchanged bool
	// PoorFit says that the errors at the last lead are over [validation.PoorFit] times the fleet's.
	PoorFit bool
	// LacksFriction says that the rows show friction, and the structure has none.
	LacksFriction bool
	// Block is the result of [pem.Plant.Block]. Unless that is 0, LongestLag is the result of [longestLag].
	Block      int
	LongestLag float64
	Simulation structure.SimulationCheck
	// Past is what a later update needs of these rows and any earlier ones.
	Past pem.Past
}

// Fit fits plants that were read with the chosen lags.
func (f *Fleet) Fit(ctx context.Context, layout regressor.Layout, plants []*pem.Plant,
	earlier func(plant int) Earlier) ([]Estimate, error) {
	estimates, err := ask.Each(ctx, plants, func(plant int) refit {
		return refit{Fleet{Units: f.Units, Methods: f.Methods}, layout, earlier(plant)}
	})
	if err == nil && slices.ContainsFunc(estimates, func(e Estimate) bool { return e.Fit.Theta == nil }) {
		err = fault.Of(repr.ErrNotFinite,
			"a simulation overflowed; a plant that is unstable needs a shorter [Settings.Horizon]")
	}
	return estimates, err
}

// Plant converts a fit by one of the methods to the units of the logs.
func (f *Fleet) Plant(layout regressor.Layout, method int, fit structure.Fit) structure.Plant {
	fit.Rows, fit.Tested = max(fit.Rows, f.Whole().Rows), higher(fit.Tested, f.Tested)
	return f.Methods[method].Objective.Structure.Plant(layout, f.Units, fit)
}

// refit is several questions in one, so that a site is asked only once.
type refit struct {
	Fleet   Fleet
	Layout  regressor.Layout
	Earlier Earlier
}

func init() { ask.Handle[refit]() }

// Answer returns an estimate with no θ if the plant cannot be simulated.
func (q refit) Answer(plant *pem.Plant) (e Estimate) {
	f := cmp.Or(q.Fleet.withInputLoads(plant, q.Layout, q.Earlier), &q.Fleet)
	var rivals []loadFit
	if !q.Earlier.Quick {
		var found loadFit
		found, rivals = f.findLoad(plant, q.Layout)
		e.Load, plant = found.at, plant.WithLoad(found.at)
	}
	var m Method
	e.Method, m = q.Earlier.method(f, plant, q.Layout)
	l := m.fit(plant, f.Units, q.Earlier)
	fit := l.fit
	if !fit.IsFinite() {
		return Estimate{}
	}
	fit.Covariance = q.Earlier.inherited(l)
	// Earlier rows rule out another response, and so does a fleet that bears the fit out and is far from it.
	rivals = slices.DeleteFunc(rivals, func(rival loadFit) bool {
		return q.Earlier.Pairs > 0 || l.isBorneOut && m.isFarFrom(rival.Theta)
	})
	thetas := q.Earlier.Fit.Rivals
	for _, rival := range rivals {
		thetas = linalg.Shaped(thetas.Rows+1, len(rival.Theta), append(thetas.Data, rival.Theta...))
		fit.Covariance, e.RivalLoads = reaching(fit, rival.Theta, fit.Covariance), append(e.RivalLoads, rival.at)
	}
	e.Stranger, e.Past = l.isAlone || m.isFarFrom(fit.Theta), q.Earlier.after(fit)
	e.MayBeUnchanged = q.Earlier.Apart && m.allowsNoChange(plant, f.Units, fit)
	e.Fit, e.PoorFit, e.Unsettled = fit.Fit(), m.overFleetError(fit) > validation.PoorFit, fit.Unsettled
	e.Fit.InputLoads = f != &q.Fleet
	if hold := max(m.Objective.Structure.Facts().Hold, q.Earlier.Fit.Hold); hold > f.Chosen().Facts().Hold {
		e.Fit.Hold = hold
	}
	if q.Earlier.Pairs > 0 {
		e.Fit.Theta = f.Methods[e.Method].atLatestLevel(plant, f.Units, fit.Theta)
	}
	e.Simulation = structure.CheckSimulation(f.Plant(q.Layout, e.Method, e.Fit), q.Layout, plant.Stretches())
	hasNoiseModel := !m.Objective.Structure.Facts().Regression
	e.Residuals = pem.Examine{
		Units: f.Units, Objective: m.Objective, Theta: fit.Theta, WithModelError: hasNoiseModel,
	}.Answer(plant)
	if !hasNoiseModel {
		return e
	}
	e.LacksFriction = m.lacksFriction(plant, f.Units, fit.Theta)
	plantOf := func(fit structure.Fit) structure.Plant { return f.Plant(q.Layout, e.Method, fit) }
	excitation := e.Residuals.Excitation(plant.Rows(f.Units), fit, q.Earlier.Theta, func(theta []float64) structure.Plant {
		return plantOf(structure.Fit{
			Theta: theta, Factor: linalg.New(len(theta), 0), Noise: fit.Noise, InputLoads: e.Fit.InputLoads,
		})
	})
	e.Fit.Factor = excitation.Widened(e.Fit.Factor, l.known())
	before, after, own := e.Fit, e.Fit, e.Fit
	own.Theta = l.own.Theta
	known := linalg.FactorSemidefinite(m.Spread.Clone()).Inverse()
	if m.Shape == prior.Alone || l.isAlone {
		known = pem.Vague(len(fit.Theta)).Precision
	}
	before.Factor = linalg.FactorSemidefinite(known.Clone()).Whitener().T()
	after.Factor = linalg.FactorSemidefinite(known.Clone().Add(1, fit.Information)).Whitener().T()
	after.Factor = excitation.Widened(after.Factor, known)
	// No model is exact. With a noise model, what the residuals show it to miss is added to its uncertainty.
	// Rows that show less of it than earlier ones did may only be quieter.
	e.Fit.ModelError, e.Residuals.ModelError = e.Residuals.ModelError, structure.ModelError{}
	if earlier := q.Earlier.Fit.ModelError; earlier.Weights.MaxAbs() > e.Fit.ModelError.Weights.MaxAbs() {
		e.Fit.ModelError = earlier
	}
	e.Fit.Widening, e.Fit.Rivals = max(m.ErrorRatio, 1), thetas
	// A start from rest is a step that holding the input would not take away, and earlier rows have shown the effect.
	isShown := func(input int) bool {
		return e.Residuals.FromRest || q.Earlier.Pairs > 0 || q.Earlier.Apart ||
			plant.ShowsEffect(input, f.Units, m.Objective, own.Theta, plantOf(own))
	}
	e.Evidence = evidenceOfInputs(plantOf(before), plantOf(after), plantOf(own), f.Units,
		len(q.Layout.Inputs), plant.Pairs, isShown)
	e.Fit.Tested = higher(e.Residuals.Tested(plant.Rows(f.Units), plantOf(e.Fit)), q.Earlier.Fit.Tested)
	e.Fit.MissedGains = structure.MissedGains(plantOf(e.Fit), q.Layout, plant.Stretches(), plant.Hold())
	if earlier := q.Earlier.Fit.MissedGains; earlier.MaxAbs() > e.Fit.MissedGains.MaxAbs() {
		e.Fit.MissedGains = earlier
	}
	if e.Block = plant.Block(); e.Block > 0 {
		e.LongestLag = longestLag(plantOf(e.Fit))
	}
	if len(q.Layout.Inputs) > 1 {
		_, delays := plantOf(e.Fit).Undelayed()
		e.ConfoundedInputs = pem.ConfoundedInputs(plant.Rows(f.Units), delays)
	}
	// Under feedback with no excitation, a covariance rests on the shape of the noise model alone. With no step at all, it
	// rests on what the input is thought to have done before the log.
	for input := range e.Evidence {
		if rows := plant.Rows(f.Units); pem.IsPureFeedback(rows, input) ||
			pem.IsConstant(rows, input, e.Residuals.FromRest) {
			e.Evidence[input] = 0
		}
	}
	return e
}

// evidenceOfInputs measures the precision that the rows add to each input's response. Before and after are the plant
// with its uncertainty before and after the rows, and own is its fit with no prior, which bounds each effect. The
// frequencies run from the slowest that so many pairs can show to nearly the fastest.
func evidenceOfInputs(before, after, own structure.Plant, units structure.Units, inputs, pairs int,
	isShown func(input int) bool) []float64 {
	// An effect is slight if the input's spread moves no output by more than this share of the output's spread.
	const frequencies, fastest, slight = 8, 2.0, 0.3
	evidence, idle := make([]float64, inputs), make([]float64, inputs)
	angles := floats.LogSpan(make([]float64, frequencies), 1/float64(pairs), fastest)
	for input := range evidence {
		// A response that cannot be worked out is no evidence.
		mixes := structure.FromInput(input, inputs, len(after.StateSpace().OutputOffset), frequencies)
		known, _ := before.Response(angles, mixes)
		responses, _ := after.Response(angles, mixes)
		seen, _ := own.Response(angles, mixes)
		widest, isExpected := math.NaN(), false
		for output, response := range responses[:min(len(responses), len(known), len(seen))] {
			for k, gain := range response {
				added := 1/gain.Variance - 1/known[output][k].Variance
				deviations := min(cmplx.Abs(gain.Value), cmplx.Abs(seen[output][k].Value)) * math.Sqrt(added)
				if deviations > evidence[input] {
					evidence[input] = deviations
				}
				isExpected = isExpected || cmplx.Abs(gain.Value) > structure.LeastEffect*math.Sqrt(known[output][k].Variance)
				if own := math.Sqrt(gain.Variance) * units.Scale[len(responses)+input] / units.Scale[output]; output+k == 0 ||
					!(own <= widest) {
					widest = own
				}
			}
		}
		// An effect that the fleet foretold was not found by a search.
		if idle[input] = slight / widest; evidence[input] >= structure.LeastEffect && !isExpected && !isShown(input) {
			evidence[input] = 0
		}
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

// longestLag returns a plant's longest time constant in rows, apart from any integrator.
func longestLag(plant structure.Plant) (lag float64) {
	undelayed, _ := plant.Undelayed()
	for _, pole := range linalg.Eigenvalues(linalg.From(undelayed.A)) {
		if !plant.Integrates(pole, 0) {
			lag = max(lag, -1/math.Log(cmplx.Abs(pole)))
		}
	}
	return lag
}

// overFleetError is a fit's RMS error at its last lead over the fleet's, or 0 if that is unknown.
func (m Method) overFleetError(fit pem.Estimate) float64 {
	usual := m.Objective.Variances
	last := min(fit.Variances.Rows, usual.Rows) - 1
	if last < 0 {
		return 0
	}
	return math.Sqrt(floats.Sum(fit.Variances.Row(last)) / floats.Sum(usual.Row(last)))
}

// methodOf returns the method for a plant's rows and so many earlier pairs, with its index.
func (f *Fleet) methodOf(plant *pem.Plant, layout regressor.Layout, earlier int) (int, Method) {
	place := f.methodFor(earlier+plant.Pairs+layout.Lags, plant.Rows(f.Units).Motion())
	return place, f.Methods[place].on(plant)
}

// on adapts the method to a plant whose sensors may be slow, and whose rows may have been cut at a load.
func (m Method) on(plant *pem.Plant) Method {
	if s, isHoldable := m.Objective.Structure.(structure.Holdable); isHoldable {
		m.Objective.Structure = s.Held(plant.Hold())
	}
	if plant.Load() > 0 {
		return m.loaded()
	}
	return m
}

// loaded returns the method with room for a load in each stretch's level, if its structure has such levels.
func (m Method) loaded() Method {
	if s, isLoadable := m.Objective.Structure.(structure.Loadable); isLoadable {
		m.Objective.Structure = s.Loaded()
	}
	return m
}

// Solve returns a plant's θ and equations under the prior of the method for its rows, in a structure like the chosen
// one.
func (f *Fleet) Solve(plant *pem.Plant, layout regressor.Layout, s structure.Structure, earlier Earlier) pem.Past {
	_, m := f.methodOf(plant, layout, earlier.Pairs)
	m.Objective.Structure = s
	return earlier.after(pem.Fit{
		Units: f.Units, Objective: m.Objective, Prior: m.Prior, Past: earlier.Past, Start: earlier.Theta,
	}.Answer(plant))
}

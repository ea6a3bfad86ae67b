package choose

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// appraise adds to an estimate with a noise model what its rows show of each input, and what they leave open.
func (q refit) appraise(e *Estimate, f *Fleet, m Method, l checkedFit, plant *pem.Plant) {
	fit, rows := l.fit, plant.Rows(f.Units)
	e.LacksFriction = m.lacksFriction(plant, f.Units, fit.Theta)
	plantOf := func(fit structure.Fit) structure.Plant { return f.Plant(q.Layout, e.Method, fit) }
	excitation := e.Residuals.Excitation(rows, fit, q.Earlier.Theta, func(theta []float64) structure.Plant {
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
	e.Fit.Widening = max(m.ErrorRatio, 1)
	// A start from rest is a step that holding the input would not take away, and earlier rows have shown the effect.
	isShown := func(input int) bool {
		return e.Residuals.FromRest || q.Earlier.Pairs > 0 || q.Earlier.Apart ||
			plant.ShowsEffect(input, f.Units, m.Objective, own.Theta, plantOf(own))
	}
	e.Evidence = evidenceOfInputs(plantOf(before), plantOf(after), plantOf(own), f.Units,
		len(q.Layout.Inputs), plant.Pairs, isShown)
	e.Fit.Tested = higher(e.Residuals.Tested(rows, plantOf(e.Fit)), q.Earlier.Fit.Tested)
	e.Fit.MissedGains = structure.MissedGains(plantOf(e.Fit), q.Layout, plant.Stretches(), plant.Hold())
	if earlier := q.Earlier.Fit.MissedGains; earlier.MaxAbs() > e.Fit.MissedGains.MaxAbs() {
		e.Fit.MissedGains = earlier
	}
	if e.Block = plant.Block(); e.Block > 0 {
		e.LongestLag = longestLag(plantOf(e.Fit))
	}
	if len(q.Layout.Inputs) > 1 {
		_, delays := plantOf(e.Fit).Undelayed()
		e.ConfoundedInputs = pem.ConfoundedInputs(rows, delays)
	}
	// Under feedback with no excitation, a covariance rests on the shape of the noise model alone. With no step at all, it
	// rests on what the input is thought to have done before the log.
	for input := range e.Evidence {
		if pem.IsPureFeedback(rows, input) || pem.IsConstant(rows, input, e.Residuals.FromRest) {
			e.Evidence[input] = 0
		}
	}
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

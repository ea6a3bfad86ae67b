package choose

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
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
	if hasNoiseModel {
		q.appraise(&e, f, m, l, plant)
		// These come last, since they would blur the evidence for each input.
		e.Fit.Rivals = thetas
	}
	return e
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

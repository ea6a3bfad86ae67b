// Package horizon fits lagged models for predictions many steps ahead, or for simulation. It learns a prior on each
// plant's coefficients from that same error, and chooses every setting by leaving plants out and scoring at the horizon.
//
// No way of fitting wins everywhere, so a one-step fit and the pooled model are always among the candidates.
// Nothing here depends on the plants' names or order.
package horizon

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/hidden"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/errand"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/innovations"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/multistep"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/repr"
)

// Fleet is what a fleet says of a newcomer, for one horizon. The model file holds it.
type Fleet struct {
	Units multistep.Units `json:"units"`
	// Methods are in ascending order of rows, and then of motion.
	Methods []Method `json:"methods"`
	// WarmUp is how many rows set a hidden state before each test.
	WarmUp int `json:"warm_up,omitzero"`
	// Horizon is the one that they were judged at, which the model keeps.
	Horizon int `json:"-"`
	// LinearError is the last method's Error with no terms, if there are some.
	LinearError float64 `json:"-"`
}

// Method is the way of fitting that served best from some number of rows.
type Method struct {
	Rows int `json:"rows"`
	// LeastMotion is 0 for logs in which the outputs hardly move. Those tell less of a plant, and have a method of their own.
	LeastMotion float64             `json:"least_motion"`
	Objective   multistep.Objective `json:"objective"`
	Shape       Shape               `json:"shape"`
	Prior       multistep.Prior     `json:"prior"`
	// Shrinking is how many pairs' worth of the prior draws a degree's products toward zero.
	Shrinking float64 `json:"shrinking,omitzero"`
	// Spread and Bias are those of [multistep.Fit].
	Spread linalg.Matrix `json:"spread"`
	Bias   linalg.Vector `json:"bias"`
	// Error is the typical one at the horizon of plants that were left out, in the columns' standard deviations.
	// OneStepError is that of the best one-step fit with these lags, and PooledError that of the pooled one, or 0 with no fleet.
	Error        float64 `json:"error"`
	OneStepError float64 `json:"one_step_error"`
	PooledError  float64 `json:"pooled_error"`
	// Excess is their RMS error over what their error bars allowed.
	Excess float64 `json:"excess"`
}

// Lags returns those that were chosen.
func (f *Fleet) Lags() int { return f.Methods[0].Objective.Lags }

// Form returns that of the method for whole logs, or nil for a lagged model.
func (f *Fleet) Form() *innovations.Form { return f.Methods[len(f.Methods)-1].Objective.Form }

// Standardised returns a θ with each entry over its spread in the fleet, if there is one.
func (f *Fleet) Standardised(theta []float64) []float64 {
	theta = slices.Clone(theta)
	for i, variance := range f.Methods[len(f.Methods)-1].Spread.Diag() {
		theta[i] /= cmp.Or(math.Sqrt(variance), 1)
	}
	return theta
}

// methodFor returns, of those whose number of rows is nearest by ratio, the one for so much motion.
func (f *Fleet) methodFor(rows int, motion float64) Method {
	distance := func(m Method) float64 { return math.Abs(math.Log(float64(m.Rows) / float64(rows))) }
	nearest := slices.MinFunc(f.Methods, func(a, b Method) int { return cmp.Compare(distance(a), distance(b)) })
	for _, m := range f.Methods {
		if m.Rows == nearest.Rows && m.LeastMotion <= motion {
			nearest = m
		}
	}
	return nearest
}

// Check returns an error unless the parts agree with one another and with a layout.
func (f *Fleet) Check(layout regressor.Layout) error {
	outputs, columns := len(layout.States), len(layout.Columns())+len(layout.Terms)
	isBroken := func(m Method) bool {
		o, p := m.Objective, outputs*(layout.Width()+1)
		if (o.Form == nil) != (f.Form() == nil) {
			return true
		} else if o.Form != nil {
			p = len(o.Form.Free)
			if o.Form.Check() != nil || f.WarmUp < 1 || o.Form.Outputs != outputs || o.Form.Drives != layout.Drives() ||
				o.Lags != 1 ||
				o.Form.Order != f.Form().Order || p != len(f.Form().Free) {
				return true
			}
		}
		isSquare := func(m linalg.Matrix) bool { return m.Rows == p && m.Cols == p && m.Finite() }
		return m.Rows < 1 || o.Lags != layout.Lags || o.Leads < 1 || o.Leads > mostLeads || !(o.Overstatement > 0) ||
			o.Variances.Rows > 0 && (o.Variances.Cols != outputs || slices.Min(o.Variances.Data) < 0) ||
			len(m.Prior.Mean) != p || len(m.Bias) != p || m.Prior.Precision.Rows > 0 && !isSquare(m.Prior.Precision) ||
			!isSquare(m.Spread) ||
			m.Prior.Precision.Rows > 0 && !(slices.Min(m.Prior.Precision.Diag()) > 0) || slices.Min(m.Spread.Diag()) < 0
	}
	if len(f.Units.Centre) != columns || len(f.Units.Scale) != columns || !(slices.Min(f.Units.Scale) > 0) ||
		len(f.Methods) == 0 || slices.ContainsFunc(f.Methods, isBroken) {
		return errors.New("the parts of horizon_prior do not agree")
	}
	return nil
}

// Estimate is one plant's fit, in the units of its logs.
type Estimate struct {
	// Fit is empty for a model with hidden states, and Hidden is nil for any other.
	Fit    lagged.Fit
	Hidden *hidden.Fit
	// Leftover is what the errors of that still hold, and Unsettled says that its search ran out of steps.
	Leftover  multistep.Leftover
	Unsettled bool
	Method    Method
	// Stranger says that the plant's rows overruled the fleet's prior, or that it was dropped since it could not follow them.
	Stranger bool
	// PoorFit says that its errors at the last lead are over poorFitRatio times the fleet's.
	PoorFit bool
}

// strangerRatio is how many times the error of a fit alone, and of the fleet's own plants, a fit under the prior may have.
const strangerRatio = 3

// poorFitRatio is as for a one-step fit.
const poorFitRatio = 5

// Fit fits plants that have the chosen lags. Only those that lie far from the fleet, or that a
// one-step fit found unlike it, may leave its prior.
func (f *Fleet) Fit(ctx context.Context, layout regressor.Layout, plants []*multistep.Plant, unlike []bool) ([]Estimate, error) {
	pose := func(i int) refit { return refit{f, layout, unlike[i]} }
	if courier, indices := multistep.Whereabouts(plants); courier != nil {
		return errand.Send[Estimate](ctx, courier, indices, pose)
	}
	return parallel.Map(ctx, len(plants), func(i int) (Estimate, error) { return pose(i).answer(ctx, plants[i]) })
}

// refit is several questions in one, so that a site is asked only once.
type refit struct {
	Fleet  *Fleet
	Layout regressor.Layout
	Unlike bool
}

func (q refit) answer(ctx context.Context, plant *multistep.Plant) (Estimate, error) {
	return q.Fleet.fit(ctx, q.Layout, plant, q.Unlike)
}

// NewDesk returns one that answers all that this package asks of a plant.
func NewDesk() errand.Desk[*multistep.Plant] {
	desk := multistep.NewDesk()
	errand.Take(desk, refit.answer)
	return desk
}

func ask[Answer any](ctx context.Context, plant *multistep.Plant, q multistep.Question[Answer]) (Answer, error) {
	answers, err := multistep.Ask(ctx, []*multistep.Plant{plant}, func(int) multistep.Question[Answer] { return q })
	return answers[0], err
}

func (f *Fleet) fit(ctx context.Context, layout regressor.Layout, plant *multistep.Plant, unlike bool) (e Estimate, _ error) {
	motion, err := ask(ctx, plant, multistep.Motion{Units: f.Units})
	if err != nil {
		return e, err
	}
	m := f.methodFor(plant.Pairs+layout.Lags, motion)
	q := multistep.Fit{Units: f.Units, Objective: m.Objective, Prior: m.Prior, Spread: m.Spread, Bias: m.Bias}
	fit, err := ask(ctx, plant, q)
	if err != nil {
		return e, err
	}
	// A fit with hidden states can stick in a wrong valley near the fleet, where only its errors show that.
	unlike = unlike || m.remoteness(fit.Theta) > 1 || m.Objective.Form != nil && m.Shape != Alone && m.errorRatio(fit) > strangerRatio
	if unlike && plant.Pairs*len(layout.States) > pairsPerParameter*len(fit.Theta) {
		if fit, e.Stranger, err = orAlone(ctx, plant, q, fit); err != nil {
			return e, err
		}
	}
	e.Stranger = e.Stranger || m.Objective.Form != nil && m.remoteness(fit.Theta) > strangerRatio
	if !fit.Covariance.Finite() || !fit.Noise.Finite() || !fit.Variances.Finite() {
		return e, fault.Of(repr.ErrNotFinite, "a simulation overflowed; a plant that is unstable needs a shorter [Settings.Horizon]")
	}
	e.Method, e.PoorFit, e.Unsettled = m, m.errorRatio(fit) > poorFitRatio, fit.Unsettled
	if m.Objective.Form == nil {
		e.Fit = f.restore(layout, fit)
		return e, nil
	}
	e.Hidden = &hidden.Fit{Units: f.Units, Layout: layout, Fit: innovations.Fit{
		Form: m.Objective.Form, Theta: fit.Theta, Factor: linalg.FactorSemidefinite(fit.Covariance).Lower(), Noise: fit.Noise,
		Ahead: fit.Variances,
	}}
	e.Leftover, err = ask(ctx, plant, multistep.Residuals{Units: f.Units, Objective: m.Objective, Theta: fit.Theta})
	return e, err
}

// errorRatio is that of a fit's RMS error at its last lead to the fleet's, or 0 if that is unknown.
func (m Method) errorRatio(fit multistep.Estimate) float64 {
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
	freedom := float64(len(theta))
	if m.Shape == Alone {
		return 0
	}
	squared := 2 * multistep.Prior{Mean: m.Prior.Mean, Precision: inverse(m.Spread)}.Cost(theta)
	return math.Sqrt(squared / (freedom + clearDeviations*math.Sqrt(2*freedom)))
}

// orAlone returns the fit under the fleet's prior, unless one alone is far better.
func orAlone(ctx context.Context, plant *multistep.Plant, q multistep.Fit, fit multistep.Estimate) (multistep.Estimate, bool, error) {
	usual := q.Objective.Variances
	q.Prior, q.Objective.Variances = multistep.Vague(len(fit.Theta)), linalg.Matrix{}
	alone, err := ask(ctx, plant, q)
	if err == nil && q.Objective.Form != nil {
		// Either the fleet's centre or the fit under its prior may lie in a wrong valley.
		q.Start = fit.Theta
		var other multistep.Estimate
		if other, err = ask(ctx, plant, q); other.Cost < alone.Cost {
			alone = other
		}
	}
	if err != nil || min(usual.Rows, fit.Variances.Rows, alone.Variances.Rows) == 0 {
		return fit, false, err
	}
	last := min(fit.Variances.Rows, usual.Rows) - 1
	allowed := strangerRatio * strangerRatio * max(floats.Sum(alone.Variances.Row(last)), floats.Sum(usual.Row(last)))
	if floats.Sum(fit.Variances.Row(last)) <= allowed {
		// The prior stays, but the plant may as well be what its own rows say.
		gap := floats.SubTo(make([]float64, len(fit.Theta)), alone.Theta, fit.Theta)
		fit.Covariance.AddOuter(1, gap, gap)
		return fit, false, nil
	}
	return alone, true, nil
}

func (f *Fleet) restore(layout regressor.Layout, e multistep.Estimate) lagged.Fit {
	n, d := len(layout.States), layout.Width()
	whole, scale := linalg.Shaped(n, d+1, f.Units.Restore(layout, linalg.Shaped(len(e.Theta), 1, e.Theta)).Data), f.Units.Scale[:n]
	fit := lagged.Fit{
		Layout: layout, M: whole.ColRange(0, d).Clone(), Offset: whole.Col(d), Noise: e.Noise.ScaleBoth(scale, scale),
		Joint: f.Units.Restore(layout, linalg.FactorSemidefinite(e.Covariance).Lower()),
		Ahead: e.Variances.ScaleCols(scale).ScaleCols(scale),
	}
	floats.Add(fit.Offset, f.Units.Centre[:n])
	// The Kronecker form is exact for one output, and the mean of the outputs' own otherwise.
	shared := linalg.New(d+1, d+1)
	for output := range n {
		shared.Add(1/(float64(n)*fit.Noise.At(output, output)), linalg.Outer(fit.Joint.RowRange(output*(d+1), (output+1)*(d+1))))
	}
	fit.Posterior = linalg.FactorSemidefinite(shared).Lower()
	return fit
}

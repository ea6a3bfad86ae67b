package fleet

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/internal/fault"
)

// LQRSettings for [LQR].
type LQRSettings struct {
	// Plant may be empty if the model has just one.
	Plant string
	// Q weighs the measured states, and R the inputs. By default each is diagonal, with one
	// over the channel's variance in the fleet's logs, so that units do not matter.
	Q, R mat.Matrix
	// Setpoint holds columns, by name or glob, at values. The others take those of the
	// equilibrium nearest the logs' mean.
	Setpoint map[string]float64
	// RequireStable turns any doubt into [ErrNotVouched]. Force gives a gain in spite of [ErrUnidentifiable].
	RequireStable, Force bool
}

// Gain is the regulator u = −K z + Offset, where z is the stacked state of [Plant].
type Gain struct {
	K      *mat.Dense
	Offset []float64
	// Setpoint is the equilibrium that it holds, with a value for every column.
	Setpoint map[string]float64
	Q, R     *mat.SymDense
	// Vouched says that the plant is identifiable, its residuals are white, the setpoint is near its logs, the
	// loop survives the memory that the lags leave out with a margin, and Stability is at least 0.99.
	// Otherwise there are Doubts: sentences whose wording may change.
	Vouched bool
	Doubts  []string
	// Stability is the probability that the loop is stable, over the fit's uncertainty. It is nil where error bars do not hold.
	Stability *float64
}

// Design is a gain, and what it does to the fitted plant.
type Design struct {
	Plant string
	Gain
	// Poles are the closed loop's, and Margins have an entry per input.
	Poles   []control.Pole
	Margins []control.Margin
	// SettlesWithin is how far from the setpoint each state may settle, in 95% of the fit's
	// uncertainty, since the gain has no integral action. It is nil unless the gain is vouched for, and
	// nil for a Setpoint on a model with lags, whose steady-state gain has a bias that no error bar shows.
	SettlesWithin []float64
	// Model is the given one with the gain in its plant.
	Model *Model
}

// LQR designs the regulator for one of a model's plants. Disturbances are not its to move.
func LQR(model *Model, settings LQRSettings) (*Design, error) {
	if err := model.Expect(datasets.Identification); err != nil {
		return nil, err
	}
	designed := *model
	designed.Plants = slices.Clone(model.Plants)
	plant, err := designed.Plant(settings.Plant)
	if err != nil {
		return nil, err
	}
	if len(model.Inputs) == 0 {
		return nil, fault.Of(datasets.ErrColumn, "the model has no inputs for a gain to set; fit it again with [Settings.Inputs]")
	}
	if err := plant.checkIdentifiable(settings.Force); err != nil {
		return nil, err
	}
	target := model.forDesign(plant)
	g, err := target.LQR(settings.Q, settings.R, settings.Setpoint)
	if err != nil {
		return nil, err
	}
	if len(g.Doubts) > 0 && settings.RequireStable {
		return nil, fmt.Errorf("%w: %s", ErrNotVouched, strings.Join(g.Doubts, "; and "))
	}
	d := &Design{Plant: plant.Name, Gain: gainOf(g, model.All()), Poles: g.Poles, Margins: g.Margins, Model: &designed}
	if d.Vouched && (model.Lags == 1 || len(settings.Setpoint) == 0) {
		d.SettlesWithin = target.SettlesWithin(g)
	}
	plant.Gain = &d.Gain
	return d, nil
}

func gainOf(g *design.Regulator, columns []string) Gain {
	gain := Gain{
		K: g.K.Dense(), Offset: g.Offset, Setpoint: map[string]float64{}, Q: g.Q.Sym(), R: g.R.Sym(),
		Vouched: len(g.Doubts) == 0, Doubts: g.Doubts, Stability: g.Stability,
	}
	for i, name := range columns {
		gain.Setpoint[name] = g.Point[i]
	}
	return gain
}

func (m *Model) forDesign(p *Plant) design.Plant {
	fit := p.fit(m.Layout)
	spreads, _ := m.Prior.Spreads()
	return design.Plant{
		Name: p.Name, Fit: fit, Dt: m.Dt, Mean: fit.Layout.Latest(p.OperatingPoint), Spreads: fit.Layout.Latest(spreads),
		Unmodelled: m.unmodelled, Doubts: p.Doubts(),
	}
}

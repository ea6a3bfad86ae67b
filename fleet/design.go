package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
)

// Gain is the controller u = −K z + Offset. For a lagged model with no integral action, z is the stacked state of
// [Plant]. Otherwise it ends in states of the controller's own, and [Model.Policy] names them all.
type Gain struct {
	K      *mat.Dense
	Offset []float64
	// Setpoint is the equilibrium that it holds, with a value for every column.
	Setpoint map[string]float64
	// Q and R are nil for a PID.
	Q, R *mat.SymDense
	// Vouched says that the plant is identifiable, its residuals pass their tests, the setpoint is near its logs, the
	// loop survives what the model leaves out with a margin, Stability is at least 0.99, and its peak sensitivity holds
	// across the plant's uncertainty. Otherwise there are Doubts: sentences whose wording may change.
	Vouched bool
	Doubts  []string
	// Stability is the probability that the loop is stable, over the fit's uncertainty. It is nil where error bars do not
	// hold. With hidden states it is the probability that a normal error stays within the loop's distance from
	// instability, and a vouched gain needs 0.997.
	Stability *float64
	// Controlled names the measured columns whose setpoints can change at run time.
	Controlled []string
	// Tuning is nil unless [PID] made the gain. Files and the commands' JSON call it pid.
	Tuning *Tuning

	// law is nil unless the controller has states of its own. It holds only what the fields above do not.
	law *law.Law
}

// Design is a controller, and what it does to the fitted plant.
type Design struct {
	Plant string
	Gain
	// Poles are the closed loop's. Unless it is unstable, Margins and PeakSensitivities have an entry per input. The
	// latter are the peaks of |1/(1 + L)|.
	Poles             []control.Pole
	Margins           []control.Margin
	PeakSensitivities []float64
	// Steps have an entry per Controlled column, unless the loop is too slow for them to be found.
	Steps []SetpointStep
	// SettlesWithin is how far from the setpoint each state may settle, in 95% of the fit's uncertainty, under a gain with
	// no observer and no integral action. It is nil unless the gain is vouched for, and nil for a Setpoint on a model
	// with lags, whose steady-state gain has a bias that no error bar shows.
	SettlesWithin []float64
	// Load is how a PID's output answers a step of 1 in a load at its input.
	Load *LoadStep
	// Feedforward is how far a PID moves its input at once for a unit of each disturbance.
	Feedforward []float64
	// Ignored names the disturbances that an LQR does not read, since the logs do not show which way they act.
	Ignored []string
	// Tuned is nil unless [PIDSettings.Gains] were given. It is then the loop that tuning gives.
	Tuned *Design
	// Gentler is the share of its integral gain that a PID gave up, since the logs leave the plant unsure.
	// Dearer is the factor by which an LQR's default R rose for that reason, or 0.
	Gentler, Dearer float64
	// Test is nil unless the logs' noise is what made the loop gentler, or kept it from being vouched for.
	Test *Test
	// Law names the entries of z.
	Law *ControlLaw
	// Model is a copy of the given model, with the gain in its plant.
	Model *Model
}

// Test is a further test that would improve a design, once the plant is fitted again on all its logs. The Input steps
// from Low to High and back, within the range that was logged, and any loop that keeps the plant stable stays on.
type Test struct {
	Input string  `json:"input"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Steps int     `json:"steps"`
	// Hold is how long each step lasts: in seconds, or in samples if the sample time is unknown.
	Hold float64 `json:"hold"`
}

// LoadStep is how far a load moves an output: at the Peak, in the end, and as the integral over time of its distance
// from that end.
type LoadStep struct {
	Peak          float64 `json:"peak"`
	Final         float64 `json:"final"`
	AbsoluteError float64 `json:"absolute_error"`
}

// SetpointStep is how a column follows a unit step of its setpoint, within the actuators' limits.
type SetpointStep struct {
	control.StepInfo
	// Bandwidth is in radians a second, or a sample if the sample time is unknown.
	Bandwidth float64
	// PeakInputs has each input's furthest move.
	PeakInputs []float64
}

// design runs a method on one of the plants, and puts the controller in a copy of the model.
func (m *Model) design(name string, setpoint map[string]float64, force, requireStable bool,
	method func(design.Plant) (*design.Regulator, error)) (*Design, error) {
	if err := m.Expect(datasets.Identification); err != nil {
		return nil, err
	}
	designed := *m
	designed.Plants = slices.Clone(m.Plants)
	plant, err := designed.Plant(name)
	if err != nil {
		return nil, err
	}
	if len(m.Inputs) == 0 {
		return nil, fault.Of(datasets.ErrColumn,
			"the model has no inputs for a gain to set; fit it again with [Settings.Inputs]")
	}
	if err := plant.checkIdentifiable(force); err != nil {
		return nil, err
	}
	near, err := m.forDesign(plant).Linearized(setpoint)
	if err != nil {
		return nil, err
	}
	g, err := method(near)
	if err != nil {
		return nil, err
	}
	if len(g.Doubts) > 0 && requireStable {
		return nil, fmt.Errorf("%w: %s", ErrNotVouched, strings.Join(g.Doubts, "; and "))
	}
	d := designOf(&designed, plant.Name, m.gainOf(g), g)
	if t := near.Advise(g, plant.commands(), method); t != nil {
		d.Test = &Test{m.Inputs[t.Input], t.Low, t.High, t.Steps, float64(t.Hold) * cmp.Or(m.Dt, 1)}
	}
	plant.Gain = &d.Gain
	d.Law = designed.controlLawOf(plant, m.Limits)
	return d, nil
}

func designOf(m *Model, plant string, gain Gain, g *design.Regulator) *Design {
	d := &Design{
		Plant: plant, Gain: gain, Poles: g.Poles, Margins: g.Margins, PeakSensitivities: g.Sensitivities,
		Gentler: g.Gentler, Dearer: g.RFactor, Ignored: linalg.Picked(m.Disturbances, g.Ignored), Model: m,
	}
	for _, step := range g.Steps {
		d.Steps = append(d.Steps, SetpointStep(step))
	}
	if g.Tuning != nil && g.Margins != nil {
		d.Load = &LoadStep{g.Load.Peak, g.Load.Final, g.Load.AbsoluteError * cmp.Or(m.Dt, 1)}
	}
	if g.Tuning != nil {
		d.Feedforward = slices.Clone(g.Feed.Row(g.Tuning.Input)[:g.Disturbances])
	}
	return d
}

func (m *Model) gainOf(g *design.Regulator) Gain {
	gain := Gain{
		K: g.K.Dense(), Offset: g.Offset, Setpoint: map[string]float64{}, Q: g.Q.Sym(), R: g.R.Sym(),
		Vouched: len(g.Doubts) == 0, Doubts: g.Doubts, Stability: g.Stability,
		Controlled: linalg.Picked(m.States, g.Controlled),
	}
	for i, name := range m.All() {
		gain.Setpoint[name] = g.Point[i]
	}
	if len(g.Own) > 0 || g.Tuning != nil {
		gain.law = g.Law
	}
	if g.Tuning != nil {
		gain.Tuning = new(m.tuningOf(*g.Tuning))
	}
	return gain
}

func (m *Model) forDesign(p *Plant) design.Plant {
	layout := p.layoutIn(m.Layout)
	spreads, _ := m.Prior.Spreads()
	return design.Plant{
		Name: p.Name, Fit: m.fitOf(p), Layout: layout, Dt: m.Dt, Mean: layout.Latest(p.OperatingPoint),
		Spreads: layout.Latest(spreads),
		Doubts:  p.Doubts(), DelaySlack: p.delaySlack,
	}
}

func (p *Plant) checkIdentifiable(force bool) error {
	if p.Has(Unidentifiable) && !force {
		return fault.Of(ErrUnidentifiable, "plant %q is unidentifiable: %s; [LQRSettings.Force] gives a gain all the same",
			p.Name, p.Details[Unidentifiable])
	}
	return nil
}

// LoopSystems are a plant and its controller, with u = −K(z) y.
type LoopSystems struct {
	Plant, Controller control.System
	// Outputs and Inputs name the plant's columns.
	Outputs, Inputs []string
	// Tracking is from the setpoints to their columns, and then to the inputs. It is zero if there are none.
	Tracking control.System
}

// DesignOf returns the figures of the gain that one of the model's plants holds, and its loop.
func (m *Model) DesignOf(p *Plant) (*Design, LoopSystems, error) {
	if !m.suits(p) || p.Gain == nil {
		return nil, LoopSystems{}, fault.Of(ErrNoGain, "the plant has no gain, or is not the model's")
	} else if err := m.plantFault(p); err != nil {
		return nil, LoopSystems{}, fault.Of(ErrModel, "plant %q: %v", p.Name, err)
	}
	near, g := m.closing(p, p)
	err := near.Measure(g)
	if err != nil {
		return nil, LoopSystems{}, err
	}
	loop := LoopSystems{Plant: m.System(p), Controller: m.Controller(p), Outputs: m.States, Inputs: m.Inputs}
	if len(g.Controlled) > 0 {
		loop.Tracking, err = near.Tracking(g.Law)
	}
	d := designOf(m, p.Name, *p.Gain, g)
	d.Law = m.controlLawOf(p, m.Limits)
	return d, loop, err
}

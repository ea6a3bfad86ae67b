package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/repr"
)

// Policy runs a gain step by step: u = −K z + Offset, held to the limits. It keeps
// the history in z itself, so it is not safe for concurrent use.
type Policy struct {
	datasets.Columns
	// History names the entries of z, which are the columns of K.
	History []datasets.Regressor
	K       *mat.Dense
	Offset  []float64
	// Limits has an entry per input. Rest holds the inputs that are taken to have been applied before the first step.
	Limits []Limit
	Rest   []float64

	stack regressor.Stack
	// latest has a value per column.
	latest  []float64
	started bool
}

// PolicySettings for [Model.Policy].
type PolicySettings struct {
	// Plant may be empty if the model has just one.
	Plant string
	// Limits are by the name or glob of an input. Inputs that are not named keep the model's.
	Limits map[string]Limit
	// Force gives a gain in spite of [ErrUnidentifiable].
	Force bool
}

// Policy returns an imitated expert's gain, or the one that [LQR] put in the model, ready to run.
func (m *Model) Policy(settings PolicySettings) (*Policy, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	plant, err := m.Plant(settings.Plant)
	if err != nil {
		return nil, err
	}
	limits, err := m.limitsWith(settings.Limits)
	if plant.Gain != nil {
		err = cmp.Or(err, plant.checkIdentifiable(settings.Force))
	}
	if err != nil {
		return nil, err
	}
	stack := lagged.LayoutOf(m.Layout).NewStack()
	p := &Policy{Columns: m.Columns, History: m.Regressors()[:len(stack.Z)], stack: stack, latest: make([]float64, len(m.All()))}
	for _, limit := range limitsOf(m.Inputs, limits) {
		p.Limits = append(p.Limits, Limit(limit))
	}
	switch {
	case plant.K != nil:
		p.K, p.Offset = mat.DenseCopyOf(plant.K), slices.Clone(plant.Offset)
		p.Rest = floats.SubTo(make([]float64, len(p.Offset)), p.Offset, linalg.From(p.K).MulVec(plant.OperatingPoint))
	case plant.Gain == nil:
		return nil, fault.Of(ErrNoGain, "plant %q has no gain; design one with [LQR], and use the model that it gives", plant.Name)
	default:
		p.K, p.Offset = mat.DenseCopyOf(plant.Gain.K), slices.Clone(plant.Gain.Offset)
		for i, name := range m.Inputs {
			p.Rest = append(p.Rest, plant.Gain.Setpoint[name])
			if actuator.Limit(p.Limits[i]).Clip(p.Rest[i]) != p.Rest[i] {
				return nil, fault.Of(datasets.ErrSetting, "the setpoint needs %s=%.6g, outside its limits of %g to %g; "+
					"widen [Settings.Limits], or design for another [LQRSettings.Setpoint]",
					name, p.Rest[i], p.Limits[i].Low, p.Limits[i].High)
			}
		}
	}
	return p, nil
}

func (p *Plant) checkIdentifiable(force bool) error {
	if p.Has(Unidentifiable) && !force {
		return fault.Of(ErrUnidentifiable, "plant %q is unidentifiable: %s; [LQRSettings.Force] gives a gain all the same",
			p.Name, p.Details[Unidentifiable])
	}
	return nil
}

// Reset forgets the history. The next step takes its own measurements for the past ones too.
func (p *Policy) Reset() { p.started = false }

// Step takes this instant's measurements and returns the inputs to apply, which the next call
// overwrites. It allocates nothing, and after an error the history is unchanged.
func (p *Policy) Step(states, disturbances []float64) ([]float64, error) {
	if len(states) != len(p.States) || len(disturbances) != len(p.Disturbances) {
		return nil, fmt.Errorf("%w: %d states and %d disturbances, want %d and %d",
			repr.ErrShape, len(states), len(disturbances), len(p.States), len(p.Disturbances))
	}
	if !linalg.Shaped(1, len(states), states).Finite() || !linalg.Shaped(1, len(disturbances), disturbances).Finite() {
		return nil, fmt.Errorf("%w: a measurement is NaN or infinite", repr.ErrNotFinite)
	}
	if !p.started {
		copy(p.latest[copy(p.latest, states):], p.Rest)
		copy(p.latest[len(states)+len(p.Rest):], disturbances)
		p.stack.Fill(p.latest)
	}
	p.stack.Push(states, p.latest)
	inputs := p.latest[len(states):][:len(p.Offset)]
	for i, limit := range p.Limits {
		inputs[i] = actuator.Limit(limit).Clip(p.Offset[i] - floats.Dot(p.K.RawRowView(i), p.stack.Z))
	}
	copy(p.latest[len(states)+len(inputs):], disturbances)
	p.started = true
	return inputs, nil
}

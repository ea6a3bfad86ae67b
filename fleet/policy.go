package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

// Policy runs a controller step by step: u = −K z + Offset, plus any feedforward, held to the limits. It keeps
// z itself, so it is not safe for concurrent use. The exported C header does the same.
type Policy struct {
	datasets.Columns
	// History names the entries of z, which are the columns of K: measurements, earlier values, and any terms or states of its own.
	History []datasets.Regressor
	K       *mat.Dense
	Offset  []float64
	// Limits has an entry per input. Rest holds the inputs that are taken to have been applied before the first step.
	Limits []Limit
	Rest   []float64
	// Controlled has the measured column of each setpoint.
	Controlled []string
	// OwnStates counts the last entries of History that are states of the controller's own, and Integrals the last of those.
	OwnStates, Integrals int

	run *law.Run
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

// Policy returns an imitated expert's gain, or the controller that [LQR] or [PID] put in the model, ready to run.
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
		err = cmp.Or(err, plant.checkIdentifiable(settings.Force), m.checkNarrowing(plant, limits, settings.Force))
	}
	if err != nil {
		return nil, err
	}
	if plant.K == nil && plant.Gain == nil {
		return nil, fault.Of(ErrNoGain, "plant %q has no gain; design one with [LQR], and use the model that it gives", plant.Name)
	}
	l := m.lawOf(plant)
	p := &Policy{
		Columns: m.Columns, History: historyOf(l, m.All()), K: l.K.Dense(), Offset: slices.Clone(l.Offset),
		Rest: slices.Clone(l.Point[l.States:][:l.Inputs]), Controlled: namesAt(m.States, l.Controlled), run: l.NewRun(),
	}
	if l.Terms == nil {
		p.OwnStates, p.Integrals = len(l.Own), l.Unwind.Rows
	}
	for i, limit := range limitsOf(m.Inputs, limits) {
		p.Limits = append(p.Limits, Limit(limit))
		if plant.Gain != nil && limit.Clip(p.Rest[i]) != p.Rest[i] {
			return nil, fault.Of(datasets.ErrSetting, "the setpoint needs %s=%.6g, outside its limits of %g to %g; "+
				"widen [Settings.Limits], or design for another [LQRSettings.Setpoint]", m.Inputs[i], p.Rest[i], limit.Low, limit.High)
		}
	}
	return p, nil
}

// Reset forgets the history, and any setpoints that were given. The next step takes its own measurements for the past ones too.
func (p *Policy) Reset() { p.run.Reset() }

// Start is a Reset that takes over from the inputs in force, with no bump: the next step returns just those.
func (p *Policy) Start(states, disturbances, inputs []float64) error {
	if err := cmp.Or(p.checkReadings(states, disturbances), checkValues("inputs", inputs, len(p.Inputs))); err != nil {
		return err
	}
	p.run.TakeOver(states, disturbances, inputs)
	return nil
}

// Setpoint takes a value for each Controlled column. Until it is called they are those of the design,
// or for an expert those among its states.
func (p *Policy) Setpoint(values []float64) error {
	if err := checkValues("setpoints", values, len(p.Controlled)); err != nil {
		return err
	}
	p.run.Set(values)
	return nil
}

// Step takes this instant's measurements and returns the inputs to apply, which the next call overwrites. It allocates nothing.
// After an error the inputs are the last ones, and a reading that is not finite leaves the history unchanged.
func (p *Policy) Step(states, disturbances []float64) ([]float64, error) {
	// The caller may have changed any of these.
	k := p.K.RawMatrix()
	p.run.K, p.run.Offset, p.run.Rest = linalg.Matrix{Rows: k.Rows, Cols: k.Cols, Stride: k.Stride, Data: k.Data}, p.Offset, p.Rest
	for i, limit := range p.Limits {
		p.run.Limits[i] = actuator.Limit(limit)
	}
	if err := p.checkReadings(states, disturbances); err != nil {
		return p.run.Held(), err
	}
	inputs, ok := p.run.Step(states, disturbances)
	if !ok {
		return inputs, errTermNotFinite
	}
	return inputs, nil
}

var errTermNotFinite = fmt.Errorf("%w: a term is NaN, or beyond ±%g", repr.ErrNotFinite, law.Largest)

func (p *Policy) checkReadings(states, disturbances []float64) error {
	return cmp.Or(checkValues("states", states, len(p.States)), checkValues("disturbances", disturbances, len(p.Disturbances)))
}

func checkValues(what string, values []float64, count int) error {
	if len(values) != count {
		return fmt.Errorf("%w: %d %s, want %d", repr.ErrShape, len(values), what, count)
	}
	if !law.Usable(values) {
		return fmt.Errorf("%w: one of the %s is NaN, or beyond ±%g", repr.ErrNotFinite, what, law.Largest)
	}
	return nil
}

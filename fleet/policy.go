package fleet

import (
	"cmp"
	"fmt"

	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

// Policy runs a controller step by step. It keeps z itself, so it is not safe for concurrent use.
// The exported C header does the same.
type Policy struct {
	ControlLaw
	// Hold is the number of steps in a row for which the inputs are held while a sensor is lost, before they go to
	// Safe. It starts as 10.
	Hold int

	run *law.Run
}

// Policy returns the controller of [Model.ControlLaw], ready to run. A controller that integrates needs limits on its
// inputs, which may be infinite.
func (m *Model) Policy(settings PolicySettings) (*Policy, error) {
	c, err := m.ControlLaw(settings)
	if err != nil {
		return nil, err
	}
	plant, _ := m.Plant(settings.Plant) // The law has found it.
	if err := c.checkWindup(m, plant); err != nil {
		return nil, err
	}
	return &Policy{ControlLaw: *c, Hold: law.Hold, run: c.law.NewRun()}, nil
}

// Reset forgets the history, and any setpoints that were given.
// The next step takes its own measurements for the past ones too.
func (p *Policy) Reset() { p.run.Reset() }

// Start is a Reset that takes over from the inputs in force, with no bump: the next step returns just those.
func (p *Policy) Start(states, disturbances, inputs []float64) error {
	if err := cmp.Or(p.checkReadings(states, disturbances), checkValues("inputs", inputs, len(p.Inputs))); err != nil {
		return err
	}
	p.run.Reset()
	p.run.TakeOver(states, disturbances, inputs)
	return nil
}

// Setpoint takes a value for each Controlled column. Until it is called the setpoints are the design's, or for an
// expert the ones among its states.
func (p *Policy) Setpoint(values []float64) error {
	if err := checkValues("setpoints", values, len(p.Controlled)); err != nil {
		return err
	}
	p.run.Set(values)
	return nil
}

// Step takes this instant's measurements and returns the inputs to apply, which the next call overwrites.
// It allocates only for an error.
//
// The inputs are to be applied after an error too. A reading that is not finite, or is outside its range, leaves the
// history unchanged. For Hold such steps in a row the inputs are the last ones, with [ErrHolding]. Then they are the
// Safe ones, with [ErrSafe], and the next good reading takes over from those with no bump.
func (p *Policy) Step(states, disturbances []float64) ([]float64, error) {
	// The caller may have changed any of these.
	k := p.K.RawMatrix()
	p.run.K, p.run.Offset = linalg.Matrix{Rows: k.Rows, Cols: k.Cols, Stride: k.Stride, Data: k.Data}, p.Offset
	p.run.Rest, p.run.Safe, p.run.Hold = p.Rest, p.Safe, p.Hold
	for i, limit := range p.Limits {
		p.run.Limits[i] = actuator.Limit(limit)
	}
	cause := p.checkReadings(states, disturbances)
	if cause == nil {
		if inputs, ok := p.run.Step(states, disturbances); ok {
			return inputs, nil
		}
		cause = errTermNotFinite
	}
	inputs, isSafe := p.run.Skip()
	if isSafe {
		return inputs, fmt.Errorf("%w: %w", ErrSafe, cause)
	}
	return inputs, fmt.Errorf("%w: %w", ErrHolding, cause)
}

var errTermNotFinite = fmt.Errorf("%w: a term is NaN, or beyond ±%g", repr.ErrNotFinite, law.Largest)

func (p *Policy) checkReadings(states, disturbances []float64) error {
	return cmp.Or(checkValues("states", states, len(p.States)),
		checkValues("disturbances", disturbances, len(p.Disturbances)),
		checkRanges(p.States, states, p.Ranges), checkRanges(p.Disturbances, disturbances, p.Ranges[len(p.States):]))
}

func checkRanges(columns []string, values []float64, ranges []Limit) error {
	for i, value := range values[:min(len(values), len(columns))] {
		if value < ranges[i].Low || value > ranges[i].High {
			return fmt.Errorf("%s reads %g, outside its range of %g to %g", columns[i], value, ranges[i].Low, ranges[i].High)
		}
	}
	return nil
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

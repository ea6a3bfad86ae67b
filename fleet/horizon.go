package fleet

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

// HorizonTrial is how a fit for a horizon is made from some number of rows, and how that served plants that were
// left out. With no fleet, parts of the plant's own logs were.
// The choice was made on these errors, so they are slightly optimistic.
type HorizonTrial struct {
	Rows int `json:"rows"`
	// Quiet says that this trial is for the logs of its size in which the states hardly move. Another trial is then for
	// the rest.
	Quiet bool `json:"quiet"`
	// Method says in words what was chosen. The wording may change.
	Method string `json:"method"`
	// Error is the RMS at the horizon over each state's standard deviation in the fleet, as a geometric mean over plants.
	// OneStep is the same for the best one-step fit with the same lags, and Pooled for the pooled fit, or 0 with no
	// fleet.
	Error   float64 `json:"error"`
	OneStep float64 `json:"one_step"`
	Pooled  float64 `json:"pooled"`
}

// HorizonTrials are in ascending order of rows. A plant is fitted as in the nearest, by ratio.
// They are nil for a one-step model.
func (m *Model) HorizonTrials() (trials []HorizonTrial) {
	if m.methods == nil {
		return nil
	}
	for i, method := range m.methods.Methods {
		isQuiet := i+1 < len(m.methods.Methods) && m.methods.Methods[i+1].LeastMotion > 0
		trials = append(trials, HorizonTrial{
			method.Rows, isQuiet, method.Words(), method.Error, method.OneStepError, method.PooledError,
		})
	}
	return trials
}

func (m *Model) checkFitHorizon() error {
	switch {
	case m.Horizon == 0:
		return nil
	case m.sensors().Corrected():
		return fault.Of(datasets.ErrSetting,
			"[Settings.SensorNoise] and [Settings.Instruments] give the physical one-step model, "+
				"so they cannot go with [Settings.Horizon]")
	}
	return checkHorizon(m.Kind, m.Horizon)
}

// horizonFault checks the parts that a fit for a horizon adds to a model.
func horizonFault(m *Model) error {
	if (m.Horizon == 0) != (m.methods == nil) || m.Horizon == 1 && !m.fromOutputs {
		return fmt.Errorf("its horizon is %d, which is not what it was fitted for", m.Horizon)
	}
	if m.methods == nil {
		return nil
	}
	layout := arx.LayoutOf(m.Layout)
	if err := cmp.Or(m.checkFitHorizon(), m.methods.Check(layout)); err != nil || m.Order() > 0 {
		return err
	}
	outputs := len(m.Outputs())
	size := outputs * (layout.Width() + 1)
	for _, p := range m.Plants {
		if err := cmp.Or(hasShape("joint_posterior", p.joint.Dense(), size, size),
			hasShape("variances_ahead", p.ahead.Dense(), p.ahead.Rows, outputs)); err != nil {
			return fmt.Errorf("plant %q: %w", p.Name, err)
		}
		if p.joint.MaxAbs() == 0 || p.ahead.Rows == 0 || !(slices.Min(p.ahead.Data) > 0) {
			return fmt.Errorf("plant %q: its joint_posterior or variances_ahead claim no uncertainty", p.Name)
		}
	}
	return nil
}

// RelativeNoise is the RMS of a plant's one-step errors in its own rows, on the scale of the held-out errors.
// No prediction of that plant does better, whatever the fleet's did.
func (m *Model) RelativeNoise(p *Plant) float64 {
	_, spreads := m.Prior.Spreads()
	if m.methods != nil {
		spreads = m.methods.Units.Scale[:len(spreads)]
	}
	perSpread := linalg.Reciprocals(spreads)
	return math.Sqrt(linalg.From(p.Noise).ScaleBoth(perSpread, perSpread).Trace() / float64(len(spreads)))
}

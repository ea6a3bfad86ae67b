package fleet

import (
	"cmp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/names"
)

// ControlLaw is a controller's numbers: u = −K z + Offset, plus any feedforward, held to the limits.
// A [Policy] runs one.
type ControlLaw struct {
	datasets.Columns
	// History names the entries of z, which are the columns of K: measurements, earlier values, and any terms or states
	// of its own.
	History []datasets.Regressor
	K       *mat.Dense
	Offset  []float64
	// These have an entry per input.
	// Rest is taken to have been applied before the first step, and Safe is applied while a sensor is lost.
	Limits     []Limit
	Rest, Safe []float64
	// Ranges has an entry for each state and then each disturbance. A reading outside it counts as lost.
	Ranges []Limit
	// Controlled has the measured column of each setpoint.
	Controlled []string
	// OwnStates counts the last entries of History that are states of the controller's own, and Integrals the last of
	// those.
	OwnStates, Integrals int
	// Forced says that the gain is not vouched for. Cautions are the sentences that must travel with it.
	Forced   bool
	Cautions []string

	law *law.Law
	// given has the limits that the fit or the settings state, infinite ones too.
	given map[string]Limit
}

// PolicySettings for [Model.Policy], [Model.ControlLaw] and [Model.CHeader].
type PolicySettings struct {
	// Plant may be empty if the model has just one.
	Plant string
	// Limits are as in [Settings]. Columns that are not named keep the model's.
	Limits map[string]Limit
	// Safe has, by the name or glob of an input, where it goes when a sensor is lost.
	// The default is the value nearest zero in its limits.
	Safe map[string]float64
	// Force gives a gain in spite of [ErrNotVouched] and [ErrUnidentifiable].
	Force bool
}

// ControlLaw returns an imitated expert's gain, or the controller that [LQR] or [PID] put in the model. It judges a
// designed controller again, as [Model.Reviewed] does, and refuses one that is not vouched for. It also refuses an
// expert's gain that is likely wrong, as when its actions saturate at limits that were not stated.
func (m *Model) ControlLaw(settings PolicySettings) (*ControlLaw, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	saved, err := m.Plant(settings.Plant)
	if err != nil {
		return nil, err
	}
	plant := *saved
	if plant.K == nil && plant.Gain == nil {
		return nil, fault.Of(ErrNoGain,
			"plant %q has no gain; design one with [PID] or [LQR], and use the model that it gives", plant.Name)
	}
	limits, err := m.limitsWith(settings.Limits)
	if err := cmp.Or(err, m.review(&plant)); err != nil {
		return nil, err
	}
	c := m.controlLawOf(&plant, limits)
	if plant.Gain != nil {
		err = cmp.Or(plant.checkIdentifiable(settings.Force), plant.checkVouched(settings.Force),
			m.checkNarrowing(&plant, limits, settings.Force), m.checkSetpointWithin(plant.Gain, limits))
	} else {
		err = plant.checkVouched(settings.Force)
	}
	if err := cmp.Or(err, c.addSafe(settings.Safe)); err != nil {
		return nil, err
	}
	return c, nil
}

func (m *Model) controlLawOf(p *Plant, limits map[string]Limit) *ControlLaw {
	l := m.lawOf(p)
	if p.Gain != nil {
		l.Holding = m.forDesign(p).Holding(l)
	}
	c := &ControlLaw{
		Columns: m.Columns, History: historyOf(l, m.All()), K: l.K.Dense(), Offset: slices.Clone(l.Offset),
		Rest: slices.Clone(l.Point[l.States:][:l.Inputs]), Controlled: linalg.Picked(m.States, l.Controlled),
		Cautions: p.Cautions(), law: l, given: limits,
	}
	_, c.Forced = p.gainDoubts()
	if l.Terms == nil {
		c.OwnStates, c.Integrals = len(l.Own), l.Unwind.Rows
	}
	for _, limit := range limitsOf(m.Inputs, limits) {
		c.Limits, c.Safe = append(c.Limits, Limit(limit)), append(c.Safe, limit.Clip(0))
	}
	for _, limit := range limitsOf(slices.Concat(m.States, m.Disturbances), limits) {
		c.Ranges = append(c.Ranges, Limit(limit))
	}
	return c
}

func (p *Plant) checkVouched(force bool) error {
	doubts, isDoubted := p.gainDoubts()
	if !isDoubted || force {
		return nil
	}
	return fault.Of(ErrNotVouched,
		"the gain of %q is not vouched for: %s. [PolicySettings.Force] gives it all the same, marked so",
		p.Name, strings.TrimPrefix(strings.Join(doubts, "; and "), p.Name+": "))
}

func (m *Model) checkSetpointWithin(g *Gain, limits map[string]Limit) error {
	for i, limit := range limitsOf(m.All(), limits) {
		name := m.All()[i]
		if _, wraps := m.Angles[name]; !wraps && limit.Clip(g.Setpoint[name]) != g.Setpoint[name] {
			return fault.Of(datasets.ErrSetting, "the setpoint needs %s=%.6g, outside its limits of %g to %g; "+
				"widen [Settings.Limits], or design for another [LQRSettings.Setpoint]", name,
				g.Setpoint[name], limit.Low, limit.High)
		}
	}
	return nil
}

func (c *ControlLaw) addSafe(safe map[string]float64) error {
	byInput, err := names.Assign(c.Inputs, safe)
	if err != nil {
		return fault.Wrap(datasets.ErrColumn, "[PolicySettings.Safe], among the inputs", err)
	}
	for i, limit := range c.Limits {
		if value, isGiven := byInput[i]; isGiven {
			if c.Safe[i] = value; actuator.Limit(limit).Clip(value) != value || !law.Usable(c.Safe[i:i+1]) {
				return fault.Of(datasets.ErrSetting, "[PolicySettings.Safe] has %s=%g, outside its limits of %g to %g",
					c.Inputs[i], value, limit.Low, limit.High)
			}
		}
	}
	return nil
}

// checkWindup returns an error unless each input that can wind up has had its limits stated.
func (c *ControlLaw) checkWindup(m *Model, p *Plant) error {
	winds := c.Integrals > 0 || p.Gain == nil && m.slowestOwnPole(p) > 1-leak
	for i, name := range c.Inputs {
		_, isGiven := c.given[name]
		if winds && !isGiven && slices.ContainsFunc(c.K.RawRowView(i), func(k float64) bool { return k != 0 }) {
			return fault.Of(datasets.ErrSetting, "the controller integrates, and would wind up past what the actuator can do; "+
				"give [Settings.Limits] %s=LOW:HIGH, or %[1]s=-inf:inf if it has none", name)
		}
	}
	return nil
}

package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/policy"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/names"
)

// addSetpoints resolves the setpoints' names among the states.
func (m *Model) addSetpoints(given map[string]string) error {
	if len(given) == 0 {
		return nil
	}
	m.Setpoints = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		setpoint, setpointErr := names.Find(m.States, name)
		measured, measuredErr := names.Find(m.States, given[name])
		if err := cmp.Or(setpointErr, measuredErr); err != nil {
			return fault.Wrap(datasets.ErrColumn, "[Settings.Setpoints], among [Settings.States]", err)
		}
		m.Setpoints[m.States[setpoint]] = m.States[measured]
	}
	return m.checkSetpoints()
}

func (m *Model) checkSetpoints() error {
	if len(m.Setpoints) > 0 && m.Kind != datasets.Imitation {
		return fault.Of(datasets.ErrSetting,
			"[Settings.Setpoints] is for imitation; a plant does not see its controller's setpoint")
	}
	taken := map[string]bool{}
	for _, setpoint := range slices.Sorted(maps.Keys(m.Setpoints)) {
		for _, name := range []string{setpoint, m.Setpoints[setpoint]} {
			if taken[name] || !slices.Contains(m.States, name) {
				return fault.Of(datasets.ErrColumn, "[Settings.Setpoints] names %q twice, or it is no state; "+
					"each measurement has one setpoint of its own", name)
			}
			taken[name] = true
		}
	}
	return nil
}

// policy returns the experts' structure, with its loops in the order of their setpoints among the states.
func (m *Model) policy() policy.Structure {
	s := policy.Structure{Layout: arx.LayoutOf(m.Layout)}
	for column, name := range m.States {
		if measured, isSetpoint := m.Setpoints[name]; isSetpoint {
			s.Loops = append(s.Loops, policy.Loop{Setpoint: column, Measured: slices.Index(m.States, measured)})
		}
	}
	return s
}

// Following is how one action of an expert follows the model's Setpoints.
type Following struct {
	Action string `json:"action"`
	// OnError is false if held-out rows showed that the expert does not act on setpoint minus measurement.
	// Its gain is then left free.
	OnError bool `json:"on_error"`
	// Integrates says that the loop settles with no error, whatever the load.
	Integrates bool `json:"integrates"`
	// Tunings has the gains of each loop in which the action is a PI or PID.
	Tunings []Tuning `json:"pid"`
}

// Following has an entry per action, or none for a model with no Setpoints or a plant that does not suit it.
func (m *Model) Following(p *Plant) (all []Following) {
	if !m.suits(p) || len(m.Setpoints) == 0 || m.checkSetpoints() != nil || p.fitFault(m.Layout) != nil {
		return nil
	}
	structure, fit, dt := m.policy(), p.fit(m.Layout), cmp.Or(m.Dt, 1)
	for action, name := range m.Inputs {
		form := structure.FormOf(fit, action)
		all = append(all, Following{name, form != policy.Free, form.Integrates(), []Tuning{}})
	}
	for _, g := range structure.PIDs(fit) {
		own := &all[g.Action]
		own.Tunings = append(own.Tunings, Tuning{
			m.States[g.Measured], own.Action, g.Kp, g.Ki / dt, g.Kd * dt, g.Filter * dt, g.Weight, false,
		})
	}
	return all
}

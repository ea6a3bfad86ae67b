package fleet

import (
	"slices"

	"github.com/kindred/kindred/fleet/internal/cheader"
)

// CHeader returns the controller that [Model.Policy] gives, as a header in C99. Its identifiers start with a form of the name.
func (m *Model) CHeader(settings PolicySettings, name string) ([]byte, error) {
	p, err := m.Policy(settings)
	if err != nil {
		return nil, err
	}
	plant, _ := m.Plant(settings.Plant) // The policy has found it.
	return cheader.Controller{
		Columns: p.Columns, History: p.History, Controlled: p.Controlled, Law: p.law, Safe: p.Safe,
		Limits: limitsOf(m.Inputs, p.given), Ranges: limitsOf(slices.Concat(m.States, m.Disturbances), p.given),
		Plant: plant.Name, Dt: m.Dt, Cautions: p.Cautions, Forced: p.Forced,
	}.Header(name)
}

package fleet

import (
	"github.com/kindred/kindred/fleet/internal/cheader"
	"github.com/kindred/kindred/internal/actuator"
)

// CHeader returns the controller that [Model.Policy] gives, as a header in C99. Its identifiers start with a form of the name.
func (m *Model) CHeader(settings PolicySettings, name string) ([]byte, error) {
	p, err := m.Policy(settings)
	if err != nil {
		return nil, err
	}
	plant, _ := m.Plant(settings.Plant) // The policy has found it.
	c := cheader.Controller{
		Columns: p.Columns, History: p.History, Controlled: p.Controlled, Rest: p.Rest, Law: p.run.Law,
		Plant: plant.Name, Dt: m.Dt, Cautions: plant.Cautions(),
	}
	for _, limit := range p.Limits {
		c.Limits = append(c.Limits, actuator.Limit(limit))
	}
	return c.Header(name)
}

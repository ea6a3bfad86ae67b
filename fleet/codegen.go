package fleet

import (
	"slices"

	"github.com/kindred/kindred/fleet/internal/codegen"
)

// CHeader returns the controller that [Model.Policy] gives, as a header in C99.
// Its identifiers start with a form of the name.
func (m *Model) CHeader(settings PolicySettings, name string) ([]byte, error) {
	c, err := m.codeOf(settings)
	if err != nil {
		return nil, err
	}
	return c.Header(name)
}

// Python returns the same controller as a module that imports only math.
func (m *Model) Python(settings PolicySettings) ([]byte, error) {
	c, err := m.codeOf(settings)
	if err != nil {
		return nil, err
	}
	return c.Python()
}

func (m *Model) codeOf(settings PolicySettings) (codegen.Controller, error) {
	p, err := m.Policy(settings)
	if err != nil {
		return codegen.Controller{}, err
	}
	plant, _ := m.Plant(settings.Plant) // The policy has found it.
	return codegen.Controller{
		Columns: p.Columns, History: p.History, Controlled: p.Controlled, Law: p.law, Safe: p.Safe,
		Limits: limitsOf(m.Inputs, p.given), Ranges: limitsOf(slices.Concat(m.States, m.Disturbances), p.given),
		Plant: plant.Name, Dt: m.Dt, Cautions: p.Cautions, Forced: p.Forced,
	}, nil
}

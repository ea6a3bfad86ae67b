package modelfile

import (
	"slices"

	"github.com/kindred/kindred/fleet/internal/choose"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/fleet/internal/structure/process"
	"github.com/kindred/kindred/fleet/internal/structure/statespace"
	"github.com/kindred/kindred/internal/linalg"
)

// HorizonPrior is what version 2 had in the place of [Methods].
type HorizonPrior struct {
	Units   structure.Units `json:"units"`
	WarmUp  int             `json:"warm_up"`
	Methods []struct {
		choose.Method
		Objective struct {
			structure.Objective
			Inflation float64 `json:"overstatement"`
			Form      *form   `json:"form"`
		} `json:"objective"`
	} `json:"methods"`
}

// form is version 2's structure, in which θ moved entries of a system from a base. With Chain, A and B stood for lags
// in series: A's diagonal held the logarithms of their time constants, and B's first row the steady-state gains.
type form struct {
	innovations.Form
	Chain bool          `json:"chain"`
	Base  linalg.Vector `json:"base"`
	Free  []int         `json:"free"`
	Scale linalg.Vector `json:"scale"`
}

// Upgraded migrates the prior, and keeps the meaning of every θ. It returns nil for nil.
func (h *HorizonPrior) Upgraded() *Methods {
	if h == nil {
		return nil
	}
	methods := &Methods{Units: h.Units, WarmUp: h.WarmUp}
	for _, old := range h.Methods {
		m := Method{old.Method, old.Objective.Form.upgraded()}
		m.Objective, m.Objective.Inflation = old.Objective.Objective, old.Objective.Inflation
		methods.BySize = append(methods.BySize, m)
	}
	return methods
}

func (f *form) upgraded() Structure {
	if f == nil {
		return Structure{Kind: arxKind}
	}
	entries := &statespace.Entries{Dims: f.Dims, Base: f.Base, Free: f.Free, Scale: f.Scale}
	if !f.Chain || len(f.Free) == 0 || f.Order < 1 || f.Drives < 0 || !entries.Suits(f.Dims, len(f.Free)) {
		return Structure{Kind: stateSpaceKind, Form: &f.Form, StateSpace: entries}
	}
	m := &process.Model{Shape: process.Shape{Lags: f.Order, Loads: true}, Drives: f.Drives}
	for i, place := range f.Free {
		role, of := f.roleOf(place)
		m.Values = append(m.Values,
			process.Parameter{Role: role, Of: of, Axis: innovations.Axis{Base: f.Base[place], Scale: f.Scale[i]}})
	}
	for drive, delay := range f.Base[f.FirstDelay():f.FirstTracking()] {
		if !slices.Contains(f.Free, f.FirstDelay()+drive) {
			m.Values = append(m.Values, process.Parameter{Role: process.Delay, Of: drive, Axis: innovations.Axis{Base: delay}})
		}
	}
	return Structure{Kind: processKind, Form: &f.Form, Process: m}
}

func (f *form) roleOf(place int) (_ process.Role, of int) {
	switch row, col := place/f.Width(), place%f.Width(); {
	case place >= f.FirstFading():
		return process.LogFading, 0
	case place >= f.FirstTracking():
		return process.LogTracking, 0
	case place >= f.FirstDelay():
		return process.Delay, place - f.FirstDelay()
	case col > f.Constant():
		return process.Load, row
	case col == f.Constant():
		return process.Offset, 0
	case col < f.Order:
		return process.LogLag, row
	case row < f.Order:
		return process.Gain, col - f.Order
	default:
		return process.Direct, col - f.Order
	}
}

// Package modelfile is the part of a model's file that holds what a fleet's fits on rows have learnt, for any
// structure, and the migration of its earlier versions.
package modelfile

import (
	"github.com/kindred/kindred/fleet/internal/choose"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/equations"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/fleet/internal/structure/process"
	"github.com/kindred/kindred/fleet/internal/structure/replay"
	"github.com/kindred/kindred/fleet/internal/structure/statespace"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Methods is a [choose.Fleet] as the file holds it.
type Methods struct {
	Units    structure.Units `json:"units"`
	WarmUp   int             `json:"warm_up"`
	Judged   int             `json:"judged,omitzero"`
	Tested   linalg.Vector   `json:"tested_to,omitempty"`
	Baseline float64         `json:"baseline_error,omitzero"`
	BySize   []Method        `json:"by_size"`
}

// Method is a [choose.Method] with its structure.
type Method struct {
	choose.Method
	Structure Structure `json:"structure,omitzero"`
}

// Structure has the fields that its kind needs. A regression needs only the model's columns and lags.
type Structure struct {
	Kind       string               `json:"kind"`
	Form       *innovations.Form    `json:"form,omitempty"`
	StateSpace *statespace.Entries  `json:"state_space,omitempty"`
	Process    *process.Model       `json:"process,omitempty"`
	Equations  *equations.Structure `json:"equations,omitempty"`
}

const arxKind, stateSpaceKind, processKind, equationsKind = "arx", "state_space", "process", "equations"

func structureOf(s structure.Structure) Structure {
	if given, isGiven := s.(*equations.Structure); isGiven {
		return Structure{Kind: equationsKind, Equations: given}
	}
	if _, isReplay := s.(replay.Structure); isReplay {
		return Structure{}
	}
	form, isFiltered := s.(*innovations.Form)
	if !isFiltered {
		return Structure{Kind: arxKind}
	}
	if m, isProcess := form.Map.(*process.Model); isProcess {
		return Structure{Kind: processKind, Form: form, Process: m}
	}
	return Structure{Kind: stateSpaceKind, Form: form, StateSpace: form.Map.(*statespace.Entries)}
}

// structure returns nil if some part is missing.
func (s Structure) structure(layout regressor.Layout) structure.Structure {
	switch {
	case s.Kind == arxKind:
		return arx.Structure{Layout: layout}
	case s.Kind == equationsKind && s.Equations != nil && s.Equations.Check(layout) == nil:
		return s.Equations
	case s.Kind == stateSpaceKind && s.Form != nil && s.StateSpace != nil:
		s.Form.Map = s.StateSpace
	case s.Kind == processKind && s.Form != nil && s.Process != nil:
		s.Form.Map = s.Process
	default:
		return nil
	}
	return s.Form
}

// MethodsOf returns a fleet as the file holds it, or nil for nil.
func MethodsOf(fleet *choose.Fleet) *Methods {
	if fleet == nil {
		return nil
	}
	file := &Methods{
		Units: fleet.Units, WarmUp: fleet.WarmUp, Judged: fleet.Judged, Tested: fleet.Tested, Baseline: fleet.BaselineError,
	}
	for _, m := range fleet.Methods {
		file.BySize = append(file.BySize, Method{m, structureOf(m.Objective.Structure)})
	}
	return file
}

// Fleet undoes MethodsOf. The result is still to be checked.
func (f *Methods) Fleet(layout regressor.Layout) *choose.Fleet {
	if f == nil {
		return nil
	}
	fleet := &choose.Fleet{Units: f.Units, WarmUp: f.WarmUp, Judged: f.Judged, Tested: f.Tested, BaselineError: f.Baseline}
	for _, m := range f.BySize {
		m.Objective.Structure = m.Structure.structure(layout)
		fleet.Methods = append(fleet.Methods, m.Method)
	}
	return fleet
}

// FleetOf is [Methods.Fleet] for methods whose structure the file holds elsewhere.
func (f *Methods) FleetOf(s structure.Structure) *choose.Fleet {
	fleet := f.Fleet(regressor.Layout{})
	for i := 0; fleet != nil && i < len(fleet.Methods); i++ {
		fleet.Methods[i].Objective.Structure = s
	}
	return fleet
}

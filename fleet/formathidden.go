package fleet

import (
	"reflect"
	"slices"

	"github.com/kindred/kindred/fleet/internal/hidden"
	"github.com/kindred/kindred/fleet/internal/horizon"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/innovations"
	"github.com/kindred/kindred/internal/linalg"
)

// observerFile is what a model of outputs adds to a plant, for other programs to read. It follows from the rest.
type observerFile struct {
	C            linalg.Matrix `json:"C,omitzero"`
	D            linalg.Matrix `json:"D,omitzero"`
	Dd           linalg.Matrix `json:"Dd,omitzero"`
	L            linalg.Matrix `json:"L,omitzero"`
	OutputOffset linalg.Vector `json:"output_offset,omitempty"`
}

// hiddenFile is a fit with hidden states.
type hiddenFile struct {
	// Method is the place in the horizon prior of the one that has its form.
	Method    int           `json:"method"`
	Theta     linalg.Vector `json:"theta"`
	Posterior linalg.Matrix `json:"posterior"`
}

// addObserver completes the file of a plant that was fitted from outputs.
func (f *plantFile) addObserver(m *Model, p *Plant) {
	outputs := len(m.States)
	if p.hidden == nil {
		// A lagged state starts with y, whose prediction takes its place here.
		f.observerFile = observerFile{
			linalg.New(outputs, len(f.A)).AddDiagonal(1), linalg.New(outputs, len(m.Inputs)), linalg.New(outputs, len(m.Disturbances)),
			f.A.Matrix().ColRange(0, outputs), make([]float64, outputs),
		}
		return
	}
	s := p.hidden.StateSpace()
	f.observerFile, f.Ahead = observerFile{s.C, s.D, s.Dd, s.L, s.OutputOffset}, p.hidden.Ahead
	hasForm := func(method horizon.Method) bool { return reflect.DeepEqual(method.Objective.Form, p.hidden.Form) }
	f.Hidden = &hiddenFile{slices.IndexFunc(m.ahead.Methods, hasForm), p.hidden.Theta, p.hidden.Factor}
}

// addHidden leaves the plant without a fit, for the model's check to refuse, unless the parts agree.
func (f plantFile) addHidden(m *Model, p *Plant) {
	if f.Hidden == nil {
		return
	}
	layout, noise := lagged.LayoutOf(m.Layout), f.Noise.Matrix()
	if m.ahead == nil || f.Hidden.Method < 0 || f.Hidden.Method >= len(m.ahead.Methods) ||
		m.Layout.Check() != nil || m.ahead.Check(layout) != nil || noise.Rows != len(m.States) || noise.Cols != len(m.States) {
		return
	}
	perUnit := linalg.Reciprocals(m.ahead.Units.Scale)
	p.C, p.D, p.Dd, p.L, p.OutputOffset, p.ahead = f.C.Dense(), f.D.Dense(), f.Dd.Dense(), f.L.Dense(), f.OutputOffset, linalg.Matrix{}
	p.hidden = &hidden.Fit{Units: m.ahead.Units, Layout: layout, Fit: innovations.Fit{
		Form: m.ahead.Methods[f.Hidden.Method].Objective.Form, Theta: f.Hidden.Theta, Factor: f.Hidden.Posterior,
		Noise: noise.ScaleBoth(perUnit, perUnit), Ahead: f.Ahead,
	}}
}

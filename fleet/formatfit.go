package fleet

import (
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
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

// addObserver completes the file of a plant that was fitted from outputs.
func (f *plantFile) addObserver(m *Model, p *Plant) {
	s := m.fitOf(p).StateSpace()
	f.observerFile = observerFile{s.C, s.D, s.Dd, s.L, s.OutputOffset}
	if own := p.fitted; own != nil {
		f.Fit = &fitFile{
			own.method, own.Theta, own.Factor, own.ModelError.Weights, own.ModelError.Chance, own.Rivals, own.Tested,
			own.Widening, own.Hold, own.InputLoads, own.MissedGains,
		}
		f.Ahead = own.Ahead
	}
}

// addFit reads a plant's fit. If the parts do not agree it leaves the plant with none, for the model's check to refuse.
func (f plantFile) addFit(m *Model, p *Plant) {
	if f.Fit == nil || m.methods == nil || f.Fit.Method < 0 || f.Fit.Method >= len(m.methods.Methods) {
		return
	}
	layout, noise := arx.LayoutOf(m.Layout), f.Noise.Matrix()
	if m.Layout.Check() != nil || m.methods.Check(layout) != nil || m.Order() == 0 || noise.Rows != len(m.States) ||
		noise.Cols != noise.Rows {
		return
	}
	perUnit := linalg.Reciprocals(m.methods.Units.Scale)
	p.C, p.D, p.Dd, p.L, p.OutputOffset = f.C.Dense(), f.D.Dense(), f.Dd.Dense(), f.L.Dense(), f.OutputOffset
	p.ahead = linalg.Matrix{}
	if f.Fit.Misfit.Rows > 0 && f.Fit.Chance == nil {
		f.Fit.Chance = structure.ChanceBySpectrum(f.Fit.Misfit)
	}
	p.fitted = &fitted{f.Fit.Method, structure.Fit{
		Theta: f.Fit.Theta, Factor: f.Fit.Posterior, Noise: noise.ScaleBoth(perUnit, perUnit), Ahead: f.Ahead,
		ModelError: structure.ModelError{Weights: f.Fit.Misfit, Chance: f.Fit.Chance}, Rivals: f.Fit.Rivals,
		Tested: f.Fit.Tested, Widening: f.Fit.Widening, Hold: f.Fit.Hold, InputLoads: f.Fit.InputLoads,
		MissedGains: f.Fit.Missed,
	}}
}

// fitFile is a fit that the matrices alone do not hold.
type fitFile struct {
	// Method is the index of the learnt method that has the fit's structure.
	Method     int           `json:"method"`
	Theta      linalg.Vector `json:"theta"`
	Posterior  linalg.Matrix `json:"posterior"`
	Misfit     linalg.Matrix `json:"misfit,omitzero"`
	Chance     linalg.Vector `json:"misfit_by_chance,omitempty"`
	Rivals     linalg.Matrix `json:"rivals,omitzero"`
	Tested     linalg.Vector `json:"tested_to,omitempty"`
	Widening   float64       `json:"widening,omitzero"`
	Hold       int           `json:"hold,omitzero"`
	InputLoads bool          `json:"input_loads,omitzero"`
	Missed     linalg.Matrix `json:"missed_gains,omitzero"`
}

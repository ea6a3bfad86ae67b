package fleet

import (
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// matricesOf returns a plant with only its gain or its state-space model set.
func matricesOf(plant structure.Plant) Plant {
	fit, isRegression := arx.Regression(plant)
	if isRegression && fit.Layout.Imitation {
		return Plant{K: fit.M.Clone().Scale(-1).Dense(), Offset: fit.Offset}
	}
	s := plant.StateSpace()
	p := Plant{A: s.A.Dense(), B: s.B.Dense(), Bd: s.Bd.Dense(), Offset: s.Offset}
	if isRegression {
		p.TermWeights = fit.M.ColRange(fit.Layout.LinearWidth(), fit.M.Cols).Dense()
	} else {
		p.C, p.D, p.Dd, p.L, p.OutputOffset = s.C.Dense(), s.D.Dense(), s.Dd.Dense(), s.L.Dense(), s.OutputOffset
	}
	return p
}

func (p *Plant) setMatrices(plant structure.Plant) {
	own := matricesOf(plant)
	p.A, p.B, p.Bd, p.K, p.Offset, p.TermWeights = own.A, own.B, own.Bd, own.K, own.Offset, own.TermWeights
	p.C, p.D, p.Dd, p.L, p.OutputOffset = own.C, own.D, own.Dd, own.L, own.OutputOffset
}

// layoutIn returns a model's layout, without its terms if the plant has been linearised.
func (p *Plant) layoutIn(model datasets.Layout) regressor.Layout {
	layout := arx.LayoutOf(model)
	if p.TermWeights == nil && (p.K == nil || p.K.RawMatrix().Cols == layout.LinearWidth()) {
		return layout.Linear()
	}
	return layout
}

// fit undoes matricesOf.
func (p *Plant) fit(layout datasets.Layout) arx.Fit {
	outputs := len(layout.Outputs())
	fit := arx.Fit{
		Layout: p.layoutIn(layout), Offset: p.Offset[:outputs], Noise: linalg.From(p.Noise),
		Posterior: linalg.From(p.Posterior),
	}
	fit.Joint, fit.Ahead = p.joint, p.ahead
	fit.Freedom = arx.FreedomOf(p.Samples, fit.Layout.Width(), p.Has(Alone))
	if layout.Kind == datasets.Imitation {
		fit.M = linalg.From(p.K).Scale(-1)
	} else {
		fit.M = linalg.Beside(linalg.From(p.A), p.drives()).RowRange(0, outputs)
	}
	if p.TermWeights != nil {
		fit.M = linalg.Beside(fit.M, linalg.From(p.TermWeights))
	}
	return fit
}

// Coefficients returns what was fitted, with a row per output and a column per
// regressor: the top rows of [A B Bd] and any TermWeights, or K.
// It is nil for hidden states, which [Model.Describe] serves, and for a plant that does not suit the model.
func (m *Model) Coefficients(p *Plant) *mat.Dense {
	if !m.suits(p) || m.Order() > 0 {
		return nil
	}
	if m.Kind == datasets.Imitation {
		return mat.DenseCopyOf(p.K)
	}
	return p.fit(m.Layout).M.Dense()
}

// drives returns [B Bd].
func (p *Plant) drives() linalg.Matrix {
	joined := linalg.New(len(p.Offset), 0)
	for _, part := range []linalg.Matrix{linalg.From(p.B), linalg.From(p.Bd)} {
		if part.Rows == joined.Rows {
			joined = linalg.Beside(joined, part)
		}
	}
	return joined
}

// System returns an identified plant for package control: from its inputs to its
// measured columns, dead times and all, about any equilibrium, with the disturbances held still. It is a copy,
// or the zero System for a plant that does not suit the model. Terms are linearised, as by [Model.Linearize].
func (m *Model) System(plant *Plant) control.System {
	plant = m.linear(plant)
	if !m.suits(plant) {
		return control.System{}
	}
	a, c := linalg.From(plant.A), linalg.From(plant.C)
	if m.Order() == 0 {
		c = linalg.New(len(m.States), a.Rows).AddDiagonal(1)
	}
	return control.System{
		A: a.Dense(), B: linalg.From(plant.B).Dense(), C: c.Dense(), D: linalg.From(plant.D).Dense(), Dt: m.Dt,
	}
}

// Controller returns an imitated expert, or the controller designed for an identified plant, for package control: the
// K(z) of u = −K(z) y, from measured columns to inputs, whose state is all that it keeps between steps. It leaves out
// the offset, the feedforward and the limits, and is the zero System if there is no gain. An expert's terms are
// linearised.
func (m *Model) Controller(plant *Plant) control.System {
	plant = m.linear(plant)
	if !m.suits(plant) || plant.K == nil && (plant.Gain == nil || m.gainFault(plant.Gain) != nil) {
		return control.System{}
	}
	return design.Controller(m.feedbackOf(plant), m.Dt)
}

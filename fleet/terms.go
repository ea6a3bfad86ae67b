package fleet

import (
	"maps"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/terms/notation"
)

// TermTrial is what a model's terms gained on held-out rows. Errors are the RMS over each channel's standard deviation
// in the fleet, at the model's horizon, as a geometric mean over plants.
type TermTrial struct {
	// Linear is the error of a fit with the same lags and no terms.
	Linear float64 `json:"linear"`
	Error  float64 `json:"error"`
}

// Nonlinear reports whether the model's matrices are only a linearisation: of terms, of equations, or of a gain that
// varies with the input.
func (m *Model) Nonlinear() bool { return m.HasTerms() || m.facts().Nonlinear }

// HasTerms reports whether the model has nonlinear regressors.
func (m *Model) HasTerms() bool { return len(m.Terms) > 0 || m.Degree > 1 }

// withTerms returns a layout with the settings' terms one by one, and with the lags that they need unless those are
// given.
func (s Settings) withTerms(layout datasets.Layout) (datasets.Layout, error) {
	parsed := arx.LayoutOf(layout)
	var err error
	parsed.Terms, err = notation.Parse(parsed.Regressed(), s.Terms...)
	if err != nil {
		return layout, fault.Wrap(datasets.ErrSetting, "[Settings.Terms]", err)
	}
	layout.Terms, layout.Degree = nil, 0
	for _, term := range parsed.Terms {
		layout.Terms = append(layout.Terms, term.Text(layout.All(), 0))
	}
	if s.Degree != 1 {
		layout.Degree = s.Degree
	}
	if s.Lags == 0 {
		layout.Lags = max(layout.Lags, parsed.FewestLags())
	}
	return layout, nil
}

func (m *Model) checkTerms() error {
	var unsuited string
	switch {
	case !m.HasTerms():
		return nil

	case m.sensors().Corrected():
		unsuited = "[Settings.SensorNoise] or [Settings.Instruments], which correct a linear model; " +
			"[Settings.Horizon] allows for noise"
	case len(m.Setpoints) > 0:
		unsuited = "[Settings.Setpoints], which ties a linear gain; write the error into the terms, as in tanh(setpoint - y)"
	default:
		return nil
	}
	return fault.Of(datasets.ErrSetting, "[Settings.Terms] and [Settings.Degree] cannot go with %s", unsuited)
}

// Linearize returns a copy of a plant with no terms, which [Model.System], [Model.Poles] and the like take as they do
// the model's own.
//
// It holds about the equilibrium that meets a setpoint, as in [LQRSettings]: by default that of the plant's gain, or
// else the one nearest the logs' mean, or that mean itself if there is none. An expert is linearised at its logs' mean.
// The copy's OperatingPoint says where, and its posterior is carried over. A plant with no terms comes back as it is,
// and takes no setpoint.
func (m *Model) Linearize(p *Plant, setpoint map[string]float64) (*Plant, error) {
	if !m.suits(p) || m.Prior == nil {
		return nil, fault.Of(ErrModel, "the plant does not suit the model")
	}
	if p.isLinearized && len(setpoint) == 0 {
		return p, nil
	}
	if p.fitted != nil && m.Nonlinear() {
		near, err := m.linearized(p, setpoint)
		if err != nil {
			return nil, err
		}
		linear := *p
		linear.OperatingPoint, linear.isLinearized = near.Near, true
		linear.setMatrices(m.fitOf(&linear))
		return &linear, nil
	}
	if !m.hasTerms(p) {
		if len(setpoint) > 0 {
			return nil, fault.Of(datasets.ErrSetting,
				"the model is linear, so it is the same at any [LQRSettings.Setpoint]; "+
					"leave that out, or give it to a design")
		}
		return p, nil
	}
	if err := p.fitFault(m.Layout); err != nil {
		return nil, fault.Of(ErrModel, "plant %q: %v", p.Name, err)
	}
	var tangent arx.Fit
	mean := p.OperatingPoint[:arx.LayoutOf(m.Layout).LinearWidth()]
	if m.Kind == datasets.Imitation {
		tangent, _ = p.fit(m.Layout).Tangent(mean, nil)
	} else {
		near, err := m.linearized(p, setpoint)
		if err != nil {
			return nil, err
		}
		tangent, _ = arx.Regression(near.Fit)
		mean = near.Layout.Steady().MulVec(near.Near)
	}
	linear := *p
	linear.setMatrices(arx.Plant{Fit: tangent})
	linear.Posterior, linear.joint, linear.OperatingPoint = tangent.Posterior.Dense(), tangent.Joint, mean
	return &linear, nil
}

// linearized returns a plant for design, linearised with the defaults of [Model.Linearize].
func (m *Model) linearized(p *Plant, setpoint map[string]float64) (design.Plant, error) {
	isGiven := len(setpoint) > 0
	if !isGiven && p.Gain != nil {
		setpoint = maps.Clone(p.Gain.Setpoint)
	}
	near, err := m.forDesign(p).Linearized(setpoint)
	if !isGiven {
		err = nil
	}
	return near, err
}

// linear is [Model.Linearize] for callers that check the plant themselves.
func (m *Model) linear(p *Plant) *Plant {
	if m == nil || !m.Nonlinear() {
		return p
	}
	linear, _ := m.Linearize(p, nil)
	return linear
}

func (m *Model) hasTerms(p *Plant) bool { return p.layoutIn(m.Layout).HasTerms() }

package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

// Check returns an error unless the model's parts are whole and agree, since a
// file or a caller may have changed any of them.
func (m *Model) Check() error {
	if m == nil {
		return fault.Of(ErrModel, "there is no model")
	}
	if err := m.firstFault(); err != nil {
		return fault.Of(ErrModel, "the model is damaged: %v", err)
	}
	return nil
}

func (m *Model) firstFault() error {
	if err := cmp.Or(m.Layout.Check(), m.checkSensorSettings(), m.checkSetpoints(), m.checkTerms(), m.rangesFault(),
		m.replaysFault()); err != nil {
		return err
	}
	regressors, outputs := len(m.Regressors()), len(m.Outputs())
	switch {
	case m.Prior == nil || linalg.Absent(m.Phi) || len(m.Plants) == 0:
		return fmt.Errorf("it lacks a prior, phi or plants")
	case !(m.Dt >= 0) || math.IsInf(m.Dt, 0):
		return fmt.Errorf("dt is %g", m.Dt)
	case m.Structure != repr.LowRank && m.Structure != repr.Nominal:
		return fmt.Errorf("the structure is %q", m.Structure)
	}
	if d, p := m.Prior.Dims(); d != regressors || p != outputs {
		return fmt.Errorf("the prior is for %d regressors and %d outputs, not %d and %d", d, p, regressors, outputs)
	}
	if err := cmp.Or(horizonFault(m), m.policy().Check(m.policies)); err != nil {
		return err
	}
	seen := map[string]bool{}
	for i := range m.Plants {
		p := &m.Plants[i]
		if seen[p.Name] {
			return fmt.Errorf("two plants are named %q", p.Name)
		}
		seen[p.Name] = true
		if err := m.plantFault(p); err != nil {
			return fmt.Errorf("plant %q: %w", p.Name, err)
		}
	}
	return cmp.Or(hasShape("phi", m.Phi, m.Rank(), len(m.PhiColumns())), unmodelledFault(m.unmodelled, m.Layout),
		hasShape("map.axes", m.fleetMap.Axes.Dense(), 2, m.mapSize()),
		hasLength("map.centre", m.fleetMap.Centre, m.mapSize()))
}

// suits reports whether a plant's matrices have the model's shapes, as a draw's do too.
func (m *Model) suits(p *Plant) bool {
	return m != nil && p != nil && m.Layout.Check() == nil && m.matrixFault(p) == nil
}

func (m *Model) matrixFault(p *Plant) error {
	layout := p.layoutIn(m.Layout)
	size, inputs := layout.StateSize(), len(m.Inputs)
	if m.Order() > 0 {
		size = max(len(p.Offset), 1)
		if err := cmp.Or(hasShape("C", p.C, len(m.States), size), hasShape("D", p.D, len(m.States), inputs)); err != nil {
			return err
		}
	} else if p.fitted != nil {
		return errors.New("it has hidden states, and the model has none")
	}
	if m.Kind == datasets.Imitation {
		return cmp.Or(hasShape("K", p.K, inputs, layout.Width()), hasLength("offset", p.Offset, inputs))
	}
	return cmp.Or(hasShape("A", p.A, size, size), hasShape("B", p.B, size, inputs),
		hasShape("Bd", p.Bd, size, len(m.Disturbances)),
		hasLength("offset", p.Offset, size), hasShape("term_weights", p.TermWeights, len(m.States),
			layout.Width()-layout.LinearWidth()))
}

func (m *Model) plantFault(p *Plant) error {
	if m.hasTerms(p) != m.HasTerms() {
		return errors.New("it has no weights for the terms")
	}
	if err := cmp.Or(m.matrixFault(p), p.fitFault(m.Layout), m.pastFault(p.past)); err != nil ||
		m.Kind == datasets.Imitation {
		return err
	}
	if m.Order() > 0 {
		if err := m.hiddenFault(p); err != nil {
			return err
		}
	}
	if p.Gain != nil {
		if err := m.gainFault(p.Gain); err != nil {
			return err
		}
	}
	if p.Commands != nil && (len(p.Commands) != len(m.Inputs) || len(p.travel) != len(m.Inputs)) {
		return errors.New("its commands are for other inputs")
	}
	if p.delaySlack != nil && len(p.delaySlack) != len(m.Inputs) {
		return errors.New("its leeway is for other inputs")
	}
	drives := len(m.Inputs) + len(m.Disturbances)
	return hasShape("input_covariance", p.InputCovariance, drives, drives)
}

func (m *Model) gainFault(g *Gain) error {
	n, inputs, size := len(m.States), len(m.Inputs), arx.LayoutOf(m.Layout).StateSize()
	if g.law != nil {
		size = g.law.FirstInput()
	} else if m.Order() > 0 {
		return errors.New("its gain has no observer")
	}
	err := cmp.Or(hasShape("gain.K", g.K, inputs, size), hasLength("gain.offset", g.Offset, inputs))
	if err == nil && g.Tuning == nil {
		err = cmp.Or(hasShape("gain.q", g.Q, n, n), hasShape("gain.r", g.R, inputs, inputs))
	}
	if t := g.Tuning; t != nil && !(slices.Contains(m.Inputs, t.Input) && slices.Equal(g.Controlled, []string{t.Output})) {
		return errors.New("gain.pid is for other columns")
	}
	for i, name := range g.Controlled {
		if !slices.Contains(m.States, name) || slices.Contains(g.Controlled[:i], name) {
			return fmt.Errorf("its gain controls %q twice, or that is no measured column", name)
		}
	}
	if err != nil || g.law == nil {
		return err
	}
	return m.feedbackOf(&Plant{Gain: g}).Check()
}

func (p *Plant) fitFault(layout datasets.Layout) error {
	regressors, outputs := p.layoutIn(layout).Width(), len(layout.Outputs())
	if p.joint.Rows > 0 && (p.joint.Rows != outputs*(regressors+1) || p.ahead.Cols != outputs) {
		return errors.New("its joint posterior is for other columns")
	}
	if p.fitted == nil {
		if err := hasShape("posterior", p.Posterior, regressors+1, max(1, linalg.From(p.Posterior).Cols)); err != nil {
			return err
		}
	}
	return cmp.Or(
		hasLength("operating_point", p.OperatingPoint, regressors), hasShape("noise", p.Noise, outputs, outputs),
		hasShape("own.M", p.Own.M, outputs, arx.LayoutOf(layout).Width()), hasLength("own.offset", p.Own.Offset, outputs),
	)
}

func hasShape(name string, a mat.Matrix, rows, cols int) error {
	m := linalg.From(a)
	if m.Cols != cols || cols > 0 && m.Rows != rows {
		return fmt.Errorf("%s is %d×%d, want %d×%d", name, m.Rows, m.Cols, rows, cols)
	}
	if !m.Finite() {
		return fmt.Errorf("%s is not finite", name)
	}
	return nil
}

func hasLength(name string, values []float64, length int) error {
	return hasShape(name, linalg.Shaped(1, len(values), values).Dense(), 1, length)
}

func unmodelledFault(u *arx.Unmodelled, layout datasets.Layout) error {
	if u == nil {
		return nil
	}
	layout.Lags, layout.Terms, layout.Degree = max(layout.Lags, u.Lags), nil, 0
	if err := layout.Check(); err != nil {
		return err
	}
	return hasShape("omission.M", u.M.Dense(), len(layout.Outputs()), len(layout.Regressors()))
}

func (m *Model) pastFault(past estimate.Past) error {
	methods := m.rowMethods()
	if !past.Moments.Suits(len(m.Regressors())+len(m.Outputs())) ||
		past.Fit.Theta != nil && (methods == nil || !past.Fit.Suits(len(methods.Whole().Prior.Mean))) {
		return errors.New("its past is for other columns")
	}
	return nil
}

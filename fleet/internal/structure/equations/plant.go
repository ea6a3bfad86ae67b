package equations

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// plant predicts by its equations. For everything linear it is their linearisation, at the equilibrium nearest its
// fit's Near.
type plant struct {
	innovations.Plant
	s *Structure
}

// Plant implements [structure.Structure].
func (s *Structure) Plant(layout regressor.Layout, _ structure.Units, fit structure.Fit) structure.Plant {
	if fit.Near == nil {
		fit.Near = s.Units.Centre
	}
	return plant{s.tangent(layout, fit, fit.Near), s}
}

// Tangent leaves out a sign that switches at the point. As dry friction it only takes energy from a loop, which may
// then stop a little short.
func (p plant) Tangent(point, _ []float64) (structure.Plant, bool) {
	return p.s.tangent(p.Layout, p.Fit.Fit, point), false
}

func (p plant) Forecast(horizon, warmUp int) structure.Forecast {
	return p.s.forecast(p.Theta, horizon, warmUp)
}

// ErrorBars takes its noise from the linearisation.
func (p plant) ErrorBars(horizon, warmUp int) structure.ErrorBars {
	var ensemble []structure.Forecast
	for _, theta := range p.NudgedThetas(innovations.EnsembleSize) {
		ensemble = append(ensemble, p.s.forecast(theta, horizon, warmUp))
	}
	return p.ErrorBarsOf(ensemble, horizon)
}

// Hold implements [structure.Holder].
func (p plant) Hold(columns []float64, controlled, moving []int) (held []float64, isHeld bool) {
	const reached = 1e-4
	outputs := len(p.s.Outputs)
	weights := append(slices.Repeat([]float64{free}, outputs), slices.Repeat([]float64{met}, len(p.s.Drives))...)
	for _, column := range controlled {
		weights[column] = met
	}
	for _, input := range moving {
		weights[outputs+input] = free
	}
	m := p.s.program().machine(p.Theta)
	at := p.s.restNear(m, columns, weights)
	m.drive(at.u)
	return slices.Concat(m.reading.at(at.x), at.u), at.miss < reached
}

func (s *Structure) tangent(layout regressor.Layout, fit structure.Fit, columns []float64) innovations.Plant {
	dims := innovations.Dims{Order: len(s.Scales), Outputs: len(s.Outputs), Drives: len(s.Drives)}
	t := &tangent{Structure: s, dims: dims, columns: slices.Clone(columns), theta: fit.Theta}
	t.entries = t.entriesAt(fit.Theta)
	form := &innovations.Form{Dims: dims, Centre: s.Centre, Map: t}
	return innovations.Plant{Fit: innovations.Fit{Form: form, Fit: fit}, Units: s.Units, Layout: layout}
}

// tangent is the [innovations.Map] from a θ to the linear plant at its equilibrium nearest some columns.
type tangent struct {
	*Structure
	dims    innovations.Dims
	columns []float64
	// entries caches the entries at the fit's own theta, which is asked for most.
	theta, entries []float64
}

func (t *tangent) Entries(theta []float64) []float64 {
	if slices.Equal(theta, t.theta) {
		return slices.Clone(t.entries)
	}
	return t.entriesAt(theta)
}

func (t *tangent) entriesAt(theta []float64) []float64 {
	m, n, p := t.program().machine(theta), t.dims.Order, t.dims.Outputs
	at := t.restAt(m, t.columns)
	moves, readings := t.sampled(m, at.x, at.u)
	gain := linalg.Mul(moves.ColRange(0, n), t.gainOf(theta, moves, readings))
	// The drives and the outputs go to standard units.
	whole := linalg.Stacked(moves, readings)
	drives, constant := whole.ColRange(n, whole.Cols-1), whole.ColRange(whole.Cols-1, whole.Cols)
	constant.AddMul(1, drives, linalg.Shaped(drives.Cols, 1, t.Units.Centre[p:]))
	constant.RowRange(n, n+p).Add(-1, linalg.Shaped(p, 1, t.Units.Centre[:p]))
	drives.ScaleCols(t.Units.Scale[p:])
	whole.RowRange(n, n+p).ScaleRows(linalg.Reciprocals(t.Units.Scale))
	// There is no drift.
	return slices.Concat(linalg.Beside(whole, linalg.Stacked(gain, linalg.Identity(p))).Data, t.delaysOf(theta),
		slices.Repeat([]float64{math.Inf(-1)}, p), make([]float64, p))
}

func (t *tangent) Zeros() (bool, []int) { return true, nil }

// Integrates holds where the equations have no slope, to within rounding.
func (t *tangent) Integrates(pole complex128, _ float64, _ int) bool { return cmplx.Abs(pole-1) < 1e-9 }

func (t *tangent) Parameters(_ regressor.Layout, _ structure.Units, fit structure.Fit) []structure.Parameter {
	return describe(t.program().parameters, fit)
}

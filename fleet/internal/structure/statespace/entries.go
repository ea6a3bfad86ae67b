// Package statespace is the black-box model with hidden states: any A, B, C and L of some order, in a basis that all
// of a fleet's plants share. It starts from a subspace estimate.
package statespace

import (
	"encoding/gob"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/words"
)

// Entries is an [innovations.Map] in which θ moves some of a system's entries from a base. The rest fix the basis.
type Entries struct {
	innovations.Dims
	Base linalg.Vector `json:"base"`
	// θ[i] moves entry Free[i], along an axis with its Base and Scale[i]. Only the dead times' axes have the Knee.
	Free  []int         `json:"free"`
	Scale linalg.Vector `json:"scale"`
	Knee  float64       `json:"knee,omitzero"`
	// Modes counts the resonances that have the first states, two each.
	Modes int `json:"modes,omitzero"`
}

func (m *Entries) axis(i int) innovations.Axis {
	axis := innovations.Axis{Base: m.Base[m.Free[i]], Scale: m.Scale[i]}
	if m.Free[i] >= m.FirstDelay() && m.Free[i] < m.FirstTracking() {
		axis.Knee = m.Knee
	}
	return axis
}

func (m *Entries) firstDelays() []float64 { return m.Base[m.FirstDelay():m.FirstTracking()] }

// delaysAt returns the dead times at a θ, each less some samples but no less than 0.
func (m *Entries) delaysAt(theta []float64, less float64) []float64 {
	delays := m.Entries(theta)[m.FirstDelay():m.FirstTracking()]
	for drive, delay := range delays {
		delays[drive] = max(delay-less, 0)
	}
	return delays
}

func init() {
	gob.Register(new(Entries))
	ask.Meet(new(Entries))
}

// Entries implements [innovations.Map], as do the methods that follow.
func (m *Entries) Entries(theta []float64) []float64 {
	entries := slices.Clone(m.Base)
	for i, place := range m.Free {
		entries[place] = m.axis(i).At(theta[i])
	}
	return entries
}

func (m *Entries) Facts() structure.Facts {
	const perState = 0.01
	f := structure.Facts{
		Name: words.Count(m.Order, "hidden state"), Shared: [][]int{nil}, Tier: structure.BlackBox,
		Price: perState * float64(m.Order),
	}
	for i, place := range m.Free {
		row, col := place/m.Width(), place%m.Width()
		switch {
		case place < m.FirstDelay() && col <= m.Constant():
			f.Labels = append(f.Labels, fmt.Sprintf("entry %d, %d of [A B offset; C D offset]", row+1, col+1))
		case place >= m.FirstDelay() && place < m.FirstTracking():
			f.Labels = append(f.Labels, fmt.Sprint("dead time ", place-m.FirstDelay()+1))
		default:
			continue
		}
		if f.Shared[0] = append(f.Shared[0], i); place < m.FirstDelay() && col == m.Constant() {
			f.Levels = append(f.Levels, i)
		}
	}
	return f
}

func (m *Entries) Zeros() (exist bool, ambiguous []int) {
	hasFeedthrough := m.Drives > 0 && slices.Contains(m.Free, m.At(m.Order, m.Order))
	for drive := range m.Drives {
		if m.Outputs == 1 && !hasFeedthrough && slices.Contains(m.Free, m.FirstDelay()+drive) {
			ambiguous = append(ambiguous, drive)
		}
	}
	return true, ambiguous
}

// Integrates allows for the blur from a run's own start and offset.
func (m *Entries) Integrates(pole complex128, within float64, rows int) bool {
	return traits.IsUnitRoot(pole, within, traits.BlurOver(rows))
}

func (m *Entries) Parameters(regressor.Layout, structure.Units, structure.Fit) []structure.Parameter {
	return nil
}

func (m *Entries) Suits(dims innovations.Dims, parameters int) bool {
	return m.Dims == dims && len(m.Base) == m.ActuatorAt(0) && len(m.Free) == parameters && len(m.Scale) == parameters &&
		slices.IsSorted(m.Free) && m.Free[0] >= 0 && m.Free[parameters-1] < len(m.Base) &&
		slices.Contains(m.Free, m.FirstTracking()) && m.hasBlocks()
}

// hasBlocks reports whether θ moves the second row of each mode's block.
func (m *Entries) hasBlocks() bool {
	for state := range min(2*m.Modes, m.Order) {
		if !slices.Contains(m.Free, m.At(state|1, state)) {
			return false
		}
	}
	return m.Modes >= 0 && m.Modes <= m.Order/2
}

// formAbout returns a form centred on a system. All of M is free but the entries that best pin the basis and the origin
// of the state. The first so many modes have blocks of their own, and the noise is e's standard deviation.
func formAbout(s innovations.System, modes int, noise []float64, timing innovations.Timing) *innovations.Form {
	// States and columns have a spread near 1.
	const entryScale = 3
	drift := slices.Repeat([]float64{math.Log(innovations.FaintDrift)}, 2*s.Outputs)
	m := &Entries{Dims: s.Dims, Modes: modes, Base: slices.Concat(s.M.Data, timing.Delays, drift)}
	free := func(place int, scale float64) { m.Free, m.Scale = append(m.Free, place), append(m.Scale, scale) }
	var places []int
	var scales []float64
	for place := range m.FirstDelay() {
		row, col := place/m.Width(), place%m.Width()
		switch {
		case row < m.Order && col > m.Constant():
			places, scales = append(places, place), append(scales, entryScale/noise[col-m.Constant()-1])
		case row < m.Order || col < m.Order || col == m.Constant() || col < m.Constant() && timing.Feedthrough:
			places, scales = append(places, place), append(scales, entryScale)
		}
	}
	var pinned []int
	for _, place := range modalPins(s, modes) {
		pinned = append(pinned, slices.Index(places, place))
	}
	pinned = pivots(changesOfBasis(s).Pick(linalg.Indices(m.Order*(m.Order+1)), places).
		ScaleCols(linalg.Reciprocals(scales)), pinned)
	for k, place := range places {
		if !slices.Contains(pinned, k) {
			free(place, scales[k])
		}
	}
	for j, delay := range timing.Delays {
		if !timing.Fixed[j] {
			axis := innovations.DelayAxis(delay)
			m.Knee = axis.Knee
			free(m.FirstDelay()+j, axis.Scale)
		}
	}
	for i := range m.Outputs {
		free(m.FirstTracking()+i, innovations.TrackingScale)
	}
	for i := range m.Outputs {
		free(m.FirstFading()+i, innovations.FadingScale)
	}
	return innovations.NewForm(m.Dims, m, len(m.Free), timing, noise)
}

// changesOfBasis has in each row the change in M when one state takes on a little of another, or of the constant.
func changesOfBasis(s innovations.System) linalg.Matrix {
	n := s.Order
	changes := linalg.New(n*(n+1), len(s.M.Data))
	for i := range n {
		for t, j := range append(linalg.Indices(n), s.Constant()) {
			change := linalg.Shaped(s.M.Rows, s.M.Cols, changes.Row(i*(n+1)+t))
			if j < n {
				copy(change.Row(i), s.M.Row(j))
			} else {
				change.Set(i, j, 1)
			}
			change.ColRange(j, j+1).Add(-1, s.M.ColRange(i, i+1))
		}
	}
	return changes
}

// pivots returns as many columns as a has rows: some that are given, and then each the furthest from the span of
// those before it.
func pivots(a linalg.Matrix, given []int) (chosen []int) {
	columns, all := a.T(), linalg.Indices(a.Cols)
	for i := range a.Rows {
		best, largest, open := 0, -1.0, all
		if i < len(given) {
			open = given[i : i+1]
		}
		for _, k := range open {
			if size := floats.Dot(columns.Row(k), columns.Row(k)); size > largest && !slices.Contains(chosen, k) {
				best, largest = k, size
			}
		}
		chosen = append(chosen, best)
		if pivot := slices.Clone(columns.Row(best)); largest > 0 {
			columns.AddOuter(-1/largest, columns.MulVec(pivot), pivot)
		}
	}
	return chosen
}

// Extended offers nothing, since a black box has no friction.
func (*Entries) Extended(*innovations.Form, *structure.Rows, []float64) []structure.Structure {
	return nil
}

func (m *Entries) Derivatives(theta []float64) linalg.Matrix {
	derivatives := linalg.New(len(m.Base), len(m.Free))
	for i, place := range m.Free {
		derivatives.Set(place, i, m.axis(i).Slope(theta[i]))
	}
	return derivatives
}

func (m *Entries) Noiseless() int { return 0 }

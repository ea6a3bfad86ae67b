package statespace

import (
	"cmp"
	"slices"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/linalg"
)

// Retuned implements [innovations.Tunable].
func (m *Entries) Retuned(rows *structure.Rows, f *innovations.Form) []float64 {
	// The scan reaches twice the fleet's dead time, and a few samples more.
	const beyond = 6
	span := 3 * (2*slices.Max(append([]int{0}, f.DelayRows...)) + beyond)
	theta := m.retimed(rows, f.Centre, span)
	// Spare states make up for a dead time that is too short. Nothing does for one that is too long.
	timing := innovations.Timing{Feedthrough: f.Feedthrough, Hold: f.Hold, Delays: m.delaysAt(theta, 1)}
	for mode, own := range m.strongestModes(rows, timing) {
		// Both blocks start with a 1, so the same w·p and the same q give the same poles.
		for col, value := range []float64{own.At(0, 1) * own.At(1, 0) / m.Base[m.At(2*mode, 2*mode+1)], own.At(1, 1)} {
			at := slices.Index(m.Free, m.At(2*mode+1, 2*mode+col))
			theta[at] = m.axis(at).ThetaAt(value)
		}
	}
	if slices.Equal(theta, f.Centre) {
		return nil
	}
	return m.withTolerantFilter(f, theta)
}

// withTolerantFilter returns θ with the filter for inputs that are a tenth off. The fleet's own filter trusts its plant
// so much that, from any other, the cost is far from a parabola.
func (m *Entries) withTolerantFilter(f *innovations.Form, theta []float64) []float64 {
	const share = 0.1
	s, noise := f.System(theta), linalg.Outer(linalg.Diagonal(f.Noise))
	process := linalg.Congruence(s.L().T(), noise).Add(share*share, linalg.Outer(s.B()))
	if setKalmanGain(*s, process, noise) {
		for i, place := range m.Free {
			if place < m.FirstDelay() {
				theta[i] = m.axis(i).ThetaAt(s.M.Data[place])
			}
		}
	}
	return theta
}

// strongestModes returns a block of A for each of the Modes, from the rows' own subspace estimate. It returns nil if
// that has too few.
func (m *Entries) strongestModes(rows *structure.Rows, timing innovations.Timing) (blocks []linalg.Matrix) {
	const spareStates = 2
	past := pastRows(m.Outputs+m.Drives, rows.Longest(), structure.Pairs(rows.Stretches))
	if m.Modes == 0 || past*m.Outputs < m.Order {
		return nil
	}
	moments := MomentsOf(timing.Unheld(rows), timing.Delays, past)
	if moments.Count == 0 {
		return nil
	}
	subspace := NewSubspace(moments, m.Outputs, timing.Feedthrough)
	if subspace.phi.Rows < m.Order {
		return nil
	}
	own, _ := subspace.system(min(m.Order+spareStates, subspace.phi.Rows), timing.Feedthrough)
	modes := linalg.Indices(separateModes(own))
	if len(modes) < m.Modes {
		return nil
	}
	strength := func(mode int) float64 { return own.C().ColRange(2*mode, 2*mode+2).Norm() }
	slices.SortStableFunc(modes, func(a, b int) int { return cmp.Compare(strength(b), strength(a)) })
	for _, mode := range slices.Sorted(slices.Values(modes[:m.Modes])) {
		blocks = append(blocks, own.A().Block(2*mode, 2*mode, 2, 2))
	}
	return blocks
}

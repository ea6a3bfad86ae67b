package process

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
)

// Suggest stretches each path's lags to match the single lag that suits the rows best, and takes the dead times and
// gains that go with that lag.
func (m *Model) Suggest(rows *structure.Rows, theta []float64) []float64 {
	v, timing, dims := m.at(theta), m.timing(theta), m.dims(m.Drives)
	// The grid's single lag does not ring, though a pair in a wrong minimum may.
	for k := range v {
		if k.Role == LogDamping {
			v[k] = max(v[k], 0)
		}
	}
	drives := dims.Drives / dims.Outputs
	paths, shape := m.paths(drives), Shape{Lags: 1, Apart: m.Apart}
	if m.Pair && m.Lags == 2 && m.Zero && paths == drives && !m.Integrator {
		shape = m.Shape
	}
	for output := range dims.Outputs {
		q := grid{Units: rows.Units, Output: output, FromRest: true, SeeksCycle: m.Cycle}
		q.Delays, q.Fixed = timing.Delays[output*drives:][:drives], timing.Fixed[output*drives:][:drives]
		// Local rows give no error.
		g, _ := q.search(rows.Longest(), innovations.SuggestedSpan(rows), shape, func(q grid) ([]gridAnswer, error) {
			return []gridAnswer{q.on(rows)}, nil
		})
		if g.cycle > 0 {
			v[key{LogAngle, 0}] = math.Log(g.cycle)
		}
		if shape.Zero {
			v.setOutput(output, g.values, drives, shape.Lags)
			continue
		}
		scales, hidden := slices.Repeat([]float64{1}, paths), make([]float64, paths)
		for path := range paths {
			lag, first := math.Exp(g.values[key{LogLag, path}]), (output*paths+path)*m.Lags
			slowest, minor := draft{m.Shape, v}.lags(first)
			stretch := lag / (slowest + minor/2)
			if m.integrates(path) {
				stretch, scales[path] = 1, lag
			}
			// A log may not bound the main lag, and a minor one that grew with it would use up the dead time.
			if m.Lags > 1 && stretch > 1 {
				draft{m.Shape, v}.stretchMainLag(first, stretch)
				stretch = 1
			}
			for state := first; state < first+m.Lags; state++ {
				v[key{LogLag, state}] += math.Log(stretch)
				v[key{Lead, state}] *= stretch
			}
			// The grid takes half of the shorter lags for dead time.
			hidden[path] = stretch * minor / 2
		}
		for drive := range drives {
			v[key{Delay, output*drives + drive}] = max(g.values[key{Delay, drive}]-hidden[drive%paths], 0)
			v[key{Gain, output*drives + drive}] = g.values[key{Gain, drive}] / scales[drive%paths]
		}
		v[key{Offset, output}] = g.values[key{Offset, 0}] / slices.Max(scales)
	}
	theta = slices.Clone(theta)
	for i, p := range m.free() {
		theta[i] = p.ThetaAt(v[key{p.Role, p.Of}])
	}
	return theta
}

// stretchMainLag multiplies the main lag of the path that starts at a state, in place.
func (d draft) stretchMainLag(first int, by float64) {
	lags := d.each(first)
	main := floats.MaxIdx(lags)
	if lags[main] *= by; d.Pair && main < 2 {
		d.values[key{LogLag, first}] = math.Log(lags[0] + lags[1])
		d.values[key{LogDamping, first}] = math.Log((lags[0] + lags[1]) / math.Sqrt(4*lags[0]*lags[1]))
	} else {
		d.values[key{LogLag, first + main}] = math.Log(lags[main])
	}
}

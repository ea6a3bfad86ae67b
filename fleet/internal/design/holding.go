package design

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
)

// Holding returns the table that corrects a law's feedforward from the linearised equilibria to the plant's own. It is
// empty where the two agree, or the plant does not know its equilibria.
func (p Plant) Holding(l *law.Law) law.Table {
	// slight is in standard deviations of the logs.
	const slight = 1e-6
	holder, isHolder := p.Fit.(structure.Holder)
	if !isHolder || len(l.Controlled) == 0 {
		return law.Table{}
	}
	moving := slices.DeleteFunc(linalg.Indices(l.Inputs), func(input int) bool {
		return floats.Norm(l.K.Row(input), 1) == 0
	})
	t := law.Table{Axes: p.axes(l)}
	side := t.Axes.Cols
	t.Shifts = linalg.New(int(math.Round(math.Pow(float64(side), float64(t.Axes.Rows)))), l.States+l.Inputs)
	isDone := make([]bool, t.Shifts.Rows)
	var fill func(node int) []float64
	fill = func(node int) []float64 {
		own := t.Shifts.Row(node)
		if isDone[node] {
			return own
		}
		isDone[node] = true
		linear, inward := slices.Clone(l.Point), node
		for i, stride := len(l.Controlled)-1, 1; i >= 0; i, stride = i-1, stride*side {
			at := node / stride % side
			floats.AddScaled(linear, t.Axes.At(i, at)-l.Point[l.Controlled[i]], l.Follows.Col(i))
			inward += stride * max(min(side/2-at, 1), -1)
		}
		if held, isHeld := holder.Hold(linear, l.Controlled, moving); isHeld && inward != node {
			floats.SubTo(own, held[:len(own)], linear[:len(own)])
		} else {
			// Where no input holds the plant, the shift stays as at the last setpoint on the way there.
			copy(own, fill(inward))
		}
		return own
	}
	for node := range isDone {
		fill(node)
	}
	if t.Shifts.Clone().ScaleCols(linalg.Reciprocals(p.Spreads[:t.Shifts.Cols])).MaxAbs() < slight {
		return law.Table{}
	}
	return t
}

// axes returns the table's nodes, which are fine about the design's setpoints and grow coarser away from them. A single
// axis reaches fifty standard deviations of the logs.
func (p Plant) axes(l *law.Law) linalg.Matrix {
	const mostNodes, mostOnASide, furthest = 1100, 128, 4.6
	half := min(max(int(math.Pow(mostNodes, 1/float64(len(l.Controlled)))-1)/2, 1), mostOnASide)
	step, axes := min(furthest/float64(half), 0.75/math.Sqrt(float64(half))), linalg.New(len(l.Controlled), 2*half+1)
	for i, column := range l.Controlled {
		axis := axes.Row(i)
		for at := range axis {
			axis[at] = l.Point[column] + p.Spreads[column]*math.Sinh(step*float64(at-half))
		}
		// Friction switches at a speed of 0, which so gets a node.
		if at := floats.NearestIdx(axis, 0); at != half && at > 0 && at < 2*half {
			axis[at] = 0
		}
	}
	return axes
}

package arx

import (
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// nearShare is the part of a column's spread within which a sign that switches counts as switching at the point.
const nearShare = 0.02

// Tangent returns the fit without terms that agrees with this one, to first order, about some z. Its posterior is
// carried over. The spreads are the columns'. A sign that switches there is taken as 0, and then it reports a jump.
func (f Fit) Tangent(z, spreads []float64) (tangent Fit, jumps bool) {
	tape := f.Layout.Tape()
	if tape == nil {
		return f, false
	}
	linear, width, steady := tape.Inputs, f.Layout.Width(), f.Layout.Steady()
	var nearby [][]float64
	for column, spread := range spreads {
		for _, way := range []float64{-nearShare, nearShare} {
			nearby = append(nearby, floats.AddScaledTo(make([]float64, linear), z[:linear], way*spread, steady.Col(column)))
		}
	}
	slots, jumps := tape.Amid(z, nearby)
	// This maps (z without terms, 1) to (z, 1).
	expansion := linalg.New(width+1, linear+1)
	for i := range width {
		slopes := make([]float64, tape.Slots)
		slopes[i] = 1
		tape.Slopes(slopes, slots, nil)
		copy(expansion.Row(i), slopes[:linear])
		expansion.Set(i, linear, slots[i]-floats.Dot(slopes[:linear], z[:linear]))
	}
	expansion.Set(width, linear, 1)

	whole := linalg.Mul(f.Whole(), expansion)
	f.Layout, f.M, f.Offset = f.Layout.Linear(), whole.ColRange(0, linear).Clone(), whole.Col(linear)
	if f.Posterior.Rows > 0 {
		f.Posterior = linalg.TMul(expansion, f.Posterior)
	}
	var joint []linalg.Matrix
	for from := 0; from < f.Joint.Rows; from += width + 1 {
		joint = append(joint, linalg.TMul(expansion, f.Joint.RowRange(from, from+width+1)))
	}
	if joint != nil {
		f.Joint = linalg.Stacked(joint...)
	}
	return f, jumps
}

// Package policy gives an imitated gain the structure of a loop that follows setpoints.
//
// A regression on rounded logs leaks: the weight of the last action falls just short of 1, and a setpoint's weights do
// not quite cancel its measurement's. Either leaves an error under load. So each action is learnt again, on the
// differences that its form allows.
package policy

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Loop is a setpoint's column, and that of the measurement which is to follow it.
type Loop struct{ Setpoint, Measured int }

// Form is the structure of one action. The model file holds these names.
type Form string

const (
	// Proportional acts on the errors alone, and Integral sums them too.
	Proportional Form = "error"
	Integral     Form = "integral"
	// These tell a setpoint from its measurement while either moves, as a derivative of the measurement does.
	WeightedProportional Form = "weighted error"
	WeightedIntegral     Form = "weighted integral"
	// Free is the plain regression.
	Free Form = "free"
)

// Forms lists the forms, with the most constrained first.
var Forms = []Form{Integral, WeightedIntegral, Proportional, WeightedProportional, Free}

// Integrates reports whether the action's own earlier values have weights that sum to 1.
func (f Form) Integrates() bool { return f == Integral || f == WeightedIntegral }

// Structure is an imitation's regressors, with its loops.
type Structure struct {
	Layout regressor.Layout
	Loops  []Loop
}

// at returns the direction in [M Offset] of a column's coefficient at a lag. It is zero if there is none.
func (s Structure) at(column, lag int) linalg.Matrix {
	row := linalg.New(1, s.Layout.Width()+1)
	if place := slices.Index(s.Layout.Entries(), regressor.Entry{Column: column, Lag: lag}); place >= 0 {
		row.Data[place] = 1
	}
	return row
}

// lastAction returns the index in z of an action's latest value, or −1.
func (s Structure) lastAction(action int) int {
	return slices.Index(s.at(len(s.Layout.States)+action, 1).Data, 1)
}

// space returns an action's weights in some form, as known + basis·φ.
func (s Structure) space(form Form, action int) (known, basis linalg.Matrix) {
	states, rows := len(s.Layout.States), linalg.New(0, s.Layout.Width()+1)
	for _, entry := range s.Layout.Entries() {
		feature, first := s.at(entry.Column, entry.Lag), 0
		if entry.Column >= states {
			first = 1
		}
		at := slices.IndexFunc(s.Loops, func(l Loop) bool { return l.Setpoint == entry.Column || l.Measured == entry.Column })
		isTied := at >= 0 && form != Free
		switch {
		case isTied && (entry.Lag == 0 || form == Proportional || form == Integral):
			if s.Loops[at].Setpoint == entry.Column {
				rows = linalg.Stacked(rows, feature.Add(-1, s.at(s.Loops[at].Measured, entry.Lag)))
			}
		case !isTied && !form.Integrates():
			rows = linalg.Stacked(rows, feature)
		case entry.Lag > first:
			// Nothing but an error may build up, so the rest acts through its changes.
			rows = linalg.Stacked(rows, feature.Add(-1, s.at(entry.Column, entry.Lag-1)))
		}
	}
	known = linalg.New(1, rows.Cols)
	if form.Integrates() {
		known = s.at(states+action, 1)
	}
	return known.ColRange(0, rows.Cols-1).T(), rows.ColRange(0, rows.Cols-1).T()
}

// forms returns the forms that the regressors allow.
func (s Structure) forms() []Form {
	return slices.DeleteFunc(slices.Clone(Forms), func(f Form) bool { return f.Integrates() && s.Layout.InputLags == 0 })
}

func coefficientsOf(fit arx.Fit, action int) []float64 {
	return append(slices.Clone(fit.M.Row(action)), fit.Offset[action])
}

// ties returns rows C and values d, such that an action's [M Offset] in some form has C θ = d.
func (s Structure) ties(form Form, action int) (c linalg.Matrix, d []float64) {
	const singular = 1e-9
	known, basis := s.space(form, action)
	_, others := linalg.RowSpaces(basis.T(), singular)
	c = linalg.BlockDiagonal(others, linalg.Identity(1))
	if !form.Integrates() {
		c = c.RowRange(0, others.Rows)
	}
	return c, c.MulVec(append(known.Col(0), 0))
}

// FormOf returns the first form whose constraints an action's coefficients meet.
func (s Structure) FormOf(fit arx.Fit, action int) Form {
	const rounding = 1e-11
	theta, forms := coefficientsOf(fit, action), s.forms()
	return forms[slices.IndexFunc(forms, func(form Form) bool {
		c, d := s.ties(form, action)
		return floats.Distance(c.MulVec(theta), d, 1) <= rounding*floats.Norm(theta[:len(theta)-1], 1)
	})]
}

// Package expert gives an imitated gain the structure of a loop that follows setpoints.
//
// A regression on rounded logs leaks: the weight of the last action falls just short of 1, and a setpoint's weights do not quite
// cancel its measurement's. Either leaves an error under load. Each structure is a set of linear ties between the coefficients.
package expert

import (
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/lagged"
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
	// drifting has an integrator's pole, and no integral gain. It is never chosen, and only shows what that gain is worth.
	drifting Form = "drifting"
)

// Forms has the most tied first.
var Forms = []Form{Integral, WeightedIntegral, Proportional, WeightedProportional, Free}

// Integrates reports whether the action's own earlier values have weights that sum to 1.
func (f Form) Integrates() bool { return f == Integral || f == WeightedIntegral || f == drifting }

// Structure is an imitation's regressors, with its loops. Spreads are the regressors' in the fleet.
type Structure struct {
	Layout  regressor.Layout
	Loops   []Loop
	Spreads []float64
}

// at returns the direction in [M Offset] of a column's coefficient at a lag. It is zero if there is none.
func (s Structure) at(column, lag int) linalg.Matrix {
	row := linalg.New(1, s.Layout.Width()+1)
	if place := slices.Index(s.Layout.Entries(), regressor.Entry{Column: column, Lag: lag}); place >= 0 {
		row.Data[place] = 1
	}
	return row
}

// sum returns that of all its lags together.
func (s Structure) sum(column int) linalg.Matrix {
	return linalg.Shaped(1, s.Layout.Width()+1, append(s.Layout.Steady().Col(column), 0))
}

// ties returns rows [C d], for which an action's coefficients θ in some form have C θ = d.
func (s Structure) ties(form Form, action int) linalg.Matrix {
	ties, states := linalg.New(0, s.Layout.Width()+2), len(s.Layout.States)
	tie := func(row linalg.Matrix, value float64) {
		ties = linalg.Stacked(ties, linalg.Beside(row, linalg.Shaped(1, 1, []float64{value})))
	}
	inLoop := make([]bool, len(s.Layout.Columns()))
	for _, loop := range s.Loops {
		inLoop[loop.Setpoint], inLoop[loop.Measured] = true, true
		switch form {
		case Proportional, Integral:
			for lag := range s.Layout.Lags {
				tie(s.at(loop.Setpoint, lag).Add(1, s.at(loop.Measured, lag)), 0)
			}
		case WeightedProportional, WeightedIntegral:
			tie(s.sum(loop.Setpoint).Add(1, s.sum(loop.Measured)), 0)
		}
	}
	if !form.Integrates() {
		return ties
	}
	// Nothing but an error may build up: other columns act through their changes, and there is no offset.
	for column := range inLoop {
		if column == states+action {
			tie(s.sum(column), 1)
		} else if !inLoop[column] || form == drifting {
			tie(s.sum(column), 0)
		}
	}
	offset := linalg.New(1, s.Layout.Width()+1)
	offset.Data[s.Layout.Width()] = 1
	tie(offset, 0)
	return ties
}

// forms returns those that the regressors allow.
func (s Structure) forms() []Form {
	return slices.DeleteFunc(slices.Clone(Forms), func(f Form) bool { return f.Integrates() && s.Layout.InputLags == 0 })
}

func coefficientsOf(fit lagged.Fit, action int) []float64 {
	return append(slices.Clone(fit.M.Row(action)), fit.Offset[action])
}

// widened returns a factor of the posterior that leaves no direction quite certain, so that any tie can be met.
func (s Structure) widened(posterior linalg.Matrix) linalg.Matrix {
	const slack = 1e-7
	return linalg.Beside(posterior, linalg.Diagonal(append(linalg.Reciprocals(s.Spreads), 1)).Scale(slack))
}

// conditioned returns the mean of an action's coefficients, given that they have a form.
func (s Structure) conditioned(fit lagged.Fit, action int, form Form) []float64 {
	theta, ties, factor := coefficientsOf(fit, action), s.ties(form, action), s.widened(fit.Posterior)
	if ties.Rows == 0 {
		return theta
	}
	c := ties.ColRange(0, len(theta))
	seen := linalg.Mul(c, factor)
	perSize := perNorm(seen)
	seen.ScaleRows(perSize)
	// The second pass removes the rounding of the first, which an integrator would sum.
	for range 2 {
		lacking := ties.ColRange(c.Cols, c.Cols+1).Clone().AddMul(-1, c, linalg.Shaped(len(theta), 1, theta)).ScaleRows(perSize)
		move, _ := linalg.LeastNorm(seen, lacking, linalg.Epsilon)
		linalg.Shaped(len(theta), 1, theta).AddMul(1, factor, move)
	}
	if form.Integrates() {
		theta[len(theta)-1] = 0
	}
	return theta
}

func perNorm(m linalg.Matrix) []float64 {
	norms := make([]float64, m.Rows)
	for i := range norms {
		norms[i] = m.RowRange(i, i+1).Norm()
	}
	return linalg.Reciprocals(norms)
}

// Impose returns a fit with a form for each action. Its posterior is narrowed only if they all have the same.
func (s Structure) Impose(fit lagged.Fit, forms []Form) lagged.Fit {
	// A hundredth of the tied spread is left, so that a tracker can go on from the fit.
	const removed = 0.99
	tied := fit
	tied.M, tied.Offset = fit.M.Clone(), slices.Clone(fit.Offset)
	for action, form := range forms {
		theta := s.conditioned(fit, action, form)
		tied.Offset[action] = theta[copy(tied.M.Row(action), theta)]
	}
	if ties := s.ties(forms[0], 0); ties.Rows > 0 && len(slices.Compact(slices.Clone(forms))) == 1 {
		seen := linalg.Mul(ties.ColRange(0, fit.Posterior.Rows), fit.Posterior)
		along, _ := linalg.RowSpaces(seen.ScaleRows(perNorm(seen)), linalg.Epsilon)
		tied.Posterior = fit.Posterior.Clone().AddMul(-removed, linalg.MulT(fit.Posterior, along), along)
	}
	return tied
}

// FormOf returns the first whose ties an action's coefficients meet.
func (s Structure) FormOf(fit lagged.Fit, action int) Form {
	const rounding = 1e-10
	theta := linalg.Shaped(1, fit.M.Cols+2, append(coefficientsOf(fit, action), -1))
	forms := s.forms()
	return forms[slices.IndexFunc(forms, func(form Form) bool {
		ties := s.ties(form, action)
		sizes := ties.Abs().MulVec(theta.Abs().Data)
		for i, miss := range ties.MulVec(theta.Data) {
			if math.Abs(miss) > rounding*(sizes[i]+fit.M.RowRange(action, action+1).MaxAbs()) {
				return false
			}
		}
		return true
	})]
}

package policy

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/linalg"
)

// PID is the K(z) = Kp + Ki/δ + Kd·δ/(1 + Filter·δ) from a measurement to an action, with δ = 1 − 1/z. Weight is the
// setpoint's weight in Kp.
type PID struct {
	Measured, Action           int
	Kp, Ki, Kd, Filter, Weight float64
}

// PIDs returns the gains of each loop that an integrating action clearly serves. With more lags than a PID has, it
// returns none.
func (s Structure) PIDs(fit arx.Fit) (found []PID) {
	// A gain counts if it is clear standard errors from zero, and more than rounding beside the others.
	const mostLags, mostInputLags, clear, rounding = 3, 2, 3, 1e-6
	if s.Layout.Lags > mostLags || s.Layout.InputLags > mostInputLags {
		return nil
	}
	for action := range s.Layout.Inputs {
		theta := coefficientsOf(fit, action)
		pole := -floats.Dot(s.at(len(s.Layout.States)+action, 2).Data, theta)
		if !s.FormOf(fit, action).Integrates() || !(math.Abs(pole) < 1) {
			continue
		}
		filter := pole / (1 - pole)
		// gains has the directions of Ki, Kp and Kd, from the powers of δ in a column's weights.
		gains := func(column int) linalg.Matrix {
			ki := s.at(column, 0).Add(1, s.at(column, 1)).Add(1, s.at(column, 2))
			kp := s.at(column, 1).Scale(-1).Add(-2, s.at(column, 2)).Add(-filter, ki)
			return linalg.Stacked(ki, kp, s.at(column, 2).Add(-filter, kp)).Scale(1 / (pole - 1))
		}
		for _, loop := range s.Loops {
			directions := gains(loop.Measured)
			k := directions.MulVec(theta)
			counts := func(i int) bool {
				return math.Abs(k[i]) > max(clear*fit.Deviations(directions.Row(i))[action], rounding*floats.Norm(k, 1))
			}
			if len(s.Loops) > 1 && !counts(0) && !counts(1) {
				continue
			}
			pid := PID{Measured: loop.Measured, Action: action, Ki: k[0], Kp: k[1], Weight: 1}
			if counts(1) {
				pid.Weight = -gains(loop.Setpoint).MulVec(theta)[1] / pid.Kp
			}
			if counts(2) {
				pid.Kd, pid.Filter = k[2], filter
			}
			found = append(found, pid)
		}
	}
	return found
}

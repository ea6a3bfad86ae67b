// Package law is the one form in which every controller runs, in Go and in C: a regulator, one with an observer or
// integrals, a PID, or an imitated expert.
//
// Its signals s are z, then the inputs u, the disturbances d and the setpoints r. In z stand the measurements y,
// earlier values of any column, and then the controller's own states, of which the integrals come last. With δ for a
// signal's distance from the operating point, a step is
//
//	u = Offset − K z + Feed·δ[d; r], held to the limits
//	own states ← Next·δs
//
// Matrices that a controller has no use for are empty.
package law

import (
	"errors"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/terms"
)

// Law is a controller. The model file holds the fields that have a name in JSON.
type Law struct {
	// These count the columns, which are numbered in this order.
	States, Inputs, Disturbances int `json:"-"`
	// Point has each column's value at the operating point.
	Point  []float64     `json:"-"`
	K      linalg.Matrix `json:"-"`
	Offset []float64     `json:"-"`
	// Controlled has the measured column of each setpoint.
	Controlled []int `json:"-"`
	// Logged, for an expert, has the column in which each setpoint arrives until it is set.
	Logged []int   `json:"-"`
	Angles []Angle `json:"-"`
	// Fading is the share of a takeover's mismatch that is left after each step.
	Fading float64 `json:"-"`
	// Carry is the share of what the limits cut off an input that is added to its next value.
	Carry float64 `json:"-"`
	// Terms is nil unless the own states are an expert's terms, which each step works out from the history.
	Terms *terms.Tape `json:"-"`

	// Holding is empty unless the operating point moves with the setpoints, for a nonlinear plant.
	Holding Table `json:"-"`

	// History starts with the measurements themselves.
	History []regressor.Entry `json:"history"`
	// Own names the controller's own states.
	Own  []string      `json:"own_states"`
	Feed linalg.Matrix `json:"feedforward"`
	Next linalg.Matrix `json:"next"`
	// Resting maps the δ of the columns to the δ of the inputs that hold the plant there. Settled maps it to the own
	// states after those columns have held for ever, with the setpoints at the measurements.
	Resting linalg.Matrix `json:"resting"`
	Settled linalg.Matrix `json:"settled"`
	// Unwind maps a change in the inputs to the change in the integrals that comes nearest to making it. Once more than
	// Spare inputs are at a limit, the integrals take the share Tracking of that change in each step.
	Unwind   linalg.Matrix `json:"unwind"`
	Tracking float64       `json:"tracking"`
	Spare    int           `json:"spare_inputs"`
	// Follows has the change in each column's equilibrium for each setpoint.
	Follows linalg.Matrix `json:"follows"`
}

// These are the indices in s at which each kind of signal starts, and the length of s.
func (l *Law) FirstOwn() int         { return len(l.History) }
func (l *Law) FirstIntegral() int    { return l.FirstInput() - l.Unwind.Rows }
func (l *Law) FirstInput() int       { return len(l.History) + len(l.Own) }
func (l *Law) FirstDisturbance() int { return l.FirstInput() + l.Inputs }
func (l *Law) FirstSetpoint() int    { return l.FirstDisturbance() + l.Disturbances }
func (l *Law) Signals() int          { return l.FirstSetpoint() + len(l.Controlled) }

// Place returns the index in s of a column's latest value.
func (l *Law) Place(column int) int {
	if column < l.States {
		return column
	}
	return l.FirstInput() + column - l.States
}

// Sources returns, for each entry of the history, the place in s from which it is refilled before a step.
func (l *Law) Sources() []int {
	sources := regressor.Newer(l.History)
	for i, source := range sources {
		if source < 0 {
			sources[i] = l.Place(l.History[i].Column)
		}
	}
	return sources
}

// Steady returns the map from constant columns to s, with each setpoint at its measurement.
// It leaves out the own states.
func (l *Law) Steady() linalg.Matrix {
	steady := linalg.New(l.Signals(), len(l.Point))
	for i, entry := range l.History {
		steady.Set(i, entry.Column, 1)
	}
	for column := range l.Point {
		steady.Set(l.Place(column), column, 1)
	}
	for i, column := range l.Controlled {
		steady.Set(l.FirstSetpoint()+i, column, 1)
	}
	return steady
}

// Check returns an error unless the parts agree.
func (l *Law) Check() error {
	columns, own := l.States+l.Inputs+l.Disturbances, len(l.Own)
	has := func(m linalg.Matrix, rows, cols int) bool {
		return (rows*cols == 0 && len(m.Data) == 0 || m.Rows == rows && m.Cols == cols) && m.Finite()
	}
	newer := regressor.Newer(l.History)
	for i, entry := range l.History {
		isLatest := i < l.States && entry == regressor.Entry{Column: i}
		isEarlier := i >= l.States && entry.Column >= 0 && entry.Column < columns && entry.Lag > 0 && newer[i] < i &&
			(newer[i] >= 0 || entry.Lag == 1)
		if !isLatest && !isEarlier {
			return errors.New("its controller's history is out of order")
		}
	}
	if len(l.History) < l.States || len(l.Point) != columns || len(l.Offset) != l.Inputs ||
		slices.Contains(l.Controlled, -1) ||
		!has(l.K, l.Inputs, l.FirstInput()) || !has(l.Feed, l.Inputs, l.Signals()-l.FirstDisturbance()) ||
		!has(l.Next, own, l.Signals()) ||
		!has(l.Resting, l.Inputs, columns) || !has(l.Settled, own, columns) ||
		!has(l.Unwind, min(l.Unwind.Rows, own), l.Inputs) ||
		!has(l.Follows, columns, len(l.Controlled)) || !(l.Tracking >= 0 && l.Tracking <= 1) {
		return errors.New("the parts of its controller do not agree")
	}
	return nil
}

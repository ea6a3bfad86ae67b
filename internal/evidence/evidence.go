// Package evidence holds what the report draws and package fleet does not promise.
package evidence

import "github.com/kindred/kindred/control"

// Trace is the start of a plant's logs, beside its predictions.
type Trace struct {
	Runs []string
	// Time runs on from one run to the next. It is in seconds, or in samples if the sample time is unknown.
	Time []float64
	// These have a series per output, with NaN where there is no value, and a row of NaN at each gap. Free is nil for an expert.
	// Std is that of the last of the two predictions, or nil.
	Measured, OneStep, Free, Std [][]float64
	// Auto, Cross and Band are as in fleet.Residuals. The first two are nil if there are too few rows.
	Auto  [][]float64
	Cross [][][]float64
	Band  float64
}

// Figure is one number by which the members of a fleet are compared.
type Figure struct {
	// Name has the unit.
	Name  string
	Value float64
	// Within is half the width of its 95% interval, or 0.
	Within float64
}

// Loop is a plant and its controller, with u = −K(z) y.
type Loop struct {
	Plant, Controller control.System
	// Outputs and Inputs name the plant's.
	Outputs, Inputs []string
	// Tracking is from the setpoints to their columns, and then to the inputs. It is zero if there are none.
	Tracking control.System
}

// Package codegen writes a controller in C99 or in Python. Each does what package law does in Go.
package codegen

import (
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/law"
)

// Controller is a law with its names. Ranges are those of the states and then the disturbances.
type Controller struct {
	datasets.Columns
	History        []datasets.Regressor
	Controlled     []string
	Limits, Ranges actuator.Limits
	Safe           []float64
	Law            *law.Law
	Plant          string
	Dt             float64
	Cautions       []string
	// Forced says that the gain is not vouched for.
	Forced bool
}

// Hold is the steps for which inputs are held while a sensor is lost.
func (Controller) Hold() int { return law.Hold }

// Point returns the signals at the operating point.
func (c Controller) Point() []float64 { return c.Law.Steady().MulVec(c.Law.Point) }

// Latest returns the place among the signals of each history entry's column.
func (c Controller) Latest() (places []int) {
	for _, entry := range c.Law.History {
		places = append(places, c.Law.Place(entry.Column))
	}
	return places
}

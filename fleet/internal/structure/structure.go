// Package structure says what a family of models must offer, to be fitted, validated and used as any other is.
// Each family has a folder under this one, and no code outside that folder asks which it is.
//
// A [Structure] has a vector θ of parameters, in standard [Units]. A [Plant] is a structure with a θ and its
// covariance, in the units of its logs.
package structure

import (
	"context"
	"encoding/gob"

	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Structure is a family of models. It is a plain value, which [Register] lets travel to sites.
type Structure interface {
	Facts() Facts
	// Bind readies some of a plant's rows for a fit.
	Bind(rows *Rows, o Objective) Problem
	// Score returns the errors of each θ on rows that it was not fitted to.
	Score(rows *Rows, tests Tests, thetas [][]float64) []Score
	// Excess sets such errors against a fit's error bars.
	Excess(rows *Rows, tests Tests, fit Fit) Excess
	// Refined returns the structure with what a fleet's fits show: a typical θ, and how runs start.
	Refined(typical []float64, starts []Starts) Structure
	// Plant puts a fit in the units of its logs.
	Plant(layout regressor.Layout, units Units, fit Fit) Plant
	// Directions does the same for rows that act on the Shared parameters.
	Directions(units Units, rows linalg.Matrix) linalg.Matrix
	// Admits reports whether a θ gives a model that can be run.
	Admits(theta []float64) bool
	// Check returns an error unless its parts agree with one another and with a layout.
	Check(layout regressor.Layout) error
}

// Facts are what the estimator, the prior and the validation need to know of a structure.
type Facts struct {
	// Name says what it is, for users.
	Name string
	// Centre is a θ near which fits lie.
	Centre []float64
	// Lags is how many rows one pair spans. Order counts the hidden states, apart from those of dead times.
	Lags, Order int
	// Hold is for how many rows it takes the sensors to repeat each reading, or 0.
	Hold int
	// Shared has rows of places in θ. The fleet's directions Φ are shared by those rows, and Labels names their columns.
	Shared [][]int
	Labels []string
	// Reach is about how many rows the latest drive takes to reach a hidden state.
	Reach int
	// Optional holds the places of parameters that validation may shrink toward zero.
	Optional []int
	// Tier orders kinds of structure by how much they leave open. One of a higher tier must win on held-out rows, since
	// a closer fit to its own may come from its noise alone.
	Tier Tier
	// RicherNoise says that its noise has more to it than some others' of its tier, over which a closer fit then proves
	// nothing.
	RicherNoise bool
	// Price is the fall in the logarithm of the held-out error that its size must earn.
	Price float64
	// StartPrice is the fall in each row's cost that it must earn, to be the start that is chosen on rows that it was
	// fitted to.
	StartPrice float64
	// Regression says that one step ahead it is linear in θ, and has no model of the noise. So one Gauss–Newton step
	// is nearly a whole fit, and noise in the rows that a window starts from biases it.
	Regression bool
	// Physical says that each parameter means something by itself.
	Physical bool
	// Nonlinear says that its state space is only a tangent, at an equilibrium near a fit's Near.
	Nonlinear bool
	// Mimics says that it has a part which other parts can stand in for, so that it blurs them where it is idle.
	Mimics bool
	// Diverges says that a simulation from a rough θ may, so that fits must go from short windows to long ones.
	Diverges bool
}

// Tier is a kind of structure, from the plainest.
type Tier int

const (
	// The noise of a Settling process has nothing in common with its response. That of a Loaded one shares its lags.
	Settling Tier = iota
	Loaded
	Integrating
	BlackBox
)

// Register makes a structure's types known to gob.
func Register(examples ...Structure) {
	for _, example := range examples {
		gob.Register(example)
		ask.Meet(example)
	}
}

// Problem is some of a plant's rows under one structure. It is not safe for concurrent use.
type Problem interface {
	// Linearise gives a Cost that is not finite where the model cannot be run.
	Linearise(o Objective, theta []float64, inDetail bool) Normal
	// Guess returns a θ to start from, where no fleet gives one.
	Guess() []float64
	// Residuals has an entry per stretch, or is nil if the model cannot be run.
	Residuals(o Objective, theta []float64) []Residuals
}

// Suggesting is a problem whose cost has several minima in some parameters.
type Suggesting interface {
	// Suggest returns a θ with what a search of the rows finds in the place of those.
	Suggest(theta []float64) []float64
}

// Choosing is a problem with discrete choices, such as how each run starts.
type Choosing interface {
	// Restart forgets them.
	Restart()
	// Reconsider makes them near a θ, and reports whether any changed. Least is the cost that equations promise.
	Reconsider(o Objective, theta []float64, least func(Normal) float64) bool
}

// Residuals are the one-step errors of a stretch's pairs, from some pair on.
type Residuals struct {
	From   int
	Errors linalg.Matrix
	// FromRest says that the inputs are taken to have been off until the stretch began.
	FromRest bool
}

// SlowNoise is a structure whose noise may hold swings as slow as a whole log.
type SlowNoise interface {
	// TowardSlowNoise returns the change in θ, of one standard error, that most adds to them.
	TowardSlowNoise(theta []float64, posterior linalg.Matrix, rows int) []float64
	// WithSlowerNoise returns θ with the noise of another, if that has more of them.
	WithSlowerNoise(theta, other []float64, rows int) []float64
}

// Extensible is a structure that may lack dry friction only since its fleet's rows could not show any.
type Extensible interface {
	// Extended returns nothing, or if some rows could show it, the structure about a θ and then those with friction.
	Extended(rows *Rows, theta []float64) []Structure
}

// Loadable is a structure in which each stretch of rows has a level of its own.
type Loadable interface {
	// Loaded returns it with those levels as far apart as a load may put them.
	Loaded() Structure
}

// Fit is a θ with its uncertainty, in standard units.
type Fit struct {
	Theta []float64
	// Factor is one of the covariance of θ's error, and Noise the covariance of the one-step errors.
	Factor, Noise linalg.Matrix
	// Ahead holds the variances of the errors, with a row for each lead that was fitted.
	Ahead  linalg.Matrix
	Misfit Misfit
	// Widening is what held-out rows show that the noise in a prediction must be multiplied by, or 0.
	Widening float64
	// Near has each column's value where a nonlinear plant is linearised, in the units of the logs, or is nil for the
	// fleet's mean.
	Near []float64
	// Rows is the length of the longest logs that it rests on: the plant's own, or its fleet's.
	Rows int
}

// Tried is a candidate that validation has fitted.
type Tried struct {
	Structure
	// Theta is typical of the fleet, and LogNoise is the logarithm of the one-step error that it leaves.
	Theta    []float64
	LogNoise float64
	// ExplainsNoise says that those errors are nearly independent.
	ExplainsNoise bool
	// LogError is that of the held-out error, with the price of its size.
	LogError float64
}

// Try has validation fit and score some candidates side by side, each from the best of its alternatives. It returns
// those that could be fitted, and the best of all so far, whose Structure is nil if there is none.
type Try func(ctx context.Context, candidates ...[]Structure) (latest []Tried, best Tried, _ error)

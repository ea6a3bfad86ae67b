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
	// Score returns the errors of each θ on held-out rows.
	Score(rows *Rows, tests Tests, thetas [][]float64) []Score
	// ErrorRatio compares a fit's held-out errors with its error bars.
	ErrorRatio(rows *Rows, tests Tests, fit Fit) ErrorRatio
	// Refined returns the structure updated by a fleet's fits: with their typical θ, and how their runs start.
	Refined(typical []float64, starts []Starts) Structure
	// Plant converts a fit to the units of its logs.
	Plant(layout regressor.Layout, units Units, fit Fit) Plant
	// Directions converts rows that act on the Shared parameters to the units of the logs.
	Directions(units Units, rows linalg.Matrix) linalg.Matrix
	// Admits reports whether a θ gives a model that can be run.
	Admits(theta []float64) bool
	// Check returns an error unless the structure's parts agree with one another and with a layout.
	Check(layout regressor.Layout) error
}

// Facts are what the estimator, the prior and the validation need to know of a structure.
type Facts struct {
	// Name describes the structure for users.
	Name string
	// Centre is a θ near which fits lie.
	Centre []float64
	// Lags is how many rows one pair spans. Order counts the hidden states, without the states of dead times.
	Lags, Order int
	// Hold is for how many rows the sensors are taken to repeat each reading, or 0.
	Hold int
	// Shared has rows of indices into θ. Those rows share the fleet's directions Φ, and Labels names their columns.
	Shared [][]int
	Labels []string
	// Levels has the indices of any parameters that only set the outputs' levels.
	Levels []int
	// Delays has the dead times that are in θ, unless free states can stand in for them.
	Delays []Delay
	// DelayRows is about the longest dead time of any drive, in rows.
	DelayRows int
	// Optional has the indices of parameters that validation may shrink toward zero.
	Optional []int
	// Tier ranks structures by flexibility. A higher tier must win on held-out rows, since its closer fit to the training
	// rows may come from its noise model alone.
	Tier Tier
	// RicherNoise says that the noise model is more flexible than others of its tier, so a closer fit than theirs proves
	// nothing.
	RicherNoise bool
	// Price is the penalty for the structure's size, in the logarithm of the held-out error.
	Price float64
	// StartPrice is the penalty on each row's cost when alternative starts are compared on the training rows.
	StartPrice float64
	// Regression says that the one-step predictor is linear in θ and has no noise model. One Gauss–Newton step is then
	// nearly a whole fit, and noise in the rows that start a window biases the fit.
	Regression bool
	// Physical says that each parameter means something by itself.
	Physical bool
	// Nonlinear says that the state-space model is only a linearisation, at an equilibrium close to [Fit.Near].
	Nonlinear bool
	// IsGiven says that the user wrote the structure, and named its parameters.
	IsGiven bool
	// HasConfoundedPart says that other parts can stand in for one of the structure's, such as a zero for dead time.
	// Where the plant lacks that part, it only blurs the others.
	HasConfoundedPart bool
	// Unstable says that every θ gives an unstable plant, whose simulations magnify each load.
	Unstable bool
	// Diverges says that a simulation from a rough θ may diverge, so fits must go from short windows to long ones.
	Diverges bool
}

// Delay is a dead time at some Place in θ.
type Delay struct {
	Place int
	Axis  interface {
		// At converts that entry to samples, and Slope is its derivative.
		At(theta float64) float64
		Slope(theta float64) float64
	}
}

// Tier is a class of structures, from the least flexible.
type Tier int

const (
	// The noise of a Settling process is independent of its dynamics. The noise of a Loaded one passes through its lags.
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
	// Residuals returns the one-step errors of each stretch, or nil if the model cannot be run.
	Residuals(o Objective, theta []float64) []Residuals
}

// Suggesting is a problem whose cost has several local minima in some parameters.
type Suggesting interface {
	// Suggest returns θ with those parameters replaced by the result of a global search of the rows.
	Suggest(theta []float64) []float64
}

// Retuning is a problem whose cost has a minimum that is too narrow to find from the fleet's mean.
type Retuning interface {
	// Retuned returns the guess with the rows' own resonances and dead times, or nil if that is the guess itself.
	Retuned() []float64
}

// Choice is one of a few alternatives.
type Choice int

// Choosing is a problem with discrete choices, such as how each run starts.
type Choosing interface {
	// Restart forgets the choices.
	Restart()
	// Choices returns the problem's own list, so that writing to it makes them.
	Choices() []Choice
	// Reconsider makes the choices again near θ, and reports whether any changed. It calls least for the minimum cost
	// that some normal equations predict.
	Reconsider(o Objective, theta []float64, least func(Normal) float64) bool
}

// Residuals are the one-step errors of a stretch, starting at the pair From.
type Residuals struct {
	From   int
	Errors linalg.Matrix
	// FromRest says that the inputs are taken to have been off until the stretch began.
	FromRest bool
}

// SlowNoise is a structure whose noise may hold swings as slow as a whole log.
type SlowNoise interface {
	// TowardSlowNoise returns the change in θ, of one standard error, that adds the most slow noise.
	TowardSlowNoise(theta []float64, posterior linalg.Matrix, rows int) []float64
	// WithSlowerNoise moves the noise parameters of θ toward those of another θ, if they give more slow noise.
	WithSlowerNoise(theta, other []float64, rows int) []float64
}

// Extensible is a structure that may lack dry friction only because its fleet's rows could not show any.
type Extensible interface {
	// Extended returns nil unless the rows could show friction. Otherwise it returns the structure centred on θ, followed
	// by its variants with friction.
	Extended(rows *Rows, theta []float64) []Structure
}

// Holdable is a structure that can tell a repeated reading from a new one.
type Holdable interface {
	// Held returns the structure for sensors that repeat each reading for at least so many rows.
	Held(rows int) Structure
}

// Loadable is a structure in which each stretch of rows has a level of its own.
type Loadable interface {
	// Loaded returns the structure with a prior on those levels that is wide enough for a load.
	Loaded() Structure
	// WithInputLoads returns the structure, on the same θ, with a drift that passes through the lags as a load at the
	// input does. It returns nil if the noise may do so already.
	WithInputLoads() Structure
}

// Fit is a θ with its uncertainty, in standard units.
type Fit struct {
	Theta []float64
	// Factor·Factorᵀ is the covariance of θ's error. Noise is the covariance of the one-step errors.
	Factor, Noise linalg.Matrix
	// Ahead holds the variances of the errors, with a row for each lead that was fitted.
	Ahead      linalg.Matrix
	ModelError ModelError
	// MissedGains is empty, or has a row per output with how far each input's steady-state gain may be off for want of a
	// lag. It is in the units of the logs, and is 0 where the rows show no such thing.
	MissedGains linalg.Matrix
	// Rivals has a row for each other θ that the rows do not rule out, and that is too far away for the Factor to reach.
	Rivals linalg.Matrix
	// Tested is nil, or has for each input the highest angle, in radians a sample, at which the logs show its response.
	Tested []float64
	// Widening is the factor that held-out rows call for on the noise in a prediction, or 0.
	Widening float64
	// Hold is 0, or the [Facts.Hold] of a plant whose sensors are slower than its fleet's.
	Hold int
	// InputLoads says that the structure is that of [Loadable.WithInputLoads].
	InputLoads bool
	// Near has each column's value where a nonlinear plant is linearised, in the units of the logs, or is nil for the
	// fleet's mean.
	Near []float64
	// Rows is the length of the longest logs behind the fit: the plant's own, or its fleet's.
	Rows int
}

// Tried is a candidate that validation has fitted.
type Tried struct {
	Structure
	// Theta is typical of the fleet, and LogNoise is the logarithm of the RMS one-step error.
	Theta    []float64
	LogNoise float64
	// ExplainsNoise says that the one-step errors are nearly independent.
	ExplainsNoise bool
	// LogError is the logarithm of the held-out error, plus the structure's Price.
	LogError float64
}

// Try fits and scores some candidates in parallel, each from the best of its alternative starts. It returns the
// candidates that could be fitted, and the best so far, whose Structure is nil if there is none.
type Try func(ctx context.Context, candidates ...[]Structure) (latest []Tried, best Tried, _ error)

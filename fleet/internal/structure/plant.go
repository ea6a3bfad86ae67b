package structure

import (
	"fmt"
	"iter"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Plant is a structure with its parameters and their covariance, in the units of its logs.
// Predictions, descriptions, designs and exports see nothing else.
type Plant interface {
	// StateSpace leaves out any terms, which a Tangent takes in.
	StateSpace() StateSpace
	// Undelayed is that from the inputs to the outputs with its dead times apart, in samples. A regression keeps its own.
	Undelayed() (control.System, []float64)
	// Tangent returns the linear plant that agrees with this one near constant columns, or nil if this is linear.
	// It reports whether the plant jumps there, within a small part of the columns' spreads.
	Tangent(point, spreads []float64) (tangent Plant, jumps bool)
	// Balance returns the rows whose product with constant columns, plus a constant, is zero at an equilibrium.
	// They are in the units of the measured columns.
	Balance() (rows linalg.Matrix, constant []float64)

	// Forecast follows one run at a horizon. No simulation starts from its first warmUp pairs.
	Forecast(horizon, warmUp int) Forecast
	ErrorBars(horizon, warmUp int) ErrorBars

	// Draws yields plants from the posterior, always the same ones.
	Draws(count int) iter.Seq[Plant]
	// Traits has the zeros of some channels. Where its uncertainty comes from draws, it takes so many.
	Traits(channels []traits.Channel, draws int) (traits.Traits, error)
	// Integrates reports whether a pole that moves so far is an integrator's.
	Integrates(pole complex128, within float64) bool
	// Parameters are the physical ones that its Traits do not hold.
	Parameters() []Parameter
	// Response returns that of each of some channels, at angles in radians a sample. There is a Mix for each angle.
	Response(angles []float64, mixes []Mix) ([]Response, error)

	// Surer returns it with the errors that come from its rows' noise divided by a factor, as a larger test would leave
	// them.
	Surer(factor float64) Plant
	// Flaw is the RMS of the response that its Misfit shows it to miss, over that of its own, or 0. Each octave counts
	// alike, so a narrow resonance is a small flaw however high it is.
	Flaw() float64

	// Observers returns gains L that expect loads at the inputs, of some shares of their spreads.
	Observers(spreads, loads []float64) []linalg.Matrix
	// Judge says whether a controller u = −K(z) y keeps it stable, given that its error bars hold.
	Judge(controller control.System, dt float64) Verdict
}

// StateSpace is x[k+1] = A x + B u + Bd d + Offset + L e, y = C x + D u + Dd d + OutputOffset + e.
type StateSpace struct {
	A, B, Bd, C, D, Dd, L linalg.Matrix
	Offset, OutputOffset  []float64
	// Hidden counts the first states, which an observer must estimate. The rest are Known: columns, some steps back.
	Hidden int
	Known  []regressor.Entry
}

// System is from the inputs to the outputs, about any equilibrium.
func (s StateSpace) System(dt float64) control.System {
	return control.System{A: s.A.Dense(), B: s.B.Dense(), C: s.C.Dense(), D: s.D.Dense(), Dt: dt}
}

// Forecast returns the prediction of each pair's Y in turn, which the next call overwrites, or nil while the run is too
// short.
type Forecast func(datasets.Pair) []float64

// ErrorBars must see every pair that a Forecast does. It returns the standard deviations of the prediction's errors.
type ErrorBars func(pair datasets.Pair, predicted []float64) []float64

// Parameter is a physical one, with its 95% interval.
type Parameter struct {
	Name, Unit       string
	Value, Low, High float64
	// IsOnBound says that the logs press it against a bound that the user gave it.
	IsOnBound bool
	// Of is nil, unless this is what the logs fix of some parameters that they cannot tell apart.
	Of []string
}

// Holder is a plant that knows its equilibria far from its logs.
type Holder interface {
	// Hold returns the equilibrium that keeps the controlled ones of some columns, and all drives but the moving inputs.
	Hold(columns []float64, controlled, moving []int) (held []float64, isHeld bool)
}

// LeastEffect is how many standard errors from zero an input's effect must be to count as seen.
const LeastEffect = 3

// LeastFree is the share of an input's motion under which it counts as a function of other columns.
const LeastFree = 0.01

// LargestFlaw is that of a fit which misses as much as it holds, so that even the sign of its response is unsure.
const LargestFlaw = 1

// Verdict is whether a controller can be vouched for, which it is if there are no doubts.
type Verdict struct {
	// Stability is the probability that the loop is stable, or nil where that would mean nothing.
	Stability *float64
	Doubts    []string
}

// Doubt returns the verdict with one.
func Doubt(format string, args ...any) Verdict {
	return Verdict{Doubts: []string{fmt.Sprintf(format, args...)}}
}

// Sticking is a plant with friction, whose Balance depends on how far its drives overcome that.
type Sticking interface {
	Driven(drives []float64) Plant
}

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
	// Undelayed returns the system from the inputs to the outputs without its dead times, and those in samples. A
	// regression keeps its dead times as states.
	Undelayed() (control.System, []float64)
	// Tangent returns the linear plant that agrees with this one near constant columns, or nil if this is linear.
	// It reports whether the plant jumps there, within a small part of the columns' spreads.
	Tangent(point, spreads []float64) (tangent Plant, jumps bool)
	// Balance returns the rows whose product with constant columns, plus a constant, is zero at an equilibrium.
	// They are in the units of the measured columns.
	Balance() (rows linalg.Matrix, constant []float64)

	// Forecast predicts one run at a horizon. No simulation starts from the run's first warmUp pairs.
	Forecast(horizon, warmUp int) Forecast
	ErrorBars(horizon, warmUp int) ErrorBars

	// Draws yields plants from the posterior, always the same ones.
	Draws(count int) iter.Seq[Plant]
	// Traits returns the poles, the gains, and the zeros of some channels. If its uncertainty comes from draws, it takes
	// so many.
	Traits(channels []traits.Channel, draws int) (traits.Traits, error)
	// Integrates reports whether a pole, whose error may be as large as within, is an integrator.
	Integrates(pole complex128, within float64) bool
	// Parameters returns the physical parameters that Traits does not hold.
	Parameters() []Parameter
	// Response returns the frequency response of each channel, at angles in radians a sample. There is a Mix for each
	// angle.
	Response(angles []float64, mixes []Mix) ([]Response, error)

	// WithLessNoise returns the plant with the errors from its rows' noise divided by a factor, as after a larger test.
	WithLessNoise(factor float64) Plant
	// RelativeModelError is the RMS of the response that the plant's ModelError shows it to miss, over the RMS of its own
	// response, or 0. Each octave counts alike, so a narrow resonance adds little however high it is.
	RelativeModelError() float64

	// Observers returns a gain L for each size of load at the inputs. The loads are shares of the inputs' spreads.
	Observers(spreads, loads []float64) []linalg.Matrix
	// Judge says whether a controller u = −K(z) y keeps the plant stable, given that the plant's error bars hold.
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

// Parameter is a physical parameter with its 95% interval.
type Parameter struct {
	Name, Unit       string
	Value, Low, High float64
	// IsOnBound says that the logs press it against a bound that the user gave it.
	IsOnBound bool
	// IsRate says that it is per sample, though users read it per second.
	IsRate bool
	// Stops is −1 or 1 for the lower or the upper limit of the only input, and otherwise 0.
	Stops float64
	// Of is nil, unless this is a combination of the parameters that it names, which the logs cannot tell apart.
	Of []string
}

// Holder is a plant that knows its equilibria far from its logs.
type Holder interface {
	// Hold returns the equilibrium at which the controlled columns, and all drives but the moving inputs, keep their
	// given values.
	Hold(columns []float64, controlled, moving []int) (held []float64, isHeld bool)
}

// LeastEffect is how many standard errors from zero an input's effect must be to count as seen.
const LeastEffect = 3

// LeastFree is the share of an input's motion under which it counts as a function of other columns.
const LeastFree = 0.01

// LargestModelError is the relative model error at which a fit misses as much as it holds, so that even the sign of its
// response is unsure.
const LargestModelError = 1

// Verdict is whether a controller can be vouched for, which it is if there are no doubts.
type Verdict struct {
	// Stability is the probability that the loop is stable, or nil where that would mean nothing.
	Stability *float64
	Doubts    []string
}

// Doubt returns a verdict with one doubt.
func Doubt(format string, args ...any) Verdict {
	return Verdict{Doubts: []string{fmt.Sprintf(format, args...)}}
}

// Filtered is a plant with a model of its noise.
type Filtered interface {
	// NoiseSpectra has a row for each angle, with the power of each output's noise in standard units.
	NoiseSpectra(angles []float64) (linalg.Matrix, error)
}

// Sticking is a plant with friction or a valve, whose Balance depends on how much of its drives gets through.
type Sticking interface {
	Driven(drives []float64) Plant
}

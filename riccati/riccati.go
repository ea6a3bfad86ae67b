// Package riccati solves the algebraic Riccati equations
// AᵀXA − X − (AᵀXB + S)(R + BᵀXB)⁻¹(BᵀXA + Sᵀ) + Q = 0 and AᵀX + XA − (XB + S)R⁻¹(BᵀX + Sᵀ) + Q = 0.
//
// Invariants:
//   - Arguments are never modified, X is exactly symmetric, and A − BK is stable.
//   - An answer has been verified; otherwise there is an error that [errors.Is] can tell apart.
//   - No verdict depends on the units of states, inputs or cost, no loop is uncapped, and nothing panics.
package riccati

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/stein"
)

// Errors wrap one of these. The first three are the same values in lyapunov and control.
var (
	// ErrShape means a matrix that is nil or has the wrong dimensions.
	ErrShape = argument.ErrShape
	// ErrNotFinite means a NaN or an infinity in an argument, or a solution that overflows.
	ErrNotFinite = argument.ErrNotFinite
	// ErrNotSymmetric means that Q or R is further from symmetric than rounding explains.
	ErrNotSymmetric = argument.ErrNotSymmetric
	// ErrNotStabilizable means that A has a mode that does not decay, and that no input moves.
	ErrNotStabilizable = errors.New("the pair (A, B) cannot be stabilised")
	// ErrNoStabilizingSolution means that some gain stabilises the pair, but no solution's does,
	// or that rounding could make it so. The usual cause is an undamped mode that costs nothing.
	ErrNoStabilizingSolution = errors.New("no stabilising solution")
	// ErrIllConditioned means that a solution may exist, but that float64 cannot resolve it.
	ErrIllConditioned = errors.New("too ill-conditioned")
)

// Problem is the data of the equation, for n states and m inputs. It belongs to the
// plant x[k+1] = A x + B u with the cost Σ xᵀQx + 2xᵀSu + uᵀRu, or to dx/dt = A x + B u with that cost's integral.
type Problem struct {
	// A is n×n and may be singular. B is n×m.
	A, B mat.Matrix
	// Q is n×n and R is m×m. Both are symmetric, and may be indefinite or singular, but for R in continuous time.
	Q, R mat.Matrix
	// S is n×m, or nil for zero.
	S mat.Matrix
}

// Solution is the stabilising solution.
type Solution struct {
	X *mat.SymDense
	// K is (R + BᵀXB)⁻¹(BᵀXA + Sᵀ), or R⁻¹(BᵀX + Sᵀ): the gain of u = −K x.
	K *mat.Dense
	// Residual is the largest entry of the equation's left side, over the largest
	// of AᵀXA + Q (or AᵀX + XA + Q), X and Q, in balanced units.
	Residual float64
}

// Discrete solves AᵀXA − X − (AᵀXB + S)(R + BᵀXB)⁻¹(BᵀXA + Sᵀ) + Q = 0.
//
// It returns the one solution for which A − BK is stable. That needs a stabilisable
// (A, B), an invertible R + BᵀXB, and no mode on the unit circle that the cost cannot
// see. Modes off the circle may be undetectable.
//
// Method: the problem is balanced and solved by structure-preserving doubling and a
// Newton step, at about 20n³ operations for each doubling of the closed loop's memory.
// From about 100 states, with AVX2, the doubling and the corrections are first tried
// in single precision, and only the residuals in double. There a doubling costs as little as
// 5n³, until the horizon times the number of inputs nears n.
// Where the residual does not show an error under about 1e-13, Newton's method goes
// on with residuals in doubled precision. Where doubling fails, Newton starts from an
// ordered Schur form of the equation's pencil, or from any stabilising gain.
//
// Accuracy is that of the exact solution for the numbers given. If they carry errors,
// those grow as the closed loop's poles near the unit circle.
func Discrete(p Problem) (Solution, error) { return solve(stein.Discrete, p) }

// Continuous solves AᵀX + XA − (XB + S)R⁻¹(BᵀX + Sᵀ) + Q = 0.
//
// It returns the one solution for which A − BK is stable. That needs a stabilisable (A, B), an invertible R, and no
// mode on the imaginary axis that the cost cannot see. Modes off the axis may be undetectable.
//
// Method: a bilinear map about the geometric mean of the closed loop's poles gives a discrete problem with the same X,
// which starts as in [Discrete]. Newton's method and the verification work on the equation as given.
//
// Accuracy is that of the exact solution for the numbers given.
// If they carry errors, those grow as the closed loop's poles near the axis.
func Continuous(p Problem) (Solution, error) { return solve(stein.Continuous, p) }

func solve(time stein.Time, p Problem) (Solution, error) {
	e, err := readEquation(p)
	if err != nil {
		return Solution{}, fmt.Errorf("riccati: %w", err)
	}
	defer e.room.Release()
	if time == stein.Continuous {
		if err := e.inOwnTime(); err != nil {
			return Solution{}, fmt.Errorf("riccati: %w", err)
		}
	}
	units := e.balance()
	found, ok := e.solve()
	if !ok {
		return Solution{}, fmt.Errorf("riccati: %w", e.diagnose())
	}
	residual := found.relativeResidual()
	x, k := units.restore(found.x, found.k)
	if !x.Finite() || !k.Finite() {
		return Solution{}, fmt.Errorf("riccati: %w: the solution overflows", ErrNotFinite)
	}
	return Solution{mat.NewSymDense(x.Rows, x.Data), mat.NewDense(k.Rows, k.Cols, k.Data), residual}, nil
}

// solve tries each start in turn, cheapest first.
func (e *equation) solve() (candidate, bool) {
	for discrete := range e.discreteTwins() {
		if found, ok := e.solveFrom(discrete); ok {
			return found, true
		}
	}
	return candidate{}, false
}

// solveFrom takes its starts from a discrete equation with the same solution.
func (e *equation) solveFrom(discrete *equation) (candidate, bool) {
	if linalg.Single.Pays(e.a.Rows) {
		if x, ok := discrete.byRoughDoubling(); ok {
			if found, ok := e.roughNewton(x); ok {
				return found, true
			}
		}
	}
	if x, ok := discrete.byDoubling(); ok {
		if found, ok := e.quickNewtonStep(x); ok {
			return found, true
		}
		if found, ok := e.newton(x); ok {
			return found, true
		}
	}
	for _, pole := range []float64{-1, 1} {
		if x, ok := discrete.bySchurForm(pole); ok {
			if found, ok := e.newton(x); ok {
				return found, true
			}
		}
	}
	if x, ok := discrete.costOfAnyGain(); ok {
		return e.newton(x)
	}
	return candidate{}, false
}

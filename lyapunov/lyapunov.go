// Package lyapunov solves the Lyapunov equations A X Aᵀ − X + Q = 0 and A X + X Aᵀ + Q = 0.
//
// Invariants:
//   - Arguments are never modified, and X is exactly symmetric.
//   - An answer has been verified; otherwise there is an error that [errors.Is] can tell apart.
//   - No verdict depends on the units of the states, no loop is uncapped, and nothing panics.
package lyapunov

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/stein"
)

// Errors wrap one of these. The first three are the same values in riccati and control.
var (
	// ErrShape means a matrix that is nil or has the wrong dimensions.
	ErrShape = argument.ErrShape
	// ErrNotFinite means a NaN or an infinity in an argument, or a solution that overflows.
	ErrNotFinite = argument.ErrNotFinite
	// ErrNotSymmetric means that Qᵢⱼ and Qⱼᵢ differ by over 1e-10 of √|QᵢᵢQⱼⱼ| and of themselves.
	ErrNotSymmetric = argument.ErrNotSymmetric
	// ErrNoUniqueSolution means that two eigenvalues of A have the product 1, or in continuous time the sum 0,
	// or that rounding in A could make it so.
	ErrNoUniqueSolution = errors.New("no unique solution")
)

// Discrete solves A X Aᵀ − X + Q = 0.
//
// For AᵀXA − X + Q = 0, pass a.T(). A is square and need not be stable, but no two
// of its eigenvalues may have the product 1. Q is symmetric and may be indefinite.
// If A is stable and Q is a covariance, X is the stationary covariance of
// x[k+1] = A x[k] + noise.
//
// Method: A is balanced and X summed by doubling, at 5n³ operations for each
// doubling of A's memory, or from 200 states on about 2n³, in A's Hessenberg form.
// Where the residual does not show an error under about
// 1e-13, X is refined on residuals in doubled precision. Where doubling fails, the
// Schur form of A takes its place.
//
// Accuracy is that of the exact solution for the numbers given. If they carry errors,
// those grow by about 1/(1 − ρ²) for a spectral radius ρ, and more for a non-normal A.
func Discrete(a, q mat.Matrix) (*mat.SymDense, error) { return solve(stein.Discrete, a, q) }

// Continuous solves A X + X Aᵀ + Q = 0.
//
// For AᵀX + XA + Q = 0, pass a.T(). A is square and need not be stable, but no two of its eigenvalues may have the sum
// 0. Q is symmetric and may be indefinite. If A is stable and Q is the intensity of white noise, X is the stationary
// covariance of dx/dt = A x + noise.
//
// Method: a bilinear map about the geometric mean of A's eigenvalues gives a discrete equation with the same X.
// That is summed as in [Discrete], and verified and refined on the equation as given.
//
// Accuracy is that of the exact solution for the numbers given.
// If they carry errors, those grow by about ‖A‖ over the slowest decay.
func Continuous(a, q mat.Matrix) (*mat.SymDense, error) { return solve(stein.Continuous, a, q) }

func solve(time stein.Time, a, q mat.Matrix) (*mat.SymDense, error) {
	var read argument.Reader
	f := read.Square("A", a).T()
	e := equation{time, f, read.Symmetric("Q", q, f.Rows), 1}
	if read.Err != nil {
		return nil, fmt.Errorf("lyapunov: %w", read.Err)
	}
	if time == stein.Continuous {
		e.rate = linalg.MeanRate(e.f)
		e.f.Scale(1 / e.rate)
	}
	scales := linalg.BalanceAbout(time.Origin(), e.f)
	size := linalg.PowerOfTwo(e.q.ScaleBoth(scales, scales).MaxAbs())
	e.q.Scale(1 / size)

	x, ok := e.byDoubling()
	if !ok {
		var err error
		if x, err = e.bySchurForm(); err != nil {
			return nil, fmt.Errorf("lyapunov: %w", err)
		}
	}
	inverse := linalg.Reciprocals(scales)
	if !x.Scale(size/e.rate).ScaleBoth(inverse, inverse).Finite() {
		return nil, fmt.Errorf("lyapunov: %w", errOverflow)
	}
	return mat.NewSymDense(x.Rows, x.Data), nil
}

package control

import (
	"errors"

	"github.com/kindred/kindred/internal/argument"
	"github.com/kindred/kindred/riccati"
)

// Errors wrap one of these. Those that lyapunov and riccati also have are the same values.
var (
	// ErrShape means a matrix that is missing or has the wrong dimensions.
	ErrShape = argument.ErrShape
	// ErrNotFinite means a NaN or an infinity in an argument, or a result that overflows.
	ErrNotFinite = argument.ErrNotFinite
	// ErrNotSymmetric means a weight or a covariance that is not symmetric.
	ErrNotSymmetric = argument.ErrNotSymmetric
	// ErrNotSemidefinite means a weight or a covariance with a negative eigenvalue.
	ErrNotSemidefinite = argument.ErrNotSemidefinite
	// ErrNotStabilizable means a mode that neither decays nor can be moved by an input.
	ErrNotStabilizable = riccati.ErrNotStabilizable
	// ErrNotControllable means a mode that no input moves, and whose pole therefore cannot be placed.
	ErrNotControllable = errors.New("the pair (A, B) is not controllable")
	// ErrNotDetectable means a mode that neither decays nor shows in an output.
	ErrNotDetectable = errors.New("the pair (A, C) is not detectable")
	// ErrNoStabilizingSolution means an undamped mode that costs nothing, or that no noise drives.
	ErrNoStabilizingSolution = riccati.ErrNoStabilizingSolution
	// ErrIllConditioned means a design that float64 cannot resolve.
	ErrIllConditioned = riccati.ErrIllConditioned
	// ErrUnstable means a system or a loop that must be stable and is not, to within rounding.
	ErrUnstable = errors.New("unstable")
	// ErrUndefined means a quantity that this system does not have, such as an integrator's DC gain.
	ErrUndefined = errors.New("undefined")
	// ErrSetting means a number out of its range, or sample times that differ.
	ErrSetting = errors.New("invalid setting")
)

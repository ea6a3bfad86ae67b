package riccati

import (
	"fmt"
	"iter"
	"math"
	"math/cmplx"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/stein"
)

// hamiltonian returns [A −G; −H −Aᵀ] without the cross term, whose eigenvalues are the closed loop's poles and their
// mirror images.
func (e *equation) hamiltonian() (linalg.Matrix, bool) {
	f, g, h, ok := e.withoutCrossTerm()
	if !ok {
		return f, false
	}
	n := f.Rows
	whole := linalg.New(2*n, 2*n)
	whole.Block(0, 0, n, n).CopyT(f)
	whole.Block(0, n, n, n).Add(-1, g)
	whole.Block(n, 0, n, n).Add(-1, h)
	whole.Block(n, n, n, n).Add(-1, f)
	return whole, true
}

// inOwnTime makes the equation continuous, in a unit of time that puts the closed loop's poles about 1.
// X and K stay as they are.
func (e *equation) inOwnTime() error {
	hamiltonian, ok := e.hamiltonian()
	if !ok {
		return fmt.Errorf("%w: R is singular, so the gain would be infinite; give every input a weight",
			ErrNoStabilizingSolution)
	}
	e.time, e.rate = stein.Continuous, linalg.MeanRate(hamiltonian)
	e.plant.Scale(1 / e.rate)
	e.weights.Scale(1 / e.rate)
	return nil
}

// discreteTwins yields discrete equations with the same solution. For a continuous one, a rate p gives the plant
// [2pM − I, √(2p) M B] with M = (pI − A)⁻¹, whose state and input stand for x = √(2p) M ξ + M B u, and u.
func (e *equation) discreteTwins() iter.Seq[*equation] {
	return func(yield func(*equation) bool) {
		if e.time == stein.Discrete {
			yield(e)
			return
		}
		n, m := e.b.Rows, e.b.Cols
		// These are no round numbers, since a pole of the plant at the rate would make M infinite.
		for _, rate := range []float64{1.0718, 0.3819} {
			shifted, ok := linalg.FactorLU(e.a.Clone().Scale(-1).AddDiagonal(rate))
			if !ok {
				continue
			}
			root, meaning := math.Sqrt(2*rate), linalg.Identity(n+m)
			states := meaning.RowRange(0, n).Scale(root)
			states.ColRange(n, n+m).Copy(e.b)
			shifted.Solve(states)
			twin := newEquation(states.Clone().Scale(root).AddDiagonal(-1), linalg.Congruence(meaning, e.weights))
			twin.crossed = true
			if !yield(twin) {
				return
			}
		}
	}
}

func (e *equation) diagnoseContinuous() error {
	const decays, nearAxis = 1e-12, 1e-3
	size := max(linalg.SpectralRadius(e.a), 1)
	for _, mode := range linalg.UnreachableModes(e.time.Origin(), e.a, e.b) {
		if real(mode) > -decays*size {
			return fmt.Errorf("%w: no input moves the mode at %.6g", ErrNotStabilizable, mode*complex(e.rate, 0))
		}
	}
	hamiltonian, _ := e.hamiltonian() // R is invertible.
	modes := linalg.Eigenvalues(hamiltonian)
	if at := slices.IndexFunc(modes, func(mode complex128) bool {
		return math.Abs(real(mode)) < nearAxis*max(cmplx.Abs(mode), 1)
	}); at >= 0 {
		return fmt.Errorf("%w: the best closed loop keeps a pole at %.6g, "+
			"on the imaginary axis to within rounding; give that mode a "+
			"positive cost",
			ErrNoStabilizingSolution, modes[at]*complex(e.rate, 0))
	}
	return fmt.Errorf("%w: no solution could be verified; look for unstable modes that the inputs barely move, "+
		"or a nearly singular R",
		ErrIllConditioned)
}

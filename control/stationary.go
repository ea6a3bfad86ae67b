package control

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/lyapunov"
)

// stationary returns the covariance of a state with the dynamics a, under white noise.
func (c clock) stationary(what string, a, noise linalg.Matrix) (linalg.Matrix, error) {
	if err := c.checkDecay(what, c.modes(a)); err != nil || a.Rows == 0 {
		return linalg.Matrix{}, err
	}
	solve := lyapunov.Discrete
	if c.isContinuous() {
		solve = lyapunov.Continuous
	}
	x, err := solve(a.Dense(), noise.Sym())
	if errors.Is(err, lyapunov.ErrNoUniqueSolution) {
		err = fmt.Errorf("%w: rounding could put a pole of %s on the edge of stability", ErrUnstable, what)
	}
	return linalg.From(x), err
}

func (s system) gramian() (linalg.Matrix, error) { return s.stationary("A", s.a, linalg.Outer(s.b)) }

func (s system) controllability() (*mat.SymDense, error) {
	w, err := s.gramian()
	return w.Sym(), err
}

func (s system) observability() (*mat.SymDense, error) { return s.dual().controllability() }

// ControllabilityGramian solves A W Aᵀ − W + B Bᵀ = 0 for a stable system. With no states it is nil.
func (s System) ControllabilityGramian() (*mat.SymDense, error) {
	return with(s, system.controllability)
}

// ControllabilityGramian solves A W + W Aᵀ + B Bᵀ = 0 for a stable system.
func (c Continuous) ControllabilityGramian() (*mat.SymDense, error) {
	return with(c, system.controllability)
}

// ObservabilityGramian solves AᵀW A − W + CᵀC = 0 for a stable system. With no states it is nil.
func (s System) ObservabilityGramian() (*mat.SymDense, error) { return with(s, system.observability) }

// ObservabilityGramian solves AᵀW + W A + CᵀC = 0 for a stable system.
func (c Continuous) ObservabilityGramian() (*mat.SymDense, error) {
	return with(c, system.observability)
}

// H2Norm returns the RMS of ‖y‖ in a stable system whose inputs are unit white noise.
// It is not scaled by the sample time.
func (s System) H2Norm() (float64, error) { return with(s, system.h2Norm) }

// H2Norm returns √trace(C W Cᵀ), with W the controllability Gramian. Unless D is zero, it gives [ErrUndefined].
func (c Continuous) H2Norm() (float64, error) { return with(c, system.h2Norm) }

func (s system) h2Norm() (float64, error) {
	if s.isContinuous() && s.d.MaxAbs() > 0 {
		return 0, fmt.Errorf("%w: white noise passes through D, so the H2 norm is infinite", ErrUndefined)
	}
	w, err := s.gramian()
	if err != nil {
		return 0, err
	}
	return meanSquareRoot(linalg.Congruence(s.c.T(), w).Trace() + linalg.Dot(s.d, s.d))
}

func meanSquareRoot(meanSquare float64) (float64, error) {
	if !(meanSquare <= math.MaxFloat64) {
		return 0, overflow("the norm")
	}
	return math.Sqrt(max(meanSquare, 0)), nil
}

// StationaryCovariance returns the covariance that the state of a stable system settles to under noise.
func (s System) StationaryCovariance(noise Noise) (*mat.SymDense, error) {
	a, drive, err := s.drivenBy(noise)
	if err != nil {
		return nil, err
	}
	x, err := clock{}.stationary("A", a, drive)
	return x.Sym(), err
}

// ClosedLoopCost returns the stationary mean of xᵀQx + 2xᵀSu + uᵀRu under u = −K(z) y.
// The u in it is what reaches the plant, with any input noise.
func ClosedLoopCost(plant, controller System, cost Cost, noise Noise) (float64, error) {
	l, err := closeLoop(plant, controller)
	if err != nil {
		return 0, err
	}
	weights, costErr := cost.joined(l.plant.states(), l.plant.inputs())
	disturbances, noiseErr := noise.joined(l.plant)
	if err := errors.Join(costErr, noiseErr); err != nil {
		return 0, err
	}
	n, all := l.next.Rows, l.next.Cols
	states, err := l.plant.stationary("the closed loop", l.next.ColRange(0, n),
		linalg.Congruence(l.next.ColRange(n, all).T(), disturbances))
	if err != nil {
		return 0, err
	}
	charged := linalg.Stacked(linalg.Identity(all).RowRange(0, l.plant.states()), l.input)
	mean := linalg.Dot(linalg.Congruence(charged, weights), linalg.BlockDiagonal(states, disturbances))
	if !(math.Abs(mean) <= math.MaxFloat64) {
		return 0, overflow("the cost")
	}
	return mean, nil
}

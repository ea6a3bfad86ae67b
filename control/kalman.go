package control

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
)

// Filter is the steady-state Kalman filter. With the innovation e = y − C x̂ − D u, it
// predicts x̂[k+1] = A x̂ + B u + L e, and its best estimate of x[k] itself is x̂ + M e.
type Filter struct {
	L, M *mat.Dense
	// Predicted is the covariance of the error in x̂, and Corrected of that in x̂ + M e.
	Predicted, Corrected *mat.SymDense
	// Innovation is the covariance of e.
	Innovation *mat.SymDense
	// Poles are those of A − LC, which is stable.
	Poles []Pole
}

// Kalman designs the steady-state Kalman filter. Noise must drive every undamped mode.
func Kalman(plant System, noise Noise) (Filter, error) {
	s, err := dynamic(plant)
	if err != nil {
		return Filter{}, err
	}
	joined, err := noise.joined(s)
	if err != nil {
		return Filter{}, err
	}
	return s.filter(joined)
}

// Kalman designs the Kalman–Bucy filter dx̂/dt = A x̂ + B u + L e, for noises of those intensities.
// Every output needs noise. M is nil, Corrected is the same as Predicted, and Innovation is the intensity of e.
func (c Continuous) Kalman(noise Noise) (Filter, error) {
	s, err := dynamic(c)
	if err != nil {
		return Filter{}, err
	}
	joined, err := noise.joined(s)
	if err != nil {
		return Filter{}, err
	}
	return s.filter(joined)
}

func (s system) filter(noise linalg.Matrix) (Filter, error) {
	effect := s.effect(noise)
	dual, err := s.dual().optimal(effect)
	switch {
	case errors.Is(err, ErrNotStabilizable):
		return Filter{}, fmt.Errorf("%w: no output shows a mode that does not decay", ErrNotDetectable)
	case errors.Is(err, ErrNoStabilizingSolution):
		return Filter{}, fmt.Errorf("%w: no noise drives an undamped mode, or an output has no noise at all; "+
			"add some Process or Sensor noise", ErrNoStabilizingSolution)
	case err != nil:
		return Filter{}, err
	}
	n, p, predicted := s.states(), s.outputs(), linalg.From(dual.X)
	if s.isContinuous() {
		return Filter{
			linalg.From(dual.K).T().Dense(), nil, dual.X, predicted.Sym(), effect.Block(n, n, p, p).Sym(), dual.Poles,
		}, nil
	}
	innovation := linalg.Congruence(s.c.T(), predicted).Add(1, effect.Block(n, n, p, p))
	seen := linalg.Mul(s.c, predicted)
	correction, ok := linalg.Solve(innovation, seen)
	if !ok {
		return Filter{}, overflow("the filter's gain")
	}
	corrected := predicted.AddTMul(-1, correction, seen)
	return Filter{
		linalg.From(dual.K).T().Dense(), correction.T().Dense(), dual.X, corrected.Sym(), innovation.Sym(), dual.Poles,
	}, nil
}

// LQG returns the controller u = −K(z) y with the least [ClosedLoopCost]: a regulator
// fed by a Kalman filter. Its state is the filter's x̂, and u[k] uses y[k].
// Unlike a regulator it may have poor [Margins], so check them.
func LQG(plant System, cost Cost, noise Noise) (System, error) {
	s, err := controlled(plant)
	if err != nil {
		return System{}, err
	}
	weights, costErr := cost.joined(s.states(), s.inputs())
	joined, noiseErr := noise.joined(s)
	if err := errors.Join(costErr, noiseErr); err != nil {
		return System{}, err
	}
	regulator, err := s.optimal(weights)
	if err != nil {
		return System{}, err
	}
	filter, err := s.filter(joined)
	if err != nil {
		return System{}, err
	}
	direct, ok := s.innovationGain(regulator, filter, weights, joined)
	if !ok {
		return System{}, overflow("the controller's gain")
	}
	// u = −K x̂ − direct·e, where e itself holds u by way of D.
	gains, ok := linalg.Solve(linalg.Mul(direct, s.d).Scale(-1).AddDiagonal(1),
		linalg.Beside(linalg.From(regulator.K).AddMul(-1, direct, s.c), direct))
	if !ok {
		return System{}, fmt.Errorf("%w: the best controller forms an algebraic loop with D", ErrUndefined)
	}
	n, l := s.states(), linalg.From(filter.L)
	next := linalg.Beside(s.a.AddMul(-1, l, s.c), l).AddMul(-1, s.b.AddMul(-1, l, s.d), gains)
	return system{
		next.ColRange(0, n), next.ColRange(n, next.Cols), gains.ColRange(0, n), gains.ColRange(n, next.Cols), s.clock,
	}.public(), nil
}

// innovationGain returns the best response to what an innovation reveals of x[k+1], x[k] and the input's noise.
func (s system) innovationGain(regulator Regulator, filter Filter, weights, noise linalg.Matrix) (linalg.Matrix, bool) {
	n, m, x := s.states(), s.inputs(), linalg.From(regulator.X)
	inputNoise, ok := linalg.Solve(linalg.From(filter.Innovation), linalg.Mul(s.d, noise.Block(0, 0, m, m)))
	if !ok {
		return inputNoise, false
	}
	slope := linalg.TMul(s.b, linalg.Mul(x, linalg.From(filter.L))).
		AddMul(1, weights.RowRange(n, n+m), linalg.Stacked(linalg.From(filter.M), inputNoise.T()))
	return linalg.Solve(linalg.Congruence(s.b, x).Add(1, weights.Block(n, n, m, m)), slope)
}

package lagged

import (
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
)

// ensembleSize is how many draws stand for the fit's uncertainty past one step.
const ensembleSize = 64

// ErrorBars follow a run beside its predictions.
type ErrorBars struct {
	fit     Fit
	horizon int
	// ensemble spreads as the fit's uncertainty does.
	ensemble []*predictor.Run
	// builtUp is the covariance that stepNoise has built up through transition, over so many steps.
	transition, stepNoise, builtUp linalg.Matrix
	steps                          int
	std                            []float64
}

// ErrorBars returns those of a run of predictions at a horizon.
func (f Fit) ErrorBars(horizon int) *ErrorBars {
	e := &ErrorBars{fit: f, horizon: horizon, std: make([]float64, f.M.Rows)}
	if horizon == 1 {
		return e
	}
	past := f.Layout.StateSize() - f.M.Rows
	e.transition, e.stepNoise = f.StateSpace().A.T(), linalg.BlockDiagonal(f.Noise, linalg.New(past, past))
	for drawn := range f.Draws(ensembleSize) {
		e.ensemble = append(e.ensemble, predictor.NewRun(drawn.Predictor(), horizon))
	}
	return e
}

// Next must see every pair. It returns the standard deviation of the prediction's error.
func (e *ErrorBars) Next(pair datasets.Pair, predicted []float64) []float64 {
	if e.horizon == 1 {
		effect := e.fit.Posterior.TMulVec(append(slices.Clone(pair.Z), 1))
		for i := range e.std {
			e.std[i] = math.Sqrt(e.fit.Noise.At(i, i)) * math.Hypot(1, linalg.Shaped(1, len(effect), effect).Norm())
		}
		return e.std
	}
	if !pair.Follows {
		e.builtUp, e.steps = linalg.New(e.transition.Rows, e.transition.Rows), 0
	}
	e.steps++
	if e.steps <= e.horizon || e.horizon == predictor.Free {
		e.builtUp = linalg.Congruence(e.transition, e.builtUp).Add(1, e.stepNoise)
	}
	squares := e.builtUp.Diag()
	for _, member := range e.ensemble {
		for i, v := range member.Next(pair.Z, pair.Follows) {
			squares[i] += (v - predicted[i]) * (v - predicted[i]) / ensembleSize
		}
	}
	for i := range e.std {
		e.std[i] = math.Sqrt(squares[i])
	}
	return e.std
}

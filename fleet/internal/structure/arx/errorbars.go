package arx

import (
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/terms"
)

// ensembleSize is how many draws stand for the fit's uncertainty past one step.
const ensembleSize = 64

// errorBars follow a run beside its predictions.
type errorBars struct {
	fit             Fit
	horizon, warmUp int
	tape            *terms.Tape
	// atLastLead is the noise that had built up at the last lead that the fit measured.
	atLastLead []float64
	// ensemble spreads as the fit's uncertainty does.
	ensemble []*predictor.Run
	// builtUp is the covariance that stepNoise has built up through transition, over so many steps.
	transition, stepNoise, builtUp linalg.Matrix
	steps                          int
	std                            []float64
}

// ErrorBars returns the error bars of a run of predictions at a horizon.
func (f Fit) ErrorBars(horizon, warmUp int) structure.ErrorBars {
	e := &errorBars{fit: f, horizon: horizon, warmUp: warmUp, tape: f.Layout.Tape(), std: make([]float64, f.M.Rows)}
	if horizon == 1 {
		return e.next
	}
	past := f.Layout.StateSize() - f.M.Rows
	e.transition, e.stepNoise = f.StateSpace().A.T(), linalg.BlockDiagonal(f.Noise, linalg.New(past, past))
	for drawn := range f.Draws(ensembleSize) {
		e.ensemble = append(e.ensemble, predictor.NewRun(drawn.Predictor(), horizon, warmUp))
	}
	return e.next
}

func (e *errorBars) next(pair datasets.Pair, predicted []float64) []float64 {
	if e.horizon == 1 {
		for i, deviation := range e.fit.Deviations(append(slices.Clone(pair.Z), 1)) {
			e.std[i] = math.Hypot(math.Sqrt(e.fit.Noise.At(i, i)), deviation)
		}
		return e.std
	}
	if !pair.Follows {
		e.builtUp, e.steps = linalg.New(e.transition.Rows, e.transition.Rows), -e.warmUp
	}
	e.steps++
	if e.steps > 0 && (e.steps <= e.horizon || e.horizon == predictor.Free) {
		e.follow(pair.Z)
		e.builtUp = linalg.Congruence(e.transition, e.builtUp).Add(1, e.stepNoise)
	} else if e.steps > 0 && e.tape != nil {
		e.follow(pair.Z)
		e.builtUp.Zero()
		for range e.horizon {
			e.builtUp = linalg.Congruence(e.transition, e.builtUp).Add(1, e.stepNoise)
		}
	}
	squares := e.noise()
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

// follow sets the transition to the linearisation at a logged z, if there are terms.
func (e *errorBars) follow(z []float64) {
	if e.tape == nil {
		return
	}
	slots, slopes := e.tape.At(z), make([]float64, e.tape.Slots)
	for output := range e.std {
		copy(slopes, e.fit.M.Row(output))
		e.tape.Slopes(slopes, slots, nil)
		for i := range e.transition.Rows {
			e.transition.Set(i, output, slopes[i])
		}
	}
}

// noise returns the variance that the noise has built up in each output. A fit for a horizon has correlated residuals,
// so its measured errors replace what white noise would give, and set the scale at later leads.
func (e *errorBars) noise() []float64 {
	variances, measured, lead := e.builtUp.Diag()[:len(e.std)], e.fit.Ahead, e.steps
	if e.horizon != predictor.Free {
		lead = min(lead, e.horizon)
	}
	if measured.Rows == 0 || lead < 1 {
		return variances
	}
	if lead <= measured.Rows {
		e.atLastLead = slices.Clone(variances)
	}
	for i := range variances {
		variances[i] *= measured.At(min(lead, measured.Rows)-1, i) / e.atLastLead[i]
	}
	return variances
}

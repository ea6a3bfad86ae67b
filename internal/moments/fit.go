package moments

import (
	"context"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/prior"
)

// Fit is a way to fit a plant: under the prior that was tuned for the nearest size of log.
type Fit struct {
	// The Baseline gives the fit to compare with.
	Priors, Baseline []SizedPrior
	// GivesWay lets a plant widen the prior when its own pairs clearly call for it.
	GivesWay bool
	// Noise is the fleet's noise covariance, which counts as NoisePairs pairs beside a plant's own.
	Noise      linalg.Matrix
	NoisePairs float64
	// PriorError is a factor of the covariance of the error in what the fleet learnt, in the form of Ω. It may be empty.
	PriorError linalg.Matrix
}

// Estimate is a plant's posterior: its weights have covariance Noise between
// outputs and Posterior·Posteriorᵀ between regressors.
type Estimate struct {
	Weights, Noise, Posterior linalg.Matrix
	// Baseline holds the weights under the baseline's prior.
	Baseline linalg.Matrix
	// FleetError and Error are the plant's [Prior.surprise] under the fleet's prior, and under the prior that was used.
	FleetError, Error float64
	// IsFar says that the plant left the prior, with a weight that is many of the fleet's standard deviations away.
	IsFar bool
	// TypicalError is the held-out mean square of the fleet's plants, from about as many pairs.
	TypicalError float64
}

// Fit fits each of the fleet's plants.
func (f Fleet) Fit(ctx context.Context, fit Fit) (_ []Estimate, err error) {
	departures := make([]departure, len(f.Plants))
	if fit.GivesWay {
		var questions []giveWay
		whitener := Whitener(fit.Noise, Equal(fit.Noise.Rows, 1))
		for _, sized := range fit.Priors {
			questions = append(questions, giveWay{f.Units, sized, whitener})
		}
		if departures, err = ask.Which(ctx, f.Plants, questions, func(i int) int {
			return nearest(fit.Priors, f.Totals[i].Count)
		}); err != nil {
			return nil, err
		}
	}
	return parallel.Map(ctx, len(f.Plants), func(i int) (Estimate, error) {
		room := linalg.TakeRoom()
		defer room.Release()
		return fit.of(room, f.Units.moments(room, f.Totals[i]), departures[i]), nil
	})
}

func isEmpty(m linalg.Matrix) bool { return m.Cols == 0 }

func (f Fit) of(room *linalg.Room, total Moments, d departure) Estimate {
	sized := Nearest(f.Priors, total.Count)
	under := func(prior Prior) (Prior, Moments, Regression) {
		reduced := prior.reduce(room, total)
		return prior, reduced, prior.ridge(room, reduced)
	}
	prior, reduced, fit := under(sized.trimmed())
	e := Estimate{
		Baseline: Nearest(f.Baseline, total.Count).Fit(total), FleetError: prior.surprise(reduced, fit),
		TypicalError: sized.Error,
	}
	if e.Error = e.FleetError; d.IsTaken {
		prior, reduced, fit = under(sized.widened(d.Added))
		e.Error = prior.surprise(reduced, fit)
	}
	freedom := max(float64(total.Count)-prior.freedomUsed(fit), 0) + f.NoisePairs
	e.Weights = prior.expand(fit)
	e.Noise = reduced.Errors(fit).Add(f.NoisePairs, f.Noise).Scale(1 / max(freedom, 1)).AddDiagonal(RoundingFloor)
	if d.IsTaken {
		// A plant that is far off in one weight may be as far off in any other that its pairs do not show.
		gaps := e.Weights.Clone().Add(-1, sized.Mean)
		furthest := slices.Max(linalg.Outer(gaps).Diag())
		e.IsFar = sized.excludes(gaps, f.Noise)
		prior, reduced, fit = under(sized.widened(linalg.Identity(gaps.Rows).Scale(math.Sqrt(furthest / e.Noise.Trace()))))
	}
	e.Posterior = prior.posteriorFactor(reduced, fit)
	if missed := slices.DeleteFunc([]linalg.Matrix{f.PriorError, sized.Beyond}, isEmpty); len(missed) > 0 {
		missed := room.Beside(missed...)
		// An error in the prior stays in the fit wherever the plant's own pairs do not overrule it.
		own, information := linalg.Outer(e.Posterior), room.Clone(total.ZZ)
		information.AddOuter(float64(total.Count), total.ZMean, total.ZMean)
		inherited := room.Clone(missed).AddMul(-1, own, room.Mul(information, missed))
		e.Posterior = linalg.FactorSemidefinite(own.AddSymMulT(1, inherited, inherited)).Lower()
	}
	if !d.IsTaken && !isEmpty(d.Added) {
		prior, reduced, fit = under(sized.widened(d.Added))
		e.allowFor(prior.expand(fit), prior.posteriorFactor(reduced, fit))
	}
	return e
}

// allowFor widens the posterior to reach a rival fit, given the rival's weights and the factor of its posterior.
func (e *Estimate) allowFor(weights, posterior linalg.Matrix) {
	gap := prior.NoiseOf(e.Noise).Outer(weights.Add(-1, e.Weights))
	e.Posterior = linalg.FactorSemidefinite(prior.Allowing(linalg.Outer(e.Posterior), linalg.Outer(posterior), gap)).
		Lower()
}

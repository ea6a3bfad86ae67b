package moments

import (
	"cmp"
	"context"
	"slices"

	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
)

// Method is a way to fit a plant: under the prior nearest its size.
type Method struct {
	Priors []SizedPrior
	// Guard lets a plant widen the prior when its own pairs clearly call for it.
	Guard bool
}

// Fit is a method, with what its error bars need.
type Fit struct {
	Method
	// Baseline gives the fit to compare with.
	Baseline []SizedPrior
	// Noise is the fleet's noise covariance, which counts as NoisePairs pairs beside a plant's own.
	Noise      linalg.Matrix
	NoisePairs float64
	// PriorError is a factor, like that of Ω, of the error in what the fleet learnt. It may be empty.
	PriorError linalg.Matrix
}

// Estimate is a plant's posterior: its weights have covariance Noise between
// outputs and Posterior·Posteriorᵀ between regressors.
type Estimate struct {
	Weights, Noise, Posterior linalg.Matrix
	// Baseline holds the weights under the baseline's prior.
	Baseline linalg.Matrix
	// FleetError and Error are cross-validated mean squares under the fleet's prior
	// and under the one used. Where the guard did not run, the first is 0, and the second is that on the pairs that
	// were fitted, which other pairs would pass.
	FleetError, Error float64
	// TypicalError is that of the fleet's plants with about as many pairs.
	TypicalError float64
}

// Fit fits each of its plants.
func (f Fleet) Fit(ctx context.Context, fit Fit) ([]Estimate, error) {
	verdicts := make([]guarded, len(f.Plants))
	if fit.Guard {
		var guards []guard
		for _, sized := range fit.Priors {
			guards = append(guards, guard{f.Units, sized})
		}
		var err error
		if verdicts, err = ask.Which(ctx, f.Plants, guards, func(i int) int {
			return nearest(fit.Priors, f.Totals[i].Count)
		}); err != nil {
			return nil, err
		}
	}
	return parallel.Map(ctx, len(f.Plants), func(i int) (Estimate, error) {
		room := linalg.TakeRoom()
		defer room.Release()
		return fit.of(room, f.Units.moments(room, f.Totals[i]), verdicts[i]), nil
	})
}

func isEmpty(m linalg.Matrix) bool { return m.Cols == 0 }

func (f Fit) of(room *linalg.Room, total Moments, g guarded) Estimate {
	sized := Nearest(f.Priors, total.Count)
	estimate := Estimate{
		FleetError: g.FleetError, TypicalError: sized.Error,
		Baseline: Nearest(f.Baseline, total.Count).Fit(total),
	}
	prior := g.loosen(sized.Prior).trimmed()
	reduced := prior.reduce(room, total)
	fit := prior.ridge(room, reduced)
	estimate.Weights, estimate.Posterior = prior.expand(fit), prior.posteriorFactor(reduced, fit)
	if missed := slices.DeleteFunc([]linalg.Matrix{f.PriorError, sized.Beyond}, isEmpty); len(missed) > 0 {
		missed := room.Beside(missed...)
		// An error in the prior stays in the fit wherever the plant's own pairs do not overrule it.
		own, information := linalg.Outer(estimate.Posterior), room.Clone(total.ZZ)
		information.AddOuter(float64(total.Count), total.ZMean, total.ZMean)
		inherited := room.Clone(missed).AddMul(-1, own, room.Mul(information, missed))
		estimate.Posterior = linalg.FactorSemidefinite(own.AddSymMulT(1, inherited, inherited)).Lower()
	}
	freedom := max(float64(reduced.Count)-prior.freedomUsed(fit), 0) + f.NoisePairs
	errors := reduced.Errors(fit)
	estimate.Error = cmp.Or(g.Error, errors.Trace()/float64(errors.Rows*reduced.Count))
	estimate.Noise = errors.Add(f.NoisePairs, f.Noise).Scale(1 / max(freedom, 1)).AddDiagonal(RoundingFloor)
	return estimate
}

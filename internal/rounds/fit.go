package rounds

import "github.com/kindred/kindred/internal/linalg"

// Fit asks each plant for its [Estimate].
type Fit struct {
	Method Method
	// Baseline gives the fit to compare with.
	Baseline []SizedPrior
	// Noise is the fleet's noise covariance, which counts as NoisePairs pairs beside a plant's own.
	Noise      linalg.Matrix
	NoisePairs float64
	// PriorError is a factor, like that of Ω, of the error in what the fleet learnt. It may be empty.
	PriorError linalg.Matrix
}

// Method is a way to fit a plant: under the prior nearest its size.
type Method struct {
	Priors []SizedPrior
	// Guard lets a plant widen the prior when its own pairs clearly call for it.
	Guard bool
}

// priorFor returns the prior for a plant, with the errors of [Estimate].
func (m Method) priorFor(p *plant) (prior Prior, fleetError, guardedError float64) {
	nearest := Nearest(m.Priors, p.total().Count)
	if m.Guard && p.total().Count >= guardPairs && p.canValidate() {
		return p.guard(nearest, 10)
	}
	return nearest.Prior, 0, 0
}

// Estimate is a plant's posterior: its weights have covariance Noise between
// outputs and Posterior·Posteriorᵀ between regressors.
type Estimate struct {
	Weights, Noise, Posterior linalg.Matrix
	// Baseline holds the weights under the baseline's prior.
	Baseline linalg.Matrix
	// FleetError and Error are cross-validated mean squares under the fleet's prior
	// and under the one used. They are 0 if the guard did not run.
	FleetError, Error float64
	// TypicalError is that of the fleet's plants with about as many pairs.
	TypicalError float64
}

func (q Fit) answer(p *plant) Answer {
	prior, fleetError, guardedError := q.Method.priorFor(p)
	estimate := Estimate{
		FleetError: fleetError, Error: guardedError, TypicalError: Nearest(q.Method.Priors, p.total().Count).Error,
	}
	estimate.Baseline = Nearest(q.Baseline, p.total().Count).Fit(p.total())
	prior = prior.trimmed()
	room := linalg.TakeRoom()
	defer room.Release()
	reduced := prior.reduce(room, p.total())
	fit := prior.ridge(room, reduced)
	estimate.Weights, estimate.Posterior = prior.expand(fit), prior.posteriorFactor(reduced, fit)
	if missed := q.missed(p.total().Count); missed.Cols > 0 {
		// An error in the prior stays in the fit wherever the plant's own pairs do not overrule it.
		own := linalg.Outer(estimate.Posterior)
		inherited := room.Clone(missed).AddMul(-1, own, room.Mul(p.sums().ZZ, missed))
		estimate.Posterior = linalg.FactorSemidefinite(own.AddSymMulT(1, inherited, inherited)).Lower()
	}
	freedom := max(float64(reduced.Count)-prior.freedomUsed(fit), 0) + q.NoisePairs
	estimate.Noise = reduced.Errors(fit).Add(q.NoisePairs, q.Noise).Scale(1 / max(freedom, 1)).AddDiagonal(RoundingFloor)
	return listOf(estimate)
}

// missed is a factor of all that the prior for so many pairs leaves out.
func (q Fit) missed(pairs int) linalg.Matrix {
	if beyond := Nearest(q.Method.Priors, pairs).Beyond; beyond.Cols > 0 {
		return linalg.Beside(q.PriorError, beyond)
	}
	return q.PriorError
}

package rounds

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// guardPairs is the fewest pairs on which cross-validation means anything.
const guardPairs = 2 * Folds

// marginFor returns how far the logarithm of a plant's mean square error must fall for it to
// leave the prior. Coloured noise lets a looser fit win by chance, by an amount that falls as 1/n.
func (p SizedPrior) marginFor(count int) float64 {
	return max(2*float64(p.Mean.Rows), 30, p.Margin*float64(p.Samples)) / float64(count)
}

// guard adds an isotropic term to the prior, up to fitting the plant alone, if that predicts most folds better and all
// of them together by the margin. The terms tried are a ratio apart. It then loosens only some directions, if that
// serves as well.
func (p *plant) guard(sized SizedPrior, ratio float64) (guarded Prior, fleetError, guardedError float64) {
	prior := sized.Prior
	room := linalg.TakeRoom()
	defer room.Release()
	folds, count := p.reducedFolds(room, prior), p.record.Count()
	var rests [Folds]Moments
	for f := range rests {
		rests[f] = restOf(room, folds, f)
	}
	errorOn := func(f int, candidate Prior) float64 {
		return folds[f].errorOfRidge(room, rests[f], candidate) * float64(folds[f].Count) / float64(count)
	}
	var fleetEach [Folds]float64
	for f := range folds {
		fleetEach[f] = errorOn(f, prior)
		fleetError += fleetEach[f]
	}
	bar := fleetError * math.Exp(-sized.marginFor(count))
	guarded, guardedError = prior, fleetError
	for extra := 1e-4; extra < 2*Vague; extra *= ratio {
		candidate := prior.widened(extra)
		all, losses := 0.0, 0
		// Most candidates are out after a fold or two.
		for f := 0; f < Folds && losses <= 1 && all < bar; f++ {
			part := errorOn(f, candidate)
			all += part
			if !(part < fleetEach[f]) {
				losses++
			}
		}
		if losses <= 1 && all < bar {
			guarded, guardedError, bar = candidate, all, all
		}
	}
	if guardedError == fleetError {
		return guarded, fleetError, guardedError
	}
	// A plant that differs in one way keeps the fleet's help in the others.
	candidate, all := prior.givingWay(room, prior.reduce(room, p.total()), guarded), 0.0
	for f := range folds {
		all += errorOn(f, candidate)
	}
	if all < guardedError {
		return candidate, fleetError, all
	}
	return guarded, fleetError, guardedError
}

// GuardTrials asks each plant to try the guard on short windows from one half of its
// pairs, a length for each prior, and for the [FalseGains] that the other half exposes.
type GuardTrials struct {
	Priors  []SizedPrior
	Windows int
}

// FalseGains has, for each prior and window, the fall in the logarithm of the error that
// drew the guard from the prior to a worse fit, or 0 if it was not misled.
type FalseGains [][]float64

func (q GuardTrials) answer(p *plant) Answer {
	if !p.canValidate() {
		return nil
	}
	const coarse, clearlyWorse = 1e3, 1.05
	room := linalg.TakeRoom()
	defer room.Release()
	gains, tests := make(FalseGains, len(q.Priors)), p.tests(room)
	for i, prior := range q.Priors {
		p.eachWindow(prior.Samples, q.Windows, func(rows linalg.Matrix, test int) {
			short := newPlant(&Record{
				Regressors: p.record.Regressors, Outputs: p.record.Outputs, Blocks: []Block{{Window: rows}},
			}, p.units)
			guarded, fleetError, guardedError := short.guard(prior, coarse)
			later := func(prior Prior) float64 { return tests[test].errorOf(prior.Fit(short.total())) }
			gain := math.Log(fleetError / guardedError)
			if gain > 0 && later(guarded) < clearlyWorse*later(prior.Prior) {
				gain = 0
			}
			gains[i] = append(gains[i], gain)
		})
	}
	return listOf(gains)
}

// givingWay returns the normal prior that stands in for Student's t along each of a prior's directions, near the fit of
// some reduced moments. It is found by reweighting, from the fit under a looser one.
func (p Prior) givingWay(room *linalg.Room, reduced Moments, looser Prior) Prior {
	const freedom, reweightings = 4, 4
	for range reweightings {
		fit := looser.ridge(room, reduced)
		noise := reduced.Errors(fit).Scale(1 / float64(reduced.Count)).AddDiagonal(RoundingFloor)
		gaps, outputs := linalg.FactorSemidefinite(noise).Whiten(fit.Weights.T()), float64(noise.Rows)
		looser.Variances = slices.Clone(p.Variances)
		for j, square := range linalg.Gram(gaps).Diag() {
			looser.Variances[j] = min(max((freedom*p.Variances[j]+square)/(freedom+outputs), p.Variances[j]), Vague)
		}
	}
	return looser
}

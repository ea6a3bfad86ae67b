package moments

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// guardPairs is the fewest pairs on which cross-validation means anything.
const guardPairs = 2 * Folds

// marginFor returns how far the logarithm of a plant's mean square error must fall for it to
// leave the prior. Coloured noise lets a looser fit win by chance, by an amount that falls as 1/n.
func (p SizedPrior) marginFor(count int) float64 {
	return max(2*float64(p.Mean.Rows), 30, p.Margin*float64(p.Samples)) / float64(count)
}

// guard asks a plant how far its own pairs call for a prior to be widened.
type guard struct {
	Units Units
	Prior SizedPrior
}

// guarded has the cross-validated mean squares under the fleet's prior and under the one to use, or 0 for a plant with
// too few pairs. Variances are that one's, or nil if it is the fleet's.
type guarded struct {
	Variances         []float64
	FleetError, Error float64
}

func (g guarded) loosen(prior Prior) Prior {
	if g.Variances != nil {
		prior.Variances = g.Variances
	}
	return prior
}

func (q guard) Answer(k *Kept) guarded {
	const ratio = 10
	if p := newPlant(&k.record, q.Units); k.record.Count() >= guardPairs && p.canValidate() {
		return p.guard(q.Prior, ratio)
	}
	return guarded{}
}

// guard adds an isotropic term to the prior, up to fitting the plant alone, if that predicts most folds better and all
// of them together by the margin. The terms tried are a ratio apart. It then loosens only some directions, if that
// serves as well.
func (p *plant) guard(sized SizedPrior, ratio float64) guarded {
	prior, fleetError := sized.Prior, 0.0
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
	best, least := prior, fleetError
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
			best, least, bar = candidate, all, all
		}
	}
	if least == fleetError {
		return guarded{nil, fleetError, least}
	}
	// A plant that differs in one way keeps the fleet's help in the others.
	candidate, all := prior.givingWay(room, prior.reduce(room, p.total(room)), best), 0.0
	for f := range folds {
		all += errorOn(f, candidate)
	}
	if all < least {
		best, least = candidate, all
	}
	return guarded{best.Variances, fleetError, least}
}

// GuardTrials asks each plant to try the guard on short windows from one half of its
// pairs, a length for each prior, and for the [FalseGains] that the other half exposes.
type GuardTrials struct {
	Units   Units
	Priors  []SizedPrior
	Windows int
}

// FalseGains has, for each prior and window, the fall in the logarithm of the error that
// drew the guard from the prior to a worse fit, or 0 if it was not misled.
type FalseGains [][]float64

// givingWay returns the normal prior that stands in for Student's t along each of a prior's directions, near the fit of
// some reduced moments. It is found by reweighting, from the fit under a looser one.
func (p Prior) givingWay(room *linalg.Room, reduced Moments, looser Prior) Prior {
	const reweightings = 4
	for range reweightings {
		fit := looser.ridge(room, reduced)
		noise := reduced.Errors(fit).Scale(1 / float64(reduced.Count)).AddDiagonal(RoundingFloor)
		looser.Variances = slices.Clone(p.Variances)
		for j, square := range linalg.Gram(linalg.FactorSemidefinite(noise).Whiten(fit.Weights.T())).Diag() {
			scale := max(p.Variances[j], 1/Flat)
			_, weight := prior.StudentsT(square, scale, noise.Rows)
			looser.Variances[j] = min(scale/weight, Vague)
		}
	}
	return looser
}

// Answer is nil if the plant has too few pairs, as are those to the other trials.
func (q GuardTrials) Answer(k *Kept) FalseGains {
	const coarse, clearlyWorse = 1e3, 1.05
	p := newPlant(&k.record, q.Units)
	if !p.canValidate() {
		return nil
	}
	room := linalg.TakeRoom()
	defer room.Release()
	gains, tests := make(FalseGains, len(q.Priors)), p.tests(room)
	for i, prior := range q.Priors {
		p.eachWindow(prior.Samples, q.Windows, func(rows linalg.Matrix, test int) {
			defer room.Rewind(room.Mark())
			short := newPlant(&OfRows(rows, p.record.Outputs).record, p.units)
			g := short.guard(prior, coarse)
			later := func(prior Prior) float64 { return tests[test].errorOf(prior.Fit(short.total(room))) }
			gain := math.Log(g.FleetError / g.Error)
			if gain > 0 && later(g.loosen(prior.Prior)) < clearlyWorse*later(prior.Prior) {
				gain = 0
			}
			gains[i] = append(gains[i], gain)
		})
	}
	return gains
}

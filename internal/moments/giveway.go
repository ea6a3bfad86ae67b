package moments

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// giveWay asks a plant for its [departure] from a prior.
type giveWay struct {
	Units Units
	Prior SizedPrior
	// Whitener whitens the fleet's noise.
	Whitener linalg.Matrix
}

// departure is how far a plant leaves a prior.
type departure struct {
	// Added is empty, or a factor of what is added to Ω. Unless the departure IsTaken, it widens only the error bars.
	Added   linalg.Matrix
	IsTaken bool
	// Gain is the fall in the logarithm of the cross-validated mean square error, or 0 with too few pairs to say.
	Gain float64
}

// Answer takes the departure that the likelihood proposes only if the plant's own folds bear it out, since the
// likelihood trusts measured rows too much. A log too short for folds is believed only if no log as short misled the
// fleet's plants.
func (q giveWay) Answer(k *Kept) departure {
	room := linalg.TakeRoom()
	defer room.Release()
	p, fleet := newPlant(&k.record, q.Units), q.Prior.trimmed()
	left := p.total(room).residual(room, fleet.Mean)
	left.addOuter(left.meanWeight(fleet.OffsetVariance), left.ZMean, left.YMean)
	proposed := prior.Depart(room, prior.Equations{
		Information: left.ZZ, Downhill: room.Mul(left.ZY, q.Whitener), Squares: room.Congruence(q.Whitener, left.YY),
		Pairs: left.Count,
	}, fleet.Factor())
	if !proposed.IsLikely() {
		return departure{}
	}
	best := departure{Added: proposed.Added}
	if p.canValidate() {
		before := p.crossValidated(room, fleet)
		for _, share := range []float64{1, 0.3, 0.1} {
			own := proposed.Added.Clone().Scale(share)
			if gain := math.Log(before / p.crossValidated(room, fleet.widened(own))); share == 1 || gain > best.Gain {
				best = departure{Added: own, Gain: gain}
			}
		}
	}
	if !(best.Gain >= 0) {
		return departure{}
	}
	best.IsTaken = proposed.IsSure() && best.Gain >= q.Prior.marginFor(left.Count, k.filled)
	return best
}

// crossValidated returns the mean square error of fits under a prior.
func (p *plant) crossValidated(room *linalg.Room, prior Prior) (meanSquare float64) {
	defer room.Rewind(room.Mark())
	folds := p.reducedFolds(room, prior)
	for f, fold := range folds {
		meanSquare += fold.errorOfRidge(room, restOf(room, folds, f), prior) * float64(fold.Count)
	}
	return meanSquare / float64(p.record.Count())
}

// widened returns the prior with added·addedᵀ added to Ω.
func (p Prior) widened(added linalg.Matrix) Prior {
	p = p.trimmed()
	p.Basis, p.Variances = linalg.Beside(p.Basis, added), append(slices.Clip(p.Variances), Equal(added.Cols, 1)...)
	return p
}

// SpuriousGains asks each plant to give way with no margin, on logs of each prior's length as in [Trials]. It measures
// how much cross-validation can gain from a departure that is wrong.
type SpuriousGains struct {
	Units   Units
	Priors  []SizedPrior
	Lengths []int
	// Whitener whitens the fleet's noise.
	Whitener linalg.Matrix
	Windows  int
}

// Answer returns, for each prior and log, the Gain of a departure that predicts the plant's other pairs worse, or else
// 0. It is nil if the plant has too few pairs, as are the answers to the other trials.
func (q SpuriousGains) Answer(k *Kept) [][]float64 {
	const clearlyWorse = 1.05
	p := newPlant(&k.record, q.Units)
	if !p.canValidate() {
		return nil
	}
	room := linalg.TakeRoom()
	defer room.Release()
	gains, tests := make([][]float64, len(q.Priors)), p.tests(room)
	for i, sized := range q.Priors {
		try := func(log *Kept, test int) {
			later := func(prior Prior) float64 {
				return tests[test].errorOf(prior.Fit(q.Units.moments(linalg.Heap, log.record.Total())))
			}
			d := giveWay{q.Units, SizedPrior{Prior: sized.Prior, IsTried: true}, q.Whitener}.Answer(log)
			if !d.IsTaken || d.Gain > 0 && later(sized.widened(d.Added)) < clearlyWorse*later(sized.Prior) {
				d.Gain = 0
			}
			gains[i] = append(gains[i], d.Gain)
		}
		if q.Lengths[i] == WholeLog {
			try(Keep(*k.record.earlierPart()), lastFold)
			continue
		}
		p.eachWindow(q.Lengths[i], q.Windows, func(rows linalg.Matrix, test int) {
			try(OfRows(rows, k.record.Outputs), test)
		})
	}
	return gains
}

// marginFor returns the Gain that a departure needs on so many pairs. Coloured noise lets a looser fit win by chance,
// by an amount that falls as 1/n. The margin is ample where the fleet could not measure that. Pairs that were filled in
// bear out whichever fit filled them, so it grows without bound as the measured pairs run out.
func (p SizedPrior) marginFor(count, filled int) float64 {
	ample, margin := max(2*float64(p.Mean.Rows), 30), p.Margin*float64(p.Samples)
	if !p.IsTried {
		margin = max(margin, ample)
	}
	return max(margin, ample*float64(filled)/float64(count-filled)) / float64(count)
}

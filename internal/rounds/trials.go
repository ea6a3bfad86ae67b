package rounds

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// WholeLog as a candidate's length asks for fits on all of a plant's folds but one.
const WholeLog = 0

// Trials asks plants to act as newcomers: to fit a short window from one half of
// their pairs under each candidate, and to score the fit on the other half.
type Trials struct {
	// Shapes may have empty entries, whose candidates are not tried.
	Shapes     []Prior
	Candidates []Candidate
	// Windows is how many of each length are taken from each half.
	Windows int
}

// Candidate is one of the shapes, [Prior.Tuned], on windows of one length.
type Candidate struct {
	Shape, Length         int
	Scale, OffsetVariance float64
}

// TrialSums have an entry per candidate.
type TrialSums struct {
	// LogError sums each plant's mean of the logarithm of the mean square error.
	LogError []float64
	// Plants counts those that had windows of the candidate's length.
	Plants []float64
}

// trial is pairs to fit, and which pairs to score on.
type trial struct {
	// z and y are the pairs about their means, if that is cheaper to reduce than their moments.
	z, y    linalg.Matrix
	moments Moments
	test    int
}

// trialOn takes a window's rows (z, y).
func (p *plant) trialOn(rows linalg.Matrix, test int) trial {
	if rows.Rows > p.record.Regressors {
		return trial{moments: p.units.moments(MomentsOf(rows, p.record.Regressors)), test: test}
	}
	z, y := p.units.rows(rows)
	means := Moments{Count: rows.Rows, ZMean: z.Means(), YMean: y.Means()}
	means.ZMean[z.Cols-1] = 1
	return trial{z.Centre(), y.Centre(), means, test}
}

// reduced is [Prior.reduce] of the pairs to fit, without YY, which no fit needs. They stay rows if they are few beside the basis.
func (t trial) reduced(prior Prior) trial {
	const leastForRows = 64
	m := t.moments
	m.YMean, m.YY = difference(m.YMean, prior.Mean.TMulVec(m.ZMean)), linalg.Matrix{}
	if t.z.Rows == 0 {
		m.ZY = m.ZY.Clone().AddMul(-1, m.ZZ, prior.Mean)
		return trial{moments: m.project(prior.Basis)}
	}
	features, targets := linalg.Mul(t.z, prior.Basis), t.y.Clone().AddMul(-1, t.z, prior.Mean)
	m.ZMean = prior.Basis.TMulVec(m.ZMean)
	if features.Cols >= max(2*features.Rows, leastForRows) {
		return trial{z: features, y: targets, moments: m}
	}
	m.ZZ, m.ZY = linalg.Gram(features), linalg.TMul(features, targets)
	return trial{moments: m}
}

func (q Trials) answer(p *plant) Answer {
	if !p.canValidate() {
		return nil
	}
	tests := p.tests()
	trials := p.trials(q.Candidates, q.Windows)
	sums := &TrialSums{make([]float64, len(q.Candidates)), make([]float64, len(q.Candidates))}
	for index, shape := range q.Shapes {
		bench := bench{shape: shape.trimmed(), tests: tests, trains: map[int][]trial{}}
		for i, c := range q.Candidates {
			if c.Shape == index && shape.Basis.Rows > 0 && len(trials[c.Length]) > 0 {
				sums.LogError[i], sums.Plants[i] = bench.try(c, trials[c.Length]), 1
			}
		}
	}
	return sums
}

// bench tries the candidates of one shape, reducing each set of pairs only once.
type bench struct {
	shape               Prior
	tests, reducedTests [testCount]Moments
	// trains holds the reduced pairs of the trials of each length.
	trains map[int][]trial
	room   scratch
}

func (b *bench) try(c Candidate, trials []trial) (logError float64) {
	if len(b.trains) == 0 {
		b.room = newScratch(b.shape.Basis.Cols, b.shape.Mean.Cols)
	}
	prior := b.shape.Tuned(c.Scale, c.OffsetVariance)
	for k, t := range trials {
		if b.reducedTests[t.test].Count == 0 {
			b.reducedTests[t.test] = b.shape.reduce(b.tests[t.test])
		}
		if k == len(b.trains[c.Length]) {
			b.trains[c.Length] = append(b.trains[c.Length], t.reduced(b.shape))
		}
		logError += math.Log(b.trains[c.Length][k].meanSquareOn(b.reducedTests[t.test], prior, b.room)) / float64(len(trials))
	}
	return logError
}

// meanSquareOn fits reduced pairs, and scores the fit on others.
func (t trial) meanSquareOn(test Moments, prior Prior, room scratch) float64 {
	if t.z.Rows == 0 {
		return test.meanSquareIn(room.product, t.moments.ridgeIn(room, prior.Variances, prior.OffsetVariance))
	}
	// The weights are (ZΩ)ᵀ(ZΩZᵀ + I)⁻¹Y, with one more row for the means, and are never formed.
	n := float64(t.moments.Count)
	meanWeight := n / (1 + n*prior.OffsetVariance)
	withMean := func(rows linalg.Matrix, mean []float64) linalg.Matrix {
		return linalg.Stacked(rows, linalg.Shaped(1, len(mean), mean).Clone().Scale(math.Sqrt(meanWeight)))
	}
	z := withMean(t.z, t.moments.ZMean)
	reach := z.Clone().ScaleCols(prior.Variances)
	dual := linalg.FactorSemidefinite(linalg.Identity(z.Rows).AddSymMulT(1, reach, z)).Solve(withMean(t.y, t.moments.YMean))
	missed := func(m Moments) []float64 { return difference(m.YMean, dual.TMulVec(reach.MulVec(m.ZMean))) }
	bias := missed(test)
	floats.AddScaled(bias, -meanWeight*prior.OffsetVariance, missed(t.moments))
	explained := linalg.Mul(reach, test.ZY).AddMul(-0.5, linalg.MulT(linalg.Mul(reach, test.ZZ), reach), dual)
	return floored(((test.YY.Trace()-2*linalg.Dot(dual, explained))/float64(test.Count) + floats.Dot(bias, bias)) / float64(test.YY.Rows))
}

func (s *TrialSums) merge(later Answer) {
	other := later.(*TrialSums)
	floats.Add(s.LogError, other.LogError)
	floats.Add(s.Plants, other.Plants)
}

// trials returns those of each length that the candidates have.
func (p *plant) trials(candidates []Candidate, perHalf int) map[int][]trial {
	trials := map[int][]trial{WholeLog: {
		{moments: without(p.folds(), Folds-1), test: lastFold},
		{moments: without(p.folds(), 0), test: firstFold},
	}}
	for _, c := range candidates {
		if _, found := trials[c.Length]; found {
			continue
		}
		trials[c.Length] = nil
		p.eachWindow(c.Length, perHalf, func(rows linalg.Matrix, test int) {
			trials[c.Length] = append(trials[c.Length], p.trialOn(rows, test))
		})
	}
	return trials
}

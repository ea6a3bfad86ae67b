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

// reduced is [Prior.reduce] of the pairs to fit, without YY, which no fit needs.
func (t trial) reduced(prior Prior) Moments {
	m := t.moments
	m.YMean, m.YY = difference(m.YMean, prior.Mean.TMulVec(m.ZMean)), linalg.Matrix{}
	if t.z.Rows == 0 {
		m.ZY = m.ZY.Clone().AddMul(-1, m.ZZ, prior.Mean)
		return m.project(prior.Basis)
	}
	features := linalg.Mul(t.z, prior.Basis)
	m.ZMean, m.ZZ, m.ZY = prior.Basis.TMulVec(m.ZMean), linalg.Gram(features),
		linalg.TMul(features, t.y.Clone().AddMul(-1, t.z, prior.Mean))
	return m
}

func (q Trials) answer(p *plant) Answer {
	if !p.canValidate() {
		return nil
	}
	tests := p.tests()
	trials := p.trials(q.Candidates, q.Windows)
	sums := &TrialSums{make([]float64, len(q.Candidates)), make([]float64, len(q.Candidates))}
	for index, shape := range q.Shapes {
		bench := bench{shape: shape.trimmed(), tests: tests, trains: map[int][]Moments{}}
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
	trains map[int][]Moments
	room   scratch
}

func (b *bench) try(c Candidate, trials []trial) (logError float64) {
	if len(b.trains) == 0 {
		b.room = newScratch(b.shape.Basis.Cols, b.shape.Mean.Cols)
	}
	prior := b.shape.Tuned(c.Scale, c.OffsetVariance)
	for k, t := range trials {
		if k == len(b.trains[c.Length]) {
			b.trains[c.Length] = append(b.trains[c.Length], t.reduced(b.shape))
		}
		if b.reducedTests[t.test].Count == 0 {
			b.reducedTests[t.test] = b.shape.reduce(b.tests[t.test])
		}
		fit := b.trains[c.Length][k].ridgeIn(b.room, prior.Variances, prior.OffsetVariance)
		logError += math.Log(b.reducedTests[t.test].meanSquareIn(b.room.product, fit)) / float64(len(trials))
	}
	return logError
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

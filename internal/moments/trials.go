package moments

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// WholeLog as a candidate's length asks for fits on all of a plant's folds but one.
const WholeLog = 0

// Trials asks plants to act as newcomers: to fit a short window from one half of
// their pairs under each candidate, and to score the fit on the other half.
type Trials struct {
	Units      Units
	Shapes     []Prior
	Candidates []Candidate
	// Windows is how many windows of each length are taken from each half.
	Windows int
}

// Candidate is one of the shapes, [Prior.Scaled], on windows of one length.
type Candidate struct {
	Shape, Length int
	Scale         float64
}

// Answer returns an error for each candidate, or NaN where the plant has no window of the candidate's length.
func (q Trials) Answer(k *Kept) []float64 {
	p := newPlant(&k.record, q.Units)
	if !p.canValidate() {
		return nil
	}
	room := linalg.TakeRoom()
	defer room.Release()
	tests, trials := p.testPairs(room), p.trials(room, q.Candidates, q.Windows)
	sums := make([]float64, len(q.Candidates))
	for i, c := range q.Candidates {
		if !slices.ContainsFunc(trials, func(t trial) bool { return t.length == c.Length }) {
			sums[i] = math.NaN()
		}
	}
	for index, shape := range q.Shapes {
		shape, start := shape.trimmed(), room.Mark()
		var testSets [testCount]testSet
		for _, t := range trials {
			var places []int
			for i, c := range q.Candidates {
				if c.Shape == index && c.Length == t.length {
					places = append(places, i)
				}
			}
			if places != nil && testSets[t.test].Count == 0 {
				testSets[t.test] = shape.testSetOf(room, tests[t.test])
			}
			if places != nil {
				q.score(room, t, shape, testSets[t.test], places, sums)
			}
		}
		room.Rewind(start)
	}
	return sums
}

// score adds one trial's part to the sums of the candidates at some places, which share a shape.
func (q Trials) score(room *linalg.Room, t trial, shape Prior, test testSet, places []int, sums []float64) {
	defer room.Rewind(room.Mark())
	meanSquareOf := t.scorer(room, shape, test)
	for _, i := range places {
		sums[i] += t.share * logRoot(meanSquareOf(q.Candidates[i]))
	}
}

// trials returns the trials of each length that the candidates have.
func (p *plant) trials(room *linalg.Room, candidates []Candidate, perHalf int) (trials []trial) {
	seen := map[int]bool{}
	for _, c := range candidates {
		if seen[c.Length] {
			continue
		}
		seen[c.Length] = true
		first := len(trials)
		if c.Length == WholeLog {
			trials = append(trials, trial{pairs: pairs{Moments: without(room, p.folds(), Folds-1)}, test: lastFold},
				trial{pairs: pairs{Moments: without(room, p.folds(), 0)}, test: firstFold})
		} else {
			p.eachWindow(c.Length, perHalf, func(rows linalg.Matrix, test int) {
				trials = append(trials, trial{pairs: p.pairsOf(room, rows), test: test})
			})
			for test, blocks := range p.halves() {
				if len(p.others()[test]) > 0 {
					continue
				}
				for _, window := range piecedWindows(blocks, c.Length, perHalf) {
					trials = append(trials, trial{pairs: pairs{Moments: p.units.moments(room, window)}, test: test})
				}
			}
		}
		for i := first; i < len(trials); i++ {
			trials[i].length, trials[i].share = c.Length, 1/float64(len(trials)-first)
		}
	}
	return trials
}

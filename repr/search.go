package repr

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/rounds"
)

// contender is a candidate prior, and the mean over left-out plants of the
// logarithm of its mean square error.
type contender struct {
	rounds.Candidate
	logError float64
}

func (c contender) shape() shape        { return shape(c.Shape) }
func (c contender) meanSquare() float64 { return math.Exp(c.logError) }
func byError(a, b contender) int        { return cmp.Compare(a.logError, b.logError) }

// move proposes neighbours of a candidate.
type move func(rounds.Candidate) []rounds.Candidate

func scaleBy(factors ...float64) move {
	return func(c rounds.Candidate) []rounds.Candidate {
		neighbours := slices.Repeat([]rounds.Candidate{c}, len(factors))
		for i, factor := range factors {
			neighbours[i].Scale *= factor
		}
		return neighbours
	}
}

func offsetVariances(variances ...float64) move {
	return func(c rounds.Candidate) (neighbours []rounds.Candidate) {
		for _, variance := range variances {
			if variance != c.OffsetVariance {
				neighbours = append(neighbours,
					rounds.Candidate{Shape: c.Shape, Length: c.Length, Scale: c.Scale, OffsetVariance: variance})
			}
		}
		return neighbours
	}
}

func offsetBy(factors ...float64) move {
	return func(c rounds.Candidate) []rounds.Candidate {
		if c.OffsetVariance == 0 || c.OffsetVariance == rounds.Flat {
			return offsetVariances(min(max(c.OffsetVariance, 0.005), 10))(c)
		}
		variances := slices.Clone(factors)
		floats.Scale(c.OffsetVariance, variances)
		return offsetVariances(variances...)(c)
	}
}

// firstScales are tried on every shape, the one that was learnt first.
var firstScales = []float64{1, 1e-3, 0.03, 30}

// schedule then alternates between the scale and the offset's variance in ever finer
// moves, each one request for all shapes and lengths. After a move, only the
// leading shapes at each length go on, with the baselines and the low-rank one.
var schedule = []struct {
	move
	leaders int
}{
	{offsetVariances(0.03, 1, rounds.Flat), 3},
	{scaleBy(1/5.6, 5.6, 1e3), 2},
	{offsetBy(1/5.0, 5), 1},
	{scaleBy(1/2.4, 2.4), 1},
}

// choice is the outcome of the search at one window length.
type choice struct {
	// samples is the typical number of pairs fitted.
	samples       int
	best          map[Structure]contender
	alone, pooled contender
	// margin is the guard's, as [rounds.SizedPrior] has it.
	margin float64
}

// searchPriors tunes every shape of the allowed structures for each window length.
func searchPriors(ctx context.Context, splits []split, ranks map[Structure]int, lengths []windowLength,
	step func()) ([]choice, error) {
	var unchanged, starts []rounds.Candidate
	for _, length := range lengths {
		unchanged = append(unchanged, rounds.Candidate{Shape: int(ridgeToPooled), Length: length.window})
		for s := range shapeCount {
			if ranks[s.structure()] > 0 || s == ridgeAlone {
				starts = append(starts,
					scaleBy(firstScales...)(rounds.Candidate{Shape: int(s), Length: length.window, Scale: 1})...)
			}
		}
	}
	scored, err := score(ctx, splits, slices.Concat(unchanged, starts))
	if err != nil {
		return nil, err
	}
	var field []contender
	for scales := range slices.Chunk(scored[len(unchanged):], len(firstScales)) {
		best := scales[0]
		for _, rival := range scales {
			if rival.beats(best) {
				best = rival
			}
		}
		field = append(field, best)
	}
	pooled, field := scored[:len(unchanged)], leaders(slices.DeleteFunc(field, contender.untried), 3)
	for _, stage := range schedule {
		if err := improve(ctx, splits, field, stage.move); err != nil {
			return nil, err
		}
		field = leaders(field, stage.leaders)
		step()
	}
	var choices []choice
	for i, length := range lengths {
		if !pooled[i].untried() {
			choices = append(choices, choose(field, pooled[i], length.samples))
		}
	}
	if len(choices) == 0 {
		return nil, errNothingToValidate
	}
	return choices, nil
}

// untried reports whether no plant had a window of the contender's length.
func (c contender) untried() bool { return math.IsNaN(c.logError) }

func score(ctx context.Context, splits []split, candidates []rounds.Candidate) ([]contender, error) {
	var total rounds.Answer = &rounds.TrialSums{
		LogError: make([]float64, len(candidates)), Plants: make([]float64, len(candidates)),
	}
	answers, err := askLeftOut(ctx, splits, func(s *split) rounds.Question {
		return rounds.Trials{Shapes: s.shapes.priors[:], Candidates: candidates, Windows: s.trialWindows}
	})
	if err != nil {
		return nil, err
	}
	total = rounds.Merge(total, answers)
	sums, scored := total.(*rounds.TrialSums), make([]contender, len(candidates))
	for i, c := range candidates {
		scored[i] = contender{c, sums.LogError[i] / sums.Plants[i]}
	}
	return scored, nil
}

// improve replaces each contender by its best neighbour, if that is better.
func improve(ctx context.Context, splits []split, field []contender, m move) error {
	var neighbours []rounds.Candidate
	var owners []int
	for i, c := range field {
		for _, neighbour := range m(c.Candidate) {
			neighbours, owners = append(neighbours, neighbour), append(owners, i)
		}
	}
	scored, err := score(ctx, splits, neighbours)
	for k, rival := range scored {
		if rival.beats(field[owners[k]]) {
			field[owners[k]] = rival
		}
	}
	return err
}

// beats ignores differences that rounding could cause, so that units decide no tie.
func (c contender) beats(other contender) bool { return c.logError < other.logError-1e-6 }

func leaders(field []contender, count int) []contender {
	places := map[int]int{}
	ranked := slices.SortedStableFunc(slices.Values(field), byError)
	ranked = slices.DeleteFunc(ranked, func(c contender) bool {
		if s := c.shape(); s == ridgeAlone || s == ridgeToPooled || s == withinBasis {
			return false
		}
		places[c.Length]++
		return places[c.Length] > count
	})
	slices.SortStableFunc(ranked, func(a, b contender) int { return cmp.Compare(a.Shape, b.Shape) })
	return ranked
}

// choose picks each structure's best contender at the length of the pooled baseline.
func choose(field []contender, pooled contender, samples int) choice {
	result := choice{samples: samples, pooled: pooled, best: map[Structure]contender{Nominal: pooled}}
	for _, c := range field {
		if c.Length != pooled.Length {
			continue
		}
		if c.shape() == ridgeAlone {
			result.alone = c
		}
		if best, found := result.best[c.shape().structure()]; !found || c.beats(best) {
			result.best[c.shape().structure()] = c
		}
	}
	return result
}

// windowLength is a length for [rounds.Trials], and the number of pairs that it typically gives.
type windowLength struct{ window, samples int }

// windowLengths returns the short windows that the typical plant can supply, and its whole log.
func windowLengths(typicalPairs int) []windowLength {
	var lengths []windowLength
	for _, window := range rounds.ShortWindows {
		if 2*window <= typicalPairs {
			lengths = append(lengths, windowLength{window, window})
		}
	}
	return append(lengths, windowLength{rounds.WholeLog, max(1, typicalPairs*(rounds.Folds-1)/rounds.Folds)})
}

package choose

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/prior"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

// choice is a method, before its prior has been learnt from the whole fleet.
type choice struct {
	*candidate
	prior.Setting
	method Method
	// logErrors has an entry per plant, or with no fleet per piece.
	logErrors []float64
}

func (c choice) logError() float64 { return stat.Mean(c.logErrors, nil) }

func byError(a, b choice) int { return cmp.Compare(a.logError(), b.logError()) }

func (l *learner) shapeOfPhi() prior.Shape { return shapeOf(l.Structure) }

func shapeOf(s repr.Structure) prior.Shape {
	if s == repr.LowRank {
		return prior.LowRank
	}
	return prior.Nominal
}

// settings returns the priors to try, with equal means side by side. The coarse ones serve to compare structures.
// A regression is tried under more, since each takes only a step.
func (l *learner) settings(c *candidate, coarse bool) (all []prior.Setting) {
	add := func(shape prior.Shape, fine, few []float64) {
		if coarse {
			fine = few
		}
		for _, strength := range fine {
			all = append(all, prior.Setting{Shape: shape, Strength: strength})
		}
	}
	// A share of 1 halves the optional parameters, and the last leaves nothing of them.
	shrunk := func(shape prior.Shape) {
		for i, share := range []float64{0.01, 0.1, 0.3, 1, 3, 10, 1e4} {
			if c.facts.Optional != nil && (!coarse || i%2 == 0) {
				all = append(all, prior.Setting{Shape: shape, Strength: 1, Shrinking: share * float64(l.TypicalRows)})
			}
		}
	}
	switch {
	case l.IsAlone():
		add(prior.Alone, []float64{1}, []float64{1})
		shrunk(prior.Alone)
	case l.insistsOnPhi() && !coarse:
		add(prior.Pooled, []float64{1}, nil)
		add(l.shapeOfPhi(), []float64{0.25, 1, 8, 64}, nil)
		shrunk(l.shapeOfPhi())
	case !c.facts.Regression && l.forControl:
		// A loop rests on the covariance as much as on the fit, and only the fleet's own spread gives that.
		add(prior.Pooled, []float64{1}, nil)
		add(prior.Learnt, []float64{1}, []float64{1})
	case !c.facts.Regression:
		add(prior.Pooled, []float64{1}, nil)
		add(prior.Borrowed, []float64{100, 1000}, []float64{1000})
		add(prior.Learnt, []float64{0.25, 1, 8}, []float64{1})
		add(prior.Nominal, []float64{1}, nil)
	default:
		add(prior.Pooled, []float64{1}, []float64{1})
		add(prior.Borrowed, []float64{10, 100, 1000, 1e4}, nil)
		add(prior.Ridge, []float64{0.01, 0.1, 1, 10, 100}, nil)
		add(prior.AboutPooled, []float64{4, 32, 256, 2048}, []float64{256})
		add(prior.Learnt, []float64{0.25, 1, 4, 16, 64, 256}, []float64{1, 16})
		add(prior.Nominal, []float64{1, 16}, nil)
		shrunk(prior.Learnt)
		if len(c.facts.Shared) > 1 {
			add(prior.Tied, []float64{1, 4, 16, 64, 256}, []float64{4})
		}
	}
	return all
}

func (l *learner) insistsOnPhi() bool { return l.Rank != 0 || l.Structure != repr.Auto }

// chooseRank takes the least under which the plants that are left out are within a standard error of their likeliest.
func (l *learner) chooseRank(c *candidate) error {
	const mostTried = 12
	largest := c.LargestRank()
	switch {
	case l.Rank < 0 || l.Rank > largest:
		return fmt.Errorf("%w: %d is not from 1 to %d, the most that %s of a model with %s allow",
			repr.ErrRank, l.Rank, largest,
			words.Count(len(l.Plants), "plant"), c.facts.Name)
	case l.Rank > 0 || l.IsAlone():
		c.rank = cmp.Or(l.Rank, largest)
		return nil
	}
	byFold := make([]linalg.Matrix, len(c.without))
	parallel.Each(len(byFold), func(fold int) {
		byFold[fold] = c.without[fold].RankCosts(l.shapeOfPhi(), min(largest, mostTried), c.inFold(fold, true))
	})
	costs := linalg.Stacked(byFold...)
	means := costs.Means()
	best := floats.MinIdx(means)
	for c.rank = 1; means[c.rank-1]-means[best] > standardError(costs.Col(c.rank-1), costs.Col(best)); c.rank++ {
	}
	return nil
}

func (l *learner) chooseMethods(ctx context.Context, candidates []*candidate) (choices []choice, _ error) {
	for _, c := range candidates {
		if err := l.chooseRank(c); err != nil {
			return nil, err
		}
	}
	for _, trial := range l.newcomers {
		l.done += (1 - l.done) / 8
		l.Progress(l.stage, l.done)
		best, found, err := l.chooseMethod(ctx, candidates, trial)
		if err != nil {
			return nil, err
		} else if found {
			choices = append(choices, best)
		}
	}
	if choices == nil {
		return nil, fault.Of(ErrTooShort, "no plant has enough consecutive samples to hold some out at the horizon")
	}
	return choices, nil
}

func (l *learner) chooseMethod(ctx context.Context, candidates []*candidate,
	trial pem.Trial) (best choice, found bool, _ error) {
	var all []choice
	settings := l.settings(candidates[0], false)
	trial.Quick = candidates[0].facts.Regression
	// On whole logs the prior hardly matters, and whole fits are dear.
	if !trial.Quick && trial.Rows == pem.WholeLog && !l.IsAlone() && !l.insistsOnPhi() {
		settings = append(settings[:1], l.settings(candidates[0], true)...)
	}
	// The pooled fit comes first. Where it cannot be chosen, it is tried only for its error at one step.
	neverPools, tried := !l.IsAlone() && (l.insistsOnPhi() || l.forControl && !trial.Quick), settings
	for _, c := range candidates {
		if neverPools && c != candidates[0] {
			tried = settings[1:]
		}
		errors, _, err := l.try(ctx, c, tried, trial)
		if err != nil || errors.Rows == 0 {
			return best, false, err
		}
		for i, s := range tried {
			all = append(all, choice{candidate: c, Setting: s, logErrors: errors.Col(i)})
		}
	}
	method := Method{Rows: cmp.Or(trial.Rows, l.TypicalRows), LeastMotion: trial.Least}
	method.OneStepError = math.Exp(slices.MinFunc(all[:len(settings)], byError).logError())
	if !l.IsAlone() {
		method.PooledError = math.Exp(all[0].logError())
	}
	if neverPools {
		all = all[1:]
	}
	all = finalists(leastShrunk(all, l.TypicalRows))
	for i := 0; i < len(all) && !l.IsAlone() && trial.Quick; i++ {
		whole := trial
		whole.Quick = false
		errors, _, err := l.try(ctx, all[i].candidate, []prior.Setting{all[i].Setting}, whole)
		if err != nil {
			return best, false, err
		}
		all[i].logErrors = errors.Col(0)
	}
	best = winner(all)
	excess, err := l.excess(ctx, best, trial)
	method.Error, method.Bias = math.Exp(best.logError()), biasOf(best.candidate, candidates)
	method.Jitter = jitterOf(best.candidate, candidates[0])
	method.Excess, method.SlowExcess = excess.Each, excess.Slow
	best.method = method
	return best, true, err
}

// finalists returns the methods that get whole fits, after a single step has ranked them all. They are the best two,
// and each window's best under the learnt prior, whose mean is further from a plant than one step shows.
func finalists(all []choice) (picked []choice) {
	const outright = 2
	slices.SortStableFunc(all, byError)
	for rank, c := range all {
		hasLearnt := func(other choice) bool { return other.candidate == c.candidate && other.Shape == prior.Learnt }
		if rank < outright || c.Shape == prior.Learnt && !slices.ContainsFunc(picked, hasLearnt) {
			picked = append(picked, c)
		}
	}
	return picked
}

// winner is the best under the learnt prior, unless another beats that by a standard error over the plants.
// The best of many on a few plants is mostly lucky, and the learnt prior is the one that follows what a log shows.
func winner(all []choice) choice {
	best := slices.MinFunc(all, byError)
	learnt := slices.DeleteFunc(slices.Clone(all), func(c choice) bool { return c.Shape != prior.Learnt })
	if len(learnt) == 0 || best.beats(slices.MinFunc(learnt, byError)) {
		return best
	}
	return slices.MinFunc(learnt, byError)
}

func (c choice) beats(other choice) bool {
	return other.logError()-c.logError() > standardError(c.logErrors, other.logErrors)
}

// leastShrunk leaves out the methods that shrink the optional parameters more than the held-out rows clearly ask, down
// to a half. The rows that need those most are the rows that a fit without them serves worst, so validation leans
// against them.
func leastShrunk(all []choice, rows int) []choice {
	best := slices.MinFunc(all, byError)
	for _, c := range all {
		if c.candidate == best.candidate && c.Shrinking >= float64(rows) && c.Shrinking < best.Shrinking && !best.beats(c) {
			return []choice{c}
		}
	}
	return all
}

// biasOf estimates what noise in the rows that windows start from does to a regression's θ. That fades as windows grow,
// so the plants' mean is compared with where it is heading: past the longest window's by as much as the last move,
// which is right for a bias that falls as slowly as the root of the window's length.
func biasOf(c *candidate, all []*candidate) []float64 {
	if !c.facts.Regression {
		return make([]float64, len(c.Pooled))
	}
	bias := c.Mean()
	floats.AddScaled(bias, -2, all[len(all)-1].Mean())
	floats.Add(bias, all[max(len(all)-2, 0)].Mean())
	return bias
}

// jitterOf returns how the plants' regressions over long windows scatter about those for one step, which are far more
// precise. A log holds so few long windows that a fit absorbs much of their errors, and its own sandwich then
// understates that.
func jitterOf(c, oneStep *candidate) linalg.Matrix {
	if !c.facts.Regression || c == oneStep || len(c.Fits) < pem.SmallestFleet {
		return linalg.Matrix{}
	}
	gaps := linalg.New(len(c.Fits), len(c.Pooled))
	for plant, fit := range c.Fits {
		floats.SubTo(gaps.Row(plant), fit.Theta, oneStep.Fits[plant].Theta)
	}
	return linalg.Gram(gaps.Centre()).Scale(1 / float64(gaps.Rows-1))
}

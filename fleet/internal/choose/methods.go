package choose

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/validation"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

// choice is a method, before its prior has been learnt from the whole fleet.
type choice struct {
	*candidate
	validation.Tried
	method Method
}

func byError(a, b choice) int { return cmp.Compare(a.Errors.Mean(), b.Errors.Mean()) }

func (l *learner) shapeOfPhi() prior.Shape { return shapeOf(l.Structure) }

func shapeOf(s repr.Structure) prior.Shape {
	if s == repr.LowRank {
		return prior.LowRank
	}
	return prior.Nominal
}

// settings returns the priors to try, with those of equal means next to one another. The coarse list is for comparing
// structures.
func (l *learner) settings(c *candidate, coarse bool) []prior.Setting {
	at := validation.At
	// A share of 1 halves the optional parameters, and the last share leaves nothing of them.
	shrunk := func(shape prior.Shape) (all []prior.Setting) {
		for i, share := range []float64{0.01, 0.1, 0.3, 1, 3, 10, 1e4} {
			if c.facts.Optional != nil && (!coarse || i%2 == 0) {
				all = append(all, prior.Setting{Shape: shape, Strength: 1, Shrinking: share * float64(l.TypicalRows)})
			}
		}
		return all
	}
	pooled, learnt := at(prior.Pooled, 1), at(prior.Learnt, 1)
	var fine, few []prior.Setting
	switch {
	case l.IsAlone():
		return append(at(prior.Alone, 1), shrunk(prior.Alone)...)
	case l.insistsOnPhi() && !coarse:
		return slices.Concat(pooled, at(l.shapeOfPhi(), 0.25, 1, 8, 64), shrunk(l.shapeOfPhi()))
	case !c.facts.Regression && l.forControl:
		// A loop rests on the covariance as much as on the fit, and only the fleet's own spread gives that.
		fine, few = append(pooled, learnt...), learnt
	case !c.facts.Regression:
		fine = slices.Concat(pooled, at(prior.Borrowed, 100, 1000), at(prior.Learnt, 0.25, 1, 8), at(prior.Nominal, 1))
		few = append(at(prior.Borrowed, 1000), learnt...)
	default:
		fine = append(validation.ForRegressions(), shrunk(prior.Learnt)...)
		few = slices.Concat(pooled, at(prior.AboutPooled, 256), at(prior.Learnt, 1, 16), shrunk(prior.Learnt))
		if len(c.facts.Shared) > 1 {
			fine, few = append(fine, at(prior.Tied, 1, 4, 16, 64, 256)...), append(few, at(prior.Tied, 4)...)
		}
	}
	if coarse {
		return few
	}
	return fine
}

func (l *learner) insistsOnPhi() bool { return l.Rank != 0 || l.Structure != repr.Auto }

// chooseRank takes the least rank at which the left-out plants' likelihood is within a standard error of its best.
func (l *learner) chooseRank(c *candidate) error {
	const mostTried = 12
	largest := c.largestRank
	switch {
	case l.Rank < 0 || l.Rank > largest:
		return fmt.Errorf("%w: %d is not from 1 to %d, the most that %s of a model with %s allow",
			repr.ErrRank, l.Rank, largest,
			words.Count(len(l.Plants), "plant"), c.facts.Name)
	case l.Rank > 0 || l.IsAlone():
		c.rank = cmp.Or(l.Rank, largest)
		return nil
	}
	byFold := make([]linalg.Matrix, len(c.Without))
	parallel.Each(len(byFold), func(fold int) {
		byFold[fold] = c.Without[fold].RankCosts(l.shapeOfPhi(), min(largest, mostTried), c.In(fold))
	})
	c.rank = validation.Simplest(linalg.Stacked(byFold...), 0) + 1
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
			all = append(all, choice{candidate: c, Tried: validation.Tried{Setting: s, Errors: errors.Col(i)}})
		}
	}
	method := Method{Rows: cmp.Or(trial.Rows, l.TypicalRows), LeastMotion: trial.Least}
	method.OneStepError = validation.Best(all[:len(settings)]).Errors.Typical()
	if !l.IsAlone() {
		method.PooledError = all[0].Errors.Typical()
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
		all[i].Errors = errors.Col(0)
	}
	best = validation.Winner(all)
	excess, err := l.errorRatio(ctx, best, trial)
	method.Error, method.Bias = best.Errors.Typical(), biasOf(best.candidate, candidates)
	method.CovarianceFloor = covarianceFloorOf(best.candidate, candidates[0])
	method.ErrorRatio, method.SlowErrorRatio = excess.Each, excess.Slow
	best.method = method
	return best, true, err
}

// finalists returns the methods that get whole fits, after one Gauss–Newton step has ranked them all. They are the best
// two, and each window's best under the learnt prior, which one step does not do justice to.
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

// leastShrunk prefers a method that shrinks the optional parameters less, down to a half, unless the held-out rows are
// clearly against it. Validation leans against those parameters, since a fit without the rows that need them most
// serves those rows worst.
func leastShrunk(all []choice, rows int) []choice {
	best := validation.Best(all)
	for _, c := range all {
		if c.candidate == best.candidate && c.Shrinking >= float64(rows) && c.Shrinking < best.Shrinking &&
			!best.Errors.Beats(c.Errors) {
			return []choice{c}
		}
	}
	return all
}

// biasOf estimates the bias in a regression's θ from noise in the rows that start its windows. The bias fades as
// windows grow, so the plants' mean θ is compared with its extrapolation: past the longest window's by as much as the
// last move. That is right for a bias that falls as the root of the window's length.
func biasOf(c *candidate, all []*candidate) []float64 {
	if !c.facts.Regression {
		return make([]float64, len(c.Pooled))
	}
	bias := c.Mean()
	floats.AddScaled(bias, -2, all[len(all)-1].Mean())
	floats.Add(bias, all[max(len(all)-2, 0)].Mean())
	return bias
}

// covarianceFloorOf returns the scatter of the plants' regressions over long windows about their one-step ones, which
// are far more precise. A log holds so few long windows that a fit absorbs much of their errors, and its sandwich
// covariance is then too small.
func covarianceFloorOf(c, oneStep *candidate) linalg.Matrix {
	if !c.facts.Regression || c == oneStep || len(c.Fits) < prior.SmallestFleet {
		return linalg.Matrix{}
	}
	gaps := linalg.New(len(c.Fits), len(c.Pooled))
	for plant, fit := range c.Fits {
		floats.SubTo(gaps.Row(plant), fit.Theta, oneStep.Fits[plant].Theta)
	}
	return linalg.Gram(gaps.Centre()).Scale(1 / float64(gaps.Rows-1))
}

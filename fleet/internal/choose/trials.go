package choose

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/validation"
)

// setNewcomers sets the kinds of log that a newcomer is tried with: at each size, logs that hardly move and the rest.
// The first kind shows only friction, rounding or drift, so a choice made on it would not suit a real test.
func (l *learner) setNewcomers(ctx context.Context) error {
	// A newcomer's rows are taken from so many places in a plant's logs. Whole logs differ less, and need fewer.
	const starts, wholeLogStarts = 4, 2
	// A log hardly moves under quietShare of the mean motion. It takes fewestToSplit trials to choose for each kind.
	const quietShare, fewestToSplit, shortLog = 0.02, 10, 4000
	trial := pem.Trial{Units: l.Units, Horizon: l.Horizon, Starts: starts, Most: math.Inf(1)}
	for _, family := range append(slices.Clone(l.Families), cmp.Or(l.Rival, l.Families[0])) {
		trial.WarmUp = max(trial.WarmUp, family.WarmUp(l.Survey))
	}
	// Families differ more than the members of one, and in more places.
	trial.Thorough, l.newcomers = len(l.Families) > 1, nil
	if l.Layout.HasTerms() {
		// Terms such as friction act on the slowest motion, which only a whole run shows.
		trial.FreeSteps = l.LongestRun
	}
	for _, trial.Rows = range []int{30, 100, 300} {
		if l.IsAlone() || 2*trial.Rows > l.TypicalRows {
			break
		}
		answers, err := ask.All(ctx, l.Plants, trial)
		if err != nil {
			return err
		}
		var motions []float64
		for _, outcome := range slices.Concat(answers...) {
			motions = append(motions, outcome.Motion)
		}
		slices.Sort(motions)
		threshold := quietShare * stat.Mean(motions, nil)
		if still := sort.SearchFloat64s(motions, threshold); min(still, len(motions)-still) >= fewestToSplit {
			quiet, lively := trial, trial
			quiet.Most, lively.Least = threshold, threshold
			l.newcomers = append(l.newcomers, quiet, lively)
		} else if motions != nil {
			l.newcomers = append(l.newcomers, trial)
		}
	}
	trial.Rows = pem.WholeLog
	if !l.IsAlone() {
		trial.Starts = wholeLogStarts
	} else if l.Layout.HasTerms() && l.TypicalRows < shortLog {
		// A quarter of a short log may hold all of some range, and terms that are fitted without it would be judged on
		// their extrapolation.
		trial.Starts = 2 * starts
	}
	l.newcomers = append(l.newcomers, trial)
	return nil
}

// candidate is a fleet's fits, with what the other plants say of each fold's.
type candidate struct {
	*population
	validation.Folds
	facts structure.Facts
	// plants are those that the candidate was learnt from, and mostRows bounds each fit in a trial.
	plants   []*pem.Plant
	mostRows int
	// rank is Φ's, or 0 until it is chosen.
	rank, largestRank int
}

func (l *learner) candidateOf(ctx context.Context, p *population, plants []*pem.Plant) *candidate {
	equations := p.equations()
	return &candidate{
		population: p, Folds: validation.LeaveOut(ctx, equations, len(plants), folds), facts: p.Objective.Structure.Facts(),
		plants: plants, mostRows: p.Objective.MostRows,
		rank: min(l.Rank, equations.LargestRank()), largestRank: equations.LargestRank(),
	}
}

// try leaves each plant out in turn. It returns the logarithms of the errors that the trial asks for, and of the errors
// at the horizon alone.
func (l *learner) try(ctx context.Context, c *candidate, settings []prior.Setting,
	trial pem.Trial) (all, ahead linalg.Matrix, _ error) {
	answers, err := l.ask(ctx, c, settings, trial, false)
	ahead = l.tabulate(answers, len(settings), func(o pem.Outcome) []float64 { return o.Ahead })
	if !trial.OneStep {
		return ahead, ahead, err
	}
	all = l.tabulate(answers, len(settings), func(o pem.Outcome) []float64 { return o.OneStep })
	// Under feedback later inputs give away the noise that a simulation is meant to be blind to, and favour a wrong plant.
	if l.IsUnderFeedback {
		return all, ahead, err
	}
	return all.Add(1, ahead).Scale(0.5), ahead, err
}

// tabulate has a column per setting, and a row for each plant that had rows to spare.
// With no fleet, each piece that was held out has a row, so that a difference has a standard error.
func (l *learner) tabulate(answers [][]pem.Outcome, settings int, of func(pem.Outcome) []float64) linalg.Matrix {
	all := linalg.Shaped(0, settings, nil)
	for _, outcomes := range answers {
		own := linalg.New(len(outcomes), settings)
		for i, outcome := range outcomes {
			copy(own.Row(i), of(outcome))
		}
		if !l.IsAlone() && own.Rows > 0 {
			own = linalg.Shaped(1, own.Cols, own.Means())
		}
		all.Rows, all.Data = all.Rows+own.Rows, append(all.Data, own.Data...)
	}
	return all
}

// errorRatio returns the [structure.ErrorRatio] of a typical left-out plant. A trial holds few slow swings, so their
// squares are pooled, each within a bound.
func (l *learner) errorRatio(ctx context.Context, c choice, trial pem.Trial) (structure.ErrorRatio, error) {
	const largest = 3
	answers, err := l.ask(ctx, c.candidate, []prior.Setting{c.Setting}, trial, true)
	var logs, squares, weights []float64
	for _, outcomes := range answers {
		for _, outcome := range outcomes {
			logs, weights = append(logs, outcome.LogErrorRatio), append(weights, 1/float64(len(outcomes)))
			squares = append(squares, math.Pow(min(outcome.SlowErrorRatio, largest), 2))
		}
	}
	each, slow := math.Exp(stat.Mean(logs, weights)), math.Sqrt(stat.Mean(squares, weights))
	return structure.ErrorRatio{Each: each, Slow: slow}, err
}

func (l *learner) ask(ctx context.Context, c *candidate, settings []prior.Setting, trial pem.Trial,
	forExcess bool) ([][]pem.Outcome, error) {
	trial.Objective = c.Objective
	trial.Objective.MostRows = c.mostRows
	return validation.Ask(ctx, c.Folds, c.plants, func(fold int) pem.Trial {
		own := trial
		for _, s := range settings {
			own.Priors = append(own.Priors, priorOf(c.Without[fold], c.facts, s, c.rank))
		}
		if forExcess {
			own.Spread = c.Without[fold].SpreadAbout(column(own.Priors[0].Mean))
		}
		return own
	})
}

package horizon

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/multistep"
	"github.com/kindred/kindred/internal/predictor"
)

const (
	// folds is the number of parts in which plants are left out.
	folds = 6
	// A newcomer's rows are taken from so many places in a plant's logs. Whole logs differ less.
	starts, wholeLogStarts = 4, 2
	// Under shortLog rows, a plant alone with terms is cut into twice as many pieces.
	shortLog = 4000
	// With manyPlants, half as many serve to compare forms of hidden states.
	manyPlants = 8
	// worthMoreLags is the fall in the logarithm of the error for which twice the lags are taken.
	worthMoreLags = 0.01
	// worthMoreTerms is added to that if there are terms, since each lag of theirs is a way to diverge outside the logs.
	worthMoreTerms = 0.15
)

// candidate is a population, with what it teaches of each fold.
type candidate struct {
	*population
	teachings []teaching
}

// setNewcomers sets the kinds of log that a newcomer is tried with: of each size, those that hardly move and the rest.
// Friction, rounding or drift is all that the first show, so a choice made on them would not suit a real test.
func (l *learner) setNewcomers(ctx context.Context) error {
	// A log hardly moves under quietShare of the mean motion. It takes fewestToSplit trials to choose for each kind.
	const quietShare, fewestToSplit = 0.02, 10
	trial := multistep.Trial{
		Units: l.units, Objective: multistep.Objective{Lags: l.layout.Lags, Leads: 1}, Horizon: l.Horizon, MostLags: max(l.MostLags, l.warmUp),
		Starts: starts, Thorough: l.Hidden != nil, Most: math.Inf(1),
	}
	if l.hasTerms {
		// Terms such as friction act on the slowest motion, which only a whole run shows.
		trial.FreeSteps = l.reach
	}
	for _, trial.Rows = range []int{30, 100, 300} {
		if l.alone || 2*trial.Rows > l.typicalRows {
			break
		}
		answers, err := multistep.Ask(ctx, l.judged, func(int) multistep.Question[multistep.Scores] { return trial })
		if err != nil {
			return err
		}
		var motions []float64
		for _, own := range answers {
			motions = append(motions, own.Motions...)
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
	trial.Rows = multistep.WholeLog
	if !l.alone {
		trial.Starts = wholeLogStarts
	} else if l.hasTerms && l.typicalRows < shortLog {
		// A quarter of a short log may hold all of some range, and terms that are fitted without it would be judged on their extrapolation.
		trial.Starts = 2 * starts
	}
	l.newcomers = append(l.newcomers, trial)
	return nil
}

// leads returns the lengths of window to try. The first is the one-step fit.
func (l *learner) leads() []int {
	const shortWindow, freeWindow = 5, 64
	longest := min(l.Horizon, mostLeads)
	if l.Horizon == predictor.Free {
		longest = freeWindow
	}
	if longest/4 < shortWindow {
		return []int{1, longest}
	}
	return []int{1, longest / 4, longest}
}

// candidatesAt returns one for each length of window. Each starts from the one before.
func (l *learner) candidatesAt(ctx context.Context, lags int) (candidates []*candidate, _ error) {
	var start []float64
	for _, leads := range l.leads() {
		p, err := l.learn(ctx, l.judged, l.laggedObjective(lags, leads), start)
		if err != nil {
			return nil, err
		}
		// An unstable plant cannot be run far.
		if p.hasOverflowed() && leads > 1 {
			break
		}
		candidates, start = append(candidates, l.candidateOf(p)), p.pooled
	}
	return candidates, nil
}

func (l *learner) candidateOf(p *population) *candidate {
	c := &candidate{population: p, teachings: make([]teaching, min(folds, len(l.judged)))}
	var workers sync.WaitGroup
	for fold := range c.teachings {
		others := slices.DeleteFunc(linalg.Indices(len(l.judged)), func(plant int) bool { return plant%folds == fold })
		workers.Go(func() { c.teachings[fold] = l.teaching(p, others) })
	}
	workers.Wait()
	return c
}

// scores are those of the plants that had rows to spare.
type scores struct {
	// logErrors has a row per plant and a column per setting, and so has logNear.
	logErrors, logNear linalg.Matrix
	logExcess          float64
}

// try leaves each plant out.
func (l *learner) try(ctx context.Context, c *candidate, settings []setting, trial multistep.Trial, withExcess bool) (scores, error) {
	trial.Objective = c.objective
	trials := slices.Repeat([]multistep.Trial{trial}, len(c.teachings))
	for fold, t := range c.teachings {
		for _, s := range settings {
			trials[fold].Priors = append(trials[fold].Priors, t.prior(s))
		}
		if withExcess {
			trials[fold].Spread = t.spreadAbout(trials[fold].Priors[0].Mean)
		}
	}
	answers, err := multistep.Ask(ctx, l.judged, func(plant int) multistep.Question[multistep.Scores] { return trials[plant%folds] })
	answers = slices.DeleteFunc(answers, func(own multistep.Scores) bool { return own.Count == 0 })
	all := scores{logErrors: linalg.New(len(answers), len(settings)), logNear: linalg.New(len(answers), len(settings))}
	for i, own := range answers {
		floats.ScaleTo(all.logErrors.Row(i), 1/float64(own.Count), own.LogError)
		floats.ScaleTo(all.logNear.Row(i), 1/float64(own.Count), own.LogNear)
		all.logExcess += own.LogExcess / float64(own.Count*len(answers))
	}
	if l.alone && l.layout.Degree > 1 && len(answers) == 1 {
		// Its pieces stand in for plants, so that a difference has a standard error.
		all.logErrors = linalg.Shaped(answers[0].Count, len(settings), answers[0].ByFit)
	}
	return all, err
}

// chooseLags returns the candidates with the lags that serve best over all sizes of log.
func (l *learner) chooseLags(ctx context.Context) ([]*candidate, error) {
	if !l.ChooseLags {
		return l.candidatesAt(ctx, l.layout.Lags)
	}
	var best []*candidate
	bestLags, least, tried := 1, math.Inf(1), 0
	consider := func(lags int) error {
		if lags > l.MostLags || lags < l.layout.Lags {
			return nil
		}
		tried++
		l.Progress(0.1 * float64(tried))
		candidates, err := l.candidatesAt(ctx, lags)
		if err != nil {
			return err
		}
		scored := candidates
		if l.hasTerms {
			scored = []*candidate{candidates[0], candidates[len(candidates)-1]}
		}
		score, _, err := l.coarseScores(ctx, scored)
		score += worthMoreLags * math.Log2(float64(lags))
		if l.hasTerms {
			score += worthMoreTerms * math.Log2(float64(lags))
		}
		if score < least || best == nil {
			best, bestLags, least = candidates, lags, score
		}
		return err
	}
	if l.layout.HasTerms() {
		// One lag more or less can make terms diverge, and many are dear. So the first are all tried, until some in a row gain nothing.
		const patience = 2
		idle := 0
		for _, lags := range slices.Compact(slices.Sorted(slices.Values([]int{l.layout.Lags, 1, 2, 3, 4, 6, 8, 12, 16}))) {
			if err := consider(lags); err != nil {
				return nil, err
			}
			idle++
			if best == nil || lags == bestLags {
				idle = 0
			} else if idle == patience {
				break
			}
		}
		return best, nil
	}
	// A delay makes no gain until the lags reach it, so none is skipped.
	for lags := 1; lags <= l.MostLags; lags *= 2 {
		if err := consider(lags); err != nil {
			return nil, err
		}
	}
	// The lags halfway to each neighbour: 3, 6 or 12.
	for _, between := range []int{bestLags * 3 / 4, bestLags * 3 / 2} {
		if between > 2 && between%3 == 0 {
			if err := consider(between); err != nil {
				return nil, err
			}
		}
	}
	return best, nil
}

// coarseTrials returns those on which candidates are compared.
func (l *learner) coarseTrials(hidden bool) []multistep.Trial {
	// The shortest logs that move, and the longest of those that are not whole.
	trials := slices.DeleteFunc(slices.Clone(l.newcomers), func(t multistep.Trial) bool { return !math.IsInf(t.Most, 1) })
	if len(trials) > 2 && hidden {
		// A state that short logs cannot show may still matter to the fleet's own plants.
		trials = trials[len(trials)-2:]
	} else if len(trials) > 2 {
		trials = []multistep.Trial{trials[0], trials[len(trials)-2]}
	}
	return trials
}

// coarseScores returns the logarithm of the error of the best of some candidates, as a mean over sizes of log, and then each
// plant's own at each size.
func (l *learner) coarseScores(ctx context.Context, candidates []*candidate) (score float64, byPlant []float64, _ error) {
	trials := l.coarseTrials(candidates[0].objective.Form != nil)
	for _, trial := range trials {
		trial.Quick = true
		if candidates[0].objective.Form != nil && len(l.judged) >= manyPlants {
			trial.Starts /= 2
		}
		least, errors := math.Inf(1), []float64(nil)
		for _, c := range candidates {
			scores, err := l.try(ctx, c, l.settings(c, true), trial, false)
			if err != nil {
				return 0, nil, err
			}
			if l.forControl && c.objective.Form != nil {
				scores.logErrors.Add(1, scores.logNear).Scale(0.5)
			}
			if means := scores.logErrors.Means(); scores.logErrors.Rows > 0 && slices.Min(means) < least {
				least, errors = slices.Min(means), scores.logErrors.Col(floats.MinIdx(means))
			}
		}
		score, byPlant = score+least/float64(len(trials)), append(byPlant, errors...)
	}
	return score, byPlant, nil
}

// choice is a method, before the whole fleet has taught its prior.
type choice struct {
	Method
	*candidate
	setting
	// logErrors has an entry per plant.
	logErrors []float64
}

func (c choice) logError() float64 { return stat.Mean(c.logErrors, nil) }

func (l *learner) chooseMethods(ctx context.Context, candidates []*candidate) (choices []choice, _ error) {
	for i, trial := range l.newcomers {
		l.Progress(0.75 + 0.25*float64(i)/float64(len(l.newcomers)))
		best, found, err := l.chooseMethod(ctx, candidates, trial)
		if err != nil {
			return nil, err
		}
		if found {
			choices = append(choices, best)
		}
	}
	if choices == nil {
		return nil, fault.Of(ErrTooShort, "no plant has enough consecutive samples to hold some out at the horizon")
	}
	return choices, nil
}

func (l *learner) chooseMethod(ctx context.Context, candidates []*candidate, trial multistep.Trial) (best choice, found bool, _ error) {
	var all []choice
	settings := l.settings(candidates[0], false)
	// Trials of hidden states are whole fits from the first, and on whole logs their prior hardly matters.
	isHidden := candidates[0].objective.Form != nil
	if isHidden && trial.Rows == multistep.WholeLog && !l.alone {
		settings = append(settings[:1], l.settings(candidates[0], true)...)
	}
	trial.Quick = true
	for _, c := range candidates {
		scores, err := l.try(ctx, c, settings, trial, false)
		if err != nil || scores.logErrors.Rows == 0 {
			return best, false, err
		}
		for i, s := range settings {
			all = append(all, choice{candidate: c, setting: s, logErrors: scores.logErrors.Col(i)})
		}
	}
	oneStep, pooled := all[:len(settings)], all[0].logError()
	method := Method{
		Rows: cmp.Or(trial.Rows, l.typicalRows), LeastMotion: trial.Least,
		OneStepError: math.Exp(slices.MinFunc(oneStep, byError).logError()),
	}
	if !l.alone {
		method.PooledError = math.Exp(pooled)
	}
	all, trial.Quick = finalists(leastShrunk(all, l.typicalRows)), false
	for i := 0; i < len(all) && !l.alone && !isHidden; i++ {
		scores, err := l.try(ctx, all[i].candidate, []setting{all[i].setting}, trial, false)
		if err != nil {
			return best, false, err
		}
		all[i].logErrors = scores.logErrors.Col(0)
	}
	best, trial.Quick = winner(all), true
	scores, err := l.try(ctx, best.candidate, []setting{best.setting}, trial, true)
	method.Bias = make([]float64, len(best.pooled))
	if !isHidden {
		method.Bias = biasOf(best.candidate, candidates)
	}
	method.Error, method.Excess = math.Exp(best.logError()), math.Exp(scores.logExcess)
	best.Method = method
	return best, true, err
}

func byError(a, b choice) int { return cmp.Compare(a.logError(), b.logError()) }

// finalists returns the methods that get whole fits, after a single step has ranked them all. They are the best two,
// and each window's best under the learnt prior, whose mean is further from a plant than one step shows.
func finalists(all []choice) (picked []choice) {
	const outright = 2
	slices.SortStableFunc(all, byError)
	for rank, c := range all {
		hasLearnt := func(other choice) bool { return other.candidate == c.candidate && other.shape == Learnt }
		if rank < outright || c.shape == Learnt && !slices.ContainsFunc(picked, hasLearnt) {
			picked = append(picked, c)
		}
	}
	return picked
}

// winner is the best under the learnt prior, unless another beats that by a standard error over the plants.
// The best of many on a few plants is mostly lucky, and the learnt prior is the one that follows what a log shows.
func winner(all []choice) choice {
	best := slices.MinFunc(all, byError)
	learnt := slices.DeleteFunc(slices.Clone(all), func(c choice) bool { return c.shape != Learnt })
	if len(learnt) == 0 {
		return best
	}
	usual := slices.MinFunc(learnt, byError)
	if best.beats(usual) {
		return best
	}
	return usual
}

func (c choice) beats(other choice) bool {
	gain, deviation := stat.MeanStdDev(floats.SubTo(make([]float64, len(c.logErrors)), other.logErrors, c.logErrors), nil)
	return gain > stat.StdErr(deviation, float64(len(c.logErrors)))
}

// leastShrunk leaves out the methods that shrink a degree's products more than the held-out rows clearly ask, down to a half.
// The rows that need products most are those that a fit without those rows serves worst, so validation leans against them.
func leastShrunk(all []choice, rows int) []choice {
	best := slices.MinFunc(all, byError)
	for _, c := range all {
		if c.candidate == best.candidate && c.shrinking >= float64(rows) && c.shrinking < best.shrinking && !best.beats(c) {
			return []choice{c}
		}
	}
	return all
}

// biasOf estimates what noise in the rows that windows start from does to θ. That fades as windows grow, so the
// plants' mean is compared with where it is heading: past the longest window's by as much as the last move,
// which is right for a bias that falls as slowly as the root of the window's length.
func biasOf(c *candidate, all []*candidate) []float64 {
	mean := func(c *candidate) []float64 {
		sum := make([]float64, len(c.pooled))
		for _, fit := range c.fits {
			floats.AddScaled(sum, 1/float64(len(c.fits)), fit.Theta)
		}
		return sum
	}
	bias := mean(c)
	floats.AddScaled(bias, -2, mean(all[len(all)-1]))
	floats.AddScaled(bias, 1, mean(all[max(len(all)-2, 0)]))
	return bias
}

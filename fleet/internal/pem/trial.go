package pem

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
)

// WholeLog as a number of rows asks for fits on all of a plant's pieces but one.
const WholeLog = 0

// Trial asks a plant to act as a newcomer: to fit some of its rows under each prior, and to score the fits on the
// others.
type Trial struct {
	Units     structure.Units
	Objective structure.Objective
	Priors    []Prior
	// Rows is how many rows the newcomer brings, and Starts from how many places in the logs they are taken.
	Rows, Starts int
	// Only rows whose motion is at least Least and under Most are tried.
	Least, Most float64
	// Horizon is the number of steps that is scored, or predictor.Free. No simulation starts in a piece's first WarmUp
	// rows, so that all structures meet the same tests.
	Horizon, WarmUp int
	// FreeSteps is the longest free run, or 0 for the usual.
	FreeSteps int
	// Thorough scores more windows, and OneStep scores the one-step error too.
	Thorough, OneStep bool
	// Quick takes one Gauss–Newton step from each prior's mean, in the place of a whole fit.
	Quick bool
	// Spread is as in [Fit]. If it is set, the trial asks only whether the first prior's error bars hold.
	Spread linalg.Matrix
}

// Outcome is the result of one newcomer. Errors are the logarithms of RMS errors in standard units, with an entry per
// prior.
type Outcome struct {
	Motion         float64
	Ahead, OneStep []float64
	// These are the logarithm of a [structure.ErrorRatio]'s Each, and its Slow. They are set only with a Spread.
	LogErrorRatio, SlowErrorRatio float64
}

// Answer makes it an [ask.Question].
func (q Trial) Answer(p *Plant) (outcomes []Outcome) {
	pieces := p.cutUp(q.Units, q.cut(p.layout.Lags))
	for _, start := range linalg.EvenlySpaced(linalg.Indices(len(pieces.Stretches)), q.Starts) {
		given, isUsed := pieces.given(start, q.Rows)
		if given == nil {
			continue
		}
		outcome, tests := Outcome{Motion: pieces.With(given).Motion()}, q.tests(pieces.Rows, isUsed)
		if outcome.Motion < q.Least || outcome.Motion >= q.Most || len(tests.Windows) == 0 {
			continue
		}
		switch {
		case q.Spread.Rows > 0:
			excess := q.errorRatio(pieces, bind(pieces.With(given), q.Objective), start, isUsed)
			outcome.LogErrorRatio, outcome.SlowErrorRatio = logBounded(excess.Each), math.Exp(logBounded(excess.Slow))
		case q.Priors != nil:
			tests.Before = pieces.before()
			fits := q.fits(pieces, bind(pieces.With(given), q.Objective), start)
			for _, score := range q.Objective.Structure.Score(pieces.Rows, tests, fits) {
				outcome.Ahead, outcome.OneStep = append(outcome.Ahead, logBounded(score.Ahead)),
					append(outcome.OneStep, logBounded(score.OneStep))
			}
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

func (q Trial) fits(pieces pieces, p *problem, start int) (fits [][]float64) {
	var atMean structure.Normal
	var mean []float64
	for _, prior := range q.Priors {
		if !q.Quick || prior.Precision.Rows == 0 || prior.isVague() {
			fits = append(fits, pieces.solve(p, search{q.Rows, start, prior, q.Objective}))
			continue
		}
		if !slices.Equal(prior.Mean, mean) {
			atMean, mean = p.at(prior.Mean), prior.Mean
		}
		step, _ := prior.Step(atMean, mean)
		fits = append(fits, floats.AddTo(step, step, mean))
	}
	return fits
}

func (q Trial) errorRatio(pieces pieces, p *problem, start int, isUsed []bool) structure.ErrorRatio {
	theta := pieces.solve(p, search{q.Rows, start, q.Priors[0], q.Objective})
	e := Fit{Objective: q.Objective, Prior: q.Priors[0], Spread: q.Spread}.at(p, solution{theta: theta})
	if !e.IsFinite() {
		return structure.ErrorRatio{Each: greatestError, Slow: greatestError}
	}
	others := slices.DeleteFunc(linalg.Indices(len(isUsed)), func(i int) bool { return isUsed[i] })
	rest := pieces.With(linalg.Picked(pieces.Stretches, others))
	tests := q.tests(rest, make([]bool, len(others)))
	tests.Before = linalg.Picked(pieces.before(), others)
	return q.Objective.Structure.ErrorRatio(rest, tests, e.Fit())
}

func (q Trial) cut(lags int) cut {
	const fewest, shortestRun = 4, 10
	shortest := q.WarmUp - lags + q.Horizon
	if q.Horizon == predictor.Free {
		shortest = q.WarmUp - lags + shortestRun
	}
	return cut{shortest, max(shortest, q.WarmUp+shortestRun), max(fewest, q.Starts)}
}

// tests spreads the windows to be scored over the pieces that a fit has not used.
func (q Trial) tests(pieces *structure.Rows, isUsed []bool) structure.Tests {
	const freeSteps, mostFreeRuns, mostSteps, fewestTests, mostTests, thoroughness = 400, 6, 1200, 12, 100, 3
	t := structure.Tests{FromLead: max(q.Horizon-1, 0), WarmUp: q.WarmUp - pieces.Layout.Lags, OneStep: q.OneStep}
	if q.Horizon == predictor.Free {
		for i, rows := range pieces.Stretches {
			steps := cmp.Or(q.FreeSteps, freeSteps)
			for from := t.WarmUp; !isUsed[i] && (from == t.WarmUp || rows.Rows-from > steps/2); from += steps {
				t.Windows = append(t.Windows, structure.Window{Stretch: i, From: from, Length: min(steps, rows.Rows-from)})
			}
		}
		t.Windows = linalg.EvenlySpaced(t.Windows, mostFreeRuns)
		return t
	}
	// places counts, for each piece, the rows at which a window may start.
	places, total := make([]int, len(isUsed)), 0
	for i, rows := range pieces.Stretches {
		if !isUsed[i] {
			places[i] = max(rows.Rows-q.Horizon-t.WarmUp+1, 0)
		}
		total += places[i]
	}
	count := max(mostSteps/q.Horizon, fewestTests)
	if q.Thorough {
		count *= thoroughness
	}
	count = min(count, mostTests, total)
	for i := range count {
		piece, at := 0, (2*i+1)*total/(2*count)
		for ; at >= places[piece]; piece++ {
			at -= places[piece]
		}
		t.Windows = append(t.Windows, structure.Window{Stretch: piece, From: t.WarmUp + at, Length: q.Horizon})
	}
	return t
}

// logBounded returns the logarithm of an error within those bounds. NaN, from a simulation that overflowed, counts as
// the greatest.
func logBounded(rms float64) float64 {
	if rms < greatestError {
		return math.Log(max(rms, leastError))
	}
	return math.Log(greatestError)
}

// An error is held within these bounds, so that no one trial decides a mean of logarithms.
const leastError, greatestError = 1e-6, 10

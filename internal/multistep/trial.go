package multistep

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
)

// WholeLog as a number of rows asks for fits on all of a plant's pieces but one.
const WholeLog = 0

// Trial asks a plant to act as a newcomer: to fit some of its rows under each prior, and to score the fits on the others.
type Trial struct {
	Units     Units
	Objective Objective
	Priors    []Prior
	// Rows is how many the newcomer brings, and Starts from how many places they are taken.
	Rows, Starts int
	// Only rows whose [Motion] is from Least to under Most are tried.
	Least, Most float64
	// Horizon is what is scored, or predictor.Free. No simulation starts in a piece's first MostLags rows, so that all lags
	// meet the same ones.
	Horizon, MostLags int
	// FreeSteps is the longest free run, or 0 for the usual.
	FreeSteps int
	// Thorough scores more windows, which is cheap beside a fit with hidden states.
	Thorough bool
	// Quick takes one Gauss–Newton step from each prior's mean, in the place of a whole fit.
	Quick bool
	// Spread, as in [Fit], asks whether the first prior's error bars hold.
	Spread linalg.Matrix
}

// Scores are sums over Count fits, with an entry per prior.
type Scores struct {
	Count int
	// LogError is of the RMS error, in standard units.
	LogError []float64
	// ByFit holds the terms of that sum for a lagged model, fit after fit.
	ByFit []float64
	// LogNear is that one step ahead, for a model with hidden states.
	LogNear []float64
	// LogExcess is of the RMS error over what the error bars allow, if that was asked for.
	LogExcess float64
	// Motions are those of the rows that were tried.
	Motions []float64
}

// trialRows are those of a plant's latest trial, which the next mostly needs again.
type trialRows struct {
	units    Units
	mostLags int
	pieces   []linalg.Matrix
	all      sample
}

// A score is held between these, so that no one trial decides a mean of logarithms.
const leastError, greatestError = 1e-6, 10

// test is some consecutive pairs of a stretch.
type test struct{ stretch, from, length int }

// rows keeps those of a lagged model for the next trial. Trials of hidden states run side by side, and so keep nothing.
func (q Trial) rows(p *Plant) trialRows {
	if q.Objective.Form == nil && p.serves(p.trial.all, q.Objective) && p.trial.mostLags == q.MostLags && p.trial.units.equal(q.Units) {
		return p.trial
	}
	pieces := q.pieces(p.standard(q.Units), p.layout.Lags)
	rows := trialRows{q.Units, q.MostLags, pieces, p.sample(pieces, q.Units, q.Objective)}
	if q.Objective.Form == nil {
		p.trial = rows
	}
	return rows
}

func (q Trial) answer(p *Plant) Scores {
	scores, rows := Scores{LogError: make([]float64, len(q.Priors)), LogNear: make([]float64, len(q.Priors))}, q.rows(p)
	for _, start := range linalg.EvenlySpaced(linalg.Indices(len(rows.pieces)), q.Starts) {
		given, isUsed := q.given(rows.pieces, start, p.layout.Lags)
		if given == nil {
			continue
		}
		moved := motion(given, rows.all.outputs)
		if moved < q.Least || moved >= q.Most {
			continue
		}
		others := sample{lags: rows.all.lags, outputs: rows.all.outputs, terms: rows.all.terms}
		for i, stretch := range rows.all.stretches {
			if !isUsed[i] && stretch.Rows > q.MostLags-others.lags {
				others.stretches = append(others.stretches, stretch)
			}
		}
		switch tests := q.tests(others); {
		case len(tests) == 0:
			continue
		case q.Objective.Form != nil:
			q.tryHidden(&scores, given, others.stretches, tests)
		default:
			q.tryLagged(&scores, p.sample(given, q.Units, q.Objective).windows(q.Objective.Leads, stepsPerPass), others, tests)
		}
		scores.Count++
		scores.Motions = append(scores.Motions, moved)
	}
	return scores
}

func (q Trial) tryLagged(scores *Scores, given windows, others sample, tests []test) {
	var models []predictor.Lagged
	for _, theta := range q.fits(given) {
		models = append(models, others.model(theta))
	}
	if models != nil {
		own := q.logErrors(models, others, tests)
		floats.Add(scores.LogError, own)
		scores.ByFit = append(scores.ByFit, own...)
	}
	if q.Spread.Rows > 0 && len(given.rows) > 0 {
		for i, rows := range others.stretches {
			others.stretches[i] = rows.RowRange(q.MostLags-others.lags, rows.Rows)
		}
		scores.LogExcess += math.Log(q.excess(given, others))
	}
}

// pieces drops the stretches that are too short to score on, and cuts the longest in two until there are enough to hold some out.
func (q Trial) pieces(stretches []linalg.Matrix, lags int) []linalg.Matrix {
	const fewest, shortestRun = 4, 10
	enough := max(fewest, q.Starts)
	shortest := q.MostLags - lags + q.Horizon
	if q.Horizon == predictor.Free {
		shortest = q.MostLags - lags + shortestRun
	}
	stretches = slices.DeleteFunc(stretches, func(rows linalg.Matrix) bool { return rows.Rows < shortest })
	for len(stretches) > 0 && len(stretches) < enough {
		at := 0
		for i, rows := range stretches {
			if rows.Rows > stretches[at].Rows {
				at = i
			}
		}
		rows := stretches[at]
		if rows.Rows < 2*max(shortest, q.MostLags+shortestRun) {
			break
		}
		stretches = slices.Replace(stretches, at, at+1, rows.RowRange(0, rows.Rows/2), rows.RowRange(rows.Rows/2, rows.Rows))
	}
	return stretches
}

// given returns the newcomer's pairs, from the start of a piece on, or nil if the plant has too few.
func (q Trial) given(pieces []linalg.Matrix, start, lags int) (given []linalg.Matrix, isUsed []bool) {
	isUsed = make([]bool, len(pieces))
	wanted := q.Rows
	for i := 0; i < len(pieces)-1 && (wanted > lags || q.Rows == WholeLog); i++ {
		at := (start + i) % len(pieces)
		rows := pieces[at]
		if q.Rows != WholeLog {
			rows = rows.RowRange(0, min(rows.Rows, wanted-lags))
			wanted -= rows.Rows + lags
		}
		given, isUsed[at] = append(given, rows), true
	}
	if 2*wanted > q.Rows || len(given) == 0 {
		return nil, isUsed
	}
	return given, isUsed
}

// tests returns the windows to score on, in order.
func (q Trial) tests(s sample) (tests []test) {
	const freeSteps, mostFreeRuns, mostSteps, fewestTests, mostTests = 400, 6, 1200, 12, 100
	const thoroughness = 3
	skipped := q.MostLags - s.lags
	if q.Horizon == predictor.Free {
		steps := cmp.Or(q.FreeSteps, freeSteps)
		for i, rows := range s.stretches {
			for from := skipped; from < rows.Rows && (from == skipped || rows.Rows-from > steps/2); from += steps {
				tests = append(tests, test{i, from, min(steps, rows.Rows-from)})
			}
		}
		return linalg.EvenlySpaced(tests, mostFreeRuns)
	}
	starts := 0
	for _, rows := range s.stretches {
		starts += max(rows.Rows-skipped-q.Horizon+1, 0)
	}
	count, first := max(mostSteps/q.Horizon, fewestTests), 0
	if q.Thorough {
		count *= thoroughness
	}
	count = min(count, mostTests, starts)
	for i, rows := range s.stretches {
		own := max(rows.Rows-skipped-q.Horizon+1, 0)
		for len(tests) < count {
			at := (2*len(tests)+1)*starts/(2*count) - first
			if at >= own {
				break
			}
			tests = append(tests, test{i, skipped + at, q.Horizon})
		}
		first += own
	}
	return tests
}

func (q Trial) fits(w windows) (fits [][]float64) {
	var atMean Normal
	for i, prior := range q.Priors {
		if !q.Quick || prior.Precision.Rows == 0 || prior.isVague() {
			theta, _ := w.fit(q.Objective, prior, nil)
			fits = append(fits, theta)
			continue
		}
		if atMean.Gradient == nil || !slices.Equal(prior.Mean, q.Priors[i-1].Mean) || q.Priors[i-1].Precision.Rows == 0 {
			atMean = w.linearise(q.Objective, prior.Mean, false)
		}
		step, _ := prior.Step(atMean, prior.Mean)
		fits = append(fits, floats.AddTo(step, step, prior.Mean))
	}
	return fits
}

func (q Trial) logErrors(models []predictor.Lagged, s sample, tests []test) []float64 {
	rivals, sums := predictor.NewRivals(models), make([]float64, len(models))
	firstLead, count := max(q.Horizon-1, 0), 0
	for _, t := range tests {
		rivals.AddSquares(sums, s.stretches[t.stretch].RowRange(t.from, t.from+t.length), firstLead)
		count += (t.length - firstLead) * models[0].Weights.Cols
	}
	for i, squares := range sums {
		sums[i] = math.Log(bounded(math.Sqrt(squares / float64(count))))
	}
	return sums
}

// bounded takes NaN, from a simulation that overflowed, for the greatest.
func bounded(rms float64) float64 {
	if rms < greatestError {
		return max(rms, leastError)
	}
	return greatestError
}

// excess is the RMS of the errors on other rows, each over what the fit's noise and uncertainty allow for it.
func (q Trial) excess(given windows, others sample) float64 {
	e := Fit{Objective: q.Objective, Prior: q.Priors[0], Spread: q.Spread}.on(given)
	squares, allowed := 0.0, 0.0
	for lead, at := range others.model(e.Theta).Differentiate(others.windows(e.Variances.Rows, stepsPerPass).rows) {
		for output, jacobian := range at.Jacobians {
			errors, variance := at.Errors.Col(output), e.Variances.At(lead, output)
			squares += floats.Dot(errors, errors) / variance
			allowed += float64(len(errors)) + linalg.Dot(linalg.Gram(jacobian), e.Covariance)/variance
		}
	}
	return bounded(math.Sqrt(squares / allowed))
}

package multistep

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/innovations"
	"github.com/kindred/kindred/internal/linalg"
)

// testErrors runs a filter over the pieces that have tests. It returns each test's errors, and the logarithm of the RMS of e.
func testErrors(filter *innovations.Filter, pieces []linalg.Matrix, tests []test) (errors []linalg.Matrix, logNear float64) {
	_, outputs := filter.Dims()
	var rows linalg.Matrix
	seen, total := 0, 0.0
	for i, t := range tests {
		if i == 0 || t.stretch != tests[i-1].stretch {
			rows, seen = rowsOf(pieces[t.stretch], outputs, false), 0
		}
		seeUpTo := func(end int) {
			for ; seen < end; seen++ {
				row := rows.Row(seen)
				filter.See(row[:outputs], row[outputs:], rows.Row(seen + 1)[outputs:], seen > 0)
			}
		}
		seeUpTo(t.from + 1)
		errors = append(errors, filter.Errors(rows.RowRange(seen, seen+t.length)))
		if i+1 == len(tests) || tests[i+1].stretch != t.stretch {
			seeUpTo(t.from + t.length)
			logNear, total = logNear+float64(seen)*filter.LogError(), total+float64(seen)
		}
	}
	return errors, logNear / total
}

// tryHidden adds the scores of one newcomer, or else the excess alone.
func (q Trial) tryHidden(scores *Scores, given, pieces []linalg.Matrix, tests []test) {
	r, form := runsOf(given, q.Objective), q.Objective.Form
	noise := floats.MulTo(make([]float64, form.Outputs), form.Noise, form.Noise)
	if q.Spread.Rows > 0 {
		scores.LogExcess += math.Log(q.hiddenExcess(r, pieces, tests))
		return
	}
	for i, prior := range q.Priors {
		theta, _ := r.fit(q.Objective, prior, nil)
		errors, logNear := testErrors(form.NewFilter(theta, noise), pieces, tests)
		for t, own := range errors {
			errors[t] = own.RowRange(max(q.Horizon-1, 0), own.Rows)
		}
		scored := linalg.Stacked(errors...)
		scores.LogError[i] += math.Log(bounded(scored.Norm() / math.Sqrt(float64(len(scored.Data)))))
		scores.LogNear[i] += math.Log(bounded(math.Exp(logNear)))
	}
}

// hiddenExcess is the RMS of the tests' errors, each over what the error bars of a prediction allow for it.
func (q Trial) hiddenExcess(given *runs, pieces []linalg.Matrix, tests []test) float64 {
	const members, mostTests = 4, 12
	// Until a dead time has passed, errors are those of drives that were never logged, and say nothing of the fit.
	reach := slices.Max(append([]int{0}, q.Objective.Form.Reach...))
	if later := slices.DeleteFunc(slices.Clone(tests), func(t test) bool { return reach > 0 && t.from < reach+q.MostLags }); len(later) > 0 {
		tests = later
	}
	tests = linalg.EvenlySpaced(tests, mostTests)
	e := Fit{Objective: q.Objective, Prior: q.Priors[0], Spread: q.Spread}.on(given)
	if !e.Covariance.Finite() || !e.Noise.Finite() {
		return greatestError
	}
	fit := innovations.Fit{
		Form: q.Objective.Form, Theta: e.Theta, Factor: linalg.FactorSemidefinite(e.Covariance).Lower(), Noise: e.Noise, Ahead: e.Variances,
	}
	var all []linalg.Matrix
	for _, filter := range append([]*innovations.Filter{fit.Filter()}, fit.Ensemble(members)...) {
		errors, _ := testErrors(filter, pieces, tests)
		all = append(all, linalg.Stacked(errors...))
	}
	allowed := linalg.Shaped(0, all[0].Cols, nil)
	for _, t := range tests {
		for buildup, lead := fit.Buildup(), 0; lead < t.length; lead++ {
			allowed.Data = append(allowed.Data, buildup()...)
		}
	}
	squares := 0.0
	for i, own := range all[0].Data {
		for _, member := range all[1:] {
			gap := (member.Data[i] - own) / innovations.Nudge
			allowed.Data[i] += gap * gap / members
		}
		squares += own * own / allowed.Data[i]
	}
	return bounded(math.Sqrt(squares / float64(len(allowed.Data))))
}

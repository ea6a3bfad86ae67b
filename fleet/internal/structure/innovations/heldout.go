package innovations

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// testErrors runs a filter over the logs that have tests. Unless before is nil, it takes only the drives from the rows
// that lead up to each. It returns each test's errors, and the logarithm of the RMS of e.
func testErrors(filter *Filter, before, logs []linalg.Matrix,
	tests []structure.Window) (errors []linalg.Matrix, logNear float64) {
	_, outputs := filter.Dims()
	seen, total, isLedUp := 0, 0.0, false
	var truth linalg.Matrix
	for i, t := range tests {
		if i == 0 || t.Stretch != tests[i-1].Stretch {
			seen, truth = 0, filter.form.unheld(logs[t.Stretch])
			if isLedUp = before != nil && before[t.Stretch].Rows > 0; isLedUp {
				filter.leadUp(before[t.Stretch], logs[t.Stretch].Row(0))
			}
		}
		rows := logs[t.Stretch]
		seeUpTo := func(end int) {
			for ; seen < end; seen++ {
				row := rows.Row(seen)
				filter.See(row[:outputs], row[outputs:], rows.Row(seen + 1)[outputs:], seen > 0 || isLedUp)
			}
		}
		seeUpTo(t.From + 1)
		errors = append(errors, filter.Errors(truth.RowRange(seen, seen+t.Length)))
		if i+1 == len(tests) || tests[i+1].Stretch != t.Stretch {
			seeUpTo(t.From + t.Length)
			logNear, total = logNear+float64(seen)*filter.LogError(), total+float64(seen)
		}
	}
	return errors, logNear / total
}

// leadingUp returns the rows before each stretch that still bear on it: a dead time's, or all that moved a valve.
func (f *Form) leadingUp(tests structure.Tests) (before []linalg.Matrix) {
	for _, pairs := range tests.Before {
		if !f.Valve {
			pairs = pairs.RowRange(max(pairs.Rows-f.longestDelayRows(), 0), pairs.Rows)
		}
		before = append(before, pairs)
	}
	return structure.PickColumns(before, f.sources())
}

// Score implements [structure.Structure], as does ErrorRatio.
func (f *Form) Score(rows *structure.Rows, tests structure.Tests, thetas [][]float64) (scores []structure.Score) {
	noise, logs := f.noiseVariances(), f.logs(rows, false)
	before := f.leadingUp(tests)
	for _, theta := range thetas {
		// A fit that could not run stays at its prior's mean, whose dead time may not fit in the memory.
		score := structure.Score{Ahead: math.Inf(1), OneStep: math.Inf(1)}
		if f.System(theta).isBounded() {
			score = tests.Score(testErrors(f.NewFilter(theta, noise), before, logs, tests.Windows))
		}
		scores = append(scores, score)
	}
	return scores
}

func (f *Form) ErrorRatio(rows *structure.Rows, tests structure.Tests, estimate structure.Fit) structure.ErrorRatio {
	const members, mostTests = 4, 12
	// Until a dead time has passed, errors are those of drives that were never logged, and say nothing of the fit.
	reach, windows := f.longestDelayRows(), tests.Windows
	isEarly := func(w structure.Window) bool { return reach > 0 && w.From <= reach+tests.WarmUp }
	if later := slices.DeleteFunc(slices.Clone(windows), isEarly); len(later) > 0 {
		windows = later
	}
	windows = linalg.EvenlySpaced(windows, mostTests)
	fit, logs := Fit{f, estimate}, f.logs(rows, false)
	var all, before []linalg.Matrix
	if f.Valve {
		// A valve may still be on its way long after that.
		before = f.leadingUp(tests)
	}
	for _, filter := range append([]*Filter{fit.Filter()}, fit.Ensemble(members)...) {
		errors, _ := testErrors(filter, before, logs, windows)
		all = append(all, linalg.Stacked(errors...))
	}
	return fit.ErrorRatioOf(all, windows)
}

// ErrorRatioOf takes the fit's errors in some windows, followed by the errors of an ensemble that is nudged from it.
func (f Fit) ErrorRatioOf(all []linalg.Matrix, windows []structure.Window) structure.ErrorRatio {
	var allowed, allowedSums []float64
	sums, first := make([]linalg.Matrix, len(all)), 0
	var byLead, ofMean []float64
	for _, w := range windows {
		if len(byLead) != w.Length*f.Noise.Rows {
			byLead, ofMean = nil, f.varianceOfMean(w.Length)
			for buildup, lead := f.Buildup(), 0; lead < w.Length; lead++ {
				byLead = append(byLead, buildup()...)
			}
		}
		for i, errors := range all {
			sums[i].Data = append(sums[i].Data, errors.RowRange(first, first+w.Length).Means()...)
		}
		allowed, allowedSums, first = append(allowed, byLead...), append(allowedSums, ofMean...), first+w.Length
	}
	return structure.ErrorRatio{Each: errorRatio(all, allowed), Slow: errorRatio(sums, allowedSums)}
}

// varianceOfMean is the noise variance of each output's mean error over so many leads.
func (f Fit) varianceOfMean(leads int) []float64 {
	transition, gain, observed := f.System().WithDrift()
	variances, step := make([]float64, f.Noise.Rows), linalg.Identity(f.Noise.Rows)
	for range leads {
		floats.AddScaled(variances, 1/float64(leads*leads), linalg.Congruence(step.T(), f.Noise).Diag())
		step.AddMul(1, observed, gain)
		gain = linalg.Mul(transition, gain)
		floats.AddConst(structure.Faint, gain.Data)
	}
	return variances
}

// errorRatio takes a fit's errors followed by its ensemble's. It adds the ensemble's spread to the variances that noise
// allows, and returns the RMS of the errors in those.
func errorRatio(all []linalg.Matrix, allowed []float64) float64 {
	squares := 0.0
	for i, own := range all[0].Data {
		for _, member := range all[1:] {
			gap := (member.Data[i] - own) / Nudge
			allowed[i] += gap * gap / float64(len(all)-1)
		}
		squares += own * own / allowed[i]
	}
	return math.Sqrt(squares / float64(len(allowed)))
}

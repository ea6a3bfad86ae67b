package arx

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/terms"
)

const (
	// stepsPerPass bounds the number of windows times their length, unless that leaves under fewestWindows.
	stepsPerPass, fewestWindows, mostWindows = 2400, 24, 1000
	// A pooled fit shares pooledSteps among its plants, but each has at least fewestSteps.
	pooledSteps, fewestSteps = 24 * stepsPerPass, stepsPerPass / 4
)

// sample is stretches of pairs with a structure's lags. They lack the terms, which a simulation works out.
type sample struct {
	stretches     []linalg.Matrix
	lags, outputs int
	// usedUp counts the pairs at the start of each stretch that only gave the others their history.
	usedUp int
	terms  *terms.Tape
}

func (s Structure) sample(rows *structure.Rows) sample {
	return sample{
		stretches: rows.Lagged(s.Layout.Lags), lags: s.Layout.Lags, outputs: len(s.Layout.States),
		usedUp: s.Layout.Lags - rows.Layout.Lags, terms: s.Layout.StandardTape(rows.Units.Centre, rows.Units.Scale),
	}
}

func (s sample) model(theta []float64) predictor.Lagged {
	return predictor.Lagged{
		Weights: linalg.Shaped(s.outputs, len(theta)/s.outputs, theta).T(), OutputLags: s.lags, Terms: s.terms,
	}
}

// errors returns the one-step errors.
func (s sample) errors(pairs linalg.Matrix, model predictor.Lagged) linalg.Matrix {
	rows, d := regressor.WithTerms(pairs, s.terms), model.Weights.Rows-1
	errors := rows.ColRange(d, rows.Cols).Clone().AddMul(-1, rows.ColRange(0, d), model.Weights.RowRange(0, d))
	return errors.AddToRows(-1, model.Weights.Row(d))
}

// Guess is the one-step fit.
func (s sample) Guess() []float64 {
	const ridge = 1e-6
	rows := regressor.WithTerms(linalg.Stacked(s.stretches...), s.terms)
	d := rows.Cols - s.outputs
	return linalg.LeastSquares(linalg.WithOnes(rows.ColRange(0, d)), rows.ColRange(d, rows.Cols), ridge).T().Data
}

func (s sample) Residuals(_ structure.Objective, theta []float64) (residuals []structure.Residuals) {
	for _, pairs := range s.stretches {
		residuals = append(residuals, structure.Residuals{From: s.usedUp, Errors: s.errors(pairs, s.model(theta))})
	}
	return residuals
}

// windows are evenly spread over a sample, in order of falling length.
type windows struct {
	sample
	rows []linalg.Matrix
	// spans has the span of time in which each window starts. Errors in different spans are about independent.
	spans []int
}

func (s sample) windows(leads, steps int) windows {
	const mostSpans = 48
	total := structure.Pairs(s.stretches)
	count := min(total, min(max(steps/leads, fewestWindows), mostWindows*steps/stepsPerPass))
	spanLength := max(2*leads, total/mostSpans)
	type window struct{ at, stretch, start, length int }
	all := make([]window, count)
	stretch, first := 0, 0
	for i := range count {
		at := i * total / count
		for ; at >= first+s.stretches[stretch].Rows; stretch++ {
			first += s.stretches[stretch].Rows
		}
		all[i] = window{at, stretch, at - first, min(leads, first+s.stretches[stretch].Rows-at)}
	}
	slices.SortFunc(all, func(a, b window) int { return cmp.Or(b.length-a.length, a.at-b.at) })
	w := windows{s, make([]linalg.Matrix, count), make([]int, count)}
	for i, own := range all {
		w.rows[i], w.spans[i] = s.stretches[own.stretch].RowRange(own.start, own.start+own.length), own.at/spanLength
	}
	return w
}

func (w windows) Linearise(o structure.Objective, theta []float64, withSpread bool) structure.Normal {
	p, steps := len(theta), 0
	n := structure.Normal{
		Gradient: make([]float64, p), Information: linalg.New(p, p),
		Pairs: structure.Pairs(w.stretches), RemainingInflation: o.Inflation,
	}
	if len(w.rows) == 0 {
		n.Scatter = linalg.New(p, p)
		return n
	}
	for _, rows := range w.rows {
		steps += rows.Rows
	}
	pairs, borrowed := float64(n.Pairs), o.Borrowed(n.Pairs)
	n.Variances = linalg.New(w.rows[0].Rows, w.outputs)
	var bySpan linalg.Matrix
	if withSpread {
		bySpan = linalg.New(slices.Max(w.spans)+1, p)
	}
	for lead, at := range w.model(theta).Differentiate(w.rows) {
		active := float64(at.Errors.Rows)
		for output, jacobian := range at.Jacobians {
			errors := at.Errors.Data[:at.Errors.Rows]
			if w.outputs > 1 {
				errors = at.Errors.Col(output)
			}
			squares := floats.Dot(errors, errors)
			variance := pairs*squares/active + structure.LeastVariance*pairs
			if borrowed > 0 {
				variance += borrowed * o.Variances.At(min(lead, o.Variances.Rows-1), output)
			}
			variance /= pairs + borrowed
			n.Variances.Set(lead, output, variance)
			if o.Pooled > 0 {
				n.Variances.Set(lead, output, squares/active+structure.LeastVariance)
			}
			n.Cost += (pairs + borrowed) * active / float64(steps) * math.Log(variance) / 2
			weight := pairs / float64(steps) / variance
			addInformation(n.Information, weight, jacobian, lead, output, w.outputs)
			linalg.Shaped(1, p, n.Gradient).AddMul(weight, linalg.Shaped(1, len(errors), errors), jacobian)
			for window := 0; withSpread && window < len(errors); window++ {
				floats.AddScaled(bySpan.Row(w.spans[window]), weight*errors[window], jacobian.Row(window))
			}
		}
	}
	if n.Information.MirrorLower(); withSpread {
		n.SetScatter(bySpan)
	}
	if !n.Information.Finite() {
		n.Cost = math.Inf(1)
	}
	return n
}

// addInformation adds the Gram matrix of one output's derivatives to the lower triangle of a sum.
// One step ahead, only that output's own weights act on it.
func addInformation(sum linalg.Matrix, weight float64, jacobian linalg.Matrix, lead, output, outputs int) {
	if width := sum.Cols / outputs; lead == 0 {
		sum, jacobian = sum.Block(output*width, output*width, width, width), jacobian.ColRange(output*width, (output+1)*width)
	}
	sum.AddToLower(weight, jacobian, jacobian)
}

package structure

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Objective is the error that a fit minimises. The rows are cut into windows of Leads steps, and each window is
// simulated on the logged inputs; a lead is a step's place in its window. Each error is divided by its standard
// deviation, per plant, lead and output.
type Objective struct {
	Structure Structure `json:"-"`
	Leads     int       `json:"leads"`
	// Inflation is the variance inflation: how many pairs tell as much as one independent pair, since windows overlap and
	// errors are correlated.
	Inflation float64 `json:"inflation"`
	// Variances are the fleet's error variances, with a row per lead and a column per output, or empty. They count as
	// FleetPairs pairs beside a plant's own errors.
	Variances linalg.Matrix `json:"variances"`
	// Pooled is the number of plants that share θ, or 0. The fleet's Variances then count as much as a plant's own, or
	// the fit would close in on the few plants that it suits.
	Pooled int `json:"-"`
	// MostRows and Iterations, unless they are 0, bound the work while the structure is one candidate of many.
	MostRows, Iterations int `json:"-"`
}

const (
	// FleetPairs is what the fleet's noise is worth in a plant's estimate of its own.
	FleetPairs = 2
	// LeastVariance is the variance of rounding errors, in standard units.
	LeastVariance = 1e-13
	// Faint keeps responses that have died away clear of the subnormal numbers, on which processors crawl.
	Faint = 1e-40
)

// Borrowed returns how many pairs the fleet's variances count as, beside so many of a plant's.
func (o Objective) Borrowed(pairs int) float64 {
	switch {
	case o.Variances.Rows == 0:
		return 0
	case o.Pooled > 0:
		return float64(pairs)
	}
	return FleetPairs
}

// LeadWeight scales an output's error at a lead to the size of its one-step error, by the fleet's variances.
func (o Objective) LeadWeight(lead, output int) float64 {
	if o.Variances.Rows == 0 {
		return 1
	}
	return math.Sqrt(o.Variances.At(0, output) / o.Variances.At(min(lead, o.Variances.Rows-1), output))
}

// ByLead turns sums of squares, with a row per lead, into variances; counts has the number of errors at each lead. A
// lead has few errors, so leads within a factor of about 1.4 share one variance. It stops at the first leads with no
// errors, unless it bridges them.
func ByLead(squares linalg.Matrix, counts []float64, bridges bool) linalg.Matrix {
	variances := linalg.New(squares.Rows, squares.Cols)
	for from, to := 0, 1; from < squares.Rows; from, to = to, min(to+1+to*2/5, squares.Rows) {
		count := floats.Sum(counts[from:to])
		if count == 0 && (!bridges || from == 0) {
			return variances.RowRange(0, from)
		} else if count == 0 {
			variances.RowRange(from, to).AddToRows(1, variances.Row(from-1))
			continue
		}
		means := squares.RowRange(from, to).Means()
		floats.Scale(float64(to-from)/count, means)
		floats.AddConst(LeastVariance, means)
		variances.RowRange(from, to).AddToRows(1, means)
	}
	return variances
}

// Normal is the objective near some θ: Cost + Gradientᵀδ + δᵀ·Information·δ/2, as a negative log-likelihood.
type Normal struct {
	Cost        float64
	Gradient    []float64
	Information linalg.Matrix
	// Walls is nil, or the part of Information's diagonal that only keeps θ from passing a bound.
	Walls []float64
	// Variances are the error variances, laid out as in [Objective].
	Variances linalg.Matrix
	Pairs     int
	// FreeStarts counts the numbers that were fitted beside θ, for runs that may start anywhere.
	FreeStarts int
	// RemainingInflation is the part of the objective's Inflation that has not been divided out of the cost.
	RemainingInflation float64
	// These are set only by a linearisation in detail.
	// Scatter sums the outer products of the gradients of so many Spans of time, about their mean.
	Scatter linalg.Matrix
	Spans   int
	Starts  Starts
}

// SetScatter takes the gradient of each span as a row, and overwrites the matrix.
func (n *Normal) SetScatter(bySpan linalg.Matrix) {
	n.Scatter, n.Spans = linalg.Gram(bySpan.Centre()), bySpan.Rows
}

// OfRows returns the equations without their Walls, which say nothing of how far θ may lie on the open side.
func (n Normal) OfRows() Normal {
	if n.Walls != nil {
		n.Information, n.Walls = n.Information.Clone().Add(-1, linalg.Diagonal(n.Walls)), nil
	}
	return n
}

// AddCausality adds a soft wall against a negative dead time. It takes the dead time in samples, and its derivative in
// the entry of θ at place. A hard bound would stop every step that touched it.
func (n *Normal) AddCausality(place int, delay, derivative float64) {
	const slack = 0.2
	if delay >= 0 {
		return
	} else if n.Walls == nil {
		n.Walls = make([]float64, len(n.Gradient))
	}
	gap, slope := delay/slack, derivative/slack
	n.Cost, n.Gradient[place], n.Walls[place] = n.Cost+gap*gap/2, n.Gradient[place]+gap*slope, slope*slope
	n.Information.Row(place)[place] += slope * slope
}

// Starts sums what some fitted runs show of how a fleet's runs start. It is empty where there is no hidden state.
type Starts struct {
	// Runs counts stretches, and LaterRuns the separate logs after the first.
	Rows, Runs, Rested, LaterRuns int
	// Moves sums the outer products of the state's steps.
	Moves linalg.Matrix
	// These have an entry per output.
	// The first three are sums of squares, and Known counts the offsets that the rows determine.
	Errors, Drifts, Offsets, Known []float64
}

// Tests are simulations on held-out rows, in the order of their rows.
type Tests struct {
	// Before is nil, or has the pairs that lead up to each stretch. Their drives may still be within the dead time.
	Before  []linalg.Matrix
	Windows []Window
	// FromLead is the first lead that is scored, from 0. No window starts in a stretch's first WarmUp pairs.
	FromLead, WarmUp int
	// OneStep asks for the one-step error too.
	OneStep bool
}

// Score combines each window's errors, which it overwrites, and the logarithm of the one-step error.
func (t Tests) Score(errors []linalg.Matrix, logNear float64) Score {
	for i, own := range errors {
		errors[i] = own.RowRange(t.FromLead, own.Rows)
	}
	scored := linalg.Stacked(errors...)
	return Score{Ahead: scored.Norm() / math.Sqrt(float64(len(scored.Data))), OneStep: math.Exp(logNear)}
}

// Window is consecutive pairs of a stretch.
type Window struct{ Stretch, From, Length int }

// Score holds RMS errors: at the leads that were asked for, and one step ahead.
type Score struct{ Ahead, OneStep float64 }

// ErrorRatio is the RMS of some held-out errors over the RMS that a fit's noise and covariance predict. Each is for the
// errors one by one, and Slow for their sum over each window. Slow is 0 where the fit has no model of slow noise.
type ErrorRatio struct{ Each, Slow float64 }

// Variance estimates an output's error variance from its weighted squares over so many pairs, and from the fleet's.
func (o Objective) Variance(output int, squares float64, pairs int) float64 {
	borrowed := o.Borrowed(pairs)
	if borrowed > 0 {
		squares += borrowed * o.Variances.At(0, output)
	}
	return max(squares, 0)/(float64(pairs)+borrowed) + LeastVariance
}

// CostOfNoise is what some outputs' variances add to the cost of so many pairs.
func (o Objective) CostOfNoise(variances []float64, pairs int) (cost float64) {
	for _, variance := range variances {
		cost += (float64(pairs) + o.Borrowed(pairs)) * math.Log(variance) / (2 * o.Inflation)
	}
	return cost
}

// SpanRows returns the length of a span in a log of so many rows. Errors in different spans are about independent.
func (o Objective) SpanRows(rows int) int {
	const mostSpans, shortestSpan = 24, 8
	return max(2*o.Leads, shortestSpan, rows/mostSpans)
}

package validation

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
)

// Errors are the held-out errors of one way of fitting, with an entry per plant, or with no fleet per piece of log.
type Errors []float64

// Mean is the logarithm of the typical error.
func (e Errors) Mean() float64 { return stat.Mean(e, nil) }

// Typical is the geometric mean of the RMS errors.
func (e Errors) Typical() float64 { return math.Exp(e.Mean()) }

// StandardError is the standard error of the mean gap to other errors of the same plants, or 0 if they are too few.
func (e Errors) StandardError(other Errors) float64 {
	if len(e) < prior.SmallestFleet || len(e) != len(other) {
		return 0
	}
	return stat.StdErr(stat.StdDev(floats.SubTo(make([]float64, len(e)), e, other), nil), float64(len(e)))
}

// Beats reports whether the errors are lower than others by over a standard error.
func (e Errors) Beats(other Errors) bool { return other.Mean()-e.Mean() > e.StandardError(other) }

// Simplest takes a column of errors for each of some ever richer models, and returns the first that the best does not
// beat by more than some negligible amount.
func Simplest(errors linalg.Matrix, negligible float64) (column int) {
	means := errors.Means()
	best := floats.MinIdx(means)
	for means[column]-means[best] > negligible && Errors(errors.Col(best)).Beats(errors.Col(column)) {
		column++
	}
	return column
}

// Tried is a prior with its errors.
type Tried struct {
	prior.Setting
	Errors Errors
}

// Outcome lets a type that embeds a Tried be compared as one.
func (t Tried) Outcome() Tried { return t }

// Contender is a way of fitting under some prior.
type Contender interface{ Outcome() Tried }

// Best returns the contender with the least error. It ignores gaps that rounding could cause, so that units decide no
// tie.
func Best[C Contender](all []C) C {
	const rounding = 5e-7
	best := all[0]
	for _, c := range all {
		if c.Outcome().Errors.Mean() < best.Outcome().Errors.Mean()-rounding {
			best = c
		}
	}
	return best
}

// Winner is the best contender under the learnt prior, unless another beats it. The best of many on a few plants is
// mostly lucky, and the learnt prior is the one that follows what a log shows.
func Winner[C Contender](all []C) C {
	best := Best(all)
	learnt := slices.DeleteFunc(slices.Clone(all), func(c C) bool { return c.Outcome().Shape != prior.Learnt })
	if len(learnt) == 0 || best.Outcome().Errors.Beats(Best(learnt).Outcome().Errors) {
		return best
	}
	return Best(learnt)
}

// BoundBelow puts a floor on the errors: the median plant's least error over [PoorFit]. Logarithms would otherwise let
// one plant with no noise, such as a simulated one, outvote all the rest.
func BoundBelow(all []Tried) {
	least := slices.Clone(all[0].Errors)
	for _, t := range all {
		for plant, e := range t.Errors {
			least[plant] = min(least[plant], e)
		}
	}
	floor := linalg.Median(least) - math.Log(PoorFit)
	for _, t := range all {
		for plant, e := range t.Errors {
			t.Errors[plant] = max(e, floor)
		}
	}
}

// Tabulate returns a row for each plant that gave errors, and a column for each way of fitting.
func Tabulate(answers [][]float64) (table linalg.Matrix) {
	for _, errors := range answers {
		if len(errors) > 0 {
			table = linalg.Shaped(table.Rows+1, len(errors), append(table.Data, errors...))
		}
	}
	return table
}

// Typical returns the typical error in each column of a table.
func Typical(table linalg.Matrix) []float64 {
	means := table.Means()
	for i, mean := range means {
		means[i] = math.Exp(mean)
	}
	return means
}

// PoorFit is how many times its fleet's RMS error a plant must have, for its fit to count as poor.
const PoorFit = 5

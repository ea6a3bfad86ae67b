package pem

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// ShowsEffect reports whether an input's effect stands out from outputs that wander by themselves, at any pace. A fit's
// covariance cannot tell: a search over dead times and lags finds some turn of any drift that looks like an answer, and
// then has no drift left to allow for. The plant is the one that θ gives.
func (p *Plant) ShowsEffect(input int, units structure.Units, o structure.Objective, theta []float64,
	plant structure.Plant) bool {
	column := p.layout.StateSize() + input
	// The later the answer, the more turns the search had to pick from. This prices a dead time d by a prior of 1/(1+d)².
	_, delays := plant.Undelayed()
	least := structure.LeastEffect*structure.LeastEffect + 4*math.Log1p(delays[input])
	if likelihoodRatio(p.Rows(units), o, theta, column) > least {
		return true
	}
	// A smooth response is easy to predict from its own past. It still counts if it dwarfs all that a free run misses.
	logged := p.Stretches()
	missed := structure.FreeRunScatter(plant, p.layout, logged)
	for output, without := range structure.FreeRunScatter(plant, p.layout, withHeld(logged, column)) {
		if without-missed[output] > least*missed[output] {
			return true
		}
	}
	return false
}

// likelihoodRatio is twice the log of the ratio between a θ and the best account without one column, for the output in
// which that is largest.
func likelihoodRatio(rows *structure.Rows, o structure.Objective, theta []float64, column int) (ratio float64) {
	held := rows.With(withHeld(rows.Stretches, column))
	held.AfterLoad, held.Runs = rows.AfterLoad, rows.Runs
	with, without := bind(rows, o).Residuals(o, theta), bind(held, o).Residuals(o, theta)
	var outputs []structure.Residuals
	for i, r := range with {
		if pairs := rows.Stretches[i]; r.Errors.Rows > 0 {
			r.Errors = pairs.Block(r.From, pairs.Cols-r.Errors.Cols, r.Errors.Rows, r.Errors.Cols)
			outputs = append(outputs, r)
		}
	}
	errors := stacked(with)
	readings := float64(errors.Rows) / float64(max(o.Structure.Facts().Hold, 1))
	for i, variance := range errors.Variances() {
		ratio = max(ratio, readings*math.Log(min(unpredictable(outputs, i), unpredictable(without, i))/variance))
	}
	return ratio
}

// withHeld returns copies of some stretches in which a column keeps its first value.
func withHeld(stretches []linalg.Matrix, column int) (held []linalg.Matrix) {
	for _, pairs := range stretches {
		pairs = pairs.Clone()
		for k := range pairs.Rows {
			pairs.Set(k, column, pairs.At(0, column))
		}
		held = append(held, pairs)
	}
	return held
}

// unpredictable returns the variance of one column of errors, less what its means over the last 1, 2, 4… rows predict.
func unpredictable(residuals []structure.Residuals, column int) float64 {
	const ridge, longestInAll = 1e-12, 8
	count := 0
	for _, r := range residuals {
		count += r.Errors.Rows
	}
	windows := bits.Len(uint(count / longestInAll))
	table := linalg.Shaped(0, windows+1, make([]float64, 0, count*(windows+1)))
	for _, r := range residuals {
		errors := r.Errors.Col(column)
		sums := floats.CumSum(make([]float64, len(errors)+1), append([]float64{0}, errors...))
		for k := 1; k < len(errors); k++ {
			for window := range windows {
				from := max(k-1<<window, 0)
				table.Data = append(table.Data, (sums[k]-sums[from])/float64(k-from))
			}
			table.Data, table.Rows = append(table.Data, errors[k]), table.Rows+1
		}
	}
	if table.Rows == 0 {
		return math.Inf(1)
	}
	scatter := linalg.Gram(table.Centre())
	return linalg.ApartFrom(scatter, []int{windows}, linalg.Indices(windows), ridge*scatter.At(0, 0)).At(0, 0) /
		float64(table.Rows)
}

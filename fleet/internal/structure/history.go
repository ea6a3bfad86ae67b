package structure

import (
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// LatestValues is how many of a column's values a history holds, beside its averages over ever longer pasts. So a
// regression on a history stands for a filter of any speed, with few coefficients.
const LatestValues = 3

var averageMemories = [...]float64{3, 12, 50}

// HistoryWidth is the number of regressors in a history.
const HistoryWidth = LatestValues + len(averageMemories)

// HistoryOf returns a history for each value, after so many rows in which the first value has always held.
func HistoryOf(values []float64, before int) linalg.Matrix {
	history := linalg.New(before+len(values), HistoryWidth)
	row := slices.Repeat(values[:1], HistoryWidth)
	for k := range history.Rows {
		copy(row[1:LatestValues], row)
		row[0] = values[max(k-before, 0)]
		for i, memory := range averageMemories {
			row[LatestValues+i] += (row[0] - row[LatestValues+i]) / memory
		}
		copy(history.Row(k), row)
	}
	return history
}

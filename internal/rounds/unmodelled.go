package rounds

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Unmodelled is the evidence on the dynamics that an identification's lags leave out. It sums the
// products of rows (z, residual) about each plant's mean, where z has [UnmodelledLags].
type Unmodelled struct {
	Scatter linalg.Matrix
	Count   int
}

// UnmodelledLags returns the length of the history on which residuals are regressed. It is the
// layout's own if more would be too costly, or if there are no inputs for a gain to set.
func UnmodelledLags(layout regressor.Layout) int {
	const usualLags, usualRegressors, mostRegressors = 24, 200, 300
	if layout.Imitation || len(layout.Inputs) == 0 {
		return layout.Lags
	}
	columns := len(layout.Columns())
	wanted := min(max(usualLags, 3*layout.Lags), max(usualRegressors/columns, 2*layout.Lags))
	return max(layout.Lags, min(wanted, mostRegressors/columns))
}

// AskForUnmodelled sets the UnmodelledRows of evenly spaced members, so that the work is bounded however large the fleet.
func (c ResidualCheck) AskForUnmodelled() {
	const mostProducts, mostRows, rowsPerRegressor, fewestRows = 400_000_000, 30_000, 30, 100
	longer := c.Layout.Linear().WithLags(UnmodelledLags(c.Layout))
	if longer.Lags == c.Layout.Lags {
		return
	}
	width := longer.Width()
	rows := min(mostRows, max(mostProducts/(width*width), rowsPerRegressor*width))
	members := slices.DeleteFunc(linalg.Indices(len(c.Fits)), func(i int) bool { return !c.Fits[i].Member })
	picked := linalg.EvenlySpaced(members, rows/fewestRows)
	for _, member := range picked {
		c.Fits[member].UnmodelledRows = rows / len(picked)
	}
}

func unmodelledOf(layout regressor.Layout, stretches []linalg.Matrix, fit PlantFit) Unmodelled {
	if fit.UnmodelledRows == 0 {
		return Unmodelled{}
	}
	lags, left := UnmodelledLags(layout), fit.UnmodelledRows
	extra := lags - layout.Lags
	var parts []linalg.Matrix
	for _, pairs := range stretches {
		count := min(left, pairs.Rows-extra)
		if count < 1 {
			continue
		}
		rows := layout.Lengthen(pairs.RowRange(0, extra+count), lags)
		rows.ColRange(rows.Cols-fit.M.Rows, rows.Cols).AddMulT(-1, pairs.Block(extra, 0, count, fit.M.Cols), fit.M)
		parts = append(parts, rows)
		left -= count
	}
	if parts == nil {
		return Unmodelled{}
	}
	room := linalg.TakeRoom()
	defer room.Release()
	return Unmodelled{linalg.Gram(room.Stacked(parts...).Centre()), fit.UnmodelledRows - left - 1}
}

func (u *Unmodelled) merge(other Unmodelled) {
	if u.Count == 0 {
		*u = other
	} else if other.Count > 0 {
		u.Scatter.Add(1, other.Scatter)
		u.Count += other.Count
	}
}

// Coefficients returns the regression of the residuals on the longer history, a row per
// output. It is empty unless that explains clearly more than chance would.
func (u Unmodelled) Coefficients(outputs int) linalg.Matrix {
	const rowsPerRegressor, ridge, clearDeviations = 3, 1e-9, 4
	width := u.Scatter.Rows - outputs
	if width <= 0 || u.Count < rowsPerRegressor*width {
		return linalg.Matrix{}
	}
	correlation, scales := linalg.Correlation(u.Scatter)
	cross := correlation.Block(0, width, width, outputs)
	weights := linalg.FactorSemidefinite(correlation.Block(0, 0, width, width).Clone().AddDiagonal(ridge)).Solve(cross.Clone())
	whitener := Whitener(correlation.Block(width, width, outputs, outputs), Equal(outputs, 1))
	// By chance the explained sum of squares is χ², with a degree of freedom for each coefficient.
	explained := float64(u.Count) * linalg.Dot(linalg.Mul(weights, whitener), linalg.Mul(cross, whitener))
	freedom := float64(width * outputs)
	if !(explained > freedom+clearDeviations*math.Sqrt(2*freedom)) {
		return linalg.Matrix{}
	}
	return weights.ScaleBoth(linalg.Reciprocals(scales), scales[width:]).T()
}

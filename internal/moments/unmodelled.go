package moments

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

// UnmodelledLags returns the length of the history on which residuals are regressed. It is the layout's own lags if
// more would be too costly, or if there are no inputs for a gain to set.
func UnmodelledLags(layout regressor.Layout) int {
	const usualLags, usualRegressors, mostRegressors = 24, 200, 300
	if layout.Imitation || len(layout.Inputs) == 0 {
		return layout.Lags
	}
	columns := len(layout.Columns())
	wanted := min(max(usualLags, 3*layout.Lags), max(usualRegressors/columns, 2*layout.Lags))
	return max(layout.Lags, min(wanted, mostRegressors/columns))
}

// AskForUnmodelled sets the UnmodelledRows of evenly spaced members, so that the work is bounded however large the
// fleet.
func (c ResidualCheck) AskForUnmodelled() {
	const mostProducts, mostRows, rowsPerRegressor, fewestRows = 400_000_000, 30_000, 30, 100
	longer := c.Layout.Linear().WithLags(UnmodelledLags(c.Layout))
	if longer.Lags == c.Layout.Lags {
		return
	}
	width := longer.Width()
	rows := min(mostRows, max(mostProducts/(width*width), rowsPerRegressor*width))
	picked := linalg.EvenlySpaced(c.members(), rows/fewestRows)
	for _, member := range picked {
		c.Fits[member].UnmodelledRows = rows / len(picked)
	}
}

func unmodelledOf(layout regressor.Layout, lags int, stretches []linalg.Matrix, fit PlantFit) Unmodelled {
	if fit.UnmodelledRows == 0 {
		return Unmodelled{}
	}
	left, extra := fit.UnmodelledRows, lags-layout.Lags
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

// Omission is regressions of residuals on a longer history, each made where its rows were. All its fields are sums.
type Omission struct {
	// Weights and Freedom are each regression's coefficients and their number, times its Count.
	Weights linalg.Matrix `json:"weights"`
	Freedom float64       `json:"freedom"`
	// Cross has the products of the history with the residuals, and Errors those of the residuals.
	Cross  linalg.Matrix `json:"cross"`
	Errors linalg.Matrix `json:"errors"`
	Count  int           `json:"count"`
}

// regressed returns the regression of the residuals on the history, which is empty if the rows are too few.
func (u Unmodelled) regressed(outputs int) Omission {
	const rowsPerRegressor, ridge = 3, 1e-9
	width, count := u.Scatter.Rows-outputs, float64(u.Count)
	if width <= 0 || u.Count < rowsPerRegressor*width {
		return Omission{}
	}
	weights := linalg.Regress(u.Scatter, outputs, ridge)
	return Omission{
		weights.Scale(count), count * float64(width*outputs),
		u.Scatter.Block(0, width, width, outputs).Clone(), u.Scatter.Block(width, width, outputs, outputs).Clone(), u.Count,
	}
}

// omissionOf regresses one plant's residuals on as long a history as its unbroken stretches afford.
func omissionOf(layout regressor.Layout, stretches []linalg.Matrix, fit PlantFit) (o Omission) {
	const shorter = 0.8
	fit.UnmodelledRows = maxBlocks * windowPairs
	whole := layout.Linear().WithLags(UnmodelledLags(layout))
	for lags := whole.Lags; lags > layout.Lags; lags = int(shorter * float64(lags)) {
		if o = unmodelledOf(layout, lags, stretches, fit).regressed(fit.M.Rows); o.Count > 0 {
			spread := linalg.New(whole.Width(), o.Weights.Rows)
			for i, entry := range whole.WithLags(lags).Entries() {
				spread.Set(slices.Index(whole.Entries(), entry), i, 1)
			}
			o.Weights, o.Cross = linalg.Mul(spread, o.Weights), linalg.Mul(spread, o.Cross)
			break
		}
	}
	return o
}

func (o Omission) with(other Omission) Omission {
	if o.Count == 0 {
		return other
	} else if other.Count == 0 {
		return o
	}
	return Omission{
		o.Weights.Clone().Add(1, other.Weights), o.Freedom + other.Freedom,
		o.Cross.Clone().Add(1, other.Cross), o.Errors.Clone().Add(1, other.Errors), o.Count + other.Count,
	}
}

// Omitted returns the regression of the members' residuals on the longer history, a row per output.
// Where some were regressed apart, it is their mean. It is empty unless that explains clearly more than chance would.
func (f Findings) Omitted(outputs int) linalg.Matrix {
	const clearDeviations = 4
	o := f.Unmodelled.regressed(outputs).with(f.Omission)
	if o.Count == 0 {
		return linalg.Matrix{}
	}
	correlation, scales := linalg.Correlation(o.Errors)
	whitener := Whitener(correlation, Equal(outputs, 1)).ScaleRows(linalg.Reciprocals(scales))
	// By chance the explained sum of squares is χ², with a degree of freedom for each coefficient.
	explained := linalg.Dot(linalg.Mul(o.Weights, whitener), linalg.Mul(o.Cross, whitener))
	freedom := o.Freedom / float64(o.Count)
	if !(explained > freedom+clearDeviations*math.Sqrt(2*freedom)) {
		return linalg.Matrix{}
	}
	return o.Weights.T().Scale(1 / float64(o.Count))
}

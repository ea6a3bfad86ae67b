package pem

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// misfitOf regresses a fit's errors on the earlier changes of its inputs, which is a model of what the fit misses.
// It is empty unless a test at 0.1% finds that some output's regression explains more than chance would.
func misfitOf(rows *structure.Rows, residuals []structure.Residuals) linalg.Matrix {
	const mostLags, rowsPerWeight, ridge, size = 100, 10, 0.01, 0.001
	inputs, errors := len(rows.Layout.Inputs), stacked(residuals)
	lags := min(mostLags, errors.Rows/rowsPerWeight/max(inputs, 1))
	if lags*inputs == 0 {
		return linalg.Matrix{}
	}
	changes := inputChanges(rows, residuals, lags)
	scatter := linalg.Gram(changes)
	factor := linalg.FactorSemidefinite(scatter.Add(ridge, linalg.Diagonal(scatter.Diag())).
		AddDiagonal(structure.LeastVariance))
	for output := range errors.Cols {
		own := winsorised(errors.Col(output))
		whitened := factor.Whiten(linalg.Shaped(changes.Cols, 1, changes.TMulVec(own)))
		explained := linalg.Dot(whitened, whitened)
		variance := max(floats.Dot(own, own)-explained, 0)/float64(errors.Rows-changes.Cols) + structure.LeastVariance
		if explained/variance > (distuv.ChiSquared{K: float64(changes.Cols)}).Quantile(1-size) {
			return linalg.Shaped(errors.Cols*inputs, lags, factor.Solve(linalg.TMul(changes, errors)).T().Data)
		}
	}
	return linalg.Matrix{}
}

// winsorised holds errors within twice their RMS. After a single step each weight rests on one row, and the test is for
// normal noise, so a spike or two would pass it. A response that is missed lasts longer.
func winsorised(errors []float64) []float64 {
	limit := 2 * floats.Norm(errors, 2) / math.Sqrt(float64(len(errors)))
	for k, e := range errors {
		errors[k] = min(max(e, -limit), limit)
	}
	return errors
}

// inputChanges has a row for each residual, with each input's latest changes.
func inputChanges(rows *structure.Rows, residuals []structure.Residuals, lags int) linalg.Matrix {
	inputs, off := len(rows.Layout.Inputs), rows.Units.Zero()[len(rows.Layout.States):]
	changes := linalg.Shaped(0, inputs*lags, make([]float64, 0, structure.Pairs(rows.Stretches)*inputs*lags))
	for i, own := range residuals {
		pairs := rows.Stretches[i].ColRange(rows.Layout.StateSize(), rows.Layout.LinearWidth())
		latest := linalg.New(inputs, lags)
		before := pairs.Row(0)
		if own.FromRest {
			before = off
		}
		for k := range own.From + own.Errors.Rows {
			for input := range inputs {
				copy(latest.Row(input)[1:], latest.Row(input))
				latest.Set(input, 0, pairs.At(k, input)-before[input])
			}
			if before = pairs.Row(k); k >= own.From {
				changes.Rows, changes.Data = changes.Rows+1, append(changes.Data, latest.Data...)
			}
		}
	}
	return changes
}

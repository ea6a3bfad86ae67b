package pem

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// winsorised clips errors to twice their RMS. After a single step each weight rests on one row, and the test assumes
// normal noise, so a spike or two would pass it. A missed response lasts longer.
func winsorised(errors []float64) []float64 {
	limit := 2 * floats.Norm(errors, 2) / math.Sqrt(float64(len(errors)))
	for k, e := range errors {
		errors[k] = min(max(e, -limit), limit)
	}
	return errors
}

// modelErrorOf regresses a fit's errors on the earlier changes of its inputs: first on any resonance, and then with a
// free weight for each lag. It is empty unless a test at 0.1% finds that one of the two explains more than chance
// would.
func modelErrorOf(rows *structure.Rows, residuals []structure.Residuals) structure.ModelError {
	const mostLags, rowsPerWeight, size = 100, 10, 0.001
	inputs, errors := len(rows.Layout.Inputs), stacked(residuals)
	lags := min(mostLags, errors.Rows/rowsPerWeight/max(inputs, 1))
	if lags*inputs == 0 {
		return structure.ModelError{}
	}
	changes, byOutput := make([][][]float64, inputs), errors.T()
	for input := range changes {
		changes[input] = changesOf(rows, residuals, input)
	}
	var modes [][]float64
	longest, room := 0, make([]complex128, errors.Rows)
	for output := range errors.Cols {
		for input := range inputs {
			modes = append(modes, changeSeries{changes[input], residuals, byOutput.Row(output), room}.takeResonance(size))
			longest = max(longest, len(modes[len(modes)-1]))
		}
	}
	free := freeModelError(latestChanges(changes, residuals, errors.Rows, lags), byOutput.T(), lags, size)
	if free.Chance == nil && longest == 0 {
		return free
	}
	model := structure.ModelError{
		Weights: linalg.New(len(modes), max(longest, lags)), Chance: make([]float64, len(modes)),
	}
	for i, weights := range modes {
		copy(model.Weights.Row(i), weights)
	}
	if copy(model.Chance, free.Chance) > 0 {
		model.Weights.ColRange(0, lags).Add(1, free.Weights)
	}
	return model
}

// freeModelError has a weight for each lag of each input. It is zero unless a test of some size finds that the weights
// explain an output's errors.
func freeModelError(changes, errors linalg.Matrix, lags int, size float64) structure.ModelError {
	const ridge = 0.01
	scatter := linalg.Gram(changes)
	factor := linalg.FactorSemidefinite(scatter.Add(ridge, linalg.Diagonal(scatter.Diag())).
		AddDiagonal(structure.LeastVariance))
	for output := range errors.Cols {
		own := winsorised(errors.Col(output))
		whitened := factor.Whiten(linalg.Shaped(changes.Cols, 1, changes.TMulVec(own)))
		explained := linalg.Dot(whitened, whitened)
		variance := max(floats.Dot(own, own)-explained, 0)/float64(errors.Rows-changes.Cols) + structure.LeastVariance
		if explained/variance > (distuv.ChiSquared{K: float64(changes.Cols)}).Quantile(1-size) {
			weights := factor.Solve(linalg.TMul(changes, errors))
			model := structure.ModelError{Weights: linalg.Shaped(len(weights.Data)/lags, lags, weights.T().Data)}
			model.Chance = structure.ChanceBySpectrum(model.Weights)
			variances := variancesOf(changes, errors.Clone().AddMul(-1, changes, weights), factor.Inverse().Diag())
			for i, chance := range model.Chance {
				model.Chance[i] = min(chance, structure.ChanceOf(floats.Sum(variances[i*lags:][:lags]), lags))
			}
			return model
		}
	}
	return structure.ModelError{}
}

// variancesOf returns the variances of each output's weights in turn, given the errors that are left and the diagonal
// of the inverse scatter. Each goes by the errors after the changes that its weight rests on, and so is large unless
// several changes agree.
func variancesOf(changes, left linalg.Matrix, inverse []float64) []float64 {
	squares := func(m linalg.Matrix) linalg.Matrix {
		floats.Mul(m.Data, m.Data)
		return m
	}
	shares := squares(changes.Clone())
	variances, totals := linalg.TMul(squares(left), shares), shares.Means()
	for j, fourth := range squares(shares).Means() {
		total := totals[j] * float64(shares.Rows)
		// The weights fit this much of each error that they rest on, if one step takes up to rowsOfAStep.
		const rowsOfAStep = 3
		leverage := rowsOfAStep * fourth / totals[j] / total
		for i := range variances.Rows {
			if variances.Row(i)[j] *= inverse[j] / total / (1 - leverage) / (1 - leverage); !(leverage < 1) {
				variances.Row(i)[j] = math.Inf(1)
			}
		}
	}
	return variances.Data
}

// changesOf returns an input's change at each pair of each stretch, up to the stretch's last residual.
func changesOf(rows *structure.Rows, residuals []structure.Residuals, input int) (all [][]float64) {
	steps := stepsOf(rows, input)
	for i, own := range residuals {
		if own.FromRest {
			off := rows.Units.Zero()[len(rows.Layout.States)+input]
			steps[i][0] = rows.Stretches[i].At(0, rows.Layout.StateSize()+input) - off
		}
		all = append(all, steps[i][:own.From+own.Errors.Rows])
	}
	return all
}

// latestChanges has a row for each residual, with each input's latest changes.
func latestChanges(changes [][][]float64, residuals []structure.Residuals, count, lags int) linalg.Matrix {
	latest := linalg.New(count, len(changes)*lags)
	for input, stretches := range changes {
		row := 0
		for i, own := range stretches {
			for k := residuals[i].From; k < len(own); k, row = k+1, row+1 {
				for lag, to := 0, latest.Row(row)[input*lags:]; lag < min(lags, k+1); lag++ {
					to[lag] = own[k-lag]
				}
			}
		}
	}
	return latest
}

package estimate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/rounds"
	"github.com/kindred/kindred/repr"
)

const (
	// A plant takes part in a trial with fewestTrialPairs, and together they need trialPairsPerColumn.
	fewestTrialPairs, trialPairsPerColumn = 8, 5
	// Errors ahead are held between these, as multiples of a channel's spread.
	leastError, greatestError = 1e-7, 1e6
)

// rowSample holds, for some plants, stretches of consecutive pairs.
type rowSample struct {
	layout regressor.Layout
	plants [][]linalg.Matrix
}

func sampleRows(layout regressor.Layout, plants []datasets.Plant) rowSample {
	sample := rowSample{layout: layout}
	for _, plant := range linalg.EvenlySpaced(plants, lagSamplePlants) {
		sample.plants = append(sample.plants, unbrokenPairs(plant.Summary))
	}
	return sample
}

// unbrokenPairs returns the stretches of rows (z, y) that an identification's summary keeps.
func unbrokenPairs(summary *repr.Summary) (stretches []linalg.Matrix) {
	_, outputs := summary.Dims()
	for _, pairs := range summary.Excerpts() {
		stretches = append(stretches, regressor.Unbroken(outputs, linalg.Beside(linalg.From(pairs.Z), linalg.From(pairs.Y)))...)
	}
	return stretches
}

// trialPlant is one plant's pairs with some lags, as rows (z, y).
type trialPlant struct {
	rows, centred linalg.Matrix
	// ends holds the row after each stretch.
	ends []int
}

func trialPlantOf(rows linalg.Matrix, ends []int) trialPlant {
	return trialPlant{rows, rows.Clone().Centre(), ends}
}

func (s rowSample) withLags(stretches []linalg.Matrix, lags int) trialPlant {
	var parts []linalg.Matrix
	var ends []int
	count, tape := 0, s.layout.WithLags(lags).Tape()
	for _, pairs := range stretches {
		if rows := s.layout.Lengthen(pairs, lags); rows.Rows > 0 {
			count += rows.Rows
			parts, ends = append(parts, regressor.WithTerms(rows, tape)), append(ends, count)
		}
	}
	if parts == nil {
		return trialPlant{}
	}
	return trialPlantOf(linalg.Stacked(parts...), ends)
}

// try reports false if the sample is too short for so many lags.
func (s rowSample) try(lags int) (LagTrial, bool) {
	var plants []trialPlant
	var scatters []linalg.Matrix
	total := 0
	for _, stretches := range s.plants {
		if t := s.withLags(stretches, lags); t.rows.Rows >= fewestTrialPairs {
			plants, scatters = append(plants, t), append(scatters, linalg.Gram(t.centred))
			total += t.rows.Rows
		}
	}
	if 2*len(plants) < len(s.plants) || total < trialPairsPerColumn*plants[0].rows.Cols {
		return LagTrial{}, false
	}
	pooled := meanScatter(scatters, total)
	layout := s.layout.WithLags(lags)
	var all rounds.Findings
	for i, t := range plants {
		all.MergeSums(t.residualSums(layout, s.fit(scatters[i], pooled, 1), pooled))
	}
	trial := LagTrial{Lags: lags, Whiteness: diagnose.WhitenessOf(all.Autocovariance.Largest())}
	if delay := diagnose.DelayOf(layout, all.CrossCovariance.Clearest(lags)); delay != nil && delay.Steps < slices.Max(lagCandidates) {
		trial.Delay = delay.Steps
	}
	if lags > s.layout.Lags || !trial.Whiteness.White || trial.Delay > 0 {
		trial.Error = s.heldOutError(plants, func(t trialPlant, weights linalg.Matrix) linalg.Matrix { return t.runAhead(weights, layout) })
	}
	return trial, true
}

func meanScatter(scatters []linalg.Matrix, total int) linalg.Matrix {
	mean := linalg.New(scatters[0].Rows, scatters[0].Cols)
	for _, scatter := range scatters {
		mean.Add(1/float64(total), scatter)
	}
	return mean
}

// fit returns the weights of a plant's own pairs, joined by so many typical pairs of the fleet.
func (s rowSample) fit(own, pooled linalg.Matrix, borrowed float64) linalg.Matrix {
	const ridge = 1e-11
	joined, scales := linalg.Correlation(own.Clone().Add(borrowed, pooled))
	outputs := len(s.layout.Outputs())
	d := own.Rows - outputs
	weights := linalg.FactorSemidefinite(joined.Block(0, 0, d, d).AddDiagonal(ridge)).Solve(joined.Block(0, d, d, outputs))
	return weights.ScaleBoth(linalg.Reciprocals(scales), scales[d:])
}

func (t trialPlant) residualSums(layout regressor.Layout, weights, pooled linalg.Matrix) (sums rounds.Findings) {
	d := weights.Rows
	residuals := t.centred.ColRange(d, t.centred.Cols).Clone().AddMul(-1, t.centred.ColRange(0, d), weights)
	whitener := rounds.Whitener(linalg.Gram(residuals).Scale(1/float64(residuals.Rows)), pooled.Diag()[d:])
	sums.Autocovariance = rounds.AutocovarianceOf(t.cut(residuals), whitener)
	sums.CrossCovariance, _ = rounds.CrossCovarianceOf(layout, t.cut(t.rows), linalg.Mul(residuals, whitener))
	return sums
}

// cut splits rows, one for each pair, at the ends of the stretches.
func (t trialPlant) cut(rows linalg.Matrix) (stretches []linalg.Matrix) {
	from := 0
	for _, end := range t.ends {
		stretches = append(stretches, rows.RowRange(from, end))
		from = end
	}
	return stretches
}

// fitted is how many of the rows are fitted, before the last quarter is run ahead.
func (t trialPlant) fitted() int { return t.rows.Rows * 3 / 4 }

// heldOutError fits most of each plant, leaning on the fleet as far as serves best, and scores its errors in the rest.
func (s rowSample) heldOutError(plants []trialPlant, errorsOf func(t trialPlant, weights linalg.Matrix) linalg.Matrix) float64 {
	scatters, total := make([]linalg.Matrix, len(plants)), 0
	for i, t := range plants {
		scatters[i] = linalg.Gram(t.centred.RowRange(0, t.fitted()))
		total += t.fitted()
	}
	pooled := meanScatter(scatters, total)
	d, least := pooled.Rows-len(s.layout.Outputs()), float64(greatestError)
	_, spreads := linalg.Correlation(pooled)
	for _, borrowed := range []float64{1, float64(d), 10 * float64(d), 1000 * float64(d)} {
		var logErrors []float64
		for i, t := range plants {
			errors := errorsOf(t, s.fit(scatters[i], pooled, borrowed)).ScaleCols(linalg.Reciprocals(spreads[d:]))
			if errors.Rows > 0 {
				rms := errors.Norm() / math.Sqrt(float64(len(errors.Data)))
				if !(rms < greatestError) {
					rms = greatestError
				}
				logErrors = append(logErrors, math.Log(rms+leastError))
			}
		}
		if len(logErrors) == 0 {
			return 0
		}
		if mean := math.Exp(stat.Mean(logErrors, nil)); mean < least {
			least = mean
		}
	}
	return least
}

// runAhead returns the error after lagHorizon steps, from each start in the rows that were not fitted.
func (t trialPlant) runAhead(weights linalg.Matrix, layout regressor.Layout) linalg.Matrix {
	var windows []linalg.Matrix
	for k := t.fitted(); k < t.rows.Rows; k++ {
		if stretch, _ := slices.BinarySearch(t.ends, k+1); k+lagHorizon <= t.ends[stretch] {
			windows = append(windows, t.rows.RowRange(k, k+lagHorizon))
		}
	}
	means := t.rows.Means()
	offset := means[weights.Rows:]
	floats.Sub(offset, weights.TMulVec(means[:weights.Rows]))
	return predictor.Ahead(lagged.Fit{Layout: layout, M: weights.T(), Offset: offset}.Predictor(), windows)
}

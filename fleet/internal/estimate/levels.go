package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/regressor"
)

// shifts has, by plant and run, what to add to each column.
//
// A regression has one offset, and takes what differs between runs for response: another day's ambient, or an expert's
// other setpoint. Runs that are shifted to one level leave only the response within each.
type shifts map[string]map[string][]float64

// levelled fits again if some plants' runs are at different levels. Noise and nonlinearity look much the same, so it
// keeps the first fit unless the second leaves white residuals.
func levelled(ctx context.Context, job Job, first *Result) (*Result, error) {
	if _, areLogs := job.Source.(Logs); !areLogs || len(first.shifts) == 0 {
		return first, nil
	}
	job.shifts = first.shifts
	second, err := pastDeadTime(ctx, job)
	if err != nil {
		return nil, err
	}
	shifted := slices.DeleteFunc(slices.Clone(second.Plants), func(p Plant) bool { return first.shifts[p.Name] == nil })
	// An expert whose gain needs its replay has no white residuals to go by.
	isReplayed := func(p Plant) bool { return p.Warnings.Has(diagnose.Replayed) }
	if !areWhite(shifted) || slices.ContainsFunc(shifted, isReplayed) {
		return first, nil
	}
	return second, nil
}

// checkLevels returns 0 unless the moves within a plant's runs reject the fit to them all. It then returns a
// [diagnose.Levels.Miss], and notes the shifts that they call for. It wants none where the runs differ in response too,
// as a nonlinear plant's do, since one loop on the mean gain need not serve them.
func (p *pipeline) checkLevels(plant datasets.Plant) (miss float64) {
	layout := p.layout()
	runs := slices.DeleteFunc(slices.Clone(plant.Runs), func(run datasets.RunProfile) bool { return run.Samples == 0 })
	width, outputs := plant.Summary.Dims()
	if len(runs) < 2 || plant.Summary.Count() < rowsPerWeight*(width+len(runs)) || p.needsPEM() || layout.HasTerms() ||
		p.Sensors.Corrected() || p.Limits.Any() || p.Loops != nil || p.Continuation.joins(plant.Name) != nil {
		return 0
	}
	total := recordOf(plant.Summary).Total()
	scatter, within, gaps := total.Scatter(), total.Scatter(), linalg.New(len(runs), width+outputs)
	for i, run := range runs {
		floats.SubTo(gaps.Row(i), slices.Concat(total.ZMean, total.YMean), slices.Concat(run.Mean, run.Outputs))
		within.AddOuter(-float64(run.Samples), gaps.Row(i), gaps.Row(i))
	}
	own, missed := errorsOf(within, outputs), excess(within, errorsOf(scatter, outputs), total.Count-len(runs))
	if !isBeyondChance(missed, outputs*min(len(runs)-1, width), total.Count-len(runs)-width) {
		return 0
	}
	rise, weights := 0.0, 0
	for _, rows := range (*moments.Kept)(plant.Summary).Unbroken() {
		if rows.Rows >= rowsPerWeight*(width+1) {
			rise, weights = rise+excess(moments.MomentsOf(rows, width).Scatter(), own, rows.Rows-1), weights+outputs*width
		}
	}
	if weights == 0 || !isBeyondChance(rise, weights, total.Count) {
		p.wantedShifts[plant.Name] = map[string][]float64{}
		for i, run := range runs {
			p.wantedShifts[plant.Name][run.Name] = shiftOf(layout, own, gaps.Row(i), scatter.Diag())
		}
	}
	noResponse := linalg.Stacked(linalg.New(width, outputs), linalg.Identity(outputs))
	return math.Sqrt(missed / excess(within, noResponse, total.Count-len(runs)))
}

const rowsPerWeight, levelRidge = 3, 1e-10

// errorsOf fits a scatter of (z, y). Each column of the result turns a pair into an output's error.
func errorsOf(scatter linalg.Matrix, outputs int) linalg.Matrix {
	return linalg.Stacked(linalg.Regress(scatter, outputs, levelRidge).Scale(-1), linalg.Identity(outputs))
}

// excess is by how many of their variances some errors' squares exceed those of a scatter's own fit.
func excess(scatter, errors linalg.Matrix, samples int) (rise float64) {
	width := scatter.Rows - errors.Cols
	least := linalg.Congruence(errorsOf(scatter, errors.Cols), scatter).Diag()
	for i, squares := range linalg.Congruence(errors, scatter).Diag() {
		rise += (squares - least[i]) / max(least[i], levelRidge*scatter.At(width+i, width+i)) * float64(samples-width)
	}
	return rise
}

// isBeyondChance is an F test at 0.1% of an excess over so many weights, with the variances from so many errors.
func isBeyondChance(excess float64, weights, freedom int) bool {
	const size = 0.001
	return excess/float64(weights) > distuv.F{D1: float64(weights), D2: float64(freedom)}.Quantile(1-size)
}

// shiftOf returns the shift of each column that takes a run's mean error to its plant's, and its means as near as that
// allows. The gap is from the run's means of z and y to the plant's, and squares has the scatter of each.
func shiftOf(layout regressor.Layout, errors linalg.Matrix, gap, squares []float64) []float64 {
	const ridge = 1e-12
	columns := len(layout.Columns())
	spread, shift, scales := linalg.New(len(gap), columns), make([]float64, columns), make([]float64, columns)
	for entry, column := range columnsOf(layout) {
		spread.Set(entry, column, 1)
		shift[column], scales[column] = gap[entry], math.Sqrt(squares[entry])
	}
	miss := errors.TMulVec(floats.SubTo(make([]float64, len(gap)), gap, spread.MulVec(shift)))
	more, _ := linalg.LeastNorm(linalg.TMul(errors, spread).ScaleCols(scales), linalg.Shaped(len(miss), 1, miss), ridge)
	floats.Add(shift, more.ScaleRows(scales).Data)
	return shift
}

// columnsOf returns the column of each entry of z and then y.
func columnsOf(layout regressor.Layout) (columns []int) {
	for _, entry := range layout.Entries() {
		columns = append(columns, entry.Column)
	}
	for _, name := range layout.Outputs() {
		columns = append(columns, slices.Index(layout.Columns(), name))
	}
	return columns
}

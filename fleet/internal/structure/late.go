package structure

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Late is an input whose effect comes about so many steps after its row.
type Late struct{ Input, Steps int }

// LateInput tries each input from further back than a regression's lags reach, as one more regressor. It returns nil unless a
// test at 0.1% finds an effect there, which is larger than that within the lags. A single step has too few changes for the
// residuals' correlations to show its dead time.
//
// It takes stretches of consecutive pairs (z, y).
func LateInput(layout regressor.Layout, stretches []linalg.Matrix) (late *Late) {
	const size, longest, ridge, rowsPerWeight = 0.001, 100, 1e-9, 3
	rows, width, outputs, inputs := Pairs(stretches), layout.Width(), len(layout.States), len(layout.Inputs)
	// A step's neighbours in time serve nearly as well, so the shifts grow by about a half.
	var shifts []int
	for shift := layout.Lags; shift <= min(longest, rows/3); shift += (shift + 1) / 2 {
		shifts = append(shifts, shift)
	}
	if len(shifts)*inputs == 0 || rows < rowsPerWeight*(width+2) {
		return nil
	}
	all := withShifts(layout, stretches, shifts)
	scatter, _ := linalg.Correlation(linalg.Gram(all.Centre()))
	rest := scatter.Cols - width
	cross := scatter.Block(0, width, width, rest)
	weights := linalg.FactorSemidefinite(scatter.Block(0, 0, width, width).AddDiagonal(ridge)).Solve(cross.Clone())
	// This is the scatter of y and of the shifted inputs, apart from what z explains.
	left := scatter.Block(width, width, rest, rest).AddTMul(-1, cross, weights).AddDiagonal(ridge)
	sums := linalg.New(inputs, rest)
	for i, entry := range layout.Entries() {
		if input := entry.Column - outputs; input >= 0 && input < inputs {
			sums.RowRange(input, input+1).Add(1, weights.RowRange(i, i+1))
		}
	}
	freedom := float64(rows - width - 2)
	clearest := distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1 - size/float64(2*outputs*(rest-outputs)))
	for at := outputs; at < rest; at++ {
		input := (at - outputs) / len(shifts)
		var deviations, far, near float64
		for output := range outputs {
			weight := left.At(at, output) / left.At(at, at)
			variance := max(left.At(output, output)-weight*left.At(at, output), ridge)
			own := sums.At(input, output) - weight*sums.At(input, at)
			far, near = far+weight*weight/variance, near+own*own/variance
			deviations = max(deviations, math.Abs(weight)*math.Sqrt(left.At(at, at)*freedom/variance))
		}
		if deviations > clearest && far > near {
			late, clearest = &Late{input, shifts[(at-outputs)%len(shifts)]}, deviations
		}
	}
	return late
}

// withShifts returns all the pairs, each followed by every input from some steps before. A stretch's first is taken to have held until then.
func withShifts(layout regressor.Layout, stretches []linalg.Matrix, shifts []int) linalg.Matrix {
	first := layout.Width() + len(layout.States)
	all := linalg.New(Pairs(stretches), first+len(layout.Inputs)*len(shifts))
	free := all
	for _, pairs := range stretches {
		if pairs.Cols < first {
			pairs = regressor.WithTerms(pairs, layout.Tape())
		}
		free.Block(0, 0, pairs.Rows, first).Copy(pairs)
		for k := range pairs.Rows {
			row := free.Row(k)[first:]
			for input := range layout.Inputs {
				for j, shift := range shifts {
					row[input*len(shifts)+j] = pairs.Data[max(k-shift, 0)*pairs.Stride+layout.StateSize()+input]
				}
			}
		}
		free = free.RowRange(pairs.Rows, free.Rows)
	}
	return all
}

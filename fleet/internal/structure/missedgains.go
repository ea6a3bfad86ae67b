package structure

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// MissedGains returns a [Fit.MissedGains]. A fit's drift takes up the response of any slow lag that its structure lacks,
// which leaves white errors and a gain that is narrow and wrong. A free run still misses that response.
func MissedGains(p Plant, layout regressor.Layout, stretches []linalg.Matrix, hold int) (missed linalg.Matrix) {
	const size, rowsPerWeight, ridge = 0.001, 4, 1e-10
	if undelayed, _ := p.Undelayed(); len(layout.Inputs) == 0 || !(linalg.SpectralRadius(linalg.From(undelayed.A)) < 1) {
		return missed
	}
	outputs, inputs := len(layout.States), len(layout.Inputs)
	width := (inputs + 1) * HistoryWidth
	scatters, spare := make([]linalg.Matrix, outputs), -width
	for output := range scatters {
		scatters[output] = linalg.New(width+1, width+1)
	}
	for _, pairs := range stretches {
		errors := freeRunErrors(p, layout, pairs)
		count := errors.Rows - LatestValues
		if count < 2 {
			continue
		}
		table := linalg.New(count, width+1)
		for input := range inputs {
			history := HistoryOf(pairs.Col(layout.StateSize()+input), 0)
			table.ColRange(input*HistoryWidth, (input+1)*HistoryWidth).Copy(history.RowRange(pairs.Rows-count, pairs.Rows))
		}
		for output, scatter := range scatters {
			history := HistoryOf(errors.Col(output), 0)
			table.ColRange(width-HistoryWidth, width).Copy(history.RowRange(LatestValues-1, errors.Rows-1))
			table.ColRange(width, width+1).Copy(history.Block(LatestValues, 0, count, 1))
			scatter.Add(1, linalg.Gram(table.Centre()))
		}
		spare += count - 1
	}
	// Each output's errors are regressed on the inputs' histories, and on their own, which stands for any noise. A
	// history's weights add up to its steady effect.
	least := distuv.StudentsT{Sigma: 1, Nu: float64(max(spare, 1))}.Quantile(1 - size/2)
	for output := 0; output < outputs && spare >= rowsPerWeight*width; output++ {
		scatter := scatters[output]
		weights := linalg.Regress(scatter, 1, ridge).Data
		variance := (scatter.At(width, width) - floats.Dot(weights, scatter.Row(width)[:width])) * float64(max(hold, 1)) /
			float64(spare)
		block := scatter.Block(0, 0, width, width)
		inverse := linalg.FactorSemidefinite(linalg.Diagonal(block.Diag()).Scale(ridge).Add(1, block)).Inverse()
		leak := math.Abs(1 - floats.Sum(weights[width-HistoryWidth:]))
		for input := range inputs {
			first := input * HistoryWidth
			effect := math.Abs(floats.Sum(weights[first:][:HistoryWidth]))
			deviation := math.Sqrt(variance * floats.Sum(inverse.Block(first, first, HistoryWidth, HistoryWidth).Clone().Data))
			if reach := (effect + linalg.Confidence*deviation) / leak; effect > least*deviation && reach < math.MaxFloat64 {
				if missed.Rows == 0 {
					missed = linalg.New(outputs, inputs)
				}
				missed.Set(output, input, reach)
			}
		}
	}
	return missed
}

package fleet

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/regressor"
)

// Residuals describes one method's one-step errors, over the first 5,000 of each run.
// A model that has missed nothing leaves correlations within ±Band, but for one in twenty.
type Residuals struct {
	Method Method  `json:"method"`
	Band   float64 `json:"band"`
	// Auto[output][k] is the correlation of an output's error with its own k steps before, up to 20.
	Auto [][]float64 `json:"autocorrelation"`
	// Cross[output][driver][k] is the correlation of an output's error with one of the evaluation's Drivers, k steps
	// before.
	Cross [][][]float64 `json:"cross_correlation"`
}

const residualRows = 5000

// runErrors gathers a run's first one-step errors, each followed by the drivers that they are compared with.
type runErrors struct {
	drivers []string
	// first is the index in z of the first driver.
	first int
	rows  linalg.Matrix
}

func newRunErrors(layout regressor.Layout) runErrors {
	e := runErrors{drivers: layout.States}
	if !layout.Imitation {
		e.drivers, e.first = layout.Columns()[len(layout.States):], layout.StateSize()
	}
	e.rows = linalg.Shaped(0, len(layout.Outputs())+len(e.drivers), nil)
	return e
}

func (e *runErrors) driversIn(pair datasets.Pair) []float64 { return pair.Z[e.first:][:len(e.drivers)] }

// add takes a pair's prediction, which may be nil.
func (e *runErrors) add(pair datasets.Pair, predicted []float64) {
	if predicted == nil || e.rows.Rows == residualRows {
		return
	}
	e.rows.Rows, e.rows.Data = e.rows.Rows+1, append(append(e.rows.Data, pair.Y...), e.driversIn(pair)...)
	floats.Sub(e.rows.Row(e.rows.Rows - 1)[:len(predicted)], predicted)
}

// residualSums holds, for each number of steps, the products of standardised errors with earlier errors and drivers.
type residualSums struct {
	products []linalg.Matrix
	count    int
}

// add takes in a run's errors, and overwrites them.
func (s *residualSums) add(run runErrors) {
	rows, outputs := run.rows, run.rows.Cols-len(run.drivers)
	if rows.Rows < 2 || !rows.Finite() {
		return
	}
	scales := rows.Variances()
	for i, variance := range scales {
		scales[i] = 1 / math.Sqrt(variance)
		if variance < 1e-300 {
			scales[i] = 0
		}
	}
	rows.Centre().ScaleCols(scales)
	for steps := range moments.CorrelationSteps + 1 {
		if len(s.products) == steps {
			s.products = append(s.products, linalg.New(outputs, rows.Cols))
		}
		if steps < rows.Rows {
			s.products[steps].AddTMul(1, rows.Block(steps, 0, rows.Rows-steps, outputs), rows.RowRange(0, rows.Rows-steps))
		}
	}
	s.count += rows.Rows
}

func (s residualSums) residuals(method Method) Residuals {
	r, outputs := Residuals{Method: method, Band: linalg.Confidence / math.Sqrt(float64(s.count))}, s.products[0].Rows
	series := func(output, other int) (correlations []float64) {
		for _, product := range s.products {
			correlations = append(correlations, product.At(output, other)/float64(s.count))
		}
		return correlations
	}
	for output := range outputs {
		r.Auto, r.Cross = append(r.Auto, series(output, output)), append(r.Cross, [][]float64{})
		for driver := outputs; driver < s.products[0].Cols; driver++ {
			r.Cross[output] = append(r.Cross[output], series(output, driver))
		}
	}
	return r
}

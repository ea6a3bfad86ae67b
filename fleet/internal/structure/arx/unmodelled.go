package arx

import (
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
)

// Unmodelled is the dynamics that a model's lags leave out: the regression of the fleet's residuals on a longer
// history. Residuals can count as white and still hide enough to upset the loop of an unstable plant.
type Unmodelled struct {
	Lags int           `json:"lags"`
	M    linalg.Matrix `json:"M"`
}

// With returns the fit on the longer history, with the unmodelled dynamics put back so many times.
func (f Fit) With(unmodelled *Unmodelled, times float64) Fit {
	longer := Fit{Layout: f.Layout.WithLags(max(f.Layout.Lags, unmodelled.Lags)),
		M: unmodelled.M.Clone().Scale(times), Offset: f.Offset}
	for from, to := range f.Layout.PlacesIn(longer.Layout) {
		longer.M.ColRange(to, to+1).Add(1, f.M.ColRange(from, from+1))
	}
	return longer
}

// ActsLate reports whether most of a column's weight on each output lies past some lags.
func (f Fit) ActsLate(column, lags int) bool {
	for output := range f.M.Rows {
		if squares := f.SquaresByLag(output, column); floats.Sum(squares[lags:]) <= floats.Sum(squares[:lags]) {
			return false
		}
	}
	return true
}

// SquaresByLag returns the squares of a column's weights on an output, by lag.
func (f Fit) SquaresByLag(output, column int) []float64 {
	squares := make([]float64, f.Layout.Lags)
	for i, entry := range f.Layout.Entries() {
		if entry.Column == column {
			squares[entry.Lag] = f.M.At(output, i) * f.M.At(output, i)
		}
	}
	return squares
}

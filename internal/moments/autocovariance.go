package moments

import (
	"math"

	"github.com/kindred/kindred/internal/linalg"
)

// CorrelationSteps is how far apart residuals are compared.
const CorrelationSteps = 20

// Correlation is the largest of several sample correlations.
type Correlation struct {
	Size float64
	// Count is how many residuals the correlation rests on, and Tried how many correlations it is the largest of.
	Count, Tried int
}

// SamplingError is the size that the correlation passes by chance once in a thousand.
func (c Correlation) SamplingError() float64 {
	const odds = 1000
	return math.Sqrt(2 * math.Log(odds*float64(c.Tried)) / float64(max(c.Count, 1)))
}

// Autocovariance sums the products of whitened residuals that are 1, 2, … steps apart.
type Autocovariance struct {
	Products []linalg.Matrix
	Count    int
}

// Whitener maps residuals to unit covariance, each staying as near its own channel as it can.
// A residual at the level of rounding beside its output's variance maps to nearly zero.
func Whitener(noise linalg.Matrix, outputVariances []float64) linalg.Matrix {
	const rounding = 1e-10
	correlation, scales := linalg.Correlation(noise.Clone().Add(rounding, linalg.Diagonal(outputVariances)))
	inverseRoot := func(v float64) float64 { return 1 / math.Sqrt(max(v, rounding)) }
	return linalg.MapEigenvalues(correlation, inverseRoot).ScaleRows(linalg.Reciprocals(scales))
}

// AutocovarianceOf takes stretches of residuals, a row per step.
func AutocovarianceOf(stretches []linalg.Matrix, whitener linalg.Matrix) (a Autocovariance) {
	for range CorrelationSteps {
		a.Products = append(a.Products, linalg.New(whitener.Cols, whitener.Cols))
	}
	room := linalg.TakeRoom()
	defer room.Release()
	// Six digits are far more than a correlation's sampling error leaves.
	precision := linalg.Precision(linalg.Single.Pays(whitener.Cols))
	for _, residuals := range stretches {
		white := room.Mul(residuals, whitener)
		for apart := 1; apart <= min(CorrelationSteps, white.Rows); apart++ {
			precision.AddTMul(a.Products[apart-1], 1, white.RowRange(apart, white.Rows), white.RowRange(0, white.Rows-apart))
		}
		a.Count += white.Rows
	}
	return a
}

// Merge takes in the sums of other residuals, whose matrices it may keep.
func (a *Autocovariance) Merge(other Autocovariance) {
	a.Count += other.Count
	if a.Products == nil {
		a.Products = other.Products
		return
	}
	for i, product := range other.Products {
		a.Products[i].Add(1, product)
	}
}

// Largest returns the largest autocorrelation, or zero if there were no residuals.
func (a Autocovariance) Largest() Correlation {
	if a.Count == 0 {
		return Correlation{}
	}
	largest := Correlation{Count: a.Count, Tried: CorrelationSteps * len(a.Products[0].Data)}
	for _, product := range a.Products {
		largest.Size = max(largest.Size, product.MaxAbs()/float64(a.Count))
	}
	return largest
}

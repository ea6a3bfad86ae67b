package choose

import (
	"math"
	"testing"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestAnIntervalReachesAPlantsOwnFitOnlyWhereItsRowsPreferThat(t *testing.T) {
	at := func(delay, cost float64) pem.Estimate {
		return pem.Estimate{
			Theta: []float64{1, delay}, Normal: structure.Normal{Cost: cost, Inflation: 1}, Discount: 1,
			Covariance: linalg.Identity(2).Scale(1e-6), Noise: linalg.Identity(1),
		}
	}
	// With two parameters, a test at 5% takes a fall of 3 in the cost.
	for fall, reach := range map[float64]float64{2: 0, 4: 17} {
		covariance := allowingFor(at(1, fall), at(18, 0)).Covariance
		mattest.Within(t, "the dead time's margin", traits.Confidence*math.Sqrt(covariance.At(1, 1)), reach, 0.01)
		mattest.Within(t, "the gain's variance", covariance.At(0, 0), 1e-6, 1e-12)
	}
}

package datasets

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/names"
)

// SensorCovariance turns standard deviations, by the name or glob of a state, into
// a diagonal covariance over all the states. It is nil if none are given.
func (c Columns) SensorCovariance(deviations map[string]float64) (*mat.SymDense, error) {
	byState, err := names.Assign(c.States, deviations)
	if err != nil || len(byState) == 0 {
		return nil, fault.Wrap(ErrColumn, "[Settings.SensorNoise]", err)
	}
	covariance := linalg.New(len(c.States), len(c.States))
	for _, i := range slices.Sorted(maps.Keys(byState)) {
		if deviation := byState[i]; !(deviation >= 0 && deviation <= largestValue) {
			return nil, fault.Of(ErrSetting, "[Settings.SensorNoise]: %g is no standard deviation for %q",
				deviation, c.States[i])
		}
		covariance.Set(i, i, byState[i]*byState[i])
	}
	return covariance.Sym(), nil
}

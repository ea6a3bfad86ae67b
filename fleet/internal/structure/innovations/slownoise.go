package innovations

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
)

// TowardSlowNoise returns the change in θ, of one standard error, that most adds to the noise which is as slow as a log
// of so many rows. It moves only L and the drift, and is not finite if they have no such effect.
func (f *Form) TowardSlowNoise(theta []float64, posterior linalg.Matrix, rows int) []float64 {
	const step = 1e-6
	var slope []float64
	noise, here := f.noisePlaces(), f.System(theta).slowNoise(rows)
	for _, j := range noise {
		there := slices.Clone(theta)
		there[j] += step
		slope = append(slope, (f.System(there).slowNoise(rows)-here)/step)
	}
	change, direction := make([]float64, len(theta)), posterior.Pick(noise, noise).MulVec(slope)
	for i, j := range noise {
		change[j] = direction[i] / math.Sqrt(floats.Dot(slope, direction))
	}
	return change
}

// WithSlowerNoise moves the L and the drift of θ toward a fleet's, until it has about as much slow noise as that.
func (f *Form) WithSlowerNoise(theta, other []float64, rows int) []float64 {
	mixed := slices.Clone(theta)
	for _, j := range f.noisePlaces() {
		mixed[j] = other[j]
	}
	// The same drift makes far more slow noise once it passes through the lags.
	own, least := f.System(theta).slowNoise(rows), cmp.Or(f.fleets, f).System(mixed).slowNoise(rows)
	if !f.Admits(mixed) || !(least > own) {
		return theta
	}
	share := (least - own) / (max(f.System(mixed).slowNoise(rows), least) - own)
	floats.Sub(mixed, theta)
	return floats.AddScaledTo(mixed, theta, share, mixed)
}

// noisePlaces returns the indices in θ of L and the drift.
func (f *Form) noisePlaces() []int {
	shared := f.Map.Facts().Shared[0]
	return slices.DeleteFunc(linalg.Indices(len(f.Centre)), func(place int) bool { return slices.Contains(shared, place) })
}

// slowNoise is the logarithm of the gain from e to y, for a change that takes so many rows.
func (s *System) slowNoise(rows int) float64 {
	transition, gain, observed := s.WithDrift()
	// That gain is det(zI − A + LC) over det(zI − A).
	shifted := transition.Scale(-1).AddDiagonal(1 + 1/float64(rows))
	filtered, _ := mat.LogDet(shifted.Clone().AddMul(1, gain, observed).Dense())
	open, _ := mat.LogDet(shifted.Dense())
	return filtered - open
}

package innovations

import "math"

// Axis maps an entry of θ to the value Base + Scale·θ.
// With a Knee, Scale·θ adds to asinh(value/Knee): a logarithm that is linear under the knee, and so can pass zero.
type Axis struct {
	Base  float64 `json:"base"`
	Scale float64 `json:"scale"`
	Knee  float64 `json:"knee,omitzero"`
}

// DelayAxis is for a dead time about a guess, in samples. It is logarithmic past a few samples, since a fleet's dead
// times differ by ratios. On a linear one the prior would hold a late plant near the fleet's mean.
func DelayAxis(guess float64) Axis {
	// Where the rows do not hold it, its standard deviation is the knee plus a share of the guess.
	const knee, share = 3, 0.3
	return Axis{Base: guess, Scale: (knee + share*guess) / math.Hypot(knee, guess), Knee: knee}
}

// At returns the value at a θ.
func (a Axis) At(theta float64) float64 {
	if a.Knee == 0 {
		return a.Base + a.Scale*theta
	}
	return a.Knee * math.Sinh(math.Asinh(a.Base/a.Knee)+a.Scale*theta)
}

// Slope is the derivative of At.
func (a Axis) Slope(theta float64) float64 {
	if a.Knee == 0 {
		return a.Scale
	}
	return a.Scale * math.Hypot(a.Knee, a.At(theta))
}

// ThetaAt is the inverse of At.
func (a Axis) ThetaAt(value float64) float64 {
	if a.Knee == 0 {
		return (value - a.Base) / a.Scale
	}
	return (math.Asinh(value/a.Knee) - math.Asinh(a.Base/a.Knee)) / a.Scale
}

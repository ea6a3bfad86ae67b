package control

import (
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// mixingRisk is the δ of the DFW paper's assumption 3.1.
const mixingRisk = 0.05

// MixingTime says how far apart the states in a log are as good as independent.
type MixingTime struct {
	// Steps is the least k for which the bound on β(k) is at most 0.05 over the number of samples.
	Steps int `json:"steps"`
	// EffectiveSamples is the number of samples over Steps. It is what the theory can
	// guarantee, and a fit usually does better.
	EffectiveSamples float64 `json:"effective_samples"`
}

func mixingTarget(samples int) float64 { return mixingRisk / float64(max(samples, 1)) }

func mixingTime(samples int, steps float64) MixingTime {
	steps = min(max(steps, 1), math.MaxInt>>1)
	return MixingTime{int(steps), float64(max(samples, 0)) / steps}
}

// GeometricMixing is the bound β(k) ≤ Gamma·Muᵏ of the DFW paper's lemmas B.1 and B.2, where
// β(k) is the mean total variation between the law of x[k] given x[0] and its stationary law.
type GeometricMixing struct{ Gamma, Mu float64 }

// GeometricMixing bounds how fast a stable system under Gaussian noise forgets its state.
// For a closed loop, call it on the result of [StateFeedback]. It works in coordinates that
// whiten the noise, without which the bound depends on units and can be false; so noise
// must drive every direction of the state, or else the error is [ErrUndefined].
func (s System) GeometricMixing(noise Noise) (GeometricMixing, error) {
	a, drive, err := s.drivenBy(noise)
	if err != nil {
		return GeometricMixing{}, err
	}
	radius, err := stableRadius("A", a)
	if err != nil {
		return GeometricMixing{}, err
	}
	whiten, colour := linalg.Whitening(drive)
	if whiten.Rows < a.Rows {
		return GeometricMixing{},
			fmt.Errorf("%w: the geometric bound needs noise in every direction of the state; Pinsker's does not",
				ErrUndefined)
	}
	covariance, err := clock{}.stationary("A", a, drive)
	if err != nil {
		return GeometricMixing{}, err
	}
	// A μ nearer the radius decays faster, and pays for it in Γ′.
	mu := radius + (1-radius)/10
	peak := peakOfPowers(linalg.Mul(whiten, linalg.Mul(a, colour)).Scale(1 / mu))
	gamma := peak / 2 * math.Sqrt(linalg.Congruence(whiten.T(), covariance).Trace()+float64(a.Rows)/(1-mu*mu))
	if !(gamma <= math.MaxFloat64) {
		return GeometricMixing{}, overflow("the geometric bound")
	}
	return GeometricMixing{gamma, mu}, nil
}

// peakOfPowers bounds ‖aᵏ‖ over all k, exactly if it falls to 1 within a stride. Beyond
// that it multiplies the peak within a stride by the peak over whole strides.
func peakOfPowers(a linalg.Matrix) float64 {
	const stride, levels = 64, 10
	bound := 1.0
	for range levels {
		power, peak := linalg.Identity(a.Rows), 1.0
		for range stride {
			power = linalg.Mul(power, a)
			norm := linalg.SingularValues(power)[0]
			if norm <= 1 {
				return bound * peak
			}
			peak = max(peak, norm)
		}
		a, bound = power, bound*peak
	}
	return math.Inf(1)
}

// Beta returns the bound on β(k), which is at most 1.
func (m GeometricMixing) Beta(k int) float64 { return min(1, m.Gamma*math.Pow(m.Mu, float64(k))) }

// Time returns the paper's τ for a log of so many samples.
func (m GeometricMixing) Time(samples int) MixingTime {
	return mixingTime(samples, math.Ceil(math.Log(mixingTarget(samples)/m.Gamma)/math.Log(m.Mu)))
}

// PinskerMixing is the bound β(k) ≤ √(I/2), where I is the mutual information of x[0]
// and x[k]. It is free of units, and usually tighter than [GeometricMixing].
// The zero value is that of a state that no noise moves.
type PinskerMixing struct {
	// whiten·aᵏ·colour is the correlation of x[k] with x[0].
	a, whiten, colour linalg.Matrix
}

// PinskerMixing bounds how fast a stable system under Gaussian noise forgets its state.
// For a closed loop, call it on the result of [StateFeedback].
func (s System) PinskerMixing(noise Noise) (PinskerMixing, error) {
	a, drive, err := s.drivenBy(noise)
	if err != nil {
		return PinskerMixing{}, err
	}
	covariance, err := clock{}.stationary("A", a, drive)
	if err != nil {
		return PinskerMixing{}, err
	}
	whiten, colour := linalg.Whitening(covariance)
	return PinskerMixing{a, whiten, colour}, nil
}

// Beta returns the bound on β(k), which is at most 1.
func (m PinskerMixing) Beta(k int) float64 {
	moved := m.colour
	for power := m.a; k > 0; k, power = k/2, linalg.Mul(power, power) {
		if k%2 == 1 {
			moved = linalg.Mul(power, moved)
		}
	}
	return pinsker(linalg.Mul(m.whiten, moved))
}

func pinsker(correlation linalg.Matrix) float64 {
	information := 0.0
	for _, s := range linalg.SingularValues(correlation) {
		information -= math.Log1p(-min(s*s, 1)) / 2
	}
	return min(1, math.Sqrt(information/2))
}

// Time returns the mixing time for a log of so many samples.
func (m PinskerMixing) Time(samples int) MixingTime {
	target := mixingTarget(samples)
	mixed := func(moved linalg.Matrix) bool {
		correlation := linalg.Mul(m.whiten, moved)
		// Half the norm is under the bound, and spares most of the singular values.
		return correlation.Norm()/2 <= target && pinsker(correlation) <= target
	}
	var squares []linalg.Matrix
	for power := m.a; len(squares) < 60 && !mixed(linalg.Mul(power, m.colour)); power = linalg.Mul(power, power) {
		squares = append(squares, power)
	}
	// The bound never rises, so build the last k above the target bit by bit.
	steps, moved := 0.0, m.colour
	for bit, power := range slices.Backward(squares) {
		if further := linalg.Mul(power, moved); !mixed(further) {
			steps, moved = steps+math.Ldexp(1, bit), further
		}
	}
	return mixingTime(samples, steps+1)
}

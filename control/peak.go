package control

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
)

// HInfNorm returns max σ(G(exp(iω·Dt))), the largest gain of a stable system, and a frequency ω at which it is reached.
//
// The frequencies at which the gain crosses a level are eigenvalues of a Hamiltonian matrix (Bruinsma and Steinbuch,
// 1990). The level is raised until the gain between them passes it nowhere, by 1e-10 of itself, so no peak is missed
// however narrow.
func (s System) HInfNorm() (norm, frequency float64, _ error) {
	p, err := withInputs(s, system.peak)
	return p.gain, p.frequency, err
}

// HInfNorm returns max σ(G(iω)), as [System.HInfNorm] does.
// The frequency is +Inf if the gain only nears its largest there.
func (c Continuous) HInfNorm() (norm, frequency float64, _ error) {
	p, err := withInputs(c, system.peak)
	return p.gain, p.frequency, err
}

type peak struct{ gain, frequency float64 }

// peakSearch keeps the largest gain that it has seen.
type peakSearch struct {
	*transfer
	gain, angle float64
}

func (p *peakSearch) try(angle float64) float64 {
	gain := singularValues(p.response(p.at(angle)))[0]
	if gain > p.gain*(1+rankRoundings*linalg.Epsilon) {
		p.gain, p.angle = gain, angle
	}
	return gain
}

// climb tries some angles and the middles between them, and then narrows in on the best by golden sections.
func (p *peakSearch) climb(angles []float64) {
	const sections = 60
	slices.Sort(angles)
	angles = slices.Compact(angles)
	before := p.gain
	for i, angle := range angles {
		if p.try(angle); i > 0 {
			p.try((angles[i-1] + angle) / 2)
			p.try(math.Sqrt(angles[i-1] * angle))
		}
	}
	if p.gain == before {
		return
	}
	at, found := slices.BinarySearch(angles, p.angle)
	low, high := angles[max(at-1, 0)], angles[at]
	if found {
		high = angles[min(at+1, len(angles)-1)]
	}
	for range sections {
		best, far := p.angle, low
		if high-best > best-low {
			far = high
		}
		next := best + (2-math.Phi)*(far-best)
		if p.try(next); p.angle == next {
			next = best
		}
		if next < p.angle {
			low = next
		} else {
			high = next
		}
	}
}

func (s system) peak() (peak, error) {
	const tolerance, mostLevels = 1e-10, 50
	t, err := s.transfer()
	if err != nil {
		return peak{}, err
	}
	if err := s.checkDecay("A", t.poles); err != nil {
		return peak{}, err
	}
	// In this twin the frequency tan(angle/2) has the gain of an angle.
	twin := s.clone()
	if s.isContinuous() {
		twin.a.Scale(1 / t.rate)
		twin.b.Scale(1 / t.rate)
	} else if twin, err = s.inverseBilinear(1); err != nil {
		return peak{}, fmt.Errorf("%w: rounding could put a pole at −1", ErrUnstable)
	}
	search := peakSearch{transfer: t}
	search.climb(append(anglesOf(linalg.Eigenvalues(twin.a)), 1))
	for range mostLevels {
		level := search.gain * (1 + tolerance)
		if !(level <= math.MaxFloat64) {
			return peak{}, overflow("the norm")
		}
		if level > 0 && s.states() > 0 {
			crossings := twin.crossings(level)
			if slices.ContainsFunc(crossings, cmplx.IsNaN) {
				break
			}
			search.climb(anglesOf(crossings))
		}
		if search.gain <= level {
			return peak{search.gain, t.frequency(search.angle)}, nil
		}
	}
	return peak{}, fmt.Errorf("%w: no level could be shown to lie above the gain", ErrIllConditioned)
}

// anglesOf takes every mode's angle, since rounding moves a crossing off the imaginary axis, and an angle too many does
// no harm.
func anglesOf(modes []complex128) []float64 {
	angles := []float64{0, math.Pi}
	for _, mode := range modes {
		if imag(mode) >= 0 {
			angles = append(angles, 2*math.Atan(imag(mode)), 2*math.Atan(cmplx.Abs(mode)))
		}
	}
	return angles
}

// crossings returns the zeros of level²·I − G(−s)ᵀG(s), for a level above the gain of D.
func (s system) crossings(level float64) []complex128 {
	s = s.clone()
	s.c.Scale(1 / level)
	s.d.Scale(1 / level)
	even := linalg.PowerOfTwo(math.Sqrt(s.c.MaxAbs() / s.b.MaxAbs()))
	s.b.Scale(even)
	s.c.Scale(1 / even)
	n := s.states()
	hamiltonian := linalg.BlockDiagonal(s.a, s.a.T().Scale(-1))
	reached := linalg.Stacked(s.b, linalg.TMul(s.c, s.d).Scale(-1))
	hamiltonian.Block(n, 0, n, n).AddTMul(-1, s.c, s.c)
	u, ok := linalg.Solve(linalg.Gram(s.d).Scale(-1).AddDiagonal(1), linalg.Beside(linalg.TMul(s.d, s.c), s.b.T()))
	if !ok {
		return []complex128{cmplx.NaN()}
	}
	return linalg.Eigenvalues(hamiltonian.AddMul(1, reached, u))
}

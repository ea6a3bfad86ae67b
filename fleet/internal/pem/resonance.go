package pem

import (
	"math"
	"math/cmplx"

	"github.com/kindred/kindred/fleet/internal/structure"
)

// mode is a lightly damped response of the errors to one input's changes: Re(weight·poleᵏ), k rows after a change of 1.
type mode struct {
	pole, weight complex128
	// explained is what the mode takes off the errors' sum of squares.
	explained float64
}

// changeSeries holds one output's errors and one input's changes.
type changeSeries struct {
	// changes has the input's change at each pair of each stretch. The errors are the residuals', one stretch after
	// another.
	changes   [][]float64
	residuals []structure.Residuals
	errors    []float64
	// responses is scratch space, with an entry per error.
	responses []complex128
}

// respond returns, for each error, the sum of poleᵏ times the change k rows before. The next call overwrites them.
func (s changeSeries) respond(pole complex128) []complex128 {
	at := 0
	for i, changes := range s.changes {
		response, first := 0i, s.residuals[i].From
		for k, change := range changes {
			if response = pole*response + complex(change+structure.Faint, 0); k >= first {
				s.responses[at], at = response, at+1
			}
		}
	}
	return s.responses
}

// at returns the best mode with some natural frequency, in radians a sample, and damping.
func (s changeSeries) at(angle, damping float64) mode {
	const ridge = 1e-9
	m := mode{pole: cmplx.Rect(math.Exp(-damping*angle), angle)}
	var cc, ss, cs, ce, se float64
	for k, response := range s.respond(m.pole) {
		cos, sin, e := real(response), imag(response), s.errors[k]
		cc, ss, cs, ce, se = cc+cos*cos, ss+sin*sin, cs+cos*sin, ce+cos*e, se+sin*e
	}
	if determinant := cc*ss*(1+ridge) - cs*cs; determinant > 0 {
		a, b := (ss*ce-cs*se)/determinant, (cc*se-cs*ce)/determinant
		m.weight, m.explained = complex(a, -b), a*ce+b*se
	}
	return m
}

// takeResonance returns the weights of the mode that explains most, and takes it out of the errors. It returns nil
// unless a test of some size finds one. A free regression would spend a weight on each row for which the plant rings,
// and so cannot find that in a short log.
func (s changeSeries) takeResonance(size float64) []float64 {
	// A mode must swing fewestSwings times in the rows. One that is damped more is short enough for a free regression.
	const fewestSwings, fastest, leastDamping, mostDamping, longest = 4, 2.5, 0.02, 0.2, 1000
	var best mode
	var angle, damping float64
	tried := 0
	try := func(ownAngle, ownDamping float64) {
		if m := s.at(ownAngle, ownDamping); m.explained > best.explained {
			best, angle, damping = m, ownAngle, ownDamping
		}
		tried++
	}
	for _, own := range []float64{2 * leastDamping, mostDamping / 2} {
		for at := fastest; at > fewestSwings*2*math.Pi/float64(len(s.errors)); at /= 1 + 1.5*own {
			try(at, own)
		}
	}
	for step := 1.0; step > 0.2 && best.explained > 0; step /= 2 {
		for _, way := range []float64{-step, step} {
			try(angle*(1+way*damping/2), damping)
			try(angle, min(max(damping*math.Exp(way/2), leastDamping), mostDamping))
		}
	}
	if !(s.chanceOf(best) < size/float64(tried)) || s.ripple(angle, damping*angle) > best.explained {
		return nil
	}
	for k, response := range s.respond(best.pole) {
		s.errors[k] -= real(best.weight * response)
	}
	weights := make([]float64, min(int(4/(damping*angle)), longest))
	for k, own := 0, best.weight; k < len(weights); k, own = k+1, own*best.pole {
		weights[k] = real(own)
	}
	return weights
}

// ripple returns the most that a steady swing near some angle explains, with a size and phase for each stretch.
// A wheel that is out of round gives one, which owes nothing to the changes and closes no loop.
func (s changeSeries) ripple(angle, width float64) (most float64) {
	const steps = 8
	for i := -steps; i <= steps; i++ {
		turn, rest, explained := cmplx.Rect(1, angle+width*float64(i)/steps), s.errors, 0.0
		for _, own := range s.residuals {
			var sum complex128
			for _, e := range rest[:own.Errors.Rows] {
				sum = turn*sum + complex(e, 0)
			}
			rest, explained = rest[own.Errors.Rows:], explained+2*math.Pow(cmplx.Abs(sum), 2)/float64(max(own.Errors.Rows, 1))
		}
		most = max(most, explained)
	}
	return most
}

// chanceOf is the probability that noise explains as much as a mode does. It is an F test on the rows that the mode
// spans, each with its own variance, since a burst of noise after a step would pass a test for steady noise.
func (s changeSeries) chanceOf(m mode) float64 {
	const parameters = 4
	variance, fourths := 0.0, 0.0
	for k, response := range s.respond(m.pole) {
		fitted := real(m.weight * response)
		left := s.errors[k] - fitted
		variance, fourths = variance+fitted*fitted*left*left, fourths+fitted*fitted*fitted*fitted
	}
	square := m.explained * m.explained
	rows := square / fourths
	return math.Pow(1+square/variance/rows, -max(rows-parameters, 0)/2)
}

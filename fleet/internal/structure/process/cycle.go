package process

import (
	"math"
	"math/bits"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// cycleIn returns the angle, in radians a sample, of a steady swing in some errors, or 0. It must explain clearly
// more than any resonance that the drives excite, since a loop that took one for noise could be unstable.
func cycleIn(errors []float64, drives linalg.Matrix) float64 {
	// A resonance that rings from before the log must be seen to fade, by so many time constants.
	const fading, size = 3, 0.001
	angle := lineIn(errors)
	if angle == 0 {
		return 0
	}
	best := func(damping float64, hasStart bool, drives linalg.Matrix) (most float64) {
		reach := max(math.Pi/float64(len(errors)), 2*damping*angle)
		for _, own := range floats.Span(make([]float64, 17), angle-reach, angle+reach) {
			most = max(most, explained(errors, cmplx.Rect(math.Exp(-damping*own), own), hasStart, drives))
		}
		return most
	}
	steady := best(0, true, drives.ColRange(0, 0))
	chance := -2 * math.Log(size) * (floats.Dot(errors, errors) - steady) / float64(len(errors))
	for _, damping := range []float64{0, 0.005, 0.02, 0.05, 0.15} {
		if best(damping, damping*angle*float64(len(errors)) > fading, drives) > steady-chance {
			return 0
		}
	}
	return angle
}

// explained returns the errors' sum of squares along a pole's responses to each drive's changes, and to any start.
func explained(errors []float64, pole complex128, hasStart bool, drives linalg.Matrix) float64 {
	responses := linalg.New(2*drives.Cols+2, len(errors))
	for j := range drives.Cols + 1 {
		state := 0i
		if j == drives.Cols && hasStart {
			state = 1
		}
		for k := range errors {
			if state = pole*state + structure.Faint; j < drives.Cols && k > 0 {
				state += complex(drives.At(k, j)-drives.At(k-1, j), 0)
			}
			responses.Row(2 * j)[k], responses.Row(2*j + 1)[k] = real(state), imag(state)
		}
	}
	factor := linalg.FactorSemidefinite(linalg.Outer(responses).AddDiagonal(structure.LeastVariance))
	along := factor.Whiten(linalg.Shaped(responses.Rows, 1, responses.MulVec(errors)))
	return linalg.Dot(along, along)
}

// lineIn returns the angle of the line that stands out most in the errors' spectrum, or 0 if noise could give it.
func lineIn(errors []float64) (angle float64) {
	// A swing that is not seen fewestTurns times is a drift.
	const fewestTurns, neighbours, size = 2, 16, 0.05
	padded := make([]float64, 2<<bits.Len(uint(len(errors))))
	copy(padded, errors)
	var powers []float64
	for _, c := range fourier.NewFFT(len(padded)).Coefficients(nil, padded) {
		powers = append(powers, real(c*cmplx.Conj(c)))
	}
	perTurn, most := len(padded)/len(errors), 0.0
	for k, reach := fewestTurns*perTurn, neighbours*perTurn; k+1 < len(powers); k++ {
		near := powers[max(k-reach, 0):min(k+reach, len(powers))]
		if powers[k] < max(powers[k-1], powers[k+1]) || powers[k] < floats.Max(near) {
			continue
		}
		// Noise gives each power an exponential distribution. Each octave has a like share of the test's size.
		share := float64(perTurn) / float64(k) / math.Log(float64(len(errors)))
		if excess := powers[k]*math.Ln2/linalg.Median(slices.Clone(near)) + math.Log(size*share); excess > most {
			most, angle = excess, 2*math.Pi*float64(k)/float64(len(padded))
		}
	}
	return angle
}

// errors returns what a fit leaves of a run's y, with the drift filtered out.
func (q grid) errors(run gridRun, paths []path, fit gridFit, zero []float64) []float64 {
	room := linalg.TakeRoom()
	defer room.Release()
	errors, series := slices.Clone(run.y), run.responses(room, paths, zero)
	for term, response := range series {
		delay := min(int(q.Delays[term*len(paths)/len(series)]), len(errors))
		floats.AddScaled(errors[delay:], -fit.Gains[term], withoutDrift(response)[:len(errors)-delay])
	}
	return errors
}

// withCycle adds a steady swing to the noise.
func (d draft) withCycle(angle float64) draft {
	const firstTracking = 0.02
	d = d.clone()
	d.Cycle, d.values[key{LogAngle, 0}] = true, math.Log(angle)
	d.values[key{LogCycleTracking, 0}] = math.Log(firstTracking)
	return d
}

package structure

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/mat"
)

// Mix defines channels of a plant G. Channel i is Outputs[i]·G·Inputs[i].
type Mix struct{ Outputs, Inputs [][]complex128 }

// FromInput returns, for each of so many angles, the channels from one input to each output.
func FromInput(input, inputs, outputs, angles int) []Mix {
	var m Mix
	for output := range outputs {
		m.Outputs, m.Inputs = append(m.Outputs, make([]complex128, outputs)), append(m.Inputs, make([]complex128, inputs))
		m.Outputs[output][output], m.Inputs[output][input] = 1, 1
	}
	return slices.Repeat([]Mix{m}, angles)
}

// Of returns one channel of a response.
func (m Mix) Of(g *mat.CDense, channel int) (sum complex128) {
	for output, weight := range m.Outputs[channel] {
		for input := 0; weight != 0 && input < len(m.Inputs[channel]); input++ {
			sum += weight * g.At(output, input) * m.Inputs[channel][input]
		}
	}
	return sum
}

// Dot is the product of two vectors, with neither conjugated.
func Dot(a, b []complex128) complex128 {
	return cmplxs.Sum(cmplxs.MulTo(make([]complex128, len(a)), a, b))
}

// Response is a frequency response, with an entry per angle.
type Response []Gain

// Gain is a complex gain with the moments of its error Δ, to first order. Variance is the mean of |Δ|². Skew is the
// mean of Δ², which says along which line the error mostly lies.
type Gain struct {
	Value    complex128
	Variance float64
	Skew     complex128
}

// NewResponses returns a blank response for each channel.
func NewResponses(mixes []Mix) []Response {
	all := make([]Response, len(mixes[0].Outputs))
	for i := range all {
		all[i] = make(Response, len(mixes))
	}
	return all
}

// Add takes in an error of one standard deviation, which is independent of the rest.
func (g *Gain) Add(change complex128) {
	g.Variance += real(change)*real(change) + imag(change)*imag(change)
	g.Skew += change * change
}

// AddRound takes in an error of some RMS size, and of any phase.
func (g *Gain) AddRound(size float64) { g.Variance += size * size }

// Times returns the gain and its error, multiplied by a factor.
func (g Gain) Times(factor complex128) Gain {
	return Gain{g.Value * factor, g.Variance * real(factor*cmplx.Conj(factor)), g.Skew * factor * factor}
}

// Along returns the standard deviation of the gain's real part.
func (g Gain) Along() float64 { return math.Sqrt(max(g.Variance+real(g.Skew), 0) / 2) }

// Axes returns the major and minor axes of the error's ellipse, at one standard deviation.
func (g Gain) Axes() (long, short complex128) {
	size, direction := cmplx.Abs(g.Skew), cmplx.Rect(1, cmplx.Phase(g.Skew)/2)
	return direction * complex(math.Sqrt((g.Variance+size)/2), 0),
		direction * complex(0, math.Sqrt(max(g.Variance-size, 0)/2))
}

package arx

import (
	"iter"
	"math"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
)

// Plant is a fit as a [structure.Plant].
type Plant struct {
	Fit
	// Unmodelled is nil if the fleet's residuals showed none.
	Unmodelled *Unmodelled
}

// Regression returns a plant's fit if the plant is a regression, whose residuals can be checked from moments.
func Regression(p structure.Plant) (Fit, bool) {
	own, is := p.(Plant)
	return own.Fit, is
}

func (p Plant) Tangent(point, spreads []float64) (structure.Plant, bool) {
	if !p.Layout.HasTerms() {
		return nil, false
	}
	tangent, jumps := p.Fit.Tangent(p.Layout.Steady().MulVec(point), spreads)
	return Plant{tangent, p.Unmodelled}, jumps
}

// Balance implements [structure.Plant], for a fit with no terms.
func (f Fit) Balance() (linalg.Matrix, []float64) {
	return linalg.Mul(f.M, f.Layout.Steady()).AddDiagonal(-1), f.Offset
}

// Forecast implements [structure.Plant], and needs no posterior.
func (f Fit) Forecast(horizon, warmUp int) structure.Forecast {
	run := predictor.NewRun(f.Predictor(), horizon, warmUp)
	return func(pair datasets.Pair) []float64 { return run.Next(pair.Z, pair.Follows) }
}

func (p Plant) Draws(count int) iter.Seq[structure.Plant] {
	return func(yield func(structure.Plant) bool) {
		for drawn := range p.Fit.Draws(count) {
			if !yield(Plant{Fit: drawn}) {
				return
			}
		}
	}
}

func (Plant) Integrates(pole complex128, within float64) bool {
	return traits.IsUnitRoot(pole, within, 0)
}

func (Plant) Parameters() []structure.Parameter { return nil }

// RelativeModelError is 0, since what a regression misses is in its Unmodelled.
func (Plant) RelativeModelError() float64 { return 0 }

// Observers returns one empty gain, since a regression has no hidden state.
func (p Plant) Observers(_, _ []float64) []linalg.Matrix {
	return []linalg.Matrix{linalg.New(0, p.M.Rows)}
}

func (p Plant) Response(angles []float64, mixes []structure.Mix) ([]structure.Response, error) {
	const draws = 64
	s, n := p.StateSpace(), p.M.Rows
	states, err := control.System{A: s.A.Dense(), B: s.B.Dense()}.FrequencyResponse(angles)
	if err != nil {
		return nil, err
	}
	passed, err := control.System{A: s.A.Dense(), B: s.C.T().Dense(), C: s.C.Dense()}.FrequencyResponse(angles)
	if err != nil {
		return nil, err
	}
	var changes []linalg.Matrix
	for drawn := range p.Fit.Draws(draws) {
		changes = append(changes, drawn.M.Add(-1, p.M).Scale(1/math.Sqrt(draws)))
	}
	all := structure.NewResponses(mixes)
	for channel, response := range all {
		// z has the real parts of the regressors at each angle, and then the imaginary ones. An error in the next state
		// reaches the channel through its weights.
		z, weights := linalg.New(2*len(angles), p.M.Cols), make([][]complex128, len(angles))
		for k, mix := range mixes {
			own, raw := make([]complex128, s.A.Rows), states[k].RawCMatrix()
			for i := range own {
				own[i] = structure.Dot(raw.Data[i*raw.Stride:][:raw.Cols], mix.Inputs[channel])
			}
			for i, v := range append(own, mix.Inputs[channel]...) {
				z.Set(k, i, real(v))
				z.Set(len(angles)+k, i, imag(v))
			}
			response[k].Value, weights[k] = structure.Dot(mix.Outputs[channel], own[:n]), make([]complex128, n)
			for output, weight := range mix.Outputs[channel] {
				cmplxs.AddScaled(weights[k], weight, passed[k].RawCMatrix().Data[output*n:][:n])
			}
		}
		for _, change := range changes {
			errors := linalg.MulT(z, change)
			for k := range angles {
				var sum complex128
				for i, weight := range weights[k] {
					sum += weight * complex(errors.At(k, i), errors.At(len(angles)+k, i))
				}
				response[k].Add(sum)
			}
		}
	}
	return all, nil
}

func (p Plant) WithLessNoise(factor float64) structure.Plant {
	p.Posterior, p.Joint = p.Posterior.Clone().Scale(1/factor), p.Joint.Clone().Scale(1/factor)
	return p
}

func (f Fit) Undelayed() (control.System, []float64) {
	return f.StateSpace().System(0), make([]float64, len(f.Layout.Inputs))
}

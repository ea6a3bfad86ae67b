package design

import (
	"math"
	"math/cmplx"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/loop"
	"github.com/kindred/kindred/fleet/internal/structure"
)

const (
	// A plant's uncertainty is its response within so many standard errors, which a tenth of plants pass on the worse
	// side. Across it, the peak sensitivity of a loop that is vouched for rises by at most the factor mostRise. An
	// unstable plant's peak is high in any design, and may rise by unstableRise.
	uncertainty            = 1.28
	mostRise, unstableRise = 1.25, 2
	// mostPeak is the highest peak sensitivity of a PID that is vouched for.
	mostPeak = 3
	// leastTiming is the standard error of a dead time, in samples, that no log goes under: it does not say when in its
	// row a value held.
	leastTiming = 0.25
)

// withTiming returns a response with some radians added to the error of its phase. No phase error moves it by over
// twice its size.
func withTiming(g structure.Gain, radians float64) structure.Gain {
	g.Add(g.Value * complex(0, min(radians, 2)))
	return g
}

// around has points on the unit circle, for the edge of an error's ellipse.
var around = func() (points [12]complex128) {
	for i := range points {
		points[i] = cmplx.Rect(1, 2*math.Pi*float64(i)/float64(len(points)))
	}
	return points
}()

// squared is |z|², which is several times as quick as cmplx.Abs.
func squared(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }

// worstSensitivity returns the largest |1/(1 + L)| within so many standard errors of a loop's gain. To save time it may
// return any upper bound that is under enough.
//
// Where L is small its error adds to L, and where L is large the error adds to 1/L: a slow pole that is unsure leaves
// the gain unbounded, and the loop none the worse. So a relative error δ is shared between the two.
func worstSensitivity(l structure.Gain, deviations, enough float64) float64 {
	size := math.Sqrt(squared(l.Value))
	if size == 0 {
		return 1
	}
	share, own := complex(size/(1+size), 0), 1/math.Sqrt(squared(1+l.Value))
	pull, reach := l.Value*(1-share)-share, deviations*math.Sqrt(l.Variance)/size
	if rest := 1 - reach*own*math.Sqrt(squared(pull)); rest > 0 && own*(1+real(share)*reach) <= enough*rest {
		return own * (1 + real(share)*reach) / rest
	}
	pull /= 1 + l.Value
	relative := l.Times(1 / l.Value)
	if deviations*relative.Times(pull).Along() >= 1 {
		return math.Inf(1)
	}
	long, short := relative.Axes()
	worst := own
	for _, point := range around {
		delta := long*complex(deviations*real(point), 0) + short*complex(deviations*imag(point), 0)
		worst = max(worst, own*math.Sqrt(squared(1-share*delta)/squared(1+pull*delta)))
	}
	return worst
}

// rise is where a loop's uncertainty adds most to its peak sensitivity.
type rise struct {
	own, worst, angle float64
	input             int
}

// riseOf breaks the loop at each input in turn, and returns the input whose peak rises by the largest ratio.
func (p Plant) riseOf(controller control.System, isPID bool) (largest rise, _ error) {
	poles, sensitivities, err := p.sensitivity(controller)
	if err != nil {
		return largest, err
	}
	angles := loop.Angles(poles)
	controller.Dt = 0
	gains, err := controller.FrequencyResponse(angles)
	if err != nil {
		return largest, err
	}
	// With S the sensitivity, the loop at input i changes by (S K ΔG S)ᵢᵢ / Sᵢᵢ².
	inputs, mixes := len(p.Layout.Inputs), make([]structure.Mix, len(angles))
	for k, sensitivity := range sensitivities {
		for i := range inputs {
			from, to := make([]complex128, len(p.Layout.States)), make([]complex128, inputs)
			for j := range inputs {
				to[j] = sensitivity.At(j, i) / sensitivity.At(i, i)
				for output := range from {
					from[output] += sensitivity.At(i, j) / sensitivity.At(i, i) * gains[k].At(j, output)
				}
			}
			mixes[k].Outputs, mixes[k].Inputs = append(mixes[k].Outputs, from), append(mixes[k].Inputs, to)
		}
	}
	responses, err := p.Fit.Response(angles, mixes)
	largest = rise{own: 1, worst: 1}
	for i, response := range responses {
		r := rise{own: 1, input: i}
		for k, l := range response {
			l.Value = 1/sensitivities[k].At(i, i) - 1
			l = withTiming(l, p.timing(i, isPID)*angles[k])
			r.own = max(r.own, cmplx.Abs(sensitivities[k].At(i, i)))
			if worst := worstSensitivity(l, uncertainty, r.worst); !(worst <= r.worst) {
				r.worst, r.angle = worst, angles[k]
			}
		}
		if !(r.worst/r.own <= largest.worst/largest.own) {
			largest = r
		}
	}
	return largest, err
}

// timing returns the standard error of an input's dead time, in samples, beyond what its response's uncertainty holds.
func (p Plant) timing(input int, isPID bool) (samples float64) {
	if isPID {
		samples = leastTiming
	}
	if p.DelaySlack != nil {
		samples += float64(max(p.DelaySlack[input], 0))
	}
	return samples
}

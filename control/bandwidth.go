package control

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
)

// Bandwidth returns the lowest ω at which |G(exp(iω·Dt))| is 3 dB under the DC gain, with a row per output and a column
// per input. That is +Inf for a channel that never falls so far, and 0 for one with no DC gain to fall from. A pole at
// 1 gives [ErrUndefined].
func (s System) Bandwidth() (*mat.Dense, error) { return withInputs(s, system.bandwidth) }

// Bandwidth returns the lowest ω at which |G(iω)| is 3 dB under the DC gain, as [System.Bandwidth] does.
func (c Continuous) Bandwidth() (*mat.Dense, error) { return withInputs(c, system.bandwidth) }

func (s system) bandwidth() (*mat.Dense, error) {
	const decibels, rounding, halvings = 3, 1e-9, 50
	s, dc, err := s.steady()
	if err != nil {
		return nil, err
	}
	t, err := s.transfer()
	if err != nil {
		return nil, err
	}
	angles, bandwidths := t.resolvingAngles(), linalg.New(s.outputs(), s.inputs())
	for input := range s.inputs() {
		// fallen has the place of the first angle at which each output is under its level, or −1 if that is zero.
		fallen, left := make([]int, s.outputs()), s.outputs()
		level := func(output int) float64 { return math.Abs(dc.At(output, input)) * math.Pow(10, -decibels/20.0) }
		for k := 1; k < len(angles) && left > 0; k++ {
			t.excite(input, t.at(angles[k]))
			for output, at := range fallen {
				if gain := cmplx.Abs(t.read(output)); at == 0 && level(output) <= rounding*gain {
					fallen[output], left = -1, left-1
				} else if at == 0 && gain < level(output) {
					fallen[output], left = k, left-1
				}
			}
		}
		for output, k := range fallen {
			if k == 0 {
				bandwidths.Set(output, input, math.Inf(1))
			}
			if k <= 0 {
				continue
			}
			low, high := angles[k-1], angles[k]
			for range halvings {
				middle := (low + high) / 2
				if t.excite(input, t.at(middle)); cmplx.Abs(t.read(output)) < level(output) {
					high = middle
				} else {
					low = middle
				}
			}
			bandwidths.Set(output, input, t.frequency(high))
		}
	}
	return bandwidths.Dense(), nil
}

package control

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
)

// Bandwidth returns the lowest ω at which |G(exp(iω·Dt))| is 3 dB under the DC gain, with a row per output and a column per input.
// That is +Inf for a channel that never falls so far, and 0 for one with no DC gain to fall from. A pole at 1 gives [ErrUndefined].
func (s System) Bandwidth() (*mat.Dense, error) {
	const decibels, rounding, halvings = 3, 1e-9, 50
	dc, err := s.DCGain()
	if err != nil {
		return nil, err
	}
	checked, _ := s.checked() // DCGain has checked it.
	t, err := checked.transfer()
	if err != nil {
		return nil, err
	}
	angles, bandwidths := resolvingAngles(t.schur.Eigenvalues()), linalg.New(checked.outputs(), checked.inputs())
	for input := range checked.inputs() {
		gains := linalg.New(len(angles), checked.outputs())
		for k, angle := range angles {
			t.excite(input, angle)
			for output := range gains.Cols {
				gains.Set(k, output, cmplx.Abs(t.read(output)))
			}
		}
		for output := range gains.Cols {
			level := math.Abs(dc.At(output, input)) * math.Pow(10, -decibels/20.0)
			if level <= rounding*gains.ColRange(output, output+1).MaxAbs() {
				continue
			}
			k := 1
			for k < len(angles) && !(gains.At(k, output) < level) {
				k++
			}
			if k == len(angles) {
				bandwidths.Set(output, input, math.Inf(1))
				continue
			}
			low, high := angles[k-1], angles[k]
			for range halvings {
				middle := (low + high) / 2
				if t.excite(input, middle); cmplx.Abs(t.read(output)) < level {
					high = middle
				} else {
					low = middle
				}
			}
			bandwidths.Set(output, input, high/checked.period())
		}
	}
	return bandwidths.Dense(), nil
}

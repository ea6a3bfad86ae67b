package process

import (
	"math"
	"math/cmplx"
	"slices"
)

// path is the dynamics from a drive to an output that the grid tries. It is one Lag, or with a Damping a pair whose
// natural frequency is 1/Lag. A pair has two responses, whose mix gives it a zero.
type path struct{ Lag, Damping float64 }

// pairDampings are the dampings of a response that hardly swings, and of one that rings.
var pairDampings = []float64{0.95, 0.3}

// direction is the unit vector from a pair's continuous pole to the origin.
func (p path) direction() complex128 { return cmplx.Rect(1, math.Acos(p.Damping)) }

// responses overwrites a drive, which had settled at some value, with the path's response. That has a gain of 1, and a
// pair's second response a gain of 0.
func (p path) responses(drive []float64, settled float64) [][]float64 {
	if p.Damping == 0 {
		pole := math.Exp(-1 / p.Lag)
		for k, u := range drive {
			drive[k], settled = settled, pole*settled+(1-pole)*u
		}
		return [][]float64{drive}
	}
	// A lag with a complex pole is (1 + direction·Lag·s) over the pair.
	pole, state, swing := cmplx.Exp(-p.direction()/complex(p.Lag, 0)), complex(settled, 0), slices.Clone(drive)
	for k, u := range drive {
		drive[k], swing[k], state = real(state), imag(state), pole*state+(1-pole)*complex(u, 0)
	}
	return [][]float64{drive, swing}
}

// lead returns the time constant of a pair's zero, given the weights of its responses.
func (p path) lead(gain, swing float64) float64 {
	// A lead of more lags than this comes from a gain near zero.
	const most = 10
	if gain == 0 {
		return 0
	}
	return p.Lag * min(max(p.Damping+imag(p.direction())*swing/gain, -most), most)
}

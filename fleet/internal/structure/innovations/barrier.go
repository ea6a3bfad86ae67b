package innovations

import (
	"math"
	"math/cmplx"

	"github.com/kindred/kindred/internal/linalg"
)

// slowness is a cost on a filter that hardly forgets: −½ Σᵢⱼ log(1 − λᵢλⱼ) over the poles of F = A − LC.
//
// An origin that is solved for fits more of the noise the longer the filter remembers it, which draws poles to the
// unit circle. The exact likelihood has this term against that. It also turns the edge of stability into a slope.
//
// The poles of the first so many states, which no noise reaches, are the plant's own and cancel in that term.
// To count them would shorten every lag that the rows hardly show.
//
// The gradient is in the entries of M.
func (s *System) slowness(noiseless int) (cost float64, gradient linalg.Matrix) {
	inM, n := *s, s.Order-noiseless
	if inM.M = linalg.New(s.M.Rows, s.M.Cols); n == 0 {
		return 0, inM.M
	}
	f := s.filter().Block(noiseless, noiseless, n, n)
	poles, sum, square := linalg.Eigenvalues(f), linalg.New(n, n), linalg.Mul(f, f)
	for _, pole := range poles {
		if !(cmplx.Abs(pole) < 1) {
			return math.Inf(1), gradient
		}
		for _, other := range poles {
			cost -= math.Log(cmplx.Abs(1-pole*other)) / 2
		}
		// The derivative in Fᵀ is Σ λ(I − λF)⁻¹. Each pole takes the real part of its own term.
		re, size := real(pole), real(pole*cmplx.Conj(pole))
		below, above := linalg.Identity(n).Add(-re, f), linalg.Identity(n).Scale(re)
		if imag(pole) != 0 {
			below, above = below.Add(-re, f).Add(size, square), above.Add(-size, f)
		}
		term, ok := linalg.Solve(below, above)
		if !ok {
			return math.Inf(1), gradient
		}
		sum.Add(1, term)
	}
	inF := inM.A()
	inF.Block(noiseless, noiseless, n, n).CopyT(sum)
	inM.L().AddMulT(-1, inF, s.C())
	inM.C().AddTMul(-1, s.L(), inF)
	return cost, inM.M
}

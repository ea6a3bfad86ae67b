package linalg

import (
	"math/rand/v2"
	"testing"
)

func lowerBand(rng *rand.Rand, n, upper int) Banded {
	f := Gaussian(rng, n, n)
	for i := range n {
		clear(f.Row(i)[min(i+upper+1, n):])
	}
	return Banded{f, upper}
}

func TestBandedProductsAreTheWholeOnes(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, rng *rand.Rand) {
		for _, size := range [][2]int{{1, 1}, {9, 1}, {50, 4}, {97, 32}, {97, 80}, {270, 1}, {270, 64}} {
			n := size[0]
			f, s := lowerBand(rng, n, size[1]), Gaussian(rng, n, n).Symmetrize()
			square, room, want := Banded{Matrix: New(n, n)}, Gaussian(rng, n, n), Congruence(f.Matrix, s).Add(1, s)
			f.SquareInto(&square, Double)
			wantClose(t, "the square", square.Matrix, Mul(f.Matrix, f.Matrix), 1e-14)
			f.AddCongruence(Double, &s, &room)
			wantClose(t, "the congruence", s, want, 1e-14)
		}
	})
}

func TestHessenbergIsARotationThatLeavesOneSuperdiagonal(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range []int{1, 2, 3, 25, 26, 27, 80} {
			for _, a := range []Matrix{Gaussian(rng, n, n), lowerBand(rng, n, 0).Matrix, New(n, n)} {
				h, s := a.Clone(), Gaussian(rng, n, n).Symmetrize()
				q := Hessenberg(h)
				for i := range n - 2 {
					wantClose(t, "the zeros", h.Block(i, i+2, 1, n-i-2), New(1, n-i-2), 0)
				}
				wantClose(t, "AᵀSA", q.Back(Congruence(h, q.Into(s.Clone()))), Congruence(a, s), 1e-13)
				wantClose(t, "the identity", q.Into(Identity(n)), Identity(n), 1e-14)
			}
		}
	})
}

package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestSymmetricEigenproblemsMatchGonum(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range []int{7, 48, 51, 74} {
			graded, wilkinson := make([]float64, n), New(n, n)
			for i := range n {
				graded[i] = math.Pow(10, -8*float64(i)/float64(n))
				wilkinson.Set(i, i, math.Abs(float64(i-n/2)))
				wilkinson.Set(i, max(i-1, 0), 2)
			}
			for name, s := range map[string]Matrix{
				"dense": Gaussian(rng, n, n).Symmetrize(), "low rank": Gram(Gaussian(rng, 3, n)), "zero": New(n, n),
				"repeated": Gram(Gaussian(rng, 5, n)).AddDiagonal(1), "close pairs": wilkinson.Symmetrize(),
				"diagonal": Diagonal(graded),
				"graded":   Gram(Gaussian(rng, n, n).ScaleCols(graded)), "huge": Gaussian(rng, n, n).Symmetrize().Scale(1e200),
				"tiny": Gaussian(rng, n, n).Symmetrize().Scale(1e-200),
			} {
				values, vectors := EigenSym(s)
				unit := 1 / PowerOfTwo(s.MaxAbs())
				var reference mat.EigenSym
				if !reference.Factorize(s.Clone().Scale(unit).Sym(), false) {
					t.Fatalf("%s, n = %d: gonum does not converge", name, n)
				}
				want := reference.Values(nil)
				slices.Reverse(want)
				wantClose(t, name+" values", Diagonal(values).Scale(unit), Diagonal(want), 1e-13)
				wantClose(t, name+" vectors", Outer(vectors), Identity(n), 1e-13)
				wantClose(t, name, Congruence(vectors, Diagonal(values)).Scale(unit), s.Clone().Scale(unit), 1e-13)
			}
		}
	})
}

func TestWiderTakesTheLargerAlongEachSharedAxis(t *testing.T) {
	axes := Gaussian(rand.New(rand.NewPCG(1, 1)), 4, 4)
	along := func(variances ...float64) Matrix { return Congruence(axes, Diagonal(variances)) }
	if gap := Wider(along(1, 5, 0, 2), along(3, 4, 7, 2)).Add(-1, along(3, 5, 7, 2)).MaxAbs(); !(gap < 1e-8) {
		t.Errorf("it is off by %g", gap)
	}
}

package control_test

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// disguised returns the same system in a dense basis, with units that differ by up to six orders.
func disguised(seed int, s control.System) control.System {
	rng, a := mattest.Seeded(seed), linalg.From(s.A)
	basis := linalg.Gaussian(rng, a.Rows, a.Rows).AddDiagonal(3)
	for i := range a.Rows {
		basis.RowRange(i, i+1).Scale(math.Pow(10, 6*rng.Float64()-3))
	}
	inverse, _ := linalg.Solve(basis.Clone(), linalg.Identity(a.Rows))
	s.A, s.B = linalg.Mul(basis, linalg.Mul(a, inverse)).Dense(), linalg.Mul(basis, linalg.From(s.B)).Dense()
	s.C = linalg.Mul(linalg.From(s.C), inverse).Dense()
	return s
}

func expectRoots(t *testing.T, what string, got, want []complex128, tolerance float64) {
	t.Helper()
	isMissing := func(root complex128) bool {
		return !slices.ContainsFunc(got, func(z complex128) bool { return cmplx.Abs(z-root) <= tolerance })
	}
	if len(got) != len(want) || slices.ContainsFunc(want, isMissing) {
		t.Errorf("%s are %v, want %v", what, got, want)
	}
}

func TestZerosAreTheRootsOfTheNumeratorInAnyBasis(t *testing.T) {
	// (z − 2)(z² − z + 0.5) over a polynomial of degree 5.
	a := mat.NewDense(5, 5, nil)
	a.SetRow(0, []float64{0.5, -0.2, 0.1, 0.05, -0.01})
	for i := range 4 {
		a.Set(i+1, i, 1)
	}
	s := control.System{
		A: a, B: mat.NewDense(5, 1, []float64{1, 0, 0, 0, 0}), C: mattest.Rows([]float64{0, 1, -3, 2.5, -1}),
	}
	for seed := range 50 {
		expectRoots(t, "the zeros", mattest.Must(disguised(seed, s).Zeros()), []complex128{2, 0.5 + 0.5i, 0.5 - 0.5i}, 1e-8)
	}
}

func TestSeveralChannelsHaveZerosThatNoneOfThemHas(t *testing.T) {
	// [1/(z − 0.5), 1/(z − 0.2); 1/(z − 0.5), 2/(z − 0.8)] has the determinant (z + 0.4)/((z − 0.5)(z − 0.2)(z − 0.8)).
	s := control.System{
		A: linalg.Diagonal([]float64{0.5, 0.2, 0.8}).Dense(), B: mat.NewDense(3, 2, []float64{1, 0, 0, 1, 0, 1}),
		C: mattest.Rows([]float64{1, 1, 0}, []float64{1, 0, 2}),
	}
	for seed := range 50 {
		expectRoots(t, "the zeros", mattest.Must(disguised(seed, s).Zeros()), []complex128{-0.4}, 1e-8)
	}
	s.C = mattest.Rows([]float64{1, 1, 1})
	expectRoots(t, "with one output, the zeros", mattest.Must(s.Zeros()), nil, 0)
}

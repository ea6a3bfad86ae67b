package linalg_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// expectSpectrum takes every route to a's eigenvalues, whose sum and squares must be the traces of a and a².
func expectSpectrum(t *testing.T, name string, a linalg.Matrix) {
	t.Helper()
	size := a.MaxAbs()
	unit := a.Clone().Scale(1 / size)
	schur, ok := linalg.FactorSchur(a)
	if !ok {
		t.Fatalf("%s has no Schur form", name)
	}
	mattest.Near(t, name+": Z T Zᵀ", linalg.MulT(linalg.Mul(schur.Z, schur.T.Clone().Scale(1/size)), schur.Z).Dense(),
		unit.Dense(), 1e-13)
	for _, values := range [][]complex128{linalg.Eigenvalues(a), schur.Eigenvalues()} {
		sum, squares := complex(-unit.Trace(), 0), complex(-linalg.Mul(unit, unit).Trace(), 0)
		for _, value := range values {
			value = complex(real(value)/size, imag(value)/size)
			sum, squares = sum+value, squares+value*value
		}
		mattest.Within(t, name+": the traces' errors", cmplx.Abs(sum)+cmplx.Abs(squares), 0, 1e-11)
	}
	if modes := linalg.UnreachableModes(1, a, linalg.Identity(a.Rows)); len(modes) > 0 {
		t.Errorf("%s: an input for each state leaves %v unmoved", name, modes)
	}
}

func TestEigenvaluesOfWeaklyCoupledTwins(t *testing.T) {
	for _, pairs := range []int{2, 3, 5, 45} {
		for exponent := -17.0; exponent < -5; exponent += float64(pairs) / 8 {
			a := linalg.New(2*pairs, 2*pairs)
			for i := range a.Rows - 1 {
				a.Set(i, i+1, []float64{1, math.Pow(10, exponent)}[i%2])
				a.Set(i+1, i, []float64{-1, math.Pow(10, exponent)}[i%2])
			}
			expectSpectrum(t, fmt.Sprint(pairs, " pairs coupled by 1e", exponent), a)
		}
	}
}

func TestEigenvaluesOfHugeAndTinyEntries(t *testing.T) {
	for seed := range 2000 {
		rng, n := mattest.Seeded(seed), 2+seed%6
		a := linalg.Gaussian(rng, n, n)
		for i := range a.Data {
			a.Data[i] *= []float64{0, 1, 1e100, 1e160, 1e-160, 1e300}[rng.IntN(3+seed%4)]
		}
		expectSpectrum(t, fmt.Sprint("seed ", seed), a.AddDiagonal(float64(seed%2)+1e-200))
	}
}

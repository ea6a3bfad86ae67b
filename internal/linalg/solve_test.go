package linalg_test

import (
	"math"
	"math/big"
	"reflect"
	"runtime"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestLUAgreesWithGonum(t *testing.T) {
	for _, n := range []int{1, 2, 6, 7, 13, 50} {
		rng := mattest.Seeded(n)
		a, b := linalg.Gaussian(rng, n+2, n+3).Block(1, 2, n, n), linalg.Gaussian(rng, n, 5)
		var want mat.Dense
		if err := want.Solve(a.Dense(), b.Dense()); err != nil {
			t.Fatal(err)
		}
		got, _ := linalg.Solve(a, b)
		mattest.Near(t, "the solution", got.Dense(), &want, 1e-11)
		clear(a.Row(n / 2))
		if _, ok := linalg.Solve(a, b); ok {
			t.Errorf("n = %d: a singular matrix was solved", n)
		}
	}
}

func TestOrderedSchurForm(t *testing.T) {
	for n := 1; n < 30; n += 4 {
		a := linalg.Gaussian(mattest.Seeded(n), n, n)
		schur, _ := linalg.FactorSchur(a)
		count, ok := schur.LeadWith(func(z complex128) bool { return real(z) < 0 })
		mattest.Near(t, "Z T Zᵀ", linalg.MulT(linalg.Mul(schur.Z, schur.T), schur.Z).Dense(), a.Dense(), 1e-13)
		for i, value := range schur.Eigenvalues() {
			if !ok || (real(value) < 0) != (i < count) {
				t.Errorf("n = %d: eigenvalue %d is %g, with %d on the left", n, i, value, count)
			}
		}
	}
}

func TestWideProductKeepsOver90Bits(t *testing.T) {
	const depth = 300
	rng := mattest.Seeded(1)
	units := mattest.Units(rng, depth, 20)
	a := linalg.Gaussian(rng, 1, depth).ScaleCols(units)
	b := linalg.Gaussian(rng, depth, 1).ScaleRows(linalg.Reciprocals(units))
	product := linalg.WideMul(a, b)
	exact := func(v float64) *big.Rat { return new(big.Rat).SetFloat64(v) }
	rest := new(big.Rat).Add(exact(product.Hi.At(0, 0)), exact(product.Lo.At(0, 0)))
	for k := range depth {
		rest.Sub(rest, new(big.Rat).Mul(exact(a.At(0, k)), exact(b.At(k, 0))))
	}
	if left, _ := rest.Float64(); math.Abs(left) > 0x1p-90*linalg.Mul(a.Abs(), b.Abs()).At(0, 0) {
		t.Errorf("the error is %g", left)
	}
}

func TestLeastNorm(t *testing.T) {
	x, ignored := linalg.LeastNorm(linalg.Shaped(2, 2, []float64{1, 1, 1, 1}), linalg.Shaped(2, 1, []float64{1, 3}), 1e-12)
	mattest.Near(t, "x", x.Dense(), mat.NewVecDense(2, []float64{1, 1}), 1e-15)
	mattest.Near(t, "the ignored space", linalg.Outer(ignored).Dense(),
		mat.NewDense(2, 2, []float64{0.5, -0.5, -0.5, 0.5}), 1e-15)
}

func TestCoresChangeNoBitOfALargeProduct(t *testing.T) {
	a := linalg.Gaussian(mattest.Seeded(1), 301, 217)
	products := func(cores int) []linalg.Matrix {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		return []linalg.Matrix{linalg.Gram(a), linalg.Outer(a), linalg.MulT(a, a)}
	}
	if !reflect.DeepEqual(products(1), products(3)) {
		t.Error("one core and three disagree")
	}
}

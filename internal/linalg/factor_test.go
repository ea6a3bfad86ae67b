package linalg

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

var factorSizes = []int{1, 2, 5, 6, 7, 12, 13, 31, 70}

func TestCholeskySolves(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range factorSizes {
			s, x := Gram(Gaussian(rng, 2*n+3, n)), Gaussian(rng, n, 1+n%9)
			factor, ok := FactorCholesky(s.Clone())
			if !ok {
				t.Fatalf("n = %d: a positive definite matrix was refused", n)
			}
			wantClose(t, "L·Lᵀ", Outer(factor.Lower()), s, 1e-13)
			wantClose(t, "solve", factor.Solve(Mul(s, x)), x, 1e-11)
			wantClose(t, "inverse", Mul(factor.Inverse(), s), Identity(n), 1e-11)
			if want, _ := mat.LogDet(s.Dense()); math.Abs(factor.LogDet()-want) > 1e-9 {
				t.Errorf("n = %d: log determinant %g, want %g", n, factor.LogDet(), want)
			}
			s.Set(n-1, n-1, -1)
			if _, ok := FactorCholesky(s); ok {
				t.Errorf("n = %d: an indefinite matrix was accepted", n)
			}
		}
	})
}

func TestSemidefiniteFactorSurvivesDependentAndZeroColumns(t *testing.T) {
	a := Gaussian(rand.New(rand.NewPCG(1, 2)), 3, 9)
	a.ColRange(4, 5).Zero()
	wantClose(t, "L·Lᵀ", Outer(FactorSemidefinite(Gram(a)).Lower()), Gram(a), 1e-10)
}

func TestEigenSymRebuildsItsMatrix(t *testing.T) {
	s := Gaussian(rand.New(rand.NewPCG(1, 2)), 9, 9).Symmetrize()
	wantClose(t, "square", MapEigenvalues(s, func(v float64) float64 { return v * v }), Mul(s, s), 1e-13)
	if values, _ := EigenSym(s); values[0] < values[8] {
		t.Errorf("eigenvalues %v are not largest first", values)
	}
}

func TestSpectraOfNaNAreNaN(t *testing.T) {
	a := Identity(5)
	a.Set(1, 2, math.NaN())
	values, _ := EigenSym(a)
	for _, v := range []float64{SpectralRadius(a), values[0], SingularValues(a)[0]} {
		if !math.IsNaN(v) {
			t.Errorf("got %g, want NaN", v)
		}
	}
}

func TestOrthonormalRowsKeepTheSpan(t *testing.T) {
	a := Gaussian(rand.New(rand.NewPCG(1, 2)), 4, 9)
	copy(a.Row(2), a.Row(1))
	q := OrthonormalRows(a)
	wantClose(t, "Q·Qᵀ", Outer(q), Identity(4), 1e-14)
	wantClose(t, "projection", Mul(MulT(a, q), q), a, 1e-14)
}

func TestJSONRefusesRaggedRowsAndNulls(t *testing.T) {
	for _, text := range []string{"[[1,2],[3]]", "[[1,null]]", `[["1"]]`} {
		if err := json.Unmarshal([]byte(text), new(Matrix)); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
	if text, _ := json.Marshal(New(2, 0)); string(text) != "[[],[]]" {
		t.Errorf("a matrix with no columns is written as %s", text)
	}
}

func BenchmarkFactors(b *testing.B) {
	for _, n := range []int{28, 203} {
		rng := rand.New(rand.NewPCG(1, 2))
		x, room := Gaussian(rng, n, n), New(n, n)
		s := Gram(x).AddDiagonal(1)
		factor := FactorSemidefinite(s.Clone())
		for _, step := range []struct {
			name string
			do   func()
		}{
			{"product", func() { room.AddMul(1, x, s) }}, {"gram", func() { room.AddSymTMul(1, x, x) }},
			{"cholesky", func() { FactorSemidefinite(room.Copy(s)) }}, {"solve", func() { factor.Solve(room.Copy(x)) }},
			{"inverse", func() { factor.Inverse() }}, {"eigen", func() { EigenSym(s) }},
		} {
			b.Run(fmt.Sprint(step.name, "/", n), func(b *testing.B) {
				for b.Loop() {
					step.do()
				}
			})
		}
	}
}

package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

var kernelNames = map[kernel]string{gonumKernel: "gonum", avx2Kernel: "AVX2", avx512Kernel: "AVX512"}

func use(tb testing.TB, k kernel) {
	if !slices.Contains(supportedKernels(), k) {
		tb.Skipf("this processor cannot run the %s kernel", kernelNames[k])
	}
	before := activeKernel
	activeKernel = k
	tb.Cleanup(func() { activeKernel = before })
}

func onEveryKernel(t *testing.T, test func(*testing.T, *rand.Rand)) {
	for k, name := range kernelNames {
		t.Run(name, func(t *testing.T) {
			use(t, k)
			test(t, rand.New(rand.NewPCG(1, 2)))
		})
	}
}

// framed returns a random matrix inside a frame of the given filling, so that
// a stray read or write shows.
func framed(rng *rand.Rand, rows, cols int, filling float64) (inside, whole Matrix) {
	margin := rng.IntN(4)
	whole = New(rows+2, cols+margin+rng.IntN(3))
	for i := range whole.Data {
		whole.Data[i] = filling
	}
	return whole.Block(1, margin, rows, cols).Copy(Gaussian(rng, rows, cols)), whole
}

func wantClose(t *testing.T, what string, got, want Matrix, tolerance float64) {
	t.Helper()
	if gap := got.Clone().Add(-1, want).MaxAbs(); !(gap <= tolerance*(1+want.MaxAbs())) {
		t.Fatalf("%s: off by %g", what, gap)
	}
}

func raggedShapes() [][3]int {
	shapes := [][3]int{{97, 81, 257}, {50, 961, 9}, {101, 101, 513}, {193, 193, 40}, {1, 300, 300}, {300, 1, 300}}
	for rows := 1; rows <= 13; rows++ {
		for cols := 1; cols <= 50; cols++ {
			shapes = append(shapes, [3]int{rows, cols, 1 + (rows*cols)%7})
		}
	}
	for n := 14; n <= 50; n++ {
		shapes = append(shapes, [3]int{n, n, n})
	}
	return shapes
}

func TestProductsMatchGonum(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, rng *rand.Rand) {
		for _, shape := range raggedShapes() {
			rows, cols, depth := shape[0], shape[1], shape[2]
			factor := func(rows, cols int) Matrix { m, _ := framed(rng, rows, cols, math.NaN()); return m }
			a, at, b, bt := factor(rows, depth), factor(depth, rows), factor(depth, cols), factor(cols, depth)
			check := func(name string, symmetric bool, left, right mat.Matrix, update func(Matrix)) {
				c, whole := framed(rng, rows, cols, 7)
				if symmetric {
					c.Symmetrize()
				}
				var product mat.Dense
				product.Mul(left, right)
				want := c.Clone().Add(-0.5, From(&product))
				update(c)
				wantClose(t, fmt.Sprint(name, shape), c, want, 1e-13)
				if symmetric {
					wantClose(t, name+" symmetry", c, c.T(), 0)
				}
				c.Zero()
				if got := Dot(whole, whole); got != float64(49*(len(whole.Data)-rows*cols)) {
					t.Fatalf("%s%v wrote outside its destination", name, shape)
				}
			}
			check("AddMul", false, a.Dense(), b.Dense(), func(c Matrix) { c.AddMul(-0.5, a, b) })
			check("AddTMul", false, at.Dense().T(), b.Dense(), func(c Matrix) { c.AddTMul(-0.5, at, b) })
			check("AddMulT", false, a.Dense(), bt.Dense().T(), func(c Matrix) { c.AddMulT(-0.5, a, bt) })
			if rows == cols {
				check("AddSymTMul", true, at.Dense().T(), at.Dense(), func(c Matrix) { c.AddSymTMul(-0.5, at, at) })
				check("AddSymMulT", true, a.Dense(), a.Dense().T(), func(c Matrix) { c.AddSymMulT(-0.5, a, a) })
			}
		}
	})
}

func TestAssemblyKernelsGiveTheSameBits(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	a, b := Gaussian(rng, 53, 300), Gaussian(rng, 300, 45)
	use(t, avx2Kernel)
	narrow := Mul(a, b)
	use(t, avx512Kernel)
	wantClose(t, "AVX-512 against AVX2", Mul(a, b), narrow, 0)
}

func TestEmptyProductsAreZero(t *testing.T) {
	wantClose(t, "no depth", Mul(New(3, 0), New(0, 2)), New(3, 2), 0)
	wantClose(t, "no rows", Gram(New(0, 2)), New(2, 2), 0)
}

func BenchmarkMul(b *testing.B) {
	for _, k := range supportedKernels() {
		for _, n := range []int{4, 25, 100, 500} {
			b.Run(fmt.Sprintf("%s/%d", kernelNames[k], n), func(b *testing.B) {
				use(b, k)
				rng := rand.New(rand.NewPCG(1, 2))
				x, y, product := Gaussian(rng, n, n), Gaussian(rng, n, n), New(n, n)
				for b.Loop() {
					product.AddMul(1, x, y)
				}
				b.ReportMetric(2*float64(n*n*n)*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
			})
		}
	}
}

func TestSinglePrecisionKeepsSixDigitsAndStaysInItsFrame(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, rng *rand.Rand) {
		for _, shape := range raggedShapes() {
			rows, cols, depth := shape[0], shape[1], shape[2]
			a, _ := framed(rng, rows, depth, math.NaN())
			b, _ := framed(rng, depth, cols, math.NaN())
			c, whole := framed(rng, rows, cols, 7)
			want := c.Clone().AddMul(-1.5, a, b)
			Single.AddTMul(Single.AddMul(c, -2, a, b), 0.5, a.T(), b)
			wantClose(t, fmt.Sprint(shape), c, want, 2*SingleError)
			if c.Zero(); Dot(whole, whole) != 49*float64(whole.Rows*whole.Cols-rows*cols) {
				t.Fatalf("%v: a write outside the matrix", shape)
			}
			wantClose(t, "symmetric", Single.AddSymTMul(New(cols, cols), 1, b, b), Gram(b), 2*SingleError)
		}
	})
}

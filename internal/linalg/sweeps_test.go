package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestSweepsMatchPlainLoopsAndStayInTheirFrames(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, rng *rand.Rand) {
		for _, shape := range raggedShapes() {
			rows, cols := shape[0], shape[1]
			a, _ := framed(rng, rows, cols, math.NaN())
			same, sameFrame := framed(rng, rows, cols, 7)
			turned, turnedFrame := framed(rng, cols, rows, 7)
			same.Copy(a)
			turned.CopyT(a)
			sums, largest := a.Steps()
			for j := range cols {
				column := a.Col(j)
				if !slices.Equal(same.Col(j), column) || !slices.Equal(turned.Row(j), column) {
					t.Fatalf("%v: column %d was not copied", shape, j)
				}
				want := []float64{
					floats.Distance(column[1:], column[:rows-1], 1), floats.Distance(column[1:], column[:rows-1], math.Inf(1)),
				}
				wantClose(t, fmt.Sprint("steps", shape), Shaped(1, 2, []float64{sums[j], largest[j]}), Shaped(1, 2, want), 1e-13)
			}
			if got, want := Inner(a.Row(0), a.Row(rows-1)),
				floats.Dot(a.Row(0), a.Row(rows-1)); !(math.Abs(got-want) <= 1e-13*float64(cols)) {
				t.Fatalf("%v: the inner product is %g, want %g", shape, got, want)
			}
			left := a.Clone().AddToRows(-1, a.Row(0))
			wantClose(t, "sums", Shaped(1, cols, same.Shift(a.Row(0))),
				Shaped(1, cols, left.Means()).Scale(float64(rows)), 1e-13)
			wantClose(t, "shifted rows", same, left, 0)
			same.Zero()
			turned.Zero()
			for _, frame := range []Matrix{sameFrame, turnedFrame} {
				if floats.Sum(frame.Data) != float64(7*(len(frame.Data)-rows*cols)) {
					t.Fatalf("%v: a write outside the matrix", shape)
				}
			}
		}
	})
}

func TestAMissingValueShowsInItsColumnsSteps(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, rng *rand.Rand) {
		a := Gaussian(rng, 9, 6)
		a.Set(4, 3, math.NaN())
		sums, _ := a.Steps()
		for j, sum := range sums {
			if math.IsNaN(sum) != (j == 3) {
				t.Errorf("column %d sums to %g", j, sum)
			}
		}
	})
}

package linalg

import (
	"math/rand/v2"
	"testing"
)

func TestARecurrenceIsItsProducts(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, rng *rand.Rand) {
		for trial := range 100 {
			inputs, states, outputs, cols, steps := 1+rng.IntN(4), 1+rng.IntN(9), 1+rng.IntN(5), 1+rng.IntN(40), 1+rng.IntN(6)
			r := Heap.NewRecurrence(inputs, states, outputs, cols, steps)
			r.Frames, r.Bias = Gaussian(rng, steps+1, r.Frames.Cols), Gaussian(rng, 1+trial%2*(steps-1), r.Bias.Cols)
			a, _ := framed(rng, states+outputs, inputs+states, 1e300)
			x, middle := r.States(0).Clone(), rng.IntN(steps+1)
			r.Run(&a, 0, middle)
			r.Run(&a, middle, steps)
			for k := range steps {
				want := Matrix{a.Rows, cols, r.Lanes, r.Bias.Row(k % r.Bias.Rows)}.Clone()
				want.AddMul(1, a, Stacked(Matrix{inputs, cols, r.Lanes, r.From(k)[r.Input(0):]}, x))
				x = want.RowRange(0, states)
				wantClose(t, "the last output", r.Series(r.Output(outputs-1), steps).RowRange(k, k+1),
					want.RowRange(a.Rows-1, a.Rows), 1e-12)
			}
			r.Carry(steps)
			wantClose(t, "the state", r.States(0), x, 1e-12)
		}
	})
}

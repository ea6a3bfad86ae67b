package linalg

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestARecurrenceIsItsProducts(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, rng *rand.Rand) {
		for trial := range 200 {
			inputs, states, outputs, cols, steps := rng.IntN(4), 1+rng.IntN(9), 1+rng.IntN(5), 1+rng.IntN(60), 1+rng.IntN(6)
			r, signals := Heap.NewRecurrence(inputs, states, outputs, cols, steps), Gaussian(rng, steps, rng.IntN(4))
			r.Frames = Gaussian(rng, steps+1, r.Frames.Cols)
			a, _ := framed(rng, states+outputs, inputs+states, 1e300)
			count := 1 + signals.Cols + trial%2*a.Cols
			gains := Gaussian(rng, count, a.Rows*r.Lanes).Scale(0.1)
			for row := range a.Rows {
				if (row/tileRows+trial)%3 == 0 {
					gains.Block(1, row*r.Lanes, count-1, r.Lanes-trial%2*recurrenceLanes).Zero()
				}
			}
			// The last column's gains on itself belong in A.
			for j := 1 + signals.Cols; j < count; j++ {
				Shaped(a.Rows, r.Lanes, gains.Row(j)).ColRange(cols-1, cols).Zero()
			}
			s, x, middle := r.NewStep(a, gains), r.States(0).Clone(), rng.IntN(steps+1)
			r.Run(s, &signals, 0, middle)
			r.Run(s, &signals, middle, steps)
			for k := range steps {
				now := Stacked(Matrix{inputs, cols, r.Lanes, r.From(k)}, x)
				want := Mul(a, now)
				for j, number := range slices.Concat([]float64{1}, signals.Row(k), now.Col(cols-1))[:count] {
					want.Add(number, Shaped(a.Rows, r.Lanes, gains.Row(j)).ColRange(0, cols))
				}
				x = want.RowRange(0, states)
				wantClose(t, "the last output", r.Series(r.Output(outputs-1), steps).RowRange(k, k+1),
					want.RowRange(a.Rows-1, a.Rows), 1e-12)
			}
			r.Carry(steps)
			wantClose(t, "the state", r.States(0), x, 1e-12)
		}
	})
}

package predictor_test

import (
	"slices"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
)

// halving is x[k+1] = x[k]/2 + u[k] + 1.
var halving = predictor.Lagged{Weights: linalg.Shaped(3, 1, []float64{0.5, 1, 1}), OutputLags: 1}

// pairs are rows (x[k], u[k], x[k+1]) that the model does not fit.
var pairs = linalg.Shaped(3, 3, []float64{8, 1, 4, 4, 2, 16, 16, 3, 0})

func TestEachHorizonStartsFromItsOwnMeasurement(t *testing.T) {
	for horizon, want := range map[int][]float64{1: {6, 5, 12}, 2: {6, 6.5}, 3: {7}, predictor.Free: {6, 6, 7}} {
		run := predictor.NewRun(halving, horizon)
		for range 2 {
			var got []float64
			for k := range pairs.Rows {
				got = append(got, run.Next(pairs.Row(k)[:2], k > 0)...)
			}
			if !slices.Equal(got, want) {
				t.Errorf("a horizon of %d gives %v, want %v", horizon, got, want)
			}
		}
	}
}

func TestAheadGivesTheErrorAtTheEndOfEachWindow(t *testing.T) {
	errors := predictor.Ahead(halving, []linalg.Matrix{pairs.RowRange(0, 2), pairs.RowRange(1, 3)})
	if !slices.Equal(errors.Data, []float64{6 - 16, 6.5}) {
		t.Errorf("got %v", errors.Data)
	}
}

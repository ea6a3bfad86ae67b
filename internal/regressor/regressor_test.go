package regressor_test

import (
	"slices"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/regressor"
)

var layout = regressor.Layout{States: []string{"a", "b"}, Inputs: []string{"u"}, Disturbances: []string{"d"}, Lags: 3}

// pairsOf returns the rows (z, y) of a log.
func pairsOf(layout regressor.Layout, log linalg.Matrix) linalg.Matrix {
	history := layout.NewHistory()
	var pairs []linalg.Matrix
	for k := range log.Rows {
		history.Push(log.Row(k))
		if k+1 >= layout.RowsPerPair() {
			row := slices.Concat(history.Pair())
			pairs = append(pairs, linalg.Shaped(1, len(row), row))
		}
	}
	return linalg.Stacked(pairs...)
}

func TestEveryShiftAgreesWithTheLog(t *testing.T) {
	log := linalg.Gaussian(mattest.Seeded(1), 12, 4)
	pairs, width, size := pairsOf(layout, log), layout.Width(), layout.StateSize()
	for i, entry := range layout.Entries() {
		if pairs.At(0, i) != log.At(layout.Lags-1-entry.Lag, entry.Column) {
			t.Errorf("entry %d is not %+v", i, entry)
		}
	}
	mattest.Near(t, "lengthened pairs", layout.WithLags(2).Lengthen(pairsOf(layout.WithLags(2), log), 3).Dense(),
		pairs.Dense(), 0)

	z, y, next := pairs.Row(0)[:width], pairs.Row(0)[width:], pairs.Row(1)[:width]
	fedBack := slices.Clone(z)
	regressor.FeedBack(fedBack, y, next, layout.Lags)
	stepped := layout.StateSpace(linalg.New(2, width)).MulVec(z)
	copy(stepped, y)
	for name, got := range map[string][]float64{"FeedBack": fedBack[:size], "StateSpace": stepped} {
		if !slices.Equal(got, next[:size]) {
			t.Errorf("%s gives %v, want %v", name, got, next[:size])
		}
	}
}

func TestUnbrokenCutsBetweenRuns(t *testing.T) {
	rng := mattest.Seeded(2)
	joined := linalg.Stacked(pairsOf(layout, linalg.Gaussian(rng, 8, 4)), pairsOf(layout, linalg.Gaussian(rng, 10, 4)))
	if runs := regressor.Unbroken(2, joined); len(runs) != 2 || runs[0].Rows != 5 || runs[1].Rows != 7 {
		t.Errorf("got %d runs", len(runs))
	}
}

package pem

import (
	"slices"
	"testing"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

func TestPiecesThatFollowOneAnotherAreGivenAsOne(t *testing.T) {
	log, p := linalg.New(100, 1), pieces{Rows: &structure.Rows{Layout: regressor.Layout{Lags: 1}}}
	for k := range log.Data {
		log.Data[k] = float64(k)
	}
	for end := 25; end <= log.Rows; end += 25 {
		p.Stretches, p.sofar = append(p.Stretches, log.RowRange(end-25, end)), append(p.sofar, log.RowRange(0, end))
	}
	for _, c := range []struct {
		start, rows int
		// ends has the first and the last pair of each stretch.
		ends   []float64
		isUsed []bool
	}{
		{0, WholeLog, []float64{0, 74}, []bool{true, true, true, false}},
		{2, WholeLog, []float64{50, 99, 0, 24}, []bool{true, false, true, true}},
		{1, 30, []float64{25, 53}, []bool{false, true, true, false}},
		{3, 30, []float64{75, 99, 0, 2}, []bool{true, false, false, true}},
	} {
		given, isUsed := p.given(c.start, c.rows)
		var ends []float64
		for _, rows := range given {
			ends = append(ends, rows.At(0, 0), rows.At(rows.Rows-1, 0))
		}
		if !slices.Equal(ends, c.ends) || !slices.Equal(isUsed, c.isUsed) {
			t.Errorf("%d rows from piece %d are %v, and use %v", c.rows, c.start, ends, isUsed)
		}
	}
}

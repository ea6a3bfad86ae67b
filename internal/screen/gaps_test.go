package screen_test

import (
	"math"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/screen"
)

// stepLog has rows (y, u), with a step of u at row 100 that y answers from row 110.
func stepLog(lag float64) linalg.Matrix {
	log := linalg.Gaussian(mattest.Seeded(1), 400, 2).ScaleCols([]float64{0.005, 0})
	for k := 100; k < log.Rows; k++ {
		log.Row(k)[0] -= math.Expm1(-float64(max(k-110, 0)) / lag)
		log.Set(k, 1, 1)
	}
	return log
}

func TestAGapIsFilledOnlyWhereTheRowsAroundItTell(t *testing.T) {
	for name, c := range map[string]struct {
		lag             float64
		from, rows      int
		isCut, isFilled bool
	}{
		"on a slow rise":              {lag: 60, from: 130, rows: 5, isFilled: true},
		"the row of the step":         {lag: 60, from: 100, rows: 1, isFilled: true},
		"many rows about the step":    {lag: 60, from: 97, rows: 6},
		"the start of a quick answer": {lag: 1, from: 110, rows: 2},
		"the start of a slow answer":  {lag: 60, from: 104, rows: 12},
		"the longest":                 {lag: 60, from: 300, rows: screen.LongestGap, isFilled: true},
		"longer":                      {lag: 60, from: 300, rows: screen.LongestGap + 1},
		"the first row":               {lag: 60, rows: 1},
		"the last row":                {lag: 60, from: 399, rows: 1},
		"before a clock restarts":     {lag: 60, from: 300, rows: 1, isCut: true},
	} {
		whole, log, afterGap := stepLog(c.lag), stepLog(c.lag), make([]bool, 401)
		afterGap[c.from+c.rows] = c.isCut
		log.RowRange(c.from, c.from+c.rows).Scale(math.NaN())
		if screen.Bridge(log, 1, afterGap[:log.Rows]); log.Finite() != c.isFilled {
			t.Errorf("%s: filled is %t", name, log.Finite())
		} else if miss := log.Add(-1, whole).MaxAbs(); c.isFilled && miss > 0.02 {
			t.Errorf("%s: it is %.3g off", name, miss)
		}
	}
}

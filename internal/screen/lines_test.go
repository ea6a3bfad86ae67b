package screen_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/screen"
)

// passed returns the states of a log of rows (x, u) as they leave the screen.
func passed(log linalg.Matrix) (states []float64, notes screen.Notes) {
	layout := regressor.Layout{States: []string{"x"}, Inputs: []string{"u"}, Lags: 1}
	s := screen.New(layout, func(rows linalg.Matrix, _ []int, _ []bool) error {
		states = append(states, rows.Col(0)...)
		return nil
	})
	for k := range log.Rows {
		mattest.Must(0, s.Add(log.Row(k), k, false, &k))
	}
	notes = mattest.Must(s.Finish())
	return states, notes
}

func rounded(log linalg.Matrix, digit float64) linalg.Matrix {
	for k := 0; k < log.Rows && digit > 0; k++ {
		log.Row(k)[0] = math.Round(log.At(k, 0)/digit) * digit
	}
	return log
}

func TestReadingsJoinedByLinesAreHeld(t *testing.T) {
	const first, rows = 1, 2500
	for _, scan := range []int{2, 5, 12, 60} {
		for _, digit := range []float64{0, 1e-4} {
			log := lagLog(scan, rows)
			for k := first; k+scan < rows; k += scan {
				for i, v := range floats.Span(make([]float64, scan+1), log.At(k, 0), log.At(k+scan, 0)) {
					log.Set(k+i, 0, v)
				}
			}
			log = rounded(log.RowRange(first+1, rows-scan), digit)
			states, notes := passed(log)
			for k := scan - 1; k < log.Rows; k++ {
				if want := log.At(k-(k+1)%scan, 0); states[k] != want || notes.Scans["x"] != scan {
					t.Fatalf("every %d rows, to %g: row %d is %g, want %g; found %v", scan, digit, k, states[k], want, notes.Scans)
				}
			}
		}
	}
}

func TestAPlantsOwnBendsAreLeftAlone(t *testing.T) {
	for seed := range 240 {
		rng, hold := mattest.Seeded(seed), 2+seed%5*4
		pole, noise, digit := []float64{1, 0.99, 0.9, 0.3}[seed%4], []float64{0, 1e-3, 0.1}[seed%3], float64(seed/120)/100
		log, levels := linalg.Gaussian(rng, 1200, 2).ScaleCols([]float64{noise, 0}), linalg.Gaussian(rng, 1200, 1).Data
		for k, x := 0, 0.0; k < log.Rows; k++ {
			log.Row(k)[0], log.Row(k)[1], x = log.At(k, 0)+x, levels[k/hold], pole*x+levels[k/hold]
		}
		if states, notes := passed(rounded(log, digit)); !floats.Equal(states, log.Col(0)) {
			t.Errorf("seed %d: a pole of %g, with noise of %g, is held: %v", seed, pole, noise, notes.Scans)
		}
	}
}

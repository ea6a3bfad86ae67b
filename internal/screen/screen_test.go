package screen_test

import (
	"math"
	"slices"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/screen"
)

// lagLog has rows (x, u) of x⁺ = 0.9 x + 0.2 u + noise.
func lagLog(seed, rows int) linalg.Matrix {
	log := linalg.Gaussian(mattest.Seeded(seed), rows, 2).ScaleCols([]float64{0.02, 1})
	for k := 1; k < rows; k++ {
		log.Row(k)[0] += 0.9*log.At(k-1, 0) + 0.2*log.At(k-1, 1)
	}
	return log
}

// screened returns the notes on a log, and the rows that came out marked wild.
func screened(t *testing.T, log linalg.Matrix) (notes screen.Notes, wild []int) {
	next := 0
	layout := regressor.Layout{States: []string{"x"}, Inputs: []string{"u"}, Lags: 1}
	s := screen.New(layout, func(_ linalg.Matrix, rows []int, isWild []bool) error {
		for i, row := range rows {
			if row != next {
				t.Fatalf("row %d came out in the place of %d", row, next)
			}
			next++
			if isWild[i] {
				wild = append(wild, row)
			}
		}
		return nil
	})
	for k := range log.Rows {
		if err := s.Add(log.Row(k), k, false, &k); err != nil {
			t.Fatal(err)
		}
	}
	notes = mattest.Must(s.Finish())
	if next != log.Rows {
		t.Errorf("%d of %d rows came out", next, log.Rows)
	}
	return notes, wild
}

func TestAWildCellIsFoundOnceWhereverItStands(t *testing.T) {
	for _, row := range []int{0, 1, 500, 895, 896, 959, 960, 1022, 1023, 1024, 1856, 2497} {
		for column, value := range []float64{25, -999} {
			log := lagLog(row, 2500)
			log.Set(row, column, value)
			log.Set(700, 1, math.NaN())
			if notes, wild := screened(t, log); !slices.Equal(wild, []int{row}) || notes.Wild.Count != 1 ||
				notes.Wild.First[0].Value != value {
				t.Errorf("%g in row %d gives the wild rows %v, and %+v", value, row, wild, notes.Wild)
			}
		}
	}
}

func TestWildCellsAreFoundInShortLogsAtTheEndsAndTogether(t *testing.T) {
	for seed := range 40 {
		for _, rows := range []int{100, 300} {
			for what, cells := range map[string][][3]int{
				"an input": {{50, 1, 999}}, "a modest input": {{50, 1, 60}}, "the last state": {{rows - 1, 0, 5}},
				"both":            {{40, 1, 999}, {60, 0, 50}},
				"the last inputs": {{rows - 3, 1, 999}, {rows - 2, 1, 999}, {rows - 1, 1, 999}},
			} {
				log := lagLog(seed, rows)
				for _, cell := range cells {
					log.Set(cell[0], cell[1], float64(cell[2]))
				}
				if _, wild := screened(t, log); len(wild) != len(cells) {
					t.Fatalf("%s of %d rows, with seed %d, gives the wild rows %v", what, rows, seed, wild)
				}
			}
		}
	}
}

func TestSoundLogsOfAnyLengthPassWhole(t *testing.T) {
	for rows := range 300 {
		if notes, wild := screened(t, lagLog(rows, rows*rows/50)); wild != nil || notes.Unconfirmed.Count > 0 {
			t.Errorf("%d rows give %+v", rows*rows/50, notes)
		}
	}
}

func TestTheRiseOfAStepIsNotWild(t *testing.T) {
	// The supply sags while the motor speeds up, so that a regression takes it for a strong and opposite cause.
	log := linalg.Gaussian(mattest.Seeded(1), 200, 2).ScaleCols([]float64{0.001, 0.002})
	speed := func(k int) float64 { return 3 * (1 - (1+float64(k)/20)*math.Exp(-float64(k)/20)) }
	for k := range log.Rows {
		log.Row(k)[0] += speed(k)
		log.Row(k)[1] += 6 - 5*(speed(k+1)-speed(k))
	}
	for first, want := range map[float64][]int{1: nil, -999: {0}} {
		log.Set(0, 1, first)
		if notes, wild := screened(t, log); !slices.Equal(wild, want) || notes.Unconfirmed.Count > 0 {
			t.Errorf("a first input of %g gives the wild rows %v, and %+v unconfirmed", first, wild, notes.Unconfirmed)
		}
	}
}

func TestALateAnswerToAStepDoesNotPassForTheAnswerToAFarInput(t *testing.T) {
	stepTest := func(start, delay, row int, pulse float64) linalg.Matrix {
		log := linalg.Gaussian(mattest.Seeded(row), 400, 2).ScaleCols([]float64{0.002, 0.02})
		log.Row(row)[1] += pulse
		for k := range log.Rows {
			if k >= start {
				log.Row(k)[1] += 6
			}
			if k > delay {
				log.Row(k)[0] += 0.9*log.At(k-1, 0) + 0.2*log.At(k-1-delay, 1)
			}
		}
		return log
	}
	for row, start := range map[int]int{0: 0, 2: 0, 80: 100, 98: 100, 102: 100} {
		log := stepTest(start, 3, row, 0)
		log.Set(row, 1, -999)
		if notes, _ := screened(t, log); notes.Wild.Count+notes.Unconfirmed.Count != 1 {
			t.Errorf("-999 in row %d gives %+v and %+v", row, notes.Wild, notes.Unconfirmed)
		}
	}
	if notes, wild := screened(t, stepTest(100, 0, 80, 999)); wild != nil || notes.Unconfirmed.Count > 0 {
		t.Errorf("a real pulse gives %+v and %+v", notes.Wild, notes.Unconfirmed)
	}
}

func TestAPulseTestIsConfirmedOnlyByItsAnswer(t *testing.T) {
	for seed := range 20 {
		for gain, want := range map[float64]int{0.01: 0, 0: 20} {
			log, level := linalg.Gaussian(mattest.Seeded(seed), 300, 2).ScaleCols([]float64{0.1, 0}), 0.0
			for k := range log.Rows {
				if log.Row(k)[0] += level; k >= 40 && k < 60 {
					log.Row(k)[1], level = 15, level+15*gain
				}
			}
			if notes, _ := screened(t, log); notes.Unconfirmed.Count+notes.Wild.Count != want {
				t.Errorf("seed %d: a tank with a gain of %g gives %+v and %+v", seed, gain, notes.Wild, notes.Unconfirmed)
			}
		}
	}
}

func TestOnlyARunThatLiesInAnotherHasAnOriginal(t *testing.T) {
	long, other := lagLog(1, 900), lagLog(2, 900)
	rest := linalg.New(300, 2)
	var runs []screen.Run
	for _, log := range []linalg.Matrix{
		long.RowRange(0, 100), long, long, other, linalg.Stacked(long.RowRange(0, 400), lagLog(5, 900)),
		linalg.Stacked(rest, lagLog(3, 20)), linalg.Stacked(rest, lagLog(4, 20)), long.RowRange(450, 850),
	} {
		notes, _ := screened(t, log)
		runs = append(runs, screen.Run{Pairs: log.Rows - 1, Notes: notes})
	}
	if got, want := screen.Originals(runs), []int{4, -1, 1, -1, -1, -1, -1, 1}; !slices.Equal(got, want) {
		t.Errorf("the originals are %v, want %v", got, want)
	}
}

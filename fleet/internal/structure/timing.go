package structure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Late is an input whose effect comes about so many steps after its row.
type Late struct{ Input, Steps int }

// withShifts returns all the pairs, each followed by every input from some steps before. An input is taken to have held
// its first value before its stretch.
func withShifts(layout regressor.Layout, stretches []linalg.Matrix, shifts []int) linalg.Matrix {
	first := layout.Width() + len(layout.States)
	all := linalg.New(Pairs(stretches), first+len(layout.Inputs)*len(shifts))
	free := all
	for _, pairs := range stretches {
		if pairs.Cols < first {
			pairs = regressor.WithTerms(pairs, layout.Tape())
		}
		free.Block(0, 0, pairs.Rows, first).Copy(pairs)
		for k := range pairs.Rows {
			row := free.Row(k)[first:]
			for input := range layout.Inputs {
				for j, shift := range shifts {
					row[input*len(shifts)+j] = pairs.Data[max(k-shift, 0)*pairs.Stride+layout.StateSize()+input]
				}
			}
		}
		free = free.RowRange(pairs.Rows, free.Rows)
	}
	return all
}

// Timing is what a plant's rows say of when its inputs act. It is for a regression, which has no dead time among its
// parameters.
type Timing struct {
	// Late is nil unless an input surely acts later than the lags reach.
	Late *Late
	// DelaySlack has, for each input, how many samples later it might act as far as the rows show, or −1 if they show no
	// effect of it.
	DelaySlack []int
}

// TimingOf tries each input from further back than the lags reach, in their place and beside them, by likelihood
// ratios. A single step has too few changes for the residuals' correlations to show its dead time, and may leave that
// open.
//
// It takes stretches of consecutive pairs (z, y).
func TimingOf(layout regressor.Layout, stretches []linalg.Matrix) (t Timing) {
	// An effect must pass a test of the size sure. A later input stays possible unless a test of the size possible
	// rejects it.
	const sure, possible, longest, rowsPerWeight = 0.001, 0.01, 100, 3
	rows, width, outputs := Pairs(stretches), layout.Width(), len(layout.States)
	// A step's neighbours in time serve nearly as well, so the shifts grow by about a half.
	var shifts []int
	for shift := layout.Lags; shift <= min(longest, rows/3); shift += max(shift/2, 1) {
		shifts = append(shifts, shift)
	}
	if len(shifts)*len(layout.Inputs) == 0 || rows < rowsPerWeight*(width+2) {
		return t
	}
	scatter, _ := linalg.Correlation(linalg.Gram(withShifts(layout, stretches, shifts).Centre()))
	chance := func(weights int, size float64) float64 {
		return distuv.ChiSquared{K: float64(weights * outputs)}.Quantile(1-size) / float64(rows-width-2)
	}
	hasEffect, isNeeded := chance(layout.Lags, sure), chance(layout.Lags, possible)
	isFound := chance(1, sure/float64(len(shifts)*len(layout.Inputs)))
	clearest, all, entries := 0.0, linalg.Indices(scatter.Rows), layout.Entries()
	for input := range layout.Inputs {
		var near, others []int
		for i := range width {
			if i < layout.LinearWidth() && entries[i].Column == outputs+input {
				near = append(near, i)
			} else {
				others = append(others, i)
			}
		}
		// This is the scatter of y, the shifted input and its lags, apart from what the other regressors explain.
		left := linalg.ApartFrom(scatter,
			slices.Concat(all[width:][:outputs], all[width+outputs+input*len(shifts):][:len(shifts)], near), others, ridge)
		y, lags := all[:outputs], all[outputs+len(shifts):left.Rows]
		misfit := func(regressors ...int) (logVariances float64) {
			for _, variance := range linalg.ApartFrom(left, y, regressors, ridge).Diag() {
				logVariances += math.Log(max(variance, ridge))
			}
			return logVariances
		}
		without, asFitted, leeway := misfit(), misfit(lags...), -1
		if without-asFitted > hasEffect {
			leeway = 0
		}
		for j, shift := range shifts {
			instead, beside := misfit(outputs+j), misfit(append(slices.Clone(lags), outputs+j)...)
			if gain := asFitted - beside; gain > max(isFound, clearest) && instead < asFitted {
				t.Late, clearest = &Late{input, shift}, gain
			}
			if leeway >= 0 && without-instead > isFound && instead-beside < isNeeded {
				leeway = shift - layout.Lags + 1
			}
		}
		t.DelaySlack = append(t.DelaySlack, leeway)
	}
	return t
}

// ridge is for columns of unit size that repeat one another.
const ridge = 1e-9

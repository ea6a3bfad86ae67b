package arx

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/loop"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

// mostSensitivityShift is how far the unmodelled dynamics may move a loop's sensitivity S = 1/(1 + L). The move is
// the change in L over the distance from L to −1, so under a half, an error twice as large in any phase stays short of
// −1. A resonance that the lags round off errs in just that way: its peak is higher than any fit shows.
const mostSensitivityShift = 0.5

// thinMargin returns a doubt if the loop leaves too little margin at a frequency where the model is unsure.
func (f Plant) thinMargin(controller control.System, dt float64) []string {
	const count, lowest = 400, 1e-4
	frequencies := floats.LogSpan(make([]float64, count), lowest, math.Pi)
	fitted, fittedErr := sensitivity(f.Fit, controller, frequencies)
	longer, longerErr := sensitivity(f.With(f.Unmodelled, 1), controller, frequencies)
	if cmp.Or(fittedErr, longerErr) != nil {
		return f.upsetByUnmodelled().Doubts
	}
	worst, at := 0.0, 0.0
	for k, frequency := range frequencies {
		for input := range f.Layout.Inputs {
			if shift := cmplx.Abs(longer[k].At(input, input) - fitted[k].At(input, input)); shift > worst {
				worst, at = shift, frequency
			}
		}
	}
	if worst <= mostSensitivityShift {
		return nil
	}
	return []string{fmt.Sprintf(
		"the loop leaves too little margin near %s, where the model is unsure, as of a resonance's height; "+
			"use gentler weights, log with more dither there, or fit the fleet with [Settings.Lags] %d",
		loop.Frequency(at, dt), 2*f.Layout.Lags)}
}

// sensitivity returns the response of the plant's inputs to a signal added to them, at frequencies in radians a sample.
func sensitivity(fit Fit, controller control.System, frequencies []float64) ([]*mat.CDense, error) {
	s, err := loop.InputSensitivity(fit.System(0), controller)
	if err != nil {
		return nil, err
	}
	return loop.WithoutCopies(s).FrequencyResponse(frequencies)
}

// unseenEffects doubts a gain on inputs whose effect the logs do not show. Such an input may act later than any test
// reaches, or be logged in the wrong row, and the draws would not show what a gain then does.
func (f Fit) unseenEffects(controller control.System) []string {
	var unseen []string
	for input, name := range f.Layout.Inputs {
		// Each lag counts alone, and so does their sum, which a slow input determines best.
		sum, clearest := make([]float64, f.M.Cols), 0.0
		for i, entry := range f.Layout.Entries() {
			if entry.Column == len(f.Layout.States)+input {
				one := make([]float64, f.M.Cols)
				one[i], sum[i] = 1, 1
				clearest = max(clearest, f.StandardErrors(one))
			}
		}
		isUsed := linalg.From(controller.D).RowRange(input, input+1).MaxAbs() > 0
		if isUsed && max(clearest, f.StandardErrors(sum)) < structure.LeastEffect {
			unseen = append(unseen, name)
		}
	}
	if unseen == nil {
		return nil
	}
	return []string{fmt.Sprintf(
		"the logs show no effect of %s, so it may act with a long delay, or be logged in the wrong row; "+
			"log larger inputs, or leave it out", words.List(unseen, len(unseen)))}
}

package structure

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
)

// SimulationCheck says whether a plant, simulated on the logged inputs, moves as its logs do. It does not depend on the
// fit's noise model or error bars.
type SimulationCheck struct {
	// Free is nil unless a free run misses the logs. Short is nil unless short simulations miss them too.
	Free, Short *GainMismatch
	// Settles says that the plant forgets its state within the logs, so that a free run should follow them.
	Settles bool
	// Timing is empty unless the plant is a regression.
	Timing
}

// GainMismatch is an output whose logged moves are some Times the simulated ones.
type GainMismatch struct {
	Output int
	Times  float64
}

// CheckSimulation takes stretches of consecutive pairs (z, y), in the units of the logs.
func CheckSimulation(p Plant, layout regressor.Layout, stretches []linalg.Matrix) (f SimulationCheck) {
	// A short simulation goes shortRows past the dead time, or fewer if an unstable plant would grow by over mostGrowth.
	const shortRows, mostGrowth = 10, 3.0
	s := p.StateSpace()
	if s.Hidden == 0 {
		f.Timing = TimingOf(layout, stretches)
	}
	if f.Free = gainMismatchOf(p, layout, stretches, predictor.Free); f.Free == nil {
		return f
	}
	longest, rows := 0, shortRows
	for _, stretch := range stretches {
		longest = max(longest, stretch.Rows)
	}
	if s.Hidden > 0 {
		for _, entry := range s.Known {
			rows = max(rows, shortRows+entry.Lag)
		}
	}
	// Terms may hold any of a plant's poles.
	rate := math.Log(linalg.SpectralRadius(s.A))
	f.Settles = !layout.HasTerms() && rate*float64(longest) < -1
	if !layout.HasTerms() && rate*float64(rows) > math.Log(mostGrowth) {
		rows = max(int(math.Log(mostGrowth)/rate), 1)
	}
	f.Short = gainMismatchOf(p, layout, stretches, rows)
	return f
}

// gainMismatchOf regresses each output's logged moves on those of a simulation, over spans of rows.
// Noise and loads scatter them, but only a wrong plant gives a slope that is clearly under a half or over two.
func gainMismatchOf(p Plant, layout regressor.Layout, stretches []linalg.Matrix, horizon int) *GainMismatch {
	const fewestMoves, mostRatio, deviations = 8, 2.0, 4
	outputs := len(layout.States)
	logged, simulated := movesOf(p, layout, stretches, horizon)
	for output := 0; output < outputs && logged.Rows >= fewestMoves; output++ {
		own, expected := logged.Col(output), simulated.Col(output)
		squares := floats.Dot(expected, expected)
		if !(squares < math.MaxFloat64) {
			return &GainMismatch{Output: output}
		}
		slope := floats.Dot(own, expected) / squares
		floats.AddScaled(own, -slope, expected)
		margin := deviations * math.Sqrt(floats.Dot(own, own)/float64(len(own)-1)/squares)
		if slope+margin < 1/mostRatio || slope-margin > mostRatio {
			return &GainMismatch{output, slope}
		}
	}
	return nil
}

const spansInAStretch = 24

// movesOf returns the outputs' logged and simulated moves, with a row for each span. At a horizon each simulation
// starts from the log, and is one span.
func movesOf(p Plant, layout regressor.Layout, stretches []linalg.Matrix,
	horizon int) (logged, simulated linalg.Matrix) {
	outputs := len(layout.States)
	logged, simulated = linalg.Shaped(0, outputs, nil), linalg.Shaped(0, outputs, nil)
	add := func(moves *linalg.Matrix, to, from []float64) {
		moves.Rows, moves.Data = moves.Rows+1, append(moves.Data, to...)
		floats.Sub(moves.Row(moves.Rows-1), from)
	}
	for _, pairs := range stretches {
		span := horizon
		if horizon == predictor.Free {
			span = max(pairs.Rows/spansInAStretch, 1)
		}
		var before []float64
		for k, predicted := range forecasts(p, layout, pairs, horizon, 0) {
			if (k+1)%span != 0 {
				continue
			}
			start := pairs.Row(k + 1 - span)[:outputs]
			if horizon != predictor.Free {
				before = start
			}
			if before != nil {
				add(&logged, pairs.Row(k)[pairs.Cols-outputs:], start)
				add(&simulated, predicted, before)
			}
			before = slices.Clone(predicted)
		}
	}
	return logged, simulated
}

// FreeRunScatter returns the scatter of each output's errors in free runs, about their mean in each stretch. It takes
// their means over spans of rows, in which a sensor's noise cancels and a drift does not.
func FreeRunScatter(p Plant, layout regressor.Layout, stretches []linalg.Matrix) []float64 {
	outputs := len(layout.States)
	scatter := make([]float64, outputs)
	for _, pairs := range stretches {
		errors, span := freeRunErrors(p, layout, pairs, 0), max(pairs.Rows/spansInAStretch, 1)
		if means := linalg.New(errors.Rows/span, outputs); means.Rows > 0 {
			for k := range means.Rows {
				copy(means.Row(k), errors.RowRange(k*span, (k+1)*span).Means())
			}
			floats.AddScaled(scatter, float64(span), linalg.Gram(means.Centre()).Diag())
		}
	}
	return scatter
}

// freeRunErrors has a row for each pair of a stretch that is predicted.
func freeRunErrors(p Plant, layout regressor.Layout, pairs linalg.Matrix, warmUp int) linalg.Matrix {
	errors := linalg.Shaped(0, len(layout.States), nil)
	for k, predicted := range forecasts(p, layout, pairs, predictor.Free, warmUp) {
		errors.Rows, errors.Data = errors.Rows+1, append(errors.Data, predicted...)
		floats.Sub(errors.Row(errors.Rows-1), pairs.Row(k)[pairs.Cols-errors.Cols:])
	}
	return errors
}

// forecasts yields the place of each pair of a stretch that is predicted, and the prediction.
func forecasts(p Plant, layout regressor.Layout, pairs linalg.Matrix, horizon, warmUp int) iter.Seq2[int, []float64] {
	outputs := len(layout.States)
	if pairs.Cols < layout.Width()+outputs {
		pairs = regressor.WithTerms(pairs, layout.Tape())
	}
	return func(yield func(int, []float64) bool) {
		next, width := p.Forecast(horizon, warmUp), pairs.Cols-outputs
		for k := range pairs.Rows {
			drives := pairs.Row(min(k+1, pairs.Rows-1))[layout.StateSize():layout.LinearWidth()]
			pair := datasets.Pair{Z: pairs.Row(k)[:width], Y: pairs.Row(k)[width:], Follows: k > 0, Drives: drives}
			if predicted := next(pair); predicted != nil && !yield(k, predicted) {
				return
			}
		}
	}
}

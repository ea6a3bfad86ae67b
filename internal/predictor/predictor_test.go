package predictor_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/terms/notation"
)

// halving is x[k+1] = x[k]/2 + u[k] + 1.
var halving = predictor.Lagged{Weights: linalg.Shaped(3, 1, []float64{0.5, 1, 1}), OutputLags: 1}

// pairs are rows (x[k], u[k], x[k+1]) that the model does not fit.
var pairs = linalg.Shaped(3, 3, []float64{8, 1, 4, 4, 2, 16, 16, 3, 0})

func TestEachHorizonStartsFromItsOwnMeasurement(t *testing.T) {
	for horizon, want := range map[int][]float64{1: {6, 5, 12}, 2: {6, 6.5}, 3: {7}, predictor.Free: {6, 6, 7}} {
		run := predictor.NewRun(halving, horizon, 0)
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

func TestAFreeRunStartsAfterItsWarmUp(t *testing.T) {
	run := predictor.NewRun(halving, predictor.Free, 1)
	var got []float64
	for k := range pairs.Rows {
		got = append(got, run.Next(pairs.Row(k)[:2], k > 0)...)
	}
	if !slices.Equal(got, []float64{5, 6.5}) {
		t.Errorf("got %v", got)
	}
}

// consecutivePairs returns nine, of two states and an input with two lags.
func consecutivePairs(rng *rand.Rand) linalg.Matrix {
	log := linalg.Gaussian(rng, 11, 3)
	layout := regressor.Layout{States: []string{"a", "b"}, Inputs: []string{"u"}, Lags: 1}
	return layout.Lengthen(linalg.Beside(log.RowRange(0, 10), log.Block(1, 0, 10, 2)), 2)
}

func TestDerivativesAreThoseOfTheSimulation(t *testing.T) {
	linear := regressor.Layout{States: []string{"a", "b"}, Inputs: []string{"u"}, Lags: 2}
	expectDerivatives(t, linear)
	linear.Terms = mattest.Must(notation.Parse(linear.Regressed(), "sin(a*u), tanh(diff(b))"))
	expectDerivatives(t, linear)
}

func expectDerivatives(t *testing.T, layout regressor.Layout) {
	const outputs, lags, step = 2, 2, 1e-6
	rng := mattest.Seeded(1)
	m, rows := linalg.Gaussian(rng, outputs, layout.Width()+1).Scale(0.3), consecutivePairs(rng)
	windows := []linalg.Matrix{rows.RowRange(0, 7), rows.RowRange(2, 9), rows.RowRange(4, 7)}
	errorsAt := func(parameter int, by float64) (all []linalg.Matrix) {
		moved := m.Clone()
		moved.Data[parameter] += by
		all = slices.Repeat([]linalg.Matrix{linalg.New(0, outputs)}, windows[0].Rows)
		for _, window := range windows {
			errors := predictor.Errors(predictor.Lagged{Weights: moved.T(), OutputLags: lags, Terms: layout.Tape()}, window)
			for lead := range errors.Rows {
				all[lead] = linalg.Stacked(all[lead], errors.RowRange(lead, lead+1))
			}
		}
		return all
	}
	for parameter := range m.Data {
		above, below := errorsAt(parameter, step), errorsAt(parameter, -step)
		for lead, at := range (predictor.Lagged{
			Weights: m.T(), OutputLags: lags, Terms: layout.Tape(),
		}).Differentiate(windows) {
			mattest.Near(t, "the errors", at.Errors.Dense(), errorsAt(0, 0)[lead].Dense(), 1e-13)
			want := above[lead].Add(-1, below[lead]).Scale(0.5 / step)
			for output := range outputs {
				for window, slope := range at.Jacobians[output].Col(parameter) {
					mattest.Within(t, "a derivative", slope, want.At(window, output), 1e-7)
				}
			}
		}
	}
}

func TestRivalsHaveTheErrorsOfTheirOwnSimulations(t *testing.T) {
	rng := mattest.Seeded(2)
	window, sums := consecutivePairs(rng), make([]float64, 3)
	var models []predictor.Lagged
	for range sums {
		models = append(models, predictor.Lagged{Weights: linalg.Gaussian(rng, 7, 2).Scale(0.3), OutputLags: 2})
	}
	predictor.NewRivals(models).AddSquares(sums, window, 8)
	for i, model := range models {
		errors := predictor.Errors(model, window).RowRange(8, 9)
		mattest.Within(t, "the squares at the last lead", sums[i], linalg.Dot(errors, errors), 1e-12)
	}
}

func TestAWindowIsSimulatedFromItsFirstPair(t *testing.T) {
	if errors := predictor.Errors(halving, pairs); !slices.Equal(errors.Data, []float64{6 - 4, 6 - 16, 7}) {
		t.Errorf("got %v", errors.Data)
	}
}

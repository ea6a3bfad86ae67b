package innovations

import (
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/predictor"
)

func (f Plant) Forecast(horizon, warmUp int) structure.Forecast {
	return f.forecast(f.Filter(), horizon, warmUp)
}

func (f Plant) forecast(filter *Filter, horizon, warmUp int) structure.Forecast {
	run := predictor.NewRun(filter, horizon, warmUp)
	z, predicted := make([]float64, f.Form.Outputs+2*f.Form.Drives), make([]float64, f.Form.Outputs)
	logged, sources, outputs := slices.Clone(z), f.Form.sources(), f.Form.Outputs
	return func(pair datasets.Pair) []float64 {
		f.Units.Row(logged, pair)
		for i, column := range sources {
			if z[i] = logged[column]; i >= outputs {
				z[i+f.Form.Drives] = logged[column+len(pair.Drives)]
			}
		}
		standard := run.Next(z, pair.Follows)
		if standard == nil {
			return nil
		}
		for i, v := range standard {
			predicted[i] = f.Units.Centre[i] + v*f.Units.Scale[i]
		}
		return predicted
	}
}

// EnsembleSize is how many filters stand for the uncertainty of the fit, and of a run's origin.
const EnsembleSize = 32

func (f Plant) ErrorBars(horizon, warmUp int) structure.ErrorBars {
	var ensemble []structure.Forecast
	for _, member := range f.Ensemble(EnsembleSize) {
		ensemble = append(ensemble, f.forecast(member, horizon, warmUp))
	}
	return f.ErrorBarsOf(ensemble, horizon)
}

// ErrorBarsOf adds the plant's noise to the spread of an ensemble's forecasts.
func (f Plant) ErrorBarsOf(ensemble []structure.Forecast, horizon int) structure.ErrorBars {
	var noise []float64
	buildup, std, lead := f.Buildup(), make([]float64, f.Form.Outputs), 0.0
	persistence := f.System().Persistence
	for range horizon {
		noise = buildup()
	}
	return func(pair datasets.Pair, predicted []float64) []float64 {
		if horizon == predictor.Free && !pair.Follows {
			buildup, lead = f.Buildup(), 0
		}
		if horizon == predictor.Free && predicted != nil {
			noise, lead = buildup(), lead+1
			// A free run lets a trend level off, and the real one may go on.
			for i := 0; i < len(noise) && f.Form.Trend; i++ {
				noise[i] += math.Pow(f.Form.Drift[i]*(1-persistence[i])*lead, 2)
			}
		}
		clear(std)
		for _, member := range ensemble {
			for i, v := range member(pair) {
				gap := (v - predicted[i]) / Nudge
				std[i] += gap * gap / float64(len(ensemble))
			}
		}
		for i := range predicted {
			std[i] = math.Sqrt(std[i] + noise[i]*math.Pow(max(f.Widening, 1)*f.Units.Scale[i], 2))
		}
		return std
	}
}

package innovations

import (
	"math"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/predictor"
)

// forecast follows one run of a log.
type forecast struct {
	units        structure.Units
	run          *predictor.Run
	z, predicted []float64
}

func (f Plant) Forecast(horizon, warmUp int) structure.Forecast {
	return f.forecast(f.Filter(), horizon, warmUp).Next
}

func (f Plant) forecast(filter *Filter, horizon, warmUp int) *forecast {
	return &forecast{
		f.Units, predictor.NewRun(filter, horizon, warmUp), make([]float64, f.Form.Outputs+2*f.Form.Drives), make([]float64, f.Form.Outputs),
	}
}

// Next is that of [predictor.Run], for a pair with one lag.
func (f *forecast) Next(pair datasets.Pair) []float64 {
	for i, v := range pair.Z {
		f.z[i] = (v - f.units.Centre[i]) / f.units.Scale[i]
	}
	for j, v := range pair.Drives {
		column := len(pair.Y) + j
		// A drive that is missing ends the run, and is taken to have held.
		f.z[len(pair.Z)+j] = (v - f.units.Centre[column]) / f.units.Scale[column]
		if math.IsNaN(v) {
			f.z[len(pair.Z)+j] = f.z[column]
		}
	}
	standard := f.run.Next(f.z, pair.Follows)
	if standard == nil {
		return nil
	}
	for i, v := range standard {
		f.predicted[i] = f.units.Centre[i] + v*f.units.Scale[i]
	}
	return f.predicted
}

// ensembleSize is how many filters stand for the uncertainty of the fit, and of a run's origin.
const ensembleSize = 32

// errorBars follow a run beside its predictions.
type errorBars struct {
	fit      Plant
	horizon  int
	ensemble []*forecast
	// buildup gives the next lead's noise, and noise is that of the latest.
	buildup    func() []float64
	noise, std []float64
}

func (f Plant) ErrorBars(horizon, warmUp int) structure.ErrorBars {
	e := &errorBars{fit: f, horizon: horizon, buildup: f.Buildup(), std: make([]float64, f.Form.Outputs)}
	for _, member := range f.Ensemble(ensembleSize) {
		e.ensemble = append(e.ensemble, f.forecast(member, horizon, warmUp))
	}
	for range horizon {
		e.noise = e.buildup()
	}
	return e.next
}

func (e *errorBars) next(pair datasets.Pair, predicted []float64) []float64 {
	if e.horizon == predictor.Free && !pair.Follows {
		e.buildup = e.fit.Buildup()
	}
	if e.horizon == predictor.Free && predicted != nil {
		e.noise = e.buildup()
	}
	clear(e.std)
	for _, member := range e.ensemble {
		for i, v := range member.Next(pair) {
			gap := (v - predicted[i]) / Nudge
			e.std[i] += gap * gap / ensembleSize
		}
	}
	for i := range predicted {
		e.std[i] = math.Sqrt(e.std[i] + e.noise[i]*math.Pow(max(e.fit.Widening, 1)*e.fit.Units.Scale[i], 2))
	}
	return e.std
}

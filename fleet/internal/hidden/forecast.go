package hidden

import (
	"math"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/innovations"
	"github.com/kindred/kindred/internal/multistep"
	"github.com/kindred/kindred/internal/predictor"
)

// Forecast follows one run of a log.
type Forecast struct {
	units        multistep.Units
	run          *predictor.Run
	z, predicted []float64
}

// Forecast returns one at a horizon. No simulation starts from the first warmUp pairs.
func (f Fit) Forecast(horizon, warmUp int) *Forecast { return f.forecast(f.Filter(), horizon, warmUp) }

func (f Fit) forecast(filter *innovations.Filter, horizon, warmUp int) *Forecast {
	return &Forecast{
		f.Units, predictor.NewRun(filter, horizon, warmUp), make([]float64, f.Form.Outputs+2*f.Form.Drives), make([]float64, f.Form.Outputs),
	}
}

// Next is that of [predictor.Run], for a pair with one lag.
func (f *Forecast) Next(pair datasets.Pair) []float64 {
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

// ErrorBars follow a run beside its predictions.
type ErrorBars struct {
	fit      Fit
	horizon  int
	ensemble []*Forecast
	// buildup gives the next lead's noise, and noise is that of the latest.
	buildup    func() []float64
	noise, std []float64
}

// ErrorBars returns those of a run of predictions at a horizon.
func (f Fit) ErrorBars(horizon, warmUp int) *ErrorBars {
	e := &ErrorBars{fit: f, horizon: horizon, buildup: f.Buildup(), std: make([]float64, f.Form.Outputs)}
	for _, member := range f.Ensemble(ensembleSize) {
		e.ensemble = append(e.ensemble, f.forecast(member, horizon, warmUp))
	}
	for range horizon {
		e.noise = e.buildup()
	}
	return e
}

// Next must see every pair. It returns the standard deviation of the prediction's error.
func (e *ErrorBars) Next(pair datasets.Pair, predicted []float64) []float64 {
	if e.horizon == predictor.Free && !pair.Follows {
		e.buildup = e.fit.Buildup()
	}
	if e.horizon == predictor.Free && predicted != nil {
		e.noise = e.buildup()
	}
	clear(e.std)
	for _, member := range e.ensemble {
		for i, v := range member.Next(pair) {
			gap := (v - predicted[i]) / innovations.Nudge
			e.std[i] += gap * gap / ensembleSize
		}
	}
	for i := range predicted {
		e.std[i] = math.Sqrt(e.std[i] + e.noise[i]*e.fit.Units.Scale[i]*e.fit.Units.Scale[i])
	}
	return e.std
}

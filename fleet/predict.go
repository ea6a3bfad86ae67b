package fleet

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

// FreeRun as a horizon simulates each run from its first rows, and again after
// each gap, on the logged inputs alone.
const FreeRun = predictor.Free

// MaxHorizon bounds a horizon, since the work on each row grows with it.
const MaxHorizon = 1000

func checkHorizon(kind datasets.Kind, horizon int) error {
	if kind == datasets.Imitation && horizon > 1 {
		return fault.Of(datasets.ErrSetting,
			"an expert's action is predicted from the states of its own row, or in a free run")
	}
	if horizon < FreeRun || horizon > MaxHorizon {
		return fault.Of(datasets.ErrSetting, "a horizon of %d is not from 1 to %d; a free run goes further",
			horizon, MaxHorizon)
	}
	return nil
}

// warmUpPairs checks the model and a prediction's settings, and returns how many pairs of a free run only set its
// state.
func (m *Model) warmUpPairs(horizon, warmUp int) (int, error) {
	if err := m.Check(); err != nil {
		return 0, err
	}
	switch err := checkHorizon(m.Kind, horizon); {
	case err != nil || warmUp == 0:
		return m.warmUp(), err
	case m.Kind == datasets.Imitation:
		return 0, fault.Of(datasets.ErrSetting, "an expert's replay starts at the first row, so there is nothing to warm up")
	case warmUp < m.Lags:
		return 0, fault.Of(datasets.ErrSetting, "[PredictSettings.WarmUp] is %d, but the model's state needs %s",
			warmUp, words.Count(m.Lags, "row"))
	}
	return warmUp - m.Lags, nil
}

// PredictSettings for [Predict].
type PredictSettings struct {
	// Horizon is how many steps before each row the last measured state lies, or [FreeRun]. The default is 1.
	Horizon int
	// WarmUp is how many rows of each run, and after each gap, set the state of a free run. Predictions start at the
	// next. The default is as many as the model has lags. With hidden states it is the dead time, plus the up to 20 rows
	// that the model was validated with.
	WarmUp int
	// ErrorBars asks for each prediction's Std, which past one step costs some 60 times as much.
	ErrorBars bool
	// Dynamics are as in [FewShotSettings], for an expert's free run. That is its [Replay].
	Dynamics *Dynamics
	Progress Progress
}

// Prediction is the model's value for one row of a log. Its slices have an entry
// per output, and are overwritten by the next prediction.
type Prediction struct {
	datasets.Run
	// Line and Time are as in [datasets.Pair].
	Line int
	Time float64
	// Predicted is not finite once a simulation has diverged.
	Predicted, Measured []float64
	// Std is the standard deviation of the error, from noise and the fit's uncertainty together.
	// It is nil unless it was asked for and the plant has no [Plant.Doubts].
	Std []float64
	// States is nil, except in an expert's free run, where it has the replayed states.
	States []float64
}

// Predict calls emit for each row that can be predicted, in the order of the logs.
// It matches logs to the model's plants by name, unless the model has just one.
func Predict(ctx context.Context, model *Model, source datasets.Source, settings PredictSettings,
	emit func(Prediction) error) (datasets.Reading, error) {
	warmUp, err := model.warmUpPairs(settings.Horizon, settings.WarmUp)
	if err != nil {
		return datasets.Reading{}, err
	}
	if settings.WarmUp != 0 && settings.Horizon != FreeRun {
		return datasets.Reading{}, fault.Of(datasets.ErrSetting, "[PredictSettings.WarmUp] is for a free run")
	}
	if settings.Horizon != FreeRun {
		warmUp = 0
	}
	if emit == nil {
		return datasets.Reading{}, fault.Of(datasets.ErrSetting, "there is no function to take the predictions")
	}
	read := datasets.ReadSettings{Serial: true, AsTyped: true, Progress: settings.Progress.of("predicting")}
	watch := rangeWatch{model: model}
	reading, err := model.readRuns(ctx, source, read, func(run datasets.Run, plant *Plant) (datasets.Consumer, error) {
		horizon := cmp.Or(settings.Horizon, 1)
		if model.Kind == datasets.Imitation && horizon == FreeRun {
			r, err := model.newReplayer(plant, settings.Dynamics)
			if r == nil && err == nil {
				err = fault.Of(datasets.ErrSetting, "a replay needs the plant, and %s; give [Settings.Dynamics]",
					model.unreplayed().Reason)
			}
			return &emitter{run: run, next: r.next, states: len(model.States), emit: emit}, err
		}
		e := &emitter{
			run: run, next: watch.watching(Fitted.forecast(model, plant, horizon, warmUp), run, horizon), emit: emit,
			Bridging: model.bridging(),
		}
		if settings.ErrorBars {
			e.errorBars = model.errorBars(plant, horizon, warmUp)
		}
		return e, nil
	})
	reading.Warnings = append(reading.Warnings, watch.warnings()...)
	return reading, err
}

// errorBars returns a function that gives the standard deviations of a run's predictions, or nil if they are withheld.
func (m *Model) errorBars(plant *Plant, horizon, warmUp int) structure.ErrorBars {
	if plant.Doubts() != nil {
		return nil
	}
	return m.fitOf(plant).ErrorBars(horizon, warmUp)
}

// readRuns streams each run of a source to a consumer that knows its plant.
func (m *Model) readRuns(ctx context.Context, source datasets.Source, settings datasets.ReadSettings,
	start func(datasets.Run, *Plant) (datasets.Consumer, error)) (datasets.Reading, error) {
	logs, err := m.open(source)
	if err != nil {
		return datasets.Reading{}, err
	}
	defer logs.Close()
	settings.Dt, settings.Units = m.Dt, m.Units
	reading, err := logs.Read(ctx, m.Layout, func(run datasets.Run) (datasets.Consumer, error) {
		plant, err := m.plantFor(run.Plant)
		if err != nil {
			return nil, fmt.Errorf("%w, or fit it first with [FewShot]", err)
		}
		return start(run, plant)
	}, settings)
	if err == nil && reading.Pairs == 0 {
		err = m.noSamples(reading)
	}
	return reading, err
}

func (m *Model) noSamples(reading datasets.Reading) error {
	return fault.Of(repr.ErrTooFewSamples, "%s; a sample needs %s", strings.Join(reading.Warnings, "; "),
		words.Count(m.RowsPerPair(), "row"))
}

// bridging lets a run's forecasts keep their hidden state across short gaps.
func (m *Model) bridging() screen.Bridging { return m.Order() > 0 }

type emitter struct {
	screen.Bridging
	run       datasets.Run
	next      structure.Forecast
	errorBars structure.ErrorBars
	emit      func(Prediction) error
	// states counts the replayed states, which next gives before its outputs.
	states int
}

func (e *emitter) Add(pair datasets.Pair) error {
	p := Prediction{Run: e.run, Line: pair.Line, Time: pair.Time, Predicted: e.next(pair), Measured: pair.Y}
	if e.states > 0 {
		p.States, p.Predicted = p.Predicted[:e.states], p.Predicted[e.states:]
	}
	if e.errorBars != nil {
		p.Std = e.errorBars(pair, p.Predicted)
	}
	if p.Predicted == nil || pair.Filled {
		return nil
	}
	return e.emit(p)
}

func (e *emitter) Close() error { return nil }

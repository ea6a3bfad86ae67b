package fleet

import (
	"cmp"
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/internal/fault"
)

// Fit learns what the plants or experts of a source share, and fits each of them.
func Fit(ctx context.Context, source datasets.Source, settings Settings) (*Model, error) {
	logs, err := datasets.Open(source)
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	layout, err := settings.Layout(logs)
	if err != nil {
		return nil, err
	}
	model, job, err := settings.start(layout, estimate.Logs{Logs: logs})
	if err != nil {
		return nil, err
	}
	return model.fitted(ctx, job)
}

// start returns a model with the columns and settings but no fit, and the job that fits it from logs.
func (s Settings) start(layout datasets.Layout, source estimate.Source) (*Model, estimate.Job, error) {
	model, err := s.blankModel(layout)
	if err != nil {
		return nil, estimate.Job{}, err
	}
	job := s.job(source)
	job.Replaying.Plant = model.plantsIn(s.Dynamics)
	job.ChooseLags = s.Lags == 0 && model.Kind == datasets.Identification && !model.sensors().Corrected()
	job.MayFilter = len(s.Setpoints) > 0 && s.Lags == 0 && s.InputLags == 0
	job.Outputs, err = s.outputs(model.Layout)
	return model, job, err
}

// FitSummaries is [Fit] on the logs behind some summaries, and on more logs unless those are nil. Columns,
// lags, angles and limits are the summaries', and any in the settings must agree. SensorNoise and
// Instruments need summaries with two lags.
func FitSummaries(ctx context.Context, summaries []*Summary, more datasets.Source, settings Settings) (*Model, error) {
	if settings.Dynamics != nil {
		return nil, fault.Of(datasets.ErrSetting, "[Settings.Dynamics] replays logs, and cannot go with summaries")
	}
	model, digests, err := joinSummaries(ctx, summaries, more, settings)
	if err != nil {
		return nil, err
	}
	return model.fitted(ctx, settings.job(digests))
}

// FewShotSettings for [FewShot].
type FewShotSettings struct {
	// Limits are the ranges of the new plants' actuators. Inputs that are not named keep the model's.
	Limits map[string]Limit
	// SensorNoise is the new plants' sensor noise, where it is not the model's.
	SensorNoise map[string]float64
	// Dynamics, unless they are nil, have the plants on which new experts are replayed, in the place of the model's.
	Dynamics *Dynamics
	Progress Progress
}

// FewShot fits the plants of a source, each on its own rows under the fleet's prior.
// Columns, lags and horizon are the model's. It returns a model of the new plants alone,
// which shares Phi, Prior and Validation with the fleet's and serves as it does.
func FewShot(ctx context.Context, fleet *Model, source datasets.Source, settings FewShotSettings) (*Model, error) {
	logs, err := fleet.open(source)
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	model := *fleet
	model.Tracking, model.fleetMap.Figures = nil, fleet.fleetFigures()
	if err := cmp.Or(model.addLimits(settings.Limits), model.addSensorNoise(settings.SensorNoise),
		model.checkFitHorizon(), model.checkTerms()); err != nil {
		return nil, err
	}
	return model.fitted(ctx, estimate.Job{Source: estimate.Logs{Logs: logs}, Progress: settings.Progress,
		Replaying: estimate.Replaying{Plant: model.plantsIn(settings.Dynamics)}})
}

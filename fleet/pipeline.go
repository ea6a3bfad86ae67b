package fleet

import (
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/choose"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// fitted runs a job for a model whose columns and settings are set, and returns that model with the fit in it.
// If the model has a prior, the job's plants are newcomers to its fleet.
func (m *Model) fitted(ctx context.Context, job estimate.Job) (*Model, error) {
	newcomers := m.Prior != nil
	job.MayLengthen = job.MayLengthen && m.Kind == datasets.Identification && !m.sensors().Corrected()
	if newcomers {
		job.Fleet = new(m.shared())
	}
	result, err := estimate.Run(ctx, m.completed(job))
	if err != nil {
		return nil, err
	}
	model := *m
	model.Layout, model.Dt, model.Reading, model.Plants = result.Layout, result.Dt, result.Reading, nil
	model.ranges = result.Fleet.Ranges
	for _, plant := range result.Plants {
		model.Plants = append(model.Plants, plantOf(plant, result.Fleet.Methods, arx.LayoutOf(result.Layout)))
	}
	model.replays = result.Fleet.Replays
	model.addReplays(result.Plants, newcomers)
	if !newcomers {
		model.adopt(result.Fleet)
		model.Units, model.fleetMap = result.Reading.Units, drawMap(&model)
	}
	model.fleetMap = model.fleetMap.placing(&model, newcomers)
	if newcomers {
		model.explainStrangers(m)
	} else {
		model.explainStrangers(&model)
	}
	return &model, nil
}

// completed returns a job with the model's columns and settings.
func (m *Model) completed(job estimate.Job) estimate.Job {
	job.Layout, job.Dt, job.Units, job.Limits, job.Sensors = m.Layout, m.Dt, m.Units, m.outputLimits(), m.sensors()
	job.Horizon, job.Loops, job.FromOutputs = m.Horizon, m.policy().Loops, m.fromOutputs
	return job
}

// shared returns what a newcomer takes from the model.
func (m *Model) shared() estimate.Fleet {
	return estimate.Fleet{
		Structure: m.Structure, Phi: m.Phi, Prior: m.Prior, Methods: m.methods, Policies: m.policies,
		Ranges: m.ranges, Replays: m.replays,
		Verdicts: diagnose.Fleet{
			Whiteness: diagnose.Whiteness(m.Whiteness), Unexcited: m.Unexcited, Delay: m.delay,
			IsWhiteAtOneStep: m.isWhiteAtOneStep,
		},
	}
}

func (m *Model) adopt(fleet estimate.Fleet) {
	m.Structure, m.Phi, m.Prior, m.Validation = fleet.Structure, fleet.Phi, fleet.Prior, fleet.Validation
	m.Whiteness, m.Unexcited = Whiteness(fleet.Verdicts.Whiteness), fleet.Verdicts.Unexcited
	m.unmodelled = fleet.Unmodelled
	m.delay, m.isWhiteAtOneStep, m.methods = fleet.Verdicts.Delay, fleet.Verdicts.IsWhiteAtOneStep, fleet.Methods
	m.policies = fleet.Policies
	m.TermTrial = (*TermTrial)(fleet.TermTrial)
	if m.methods != nil {
		m.Horizon, m.phiColumns = m.methods.Horizon, m.facts().Labels
	}
	for _, trial := range fleet.LagTrials {
		m.LagTrials = append(m.LagTrials, LagTrial{trial.Lags, Whiteness(trial.Whiteness), trial.Error})
	}
}

func plantOf(e estimate.Plant, methods *choose.Fleet, layout regressor.Layout) Plant {
	var plant structure.Plant = arx.Plant{Fit: e.Fit}
	if e.PEM != nil {
		fit := e.PEM.Fit
		fit.Near = e.Mean
		plant = methods.Plant(layout, e.PEM.Method, fit)
	}
	p := matricesOf(plant)
	if fit, isRegression := arx.Regression(plant); isRegression {
		p.Noise, p.Posterior, p.joint, p.ahead = fit.Noise.Sym(), fit.Posterior.Dense(), fit.Joint, fit.Ahead
	} else {
		p.fitted = &fitted{e.PEM.Method, e.PEM.Fit}
		p.Noise = p.fitted.Noise.Clone().ScaleBoth(methods.Units.Scale, methods.Units.Scale).Sym()
	}
	p.Name, p.Samples, p.Own = e.Name, e.Samples, e.Own
	p.OperatingPoint, p.InputCovariance = e.Mean, e.DriveCovariance.Sym()
	p.setCommands(e.Commands)
	p.past, p.delaySlack, p.unidentifiedInputs = e.Past, e.DelaySlack, e.UnidentifiedInputs
	if len(e.Warnings) > 0 {
		p.Details = map[Warning]string{}
	}
	for _, warning := range e.Warnings {
		p.Warnings = append(p.Warnings, Warning(warning.Code))
		p.Details[Warning(warning.Code)] = warning.Sentence
	}
	return p
}

// estimateOf undoes plantOf.
func (m *Model) estimateOf(p *Plant) estimate.Plant {
	e := estimate.Plant{
		Name: p.Name, Samples: p.Samples, Own: p.Own, Mean: p.OperatingPoint,
		DriveCovariance: linalg.From(p.InputCovariance), Commands: p.commands(), Past: p.past, DelaySlack: p.delaySlack,
		UnidentifiedInputs: p.unidentifiedInputs, PEM: new(estimate.PEMFit),
	}
	if p.fitted != nil {
		e.PEM.Method, e.PEM.Fit = p.fitted.method, p.fitted.Fit
	} else if e.Fit = p.fit(m.Layout); m.methods != nil {
		e.PEM.Method, e.PEM.Fit.Theta = len(m.methods.Methods)-1, p.past.Fit.Theta
	}
	for _, warning := range p.Warnings {
		e.Warnings = append(e.Warnings, diagnose.Warning{Code: diagnose.Code(warning), Sentence: p.Details[warning]})
	}
	return e
}

package estimate

import (
	"cmp"
	"context"

	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/rounds"
)

// diagnose tries the estimates on the plants' rows, and returns them with what a user should know of each.
func (p *pipeline) diagnose(ctx context.Context) ([]Plant, error) {
	findings, err := p.checkResiduals(ctx)
	if err != nil {
		return nil, err
	}
	isHidden := p.ahead != nil && p.ahead[0].Hidden != nil
	if isHidden {
		findings = p.withHiddenResiduals(findings)
	}
	p.widenRanges(findings)
	evidence := make([]diagnose.Evidence, len(p.plants))
	for i := range evidence {
		evidence[i] = p.evidenceOn(i, findings.Plants[i])
	}
	if p.Fleet == nil {
		p.judgeFleet(findings, evidence)
	}
	plants := make([]Plant, len(evidence))
	for i, e := range evidence {
		e.Fleet = p.fleet.Verdicts
		fit := lagged.Of(e.Layout, e.Estimate.Affine)
		fit.Noise, fit.Posterior = p.noise(i), linalg.From(e.Estimate.Posterior)
		if p.ahead != nil && !isHidden {
			fit = p.ahead[i].Fit
		}
		drives := linalg.Indices(e.Layout.LinearWidth())[e.Layout.StateSize():]
		plants[i] = Plant{
			Name: p.plants[i].Name, Samples: e.Samples + p.screened[p.plants[i].Name].leftOut, Fit: fit, Own: e.Estimate.Own,
			Mean: e.Mean, DriveCovariance: e.Covariance.Pick(drives, drives), Warnings: e.Warnings(),
		}
		if isHidden {
			plants[i].Hidden = p.ahead[i].Hidden
		}
	}
	if p.stream != nil && p.stream.Earlier.Samples > 0 {
		plants[0].continues(p.stream.Earlier)
	}
	return plants, nil
}

func (p *pipeline) checkResiduals(ctx context.Context) (rounds.Findings, error) {
	check := rounds.ResidualCheck{Layout: p.layout(), Among: linalg.Indices(len(p.plants))}
	for i, estimate := range p.estimates {
		fit := rounds.PlantFit{M: linalg.From(estimate.M), Offset: estimate.Offset, Noise: p.noise(i), Member: p.isMember(i)}
		check.Fits = append(check.Fits, fit)
	}
	if p.Fleet == nil && !p.Sensors.Corrected() {
		check.AskForUnmodelled()
	}
	if !p.estimates[0].Alone && !p.Sensors.Corrected() {
		check.Reference = linalg.From(p.fleet.Prior.Pooled().M)
	}
	plants, err := p.serve(summariesOf(p.plants))
	if err != nil {
		return rounds.Findings{}, err
	}
	return plants.Check(ctx, check)
}

func (p *pipeline) evidenceOn(plant int, finding rounds.Finding) diagnose.Evidence {
	layout, name := p.layout(), p.plants[plant].Name
	spreads, _ := p.fleet.Prior.Spreads()
	e := diagnose.Evidence{
		Layout: layout, Spreads: layout.Latest(spreads), Newcomer: p.Fleet != nil,
		Estimate: p.estimates[plant], Finding: finding, Runs: p.plants[plant].Runs,
		Sensors:    diagnose.Sensors{Corrected: p.Sensors.Corrected(), Overstated: p.noiseRoom != nil && p.noiseRoom[plant] < 1},
		Saturation: p.saturationOf(name, finding.Extremes), Screened: p.screened[name].runs, Repeats: p.screened[name].repeats,
	}
	if p.ahead != nil {
		method := p.ahead[plant].Method
		e.Ahead = diagnose.Ahead{Leads: method.Objective.Leads, Disagreement: p.disagreements[plant], Excess: method.Excess}
	}
	if p.stream != nil {
		e.Stream = p.stream.History
	}
	if !layout.Imitation {
		e.Excitations = diagnose.ExcitationsOf(layout, e.Samples, e.Mean, e.Covariance)
	}
	if p.ahead != nil && p.ahead[plant].Hidden != nil {
		own := p.ahead[plant]
		e.Hidden = diagnose.Hidden{Parameters: len(own.Hidden.Theta), Unsettled: own.Unsettled}
		e.Excitations = diagnose.ExcitationsOf(layout.WithLags(own.Leftover.Lags), own.Leftover.Samples, own.Leftover.Mean,
			own.Leftover.Covariance)
	}
	return e
}

// withHiddenResiduals puts those of the filters in the place of the regressions'. A dead time is theirs to find, so no input is misaligned.
func (p *pipeline) withHiddenResiduals(findings rounds.Findings) rounds.Findings {
	own := rounds.Findings{Plants: findings.Plants}
	for i, estimate := range p.ahead {
		left, finding := estimate.Leftover, &own.Plants[i]
		finding.Autocorrelation, finding.Delay = left.Largest(), left.Cross.Clearest(p.Layout.Lags)
		finding.Motions, finding.Alignment = left.Motions, rounds.Alignment{}
		if p.isMember(i) && left.Count > 0 {
			own.MergeSums(rounds.Findings{Autocovariance: left.Autocovariance, CrossCovariance: left.Cross})
		}
	}
	return own
}

func (p *pipeline) judgeFleet(findings rounds.Findings, evidence []diagnose.Evidence) {
	if p.ahead == nil || p.ahead[0].Hidden != nil {
		p.fleet.Verdicts.Whiteness = diagnose.WhitenessOf(findings.Autocovariance.Largest())
	}
	clearest := findings.CrossCovariance.Clearest(p.Layout.Lags)
	p.fleet.Verdicts = diagnose.Fleet{
		Whiteness: p.fleet.Verdicts.Whiteness,
		Unexcited: diagnose.MostlyUnexcited(evidence),
		Delay:     diagnose.DelayOf(p.layout(), clearest),
	}
	if m := findings.Unmodelled.Coefficients(len(p.Layout.States)); m.Rows > 0 {
		p.fleet.Unmodelled = &lagged.Unmodelled{Lags: rounds.UnmodelledLags(p.layout()), M: m}
		typical := lagged.Of(p.layout(), p.fleet.Prior.Pooled())
		p.fleet.Verdicts.Delay = cmp.Or(p.fleet.Verdicts.Delay, diagnose.FaintDelayOf(typical, p.fleet.Unmodelled, clearest))
	}
}

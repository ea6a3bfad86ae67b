package estimate

import (
	"cmp"
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/screen"
)

// diagnose tries the estimates on the plants' rows, and returns them with what a user should know of each.
func (p *pipeline) diagnose(ctx context.Context) ([]Plant, error) {
	findings, err := p.checkResiduals(ctx)
	if err != nil {
		return nil, err
	}
	if p.pemFits != nil {
		findings = p.withPEMResiduals(findings)
	}
	p.widenRanges(findings)
	following, err := p.checkSimulations(ctx)
	if err != nil {
		return nil, err
	}
	evidence := make([]diagnose.Evidence, len(p.plants))
	for i := range evidence {
		evidence[i] = p.evidenceOn(i, findings.Plants[i])
		evidence[i].Simulation = following[i]
		evidence[i].Levels = diagnose.Levels{Shifted: p.shifts[p.plants[i].Name] != nil, Miss: p.checkLevels(p.plants[i])}
	}
	if p.Fleet == nil {
		p.judgeFleet(findings, evidence)
	}
	plants := make([]Plant, len(evidence))
	for i, e := range evidence {
		e.Fleet = p.fleet.Verdicts
		fit := arx.OfEstimate(e.Layout, e.Estimate)
		fit.Noise = p.noise(i)
		drives := linalg.Indices(e.Layout.LinearWidth())[e.Layout.StateSize():]
		plants[i] = Plant{
			Name: p.plants[i].Name, Samples: e.Samples + p.screened[p.plants[i].Name].leftOut, Fit: fit, Own: e.Estimate.Own,
			Mean: e.Mean, DriveCovariance: e.Covariance.Pick(drives, drives), Warnings: e.Warnings(),
			Commands:           screen.JoinCommands(e.Screened),
			UnidentifiedInputs: e.UnidentifiedInputs(), Autocorrelation: diagnose.WhitenessOf(e.Autocorrelation).Correlation,
			IsOpposite: e.IsOpposite(), IsUnderFeedback: moments.ShowsFeedback(e.Motions),
			DelaySlack: e.Simulation.DelaySlack,
		}
		if earlier := p.Continuation.joins(plants[i].Name); earlier != nil {
			samples := p.newSamples[earlier.Name] + p.screened[earlier.Name].leftOut
			plants[i].follows(earlier, samples, plants[i].Warnings.LackExcitation())
		}
		if p.pemFits != nil {
			plants[i].PEM = &p.pemFits[i]
		}
	}
	if p.stream != nil {
		plants[0].continues(p.stream)
	}
	return plants, nil
}

func (p *pipeline) checkResiduals(ctx context.Context) (moments.Findings, error) {
	check := moments.ResidualCheck{Layout: p.layout()}
	for i, estimate := range p.estimates {
		fit := moments.PlantFit{M: linalg.From(estimate.M), Offset: estimate.Offset, Noise: p.noise(i), Member: p.isMember(i)}
		check.Fits = append(check.Fits, fit)
	}
	if p.Fleet == nil && !p.Sensors.Corrected() {
		check.AskForUnmodelled()
	}
	if !p.estimates[0].Alone && !p.Sensors.Corrected() {
		check.Reference = linalg.From(p.fleet.Prior.Pooled().M)
	}
	return check.On(ctx, p.logged())
}

func (p *pipeline) evidenceOn(plant int, finding moments.Finding) diagnose.Evidence {
	layout, name := p.layout(), p.plants[plant].Name
	spreads, _ := p.fleet.Prior.Spreads()
	e := diagnose.Evidence{
		Layout: layout, Spreads: layout.Latest(spreads), Newcomer: p.Fleet != nil, FromOutputs: p.FromOutputs,
		Estimate: p.estimates[plant], Finding: finding, Runs: p.plants[plant].Runs,
		Sensors: diagnose.Sensors{
			Corrected: p.Sensors.Corrected(), Overstated: p.noiseRoom != nil && p.noiseRoom[plant] < 1,
		},
		Saturation: p.saturationOf(name, finding.Extremes), Screened: p.screened[name].runs,
		Repeats:        p.screened[name].repeats,
		Contradictions: p.screened[name].contradictions,
	}
	if p.pemFits != nil {
		own, method := p.pemFits[plant], p.fleet.Methods.Methods[p.pemFits[plant].Method]
		e.PEM = diagnose.PEMEvidence{
			Facts: method.Objective.Structure.Facts(), Leads: method.Objective.Leads, ErrorRatio: method.ErrorRatio,
			Disagreement: own.disagreement, Unsettled: own.Unsettled, Effects: own.Evidence,
			ConfoundedInputs: own.ConfoundedInputs, RelativeModelError: own.Plant.RelativeModelError(),
			Load: own.Load, RivalLoads: own.RivalLoads, LacksFriction: own.LacksFriction,
			Block: own.Block, LongestLag: own.LongestLag,
		}
	}
	earlier := p.Continuation.joins(name)
	if e.Stream = p.Continuation.History; p.stream != nil {
		earlier = &p.stream.Earlier
	}
	e.Stream.Continues = earlier != nil && earlier.Samples > 0 && !earlier.Warnings.Has(diagnose.FewRows)
	if !layout.Imitation {
		e.Excitations = diagnose.ExcitationsOf(layout, e.Samples, e.Mean, e.Covariance)
	}
	return e
}

// withPEMResiduals replaces the baselines' residuals by those of the PEM fits, unless the fits are regressions and were
// checked themselves. Any other structure finds its own dead times, so none of its inputs is misaligned.
func (p *pipeline) withPEMResiduals(findings moments.Findings) moments.Findings {
	if p.fleet.Methods.Chosen().Facts().Regression {
		return findings
	}
	all := moments.Findings{Plants: findings.Plants}
	for i, own := range p.pemFits {
		left, finding := own.Residuals, &all.Plants[i]
		finding.Autocorrelation, finding.Delay = left.Largest(), left.Cross.Clearest(p.Layout.Lags)
		finding.Motions, finding.Alignment = left.Motions, moments.Alignment{}
		if p.isMember(i) && left.Count > 0 {
			all.MergeSums(moments.Findings{Autocovariance: left.Autocovariance, CrossCovariance: left.Cross})
		}
	}
	return all
}

func (p *pipeline) judgeFleet(findings moments.Findings, evidence []diagnose.Evidence) {
	clearest := findings.CrossCovariance.Clearest(p.Layout.Lags)
	p.fleet.Verdicts = diagnose.Fleet{
		Whiteness:        diagnose.WhitenessOf(findings.Autocovariance.Largest()),
		IsWhiteAtOneStep: p.fleet.Verdicts.IsWhiteAtOneStep,
		Unexcited:        diagnose.MostlyUnexcited(evidence),
		Delay:            diagnose.DelayOf(p.layout(), clearest),
	}
	if m := findings.Omitted(len(p.Layout.States)); m.Rows > 0 {
		p.fleet.Unmodelled = &arx.Unmodelled{Lags: moments.UnmodelledLags(p.layout()), M: m}
		typical := arx.Of(p.layout(), p.fleet.Prior.Pooled())
		p.fleet.Verdicts.Delay = cmp.Or(p.fleet.Verdicts.Delay, diagnose.FaintDelayOf(typical, p.fleet.Unmodelled, clearest))
	}
}

// checkSimulations simulates each plant's fit on its own rows. A stream is left out, since its fit may rest on other
// rows than it keeps.
func (p *pipeline) checkSimulations(ctx context.Context) ([]structure.SimulationCheck, error) {
	all, layout := make([]structure.SimulationCheck, len(p.plants)), p.layout()
	for i, own := range p.pemFits {
		all[i] = own.Simulation
	}
	if p.pemFits != nil || p.stream != nil || p.Layout.Kind == datasets.Imitation {
		return all, nil
	}
	return ask.Each(ctx, p.logged(), func(i int) simulation {
		return simulation{arx.Of(layout, p.estimates[i].Affine)}
	})
}

// simulation asks a plant how a regression follows the rows that its summary keeps.
type simulation struct{ Fit arx.Fit }

func (q simulation) Answer(k *moments.Kept) structure.SimulationCheck {
	return structure.CheckSimulation(arx.Plant{Fit: q.Fit}, q.Fit.Layout, k.Unbroken())
}

package estimate

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/choose"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/replay"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/repr"
)

// needsPEM reports whether the rows' moments are not enough: for more than one step, or for a state that is not logged.
func (j Job) needsPEM() bool { return j.Horizon != 0 || j.Outputs != nil }

// hasFilter reports whether the model may have hidden states.
func (j Job) hasFilter() bool {
	return j.Outputs != nil || j.Fleet != nil && j.Fleet.Methods != nil && j.Fleet.Methods.WarmUp > 0
}

// blankPlant returns an empty plant that keeps enough rows for the job.
func (j Job) blankPlant() *pem.Plant {
	// A filter needs long stretches, whatever the horizon, since each has an unknown start.
	// So do terms, which are judged on free runs.
	const replaySteps, longSteps = 256, 1024
	layout, steps := arx.LayoutOf(j.Layout), j.Horizon
	if layout.Imitation {
		return pem.NewPlant(replay.PlantLayout(layout), replaySteps)
	}
	if j.hasFilter() || j.Horizon == predictor.Free && layout.HasTerms() {
		steps = max(steps, longSteps)
	}
	return pem.NewPlant(layout, steps)
}

// rows returns the plants, as they answer questions on the rows that they keep.
func (p *pipeline) rows() (plants []*pem.Plant) {
	for i, plant := range p.plants {
		own := p.windows[plant.Name]
		if p.sites != nil {
			plants = append(plants,
				pem.Elsewhere(view{Part: keptRows, Load: p.loads[plant.Name].At}.at(p.sites.Places[i]), p.sites.keptPairs[i]))
			continue
		} else if own == nil && p.Layout.Kind == datasets.Imitation {
			own = p.blankPlant()
		} else if own == nil {
			own = excerptsOf(plant.Summary, p.layout(), p.Horizon)
		}
		plants = append(plants, own.WithLoad(p.loads[plant.Name].At))
	}
	return plants
}

// excerptsOf returns a plant with the rows that a summary keeps.
func excerptsOf(summary *repr.Summary, layout regressor.Layout, horizon int) *pem.Plant {
	run, plant := pem.NewPlant(layout, horizon), pem.NewPlant(layout, horizon)
	for _, rows := range (*moments.Kept)(summary).Unbroken() {
		for k := range rows.Rows {
			run.Add(rows.Row(k)[:layout.Width()], rows.Row(k)[layout.Width():], k > 0)
		}
	}
	plant.Append(run)
	return plant
}

// chooseForPEM has validation choose a structure and its priors, from the plants that are no outliers.
func (p *pipeline) chooseForPEM(ctx context.Context) (err error) {
	if err := p.learn(ctx); err != nil {
		return err
	}
	if err := p.chooseStructure(ctx); err != nil || len(p.members()) >= prior.SmallestFleet {
		return err
	}
	// A plant alone may have bent the choice itself to follow a load.
	loads, err := p.fleet.Methods.PlainLoads(ctx, p.layout(), p.rows())
	p.loads = map[string]choose.Load{}
	for i, load := range loads {
		p.loads[p.plants[i].Name] = load
	}
	if err != nil || !slices.ContainsFunc(loads, func(load choose.Load) bool { return load.At > 0 }) {
		return err
	}
	return p.chooseStructure(ctx)
}

func (p *pipeline) chooseStructure(ctx context.Context) (err error) {
	if p.Outputs != nil && p.Outputs.Equations != nil && p.Dt == 0 && p.reading.Tick == 0 {
		return fault.Of(datasets.ErrSetting,
			"[Settings.Equations] need the sample time, and the logs have no clock; give [Files.Dt]")
	} else if p.Outputs != nil && p.Outputs.Equations != nil && p.Dt == 0 {
		p.reading.Warnings = append(p.reading.Warnings,
			"the clock has no unit, so time in the equations is in the clock's own; "+
				"[Files.TimeUnit] names it")
	}
	mostLags, plants := p.Layout.Lags, p.rows()
	if p.ChooseLags {
		if mostLags, err = p.affordableLags(ctx); err != nil {
			return err
		}
	}
	settings := p.families(mostLags)
	settings.Horizon, settings.Rank, settings.Structure, settings.Progress = p.Horizon, p.Rank, p.Structure, p.Progress
	if slices.ContainsFunc(plants, func(plant *pem.Plant) bool { return plant.Pairs == 0 }) {
		err = fault.Of(choose.ErrTooShort, "a fit for a horizon runs on rows, and some plants have none")
	} else {
		p.fleet.Methods, err = choose.Learn(ctx, p.layout(), linalg.Picked(plants, p.members()), settings)
	}
	switch {
	case errors.Is(err, choose.ErrTooShort) && p.logs == nil && p.sites == nil:
		return fault.Of(repr.ErrTooFewSamples,
			"the summaries lack the rows for [Settings.Horizon]: %v; summarise with [SummarySettings.Excerpts], "+
				"or fit from the logs, or for fewer steps", err)
	case errors.Is(err, choose.ErrTooShort):
		return fault.Of(repr.ErrTooFewSamples, "%v; log longer runs, or choose a shorter [Settings.Horizon]", err)
	case err != nil:
		return err
	}
	err = p.learnWith(ctx, p.fleet.Methods.Chosen().Facts().Lags)
	p.fleet.Structure, p.fleet.Phi = p.fleet.Methods.Structure, p.fleet.Methods.Phi.Dense()
	return err
}

// PEMFit is a plant's fit by the prediction-error method.
type PEMFit struct {
	choose.Estimate
	Plant structure.Plant
	// disagreement is the most standard errors by which a regression differs from the plant's one-step fit.
	disagreement float64
}

// fitByPEM fits each plant by the fleet's methods. Where that gives a regression, it takes the baseline's place in the
// checks on moments.
func (p *pipeline) fitByPEM(ctx context.Context) error {
	if p.fleet.Methods == nil {
		return nil
	}
	if p.Fleet == nil && p.fleet.Methods.Chosen().Facts().Regression {
		findings, err := p.checkResiduals(ctx)
		if err != nil {
			return err
		}
		coloured := 0
		for _, plant := range findings.Plants {
			if !diagnose.WhitenessOf(plant.Autocorrelation).White {
				coloured++
			}
		}
		isWhite := diagnose.WhitenessOf(findings.Autocovariance.Largest()).White
		p.fleet.Verdicts.IsWhiteAtOneStep = isWhite && diagnose.AreFew(coloured, len(findings.Plants))
	}
	estimates, err := p.fleet.Methods.Fit(ctx, p.layout(), p.rows(), func(i int) choose.Earlier {
		earlier := p.Continuation.forPEM(p.plants[i].Name)
		earlier.Quick = earlier.Quick || p.loads[p.plants[i].Name].IsRuledOut
		return earlier
	})
	if err != nil {
		return err
	}
	if p.Fleet == nil {
		p.fleet.Methods.LearnTested(estimates)
	}
	for i, estimate := range estimates {
		own := PEMFit{Estimate: estimate, Plant: p.fleet.Methods.Plant(p.layout(), estimate.Method, estimate.Fit)}
		e := &p.estimates[i]
		e.Stranger, e.PoorFit = own.Stranger, own.PoorFit
		if fit, isRegression := arx.Regression(own.Plant); isRegression {
			own.disagreement = disagreement(*e, fit)
			fit.Replace(e)
		}
		p.pemFits = append(p.pemFits, own)
	}
	return nil
}

func disagreement(oneStep repr.Estimate, ahead arx.Fit) (most float64) {
	first, directions := arx.OfEstimate(ahead.Layout, oneStep), linalg.Identity(ahead.M.Cols+1)
	for j := range ahead.M.Cols {
		for i, deviation := range first.Deviations(directions.Row(j)) {
			if gap := math.Abs(ahead.M.At(i, j) - first.M.At(i, j)); gap > 0 {
				most = max(most, gap/deviation)
			}
		}
	}
	return most
}

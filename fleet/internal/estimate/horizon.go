package estimate

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/horizon"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/multistep"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/repr"
)

// isForHorizon reports whether the job is for more than one step, or for hidden states. Either runs on a plant's rows.
func (j Job) isForHorizon() bool { return j.Horizon != 0 && j.Horizon != 1 || j.hasHidden() }

func (j Job) hasHidden() bool {
	return j.Hidden != nil || j.Fleet != nil && j.Fleet.Ahead != nil && j.Fleet.Ahead.Form() != nil
}

// blankPlant returns one that keeps rows for the job.
func (j Job) blankPlant() *multistep.Plant {
	// A filter needs long stretches, whatever the horizon, since each has an unknown start.
	const filterSteps = 256
	// Terms are judged on free runs that are several times this long.
	const termSteps = 1024
	if j.Horizon == predictor.Free && lagged.LayoutOf(j.Layout).HasTerms() {
		return multistep.NewPlant(lagged.LayoutOf(j.Layout), termSteps)
	}
	if j.hasHidden() {
		return multistep.NewPlant(lagged.LayoutOf(j.Layout), max(j.Horizon, filterSteps))
	}
	return multistep.NewPlant(lagged.LayoutOf(j.Layout), j.Horizon)
}

// windowPlants returns the plants that answer questions on their windows.
func (p *pipeline) windowPlants() (plants []*multistep.Plant) {
	for i, plant := range p.plants {
		windows := p.windows[plant.Name]
		if p.sites != nil {
			windows = multistep.Elsewhere(p.sites.Courier, i, p.sites.facts[i].WindowPairs)
		} else if windows == nil {
			windows = windowsOf(plant.Summary, p.layout(), p.Horizon)
		}
		plants = append(plants, windows)
	}
	return plants
}

// windowsOf takes the rows that a summary keeps.
func windowsOf(summary *repr.Summary, layout regressor.Layout, horizon int) *multistep.Plant {
	run, plant := multistep.NewPlant(layout, horizon), multistep.NewPlant(layout, horizon)
	for _, rows := range unbrokenPairs(summary) {
		for k := range rows.Rows {
			run.Add(rows.Row(k)[:layout.Width()], rows.Row(k)[layout.Width():], k > 0)
		}
	}
	plant.Append(run)
	return plant
}

// lagsForHorizon learns the fleet's prior for the horizon from some of the plants, and returns the lags that it has.
func (p *pipeline) lagsForHorizon(ctx context.Context, first firstReading, judged []int) (int, error) {
	settings := horizon.Settings{Horizon: p.Horizon, ChooseLags: p.ChooseLags, Hidden: p.Hidden, Progress: func(done float64) {
		if p.Progress != nil {
			p.Progress("choosing at the horizon", done)
		}
	}}
	var err error
	if p.ChooseLags {
		if settings.MostLags, err = first.affordableLags(ctx); err != nil {
			return 0, err
		}
	}
	lacksRows := func(plant *multistep.Plant) bool { return plant.Pairs == 0 }
	if slices.ContainsFunc(first.windows, lacksRows) {
		err = fault.Of(horizon.ErrTooShort, "a fit for a horizon runs on rows, and some plants have none")
	} else {
		p.fleet.Ahead, err = horizon.Learn(ctx, first.layout, pick(first.windows, judged), settings)
	}
	switch {
	case errors.Is(err, horizon.ErrTooShort) && p.logs == nil && p.sites == nil:
		return 0, fault.Of(repr.ErrTooFewSamples,
			"the summaries lack the rows for [Settings.Horizon]: %v; fit from the logs, or for fewer steps", err)
	case errors.Is(err, horizon.ErrTooShort):
		return 0, fault.Of(repr.ErrTooFewSamples, "%v; log longer runs, or choose a shorter [Settings.Horizon]", err)
	case err != nil:
		return 0, err
	}
	return p.fleet.Ahead.Lags(), nil
}

// refitForHorizon replaces each plant's one-step estimate. That still says which plants are outliers, and gives the baselines
// and the fleet's whiteness.
func (p *pipeline) refitForHorizon(ctx context.Context) (err error) {
	if p.fleet.Ahead == nil {
		return nil
	}
	isHidden := p.fleet.Ahead.Form() != nil
	if p.Fleet == nil && !isHidden {
		findings, err := p.checkResiduals(ctx)
		if err != nil {
			return err
		}
		p.fleet.Verdicts.Whiteness = diagnose.WhitenessOf(findings.Autocovariance.Largest())
	}
	unlike := make([]bool, len(p.plants))
	for i, estimate := range p.estimates {
		unlike[i] = estimate.Outlier || !isHidden && (estimate.Stranger || estimate.PoorFit)
	}
	if p.ahead, err = p.fleet.Ahead.Fit(ctx, p.layout(), p.windowPlants(), unlike); err != nil {
		return err
	}
	for i, refit := range p.ahead {
		e := &p.estimates[i]
		if isHidden {
			p.disagreements, e.Stranger, e.PoorFit = append(p.disagreements, 0), refit.Stranger, refit.PoorFit
			continue
		}
		p.disagreements = append(p.disagreements, disagreement(*e, refit.Fit))
		e.Affine, e.Stranger = repr.Affine{M: refit.Fit.M.Dense(), Offset: refit.Fit.Offset}, refit.Stranger
		e.PoorFit = e.PoorFit || refit.PoorFit
		e.Noise, e.Posterior = refit.Fit.Noise.Sym(), refit.Fit.Posterior.Dense()
	}
	return nil
}

// disagreement returns the most by which a coefficient differs between two fits, in the one-step fit's standard errors.
func disagreement(oneStep repr.Estimate, ahead lagged.Fit) (most float64) {
	first := lagged.Of(ahead.Layout, oneStep.Affine)
	first.Noise, first.Posterior = linalg.From(oneStep.Noise), linalg.From(oneStep.Posterior)
	directions := linalg.Identity(ahead.M.Cols + 1)
	for j := range ahead.M.Cols {
		for i, deviation := range first.Deviations(directions.Row(j)) {
			if gap := math.Abs(ahead.M.At(i, j) - first.M.At(i, j)); gap > 0 {
				most = max(most, gap/deviation)
			}
		}
	}
	return most
}

package estimate

import (
	"context"
	"errors"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/predictor"
	"github.com/kindred/kindred/repr"
)

// Run makes a fit. Where a one-step fit shows a fault, it goes on as far as the job allows: to lags that reach past a
// dead time, to runs that are shifted to one level, and then to a horizon.
func Run(ctx context.Context, job Job) (*Result, error) {
	result, err := pastDeadTime(ctx, job)
	if err == nil {
		result, err = levelled(ctx, job, result)
	}
	if err != nil || !job.MayLengthen || areWhite(result.Plants) {
		return result, err
	}
	job.Horizon, job.isUnasked = predictor.Free, true
	// Free runs hardly tell lags apart, but a forecast does, and the fewest lags have just been found to leave correlated
	// residuals.
	more := arx.LayoutOf(job.Layout).WithLags(job.Layout.Lags + 1)
	if job.ChooseLags && result.Layout.Lags >= more.Lags && arx.Affords(more) {
		job.Layout.Lags++
	}
	longer, err := run(ctx, job)
	if isBeyondTheLogs(err) || err == nil && !longer.Fleet.Methods.HasWindows() {
		return result, nil
	}
	return longer, err
}

// isBeyondTheLogs reports whether a fit failed because the logs are too short or too wide for it.
func isBeyondTheLogs(err error) bool {
	return errors.Is(err, repr.ErrTooFewSamples) || errors.Is(err, repr.ErrNotFinite) ||
		errors.Is(err, datasets.ErrSetting)
}

// pastDeadTime fits, and then again if the lags that it chose for one step miss a dead time, with that many more lags.
// It keeps the first fit unless the second mends the fault.
func pastDeadTime(ctx context.Context, job Job) (*Result, error) {
	const samplesPerRegressor = 3
	first, err := run(ctx, job)
	if err != nil || !job.ChooseLags || job.needsPEM() || first.Fleet.Verdicts.Delay == nil {
		return first, err
	}
	delay := first.Fleet.Verdicts.Delay
	job.ChooseLags, job.Layout.Lags = false, first.Layout.Lags+delay.Steps
	width, samples := arx.LayoutOf(job.Layout).Width(), 0
	for _, plant := range first.Plants {
		if samples += plant.Samples; plant.Samples < 2*job.Layout.Lags {
			return first, nil
		}
	}
	if width > mostAutoRegressors || samplesPerRegressor*width > samples || job.Layout.Check() != nil {
		return first, nil
	}
	longer, err := run(ctx, job)
	if isBeyondTheLogs(err) ||
		err == nil && (longer.Fleet.Verdicts.Delay != nil || !longer.actsLate(delay.Input, first.Layout.Lags)) {
		return first, nil
	} else if err != nil {
		return nil, err
	}
	longer.Fleet.LagTrials = first.Fleet.LagTrials
	return longer, nil
}

// areWhite reports whether nearly all the plants' residuals are white, so that the best fit for one step is also the
// best for many. Outliers have no say.
func areWhite(plants []Plant) bool {
	plants = slices.DeleteFunc(slices.Clone(plants), func(p Plant) bool { return p.Warnings.Has(diagnose.Outlier) })
	flawed := 0
	for _, plant := range plants {
		if plant.Warnings.Has(diagnose.Coloured) || plant.Warnings.Has(diagnose.Delayed) {
			flawed++
		}
	}
	return diagnose.AreFew(flawed, len(plants))
}

// actsLate reports whether most of a drive's weight in the pooled fit lies past some lags.
// A nonlinear plant's residuals follow its input too, and more lags then only fit its noise.
func (r *Result) actsLate(drive string, lags int) bool {
	return arx.Of(arx.LayoutOf(r.Layout), r.Fleet.Prior.Pooled()).ActsLate(slices.Index(r.Layout.All(), drive), lags)
}

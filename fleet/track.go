package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// Tracking is how a [Tracker] made a model.
type Tracking struct {
	// Memory is as in [TrackSettings], with 0 for no forgetting.
	Memory int `json:"memory"`
}

// Forever as a memory forgets nothing.
const Forever = -1

// TrackSettings for [NewTracker].
type TrackSettings struct {
	// Plant goes on from the model's fit of that name, or if it is empty, from its only one. Any other name starts
	// from the fleet's prior.
	Plant string
	// Memory is about how many samples the fit rests on, so that it can follow drift, or [Forever].
	// The default is that of a model which a tracker made, and else Forever.
	Memory int
}

// Tracker updates one plant's fit a sample at a time, by [repr.Recursive]. Get one from [NewTracker].
// It is not safe for concurrent use.
type Tracker struct {
	model Model
	// earlier is the plant as it was. It has no samples if it began from the prior.
	earlier estimate.Plant
	fit     *repr.Recursive
	watch   estimate.DriftWatch
	gate    estimate.Gate
	limits  actuator.Limits
	// noise holds the variances of the starting fit.
	noise   []float64
	summary repr.Summary
	// outputs and clipped are room for one pair's y, and censored says that some action was filled in.
	outputs, clipped []float64
	censored, blind  bool
}

// NewTracker leaves the model as it is.
func NewTracker(model *Model, settings TrackSettings) (*Tracker, error) {
	if err := model.Check(); err != nil {
		return nil, err
	}
	if model.sensors().Corrected() {
		return nil, fault.Of(datasets.ErrSetting, "tracking would put the bias of sensor noise back into this model; "+
			"track one fitted without [Settings.SensorNoise] or [Settings.Instruments]")
	}
	t := &Tracker{
		model: *model, earlier: estimate.Plant{Name: settings.Plant}, limits: model.outputLimits(),
		outputs: make([]float64, len(model.Outputs())),
	}
	t.model.Tracking = new(Tracking)
	if settings.Memory == 0 && model.Tracking != nil {
		*t.model.Tracking = *model.Tracking
	} else if settings.Memory != Forever {
		t.model.Tracking.Memory = settings.Memory
	}
	// A newcomer's prior serves from the first row on, so it is one for short logs.
	const shortLog = 50
	start, err := model.Prior.Start(shortLog)
	if known, unknown := model.Plant(settings.Plant); unknown == nil {
		t.earlier, t.model.Plants = known.estimate(model.Layout), []Plant{*known}
		affine := repr.Affine{M: t.earlier.Fit.M.Dense(), Offset: t.earlier.Fit.Offset}
		start = repr.Estimate{Affine: affine, Noise: known.Noise, Posterior: known.Posterior}
	} else if settings.Plant == "" {
		return nil, unknown
	}
	if err != nil {
		return nil, err
	}
	spreads, outputSpreads := model.Prior.Spreads()
	if t.fit, err = repr.NewRecursive(start, repr.RecursiveSettings{Memory: float64(t.model.Tracking.Memory), Seen: t.earlier.Samples,
		Spreads: spreads}); err != nil {
		return nil, err
	}
	t.clipped = slices.Clone(t.outputs)
	t.noise = linalg.From(start.Noise).Diag()
	mean := model.Plants[0].OperatingPoint
	if t.earlier.Samples > 0 {
		mean = t.earlier.Mean
	}
	t.gate = estimate.NewGate(lagged.Of(lagged.LayoutOf(model.Layout), start.Affine), mean, slices.Concat(spreads, outputSpreads), t.noise)
	// With no fleet and no earlier fit, there is nothing to drift from.
	t.blind = start.Alone
	t.watch, err = estimate.NewDriftWatch(start, outputSpreads)
	return t, err
}

// Add takes one sample, with Z and Y as the model's layout has them. After an error the fit is unchanged.
// So it is after a sample with a wild cell, which [Tracker.Model] then names.
func (t *Tracker) Add(pair datasets.Pair) error {
	_, err := t.add(pair)
	return err
}

func (t *Tracker) add(pair datasets.Pair) (*screen.Cell, error) {
	variance, err := t.fit.Predict(t.outputs, pair.Z)
	if err != nil || len(pair.Y) != len(t.outputs) {
		return nil, cmp.Or(err, fault.Of(repr.ErrShape, "a sample has %d outputs, want %d", len(pair.Y), len(t.outputs)))
	}
	// A value too large to square is the summary's to refuse.
	if floats.Dot(pair.Z, pair.Z)+floats.Dot(pair.Y, pair.Y) < largestSquare {
		if admitted, wild := t.gate.Admits(pair, t.limits.Clip(append(t.clipped[:0], t.outputs...)), variance); !admitted {
			return wild, nil
		}
	}
	if err := t.summary.Add(pair.Z, pair.Y); err != nil {
		return nil, err
	}
	t.watch.See(pair, t.outputs, t.limits)
	for i, measured := range pair.Y {
		asked := t.outputs[i]
		t.outputs[i] = measured
		if t.limits[i].Side(measured) != 0 {
			t.outputs[i], _ = t.limits[i].Hidden(measured, asked, t.noise[i])
			t.censored = true
		}
	}
	return nil, t.fit.Update(pair.Z, t.outputs)
}

const largestSquare = 1e200

// Status is how tracking stands.
type Status struct {
	Plant string `json:"plant"`
	// Samples counts those of the starting fit too.
	Samples int `json:"samples"`
	// Error is the RMS of the last 50 or so one-step errors, over each channel's standard deviation in the fleet.
	Error float64 `json:"error"`
	// Drift is the RMS of the starting fit's recent errors, over what its noise and uncertainty
	// allow, in the worst channel. It is near 1 while the plant is as it was.
	Drift float64 `json:"drift"`
	// Drifting is set when Drift passes 2, and cleared when it is back under 1.5.
	Drifting bool `json:"drifting"`
}

// Status is cheap enough to call after every sample.
func (t *Tracker) Status() Status {
	return Status{t.earlier.Name, t.watch.Count() + t.gate.Notes.LeftOut + t.earlier.Samples, t.watch.RecentError(), t.watch.Drift(), t.watch.Drifting()}
}

// Model returns a model of the tracked plant alone, from which a new tracker goes on
// with the same fit. A gain from [LQR] is left out, since it was for an earlier fit.
func (t *Tracker) Model() (*Model, error) {
	switch {
	case t.summary.Count() > 0:
		stream := estimate.Stream{Earlier: t.earlier, Summary: &t.summary, Estimate: t.fit.Estimate(), Filled: t.censored}
		since, drifted := t.watch.SinceDrift()
		stream.Notes = t.gate.Notes
		stream.History = diagnose.Stream{Continues: t.earlier.Samples > 0, Memory: t.model.Tracking.Memory, Drifted: drifted && !t.blind, Since: since}
		return t.model.fitted(context.Background(), estimate.Job{Source: stream})
	case t.earlier.Samples == 0:
		return nil, fault.Of(repr.ErrTooFewSamples, "no sample of %q has come yet", t.earlier.Name)
	}
	return new(t.model), nil
}

// Follow feeds the tracker from a source, usually a [datasets.Stream], and calls seen after each
// sample. It stops at the source's end or at an error from seen. A context that is done is no error.
// A stream's Skipped is told of wild cells too.
func (t *Tracker) Follow(ctx context.Context, source datasets.Source, seen func(datasets.Pair) error) (datasets.Reading, error) {
	logs, err := datasets.Open(source)
	if err != nil {
		return datasets.Reading{}, err
	}
	defer logs.Close()
	var skipped func(error)
	switch stream := source.(type) {
	case datasets.Stream:
		skipped = stream.Skipped
	case *datasets.Stream:
		skipped = stream.Skipped
	}
	reading, err := logs.Read(ctx, t.model.Layout, func(datasets.Run) (datasets.Consumer, error) { return follower{t, seen, skipped}, nil },
		datasets.ReadSettings{Dt: t.model.Dt, Units: t.model.Units, Serial: true})
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return reading, nil
	}
	return reading, err
}

type follower struct {
	tracker *Tracker
	seen    func(datasets.Pair) error
	skipped func(error)
}

func (f follower) Add(pair datasets.Pair) error {
	wild, err := f.tracker.add(pair)
	if wild != nil && f.skipped != nil {
		f.skipped(fault.Of(datasets.ErrData, "%v is wild: far outside the column's other values, and the plant does not bear it out", wild))
	}
	if err != nil || f.seen == nil {
		return err
	}
	return f.seen(pair)
}

func (follower) Close() error { return nil }

package fleet

import (
	"context"
	"errors"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/fault"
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
	model  Model
	online *estimate.Online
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
	if model.fromOutputs {
		return nil, fault.Of(datasets.ErrSetting, "tracking cannot follow a model from [Settings.Outputs]; use [FewShot] on the latest rows")
	}
	if model.Horizon != 0 || model.replays != nil && model.replays.Methods != nil {
		return nil, fault.Of(datasets.ErrSetting, "tracking fits one step ahead, and would undo a fit for a horizon; "+
			"use [FewShot] on the latest rows, or track a model fitted with [Settings.Horizon] 1")
	}
	t := &Tracker{model: *model}
	t.model.Tracking = new(Tracking)
	if settings.Memory == 0 && model.Tracking != nil {
		*t.model.Tracking = *model.Tracking
	} else if settings.Memory != Forever {
		t.model.Tracking.Memory = settings.Memory
	}
	earlier := estimate.Plant{
		Name: settings.Plant, Fit: arx.Fit{Layout: arx.LayoutOf(model.Layout)}, Mean: model.Plants[0].OperatingPoint,
	}
	known, err := model.Plant(settings.Plant)
	if err == nil {
		earlier, t.model.Plants = known.estimate(model.Layout), []Plant{*known}
	} else if settings.Plant == "" {
		return nil, err
	} else if model.policies != nil {
		if earlier.Fit, err = model.policy().Start(model.policies, estimate.ShortLog); err != nil {
			return nil, err
		}
	}
	if t.online, err = estimate.NewOnline(earlier, model.Prior, model.outputLimits(), t.model.Tracking.Memory); err != nil {
		return nil, err
	}
	return t, nil
}

// Add takes one sample, with Z and Y as the model's layout has them. After an error the fit is unchanged.
// So it is after a sample with a wild cell, which [Tracker.Model] then names.
func (t *Tracker) Add(pair datasets.Pair) error {
	_, err := t.online.Add(pair)
	return err
}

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
	drift, drifting := t.online.Drift()
	return Status{t.online.Earlier.Name, t.online.Samples(), t.online.Watch.RecentError(), drift, drifting}
}

// Model returns a model of the tracked plant alone, from which a new tracker goes on
// with the same fit. A gain from [LQR] is left out, since it was for an earlier fit.
func (t *Tracker) Model() (*Model, error) {
	stream, hasSamples := t.online.Stream()
	switch {
	case hasSamples:
		return t.model.fitted(context.Background(), estimate.Job{Source: stream})
	case stream.Earlier.Samples == 0:
		return nil, fault.Of(repr.ErrTooFewSamples, "no sample of %q has come yet", stream.Earlier.Name)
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
	wild, err := f.tracker.online.Add(pair)
	if wild != nil && f.skipped != nil {
		f.skipped(fault.Of(datasets.ErrData, "%v is wild: far outside the column's other values, and the plant does not bear it out", wild))
	}
	if err != nil || f.seen == nil {
		return err
	}
	return f.seen(pair)
}

func (follower) Close() error { return nil }

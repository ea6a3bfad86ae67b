package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/fault"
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

// Tracker keeps one plant's fit up to date from a stream. A one-step regression is updated at each sample, by
// [repr.Recursive]. Any other model is fitted again on its latest rows, on top of what the older ones said. Get one
// from [NewTracker]. It is not safe for concurrent use.
type Tracker struct {
	model Model
	name  string
	// known is the plant as the model had it, or nil for a newcomer.
	known *Plant
	// online keeps wild cells out. Unless there are refits, it is the fit too.
	online *estimate.Online
	refits *refits
	limits actuator.Limits
	// The last of the recent rows, which make one or two blocks, are not yet folded into the fit.
	recent          *estimate.Recent
	block, unfolded int
	// start is the plant that the recent rows are compared with, or nil while a newcomer has no fit.
	// It has so many earlier samples.
	start   *Model
	earlier int
	// latest is the latest comparison with start, which is made again in so many samples.
	latest          PlantComparison
	untilComparison int
	// sinceTelling counts the samples since a comparison could last tell whether the plant had changed.
	sinceTelling                int
	history                     diagnose.Stream
	errorsWereLarge, hasChanged bool
}

// A block is long enough for a slow plant to settle in, unless the memory is short.
const longestBlock, shortestBlock = 1024, 64

// NewTracker returns a tracker that starts from a model, and leaves the model as it is.
func NewTracker(model *Model, settings TrackSettings) (*Tracker, error) {
	if err := model.Check(); err != nil {
		return nil, err
	}
	t := &Tracker{model: *model, name: settings.Plant, limits: model.outputLimits(),
		recent: estimate.NewRecent(arx.LayoutOf(model.Layout), model.Dt)}
	t.model.Tracking = new(Tracking)
	if settings.Memory == 0 && model.Tracking != nil {
		*t.model.Tracking = *model.Tracking
	} else if settings.Memory != Forever {
		t.model.Tracking.Memory = settings.Memory
	}
	t.history.Memory = t.model.Tracking.Memory
	t.block = max(min(cmp.Or(t.history.Memory/2, longestBlock), longestBlock), shortestBlock, 4*model.Horizon)
	t.untilComparison = t.block / 2
	known, err := model.Plant(settings.Plant)
	if err == nil {
		t.name, t.model.Plants = known.Name, []Plant{*known}
		t.known = &t.model.Plants[0]
		t.start, t.earlier = new(t.model), known.Samples
	} else if settings.Plant == "" {
		return nil, err
	}
	return t, t.begin(known)
}

// begin takes the plant's fit, or nil for a newcomer.
func (t *Tracker) begin(known *Plant) (err error) {
	m := &t.model
	earlier := estimate.Plant{Name: t.name, Fit: arx.Fit{Layout: arx.LayoutOf(m.Layout)}, Mean: m.Plants[0].OperatingPoint}
	switch {
	case m.rowMethods() != nil || m.sensors().Corrected():
		if t.refits = new(refits); known != nil {
			t.refits.follow(m, known)
		}
		if known != nil && m.checkPast(known) == nil {
			t.refits.base = known
		} else {
			t.earlier = 0
		}
	case known != nil:
		earlier = m.estimateOf(known)
	case m.policies != nil:
		if earlier.Fit, err = m.policy().Start(m.policies, estimate.ShortLog); err != nil {
			return err
		}
	}
	if t.online, err = estimate.NewOnline(earlier, m.Prior, t.limits, t.history.Memory); err == nil {
		t.online.Admit = t.admit
	}
	return err
}

// Add takes one sample, with Z and Y as the model's layout has them. Unless the model is a one-step regression, it
// needs Follows too. The fit is unchanged after an error, and after a sample with a wild cell, which [Tracker.Model]
// then names.
func (t *Tracker) Add(pair datasets.Pair) error {
	_, err := t.online.Add(pair)
	return err
}

// Status is how tracking stands.
type Status struct {
	Plant string `json:"plant"`
	// Samples counts all the samples, with those of the starting fit.
	Samples int `json:"samples"`
	// Error is the RMS of the last 50 or so one-step errors, over each channel's standard deviation in the fleet. Until a
	// newcomer has a fit with no doubts, they are the errors of a one-step regression.
	Error float64 `json:"error"`
	// Drift is the RMS of the starting fit's recent errors in the worst channel, over what its noise allows, and for a
	// one-step regression its uncertainty. It is near 1 while the plant is as it was.
	Drift float64 `json:"drift"`
	// Drifting is set while there is a Change. For a one-step regression it is also set from when Drift passes 2 until
	// Drift is under 1.5.
	Drifting bool `json:"drifting"`
	// Change is empty, or what [Compare] says has changed in the latest rows.
	Change string `json:"change,omitempty"`
}

// Status is cheap enough to call after every sample.
func (t *Tracker) Status() Status {
	s := Status{Plant: t.name, Samples: t.online.Samples(), Error: t.online.Watch.RecentError()}
	if s.Drift, s.Drifting = t.online.Drift(); t.refits != nil {
		s.Samples, s.Drift, s.Drifting = s.Samples+t.earlier, 1, false
	}
	if t.refits != nil && t.refits.watch != nil {
		s.Error, s.Drift = t.refits.watch.RecentError(), t.refits.watch.Drift()
	}
	if s.Drifting = s.Drifting || t.hasChanged; t.latest.Status == Changed {
		s.Change = t.latest.Reason
	}
	return s
}

// Model returns a model of the tracked plant alone, from which a new tracker goes on with the same fit. A PID's gains
// are kept, and judged again. A gain from [LQR] is left out, since it was for an earlier fit.
func (t *Tracker) Model() (model *Model, err error) {
	stream, hasSamples := t.online.Stream()
	if !hasSamples && t.known == nil {
		return nil, fault.Of(repr.ErrTooFewSamples, "no sample of %q has come yet", t.name)
	} else if !hasSamples {
		return new(t.model), nil
	}
	how, notes := estimate.Continuation{History: t.historySoFar(), Skipped: t.online.Skipped()}, t.recent.Notes()
	if t.refits == nil {
		stream.Commands = notes.Commands
		model, err = t.model.fitted(context.Background(), estimate.Job{Source: stream, Continuation: how})
	} else if model, err = t.refit(t.unfolded, how); err == nil {
		model.Plants[0].Samples = t.Status().Samples
	}
	if err != nil {
		return nil, err
	}
	p := &model.Plants[0]
	if p.past.Runs = []screen.Marks{notes.Fingerprint.Marks()}; t.known != nil {
		p.past.Runs, p.Gain = slices.Concat(t.known.past.Runs, p.past.Runs), model.carried(t.known.Gain, p)
	}
	return model, nil
}

// Follow feeds the tracker from a source, usually a [datasets.Stream], and calls seen after each
// sample. It stops at the source's end or at an error from seen. A context that is done is no error.
// A stream's Skipped is told of wild cells too.
func (t *Tracker) Follow(ctx context.Context, source datasets.Source,
	seen func(datasets.Pair) error) (datasets.Reading, error) {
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
	reading, err := logs.Read(ctx, t.model.Layout, func(datasets.Run) (datasets.Consumer, error) {
		return follower{t, seen, skipped}, nil
	},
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
		f.skipped(fault.Of(datasets.ErrData,
			"%v is wild: far outside the column's other values, and the plant does not bear it out", wild))
	}
	if err != nil || f.seen == nil {
		return err
	}
	return f.seen(pair)
}

func (follower) Close() error { return nil }

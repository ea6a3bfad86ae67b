package estimate

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// Online fits one plant a sample at a time. It is not safe for concurrent use.
type Online struct {
	// Earlier is the plant as it was. It has no samples if it began from the prior.
	Earlier Plant
	Watch   *DriftWatch
	// Admit is shown each pair that is fitted. After a wild one, the next follows none.
	Admit func(datasets.Pair)
	// woundUp counts the pairs that follow an action at a limit. leftOut counts those and the gate's, as of the latest
	// pair that was fitted.
	woundUp, leftOut int

	fit     *repr.Recursive
	gate    Gate
	limits  actuator.Limits
	summary repr.Summary
	// A plant may differ from the prior without having changed, so one that began from there is
	// watched against its own early fit. That watch is nil until there is such a fit.
	settled *DriftWatch
	// noise holds the variances of the starting fit, and spreads those of the outputs in the fleet.
	noise, spreads []float64
	// predicted and clipped are room for one pair's y.
	predicted, clipped   []float64
	filled, startedBlank bool
}

// ShortLog is the length for which a tracked newcomer's prior is tuned, since it serves from the first row on.
const ShortLog = 50

// NewOnline goes on from an earlier fit. If that has no coefficients it starts from the prior, and the fit needs only a
// name, a layout and a likely mean.
func NewOnline(earlier Plant, prior *repr.Prior, limits actuator.Limits, memory int) (*Online, error) {
	start, err := prior.Start(ShortLog)
	if err != nil {
		return nil, err
	}
	if fit := earlier.Fit; fit.M.Rows > 0 {
		start = repr.Estimate{Alone: start.Alone && earlier.Samples == 0}
		fit.Replace(&start)
	}
	regressors, outputs := prior.Spreads()
	o := &Online{
		Earlier: earlier, limits: limits, noise: linalg.From(start.Noise).Diag(), spreads: outputs,
		startedBlank: start.Alone,
		predicted:    make([]float64, len(outputs)), clipped: make([]float64, len(outputs)),
	}
	if o.fit, err = repr.NewRecursive(start, repr.RecursiveSettings{Memory: float64(memory), Seen: earlier.Samples,
		Spreads: regressors}); err != nil {
		return nil, err
	}
	typical := start.Affine
	if earlier.Fit.M.Rows == 0 {
		typical = prior.Pooled()
	}
	o.gate = NewGate(arx.Of(earlier.Fit.Layout, typical), earlier.Mean, slices.Concat(regressors, outputs), o.noise)
	o.Watch, err = watchOn(start, outputs)
	return o, err
}

// Samples counts the samples that were given, and those of the earlier fit.
func (o *Online) Samples() int {
	return o.Earlier.Samples + o.Watch.count + o.gate.LeftOut() + o.woundUp
}

// Drift is the drift from the starting fit. A prior from no fleet is no fit at all, so there it is the drift from the
// plant's early fit.
func (o *Online) Drift() (drift float64, drifting bool) {
	switch {
	case !o.startedBlank:
		return o.Watch.Drift(), o.Watch.Drifting()
	case o.settled != nil:
		return o.settled.Drift(), o.settled.Drifting()
	}
	return 1, false
}

// Add returns any cell that it has found wild. After an error the fit is unchanged.
func (o *Online) Add(pair datasets.Pair) (*screen.Cell, error) {
	const largestSquare = 1e200
	variance, err := o.fit.Predict(o.predicted, pair.Z)
	if err != nil || len(pair.Y) != len(o.predicted) {
		return nil, cmp.Or(err, fault.Of(repr.ErrShape, "a sample has %d outputs, want %d", len(pair.Y), len(o.predicted)))
	}
	if !(floats.Dot(pair.Z, pair.Z)+floats.Dot(pair.Y, pair.Y) < largestSquare) {
		return nil, fault.Of(repr.ErrNotFinite, "a sample holds a value that is not finite, or too large to square")
	}
	if !o.limits.Within(o.Earlier.Fit.Layout.EarlierActions(pair.Z)) {
		o.woundUp++
		return nil, nil
	}
	copy(o.clipped, o.predicted)
	admitted, wild := o.gate.Pass(pair, o.limits.Clip(o.clipped), variance)
	for _, next := range admitted {
		if len(admitted) > 1 {
			_, _ = o.fit.Predict(o.predicted, next.Z) // Its shape has been checked.
		}
		if err := o.update(next); err != nil {
			return wild, err
		}
		leftOut := o.gate.notes.LeftOut + o.woundUp
		next.Follows, o.leftOut = next.Follows && o.leftOut == leftOut, leftOut
		o.Admit(next)
	}
	return wild, nil
}

// update takes a pair that has just been predicted.
func (o *Online) update(pair datasets.Pair) error {
	const samplesToSettle, samplesPerRegressor = 100, 5
	if err := o.summary.Add(pair.Z, pair.Y); err != nil {
		return err
	}
	o.Watch.See(pair, o.predicted, o.limits)
	if o.settled != nil {
		o.settled.See(pair, o.predicted, o.limits)
	} else if o.Earlier.Samples == 0 && o.Watch.count == samplesToSettle+samplesPerRegressor*len(pair.Z) {
		if watch, err := watchOn(o.fit.Estimate(), o.spreads); err == nil {
			o.settled = watch
		}
	}
	for i, measured := range pair.Y {
		asked := o.predicted[i]
		o.predicted[i] = measured
		if o.limits[i].Side(measured) != 0 {
			o.predicted[i], _ = o.limits[i].Hidden(measured, asked, o.noise[i])
			o.filled = true
		}
	}
	return o.fit.Update(pair.Z, o.predicted)
}

// Stream returns the fit so far as a source, and reports whether any sample has been fitted.
func (o *Online) Stream() (Stream, bool) {
	return Stream{
		Earlier: o.Earlier, Summary: &o.summary, Estimate: o.fit.Estimate(), Filled: o.filled,
	}, o.summary.Count() > 0
}

// Skipped says which samples were wild.
func (o *Online) Skipped() screen.Notes { return o.gate.Notes() }

// HasChanged reports whether the plant is drifting from a fit of its own. A newcomer that differs from the prior has
// not changed.
func (o *Online) HasChanged() bool {
	if o.Earlier.Samples > 0 {
		return o.Watch.Drifting()
	}
	return o.settled != nil && o.settled.Drifting()
}

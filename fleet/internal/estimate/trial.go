package estimate

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/validation"
	"github.com/kindred/kindred/repr"
)

const (
	// A regression is tried on the rows that up to trialPlants keep, and run trialHorizon steps ahead.
	trialPlants, trialHorizon = 32, 10
	// A plant takes part with fewestTrialPairs, and together they need trialPairsPerColumn.
	fewestTrialPairs, trialPairsPerColumn = 8, 5
)

// trialRows returns the pairs of a view, as rows (z, y).
func trialRows(layout regressor.Layout, summary *repr.Summary, v view) linalg.Matrix {
	kept, outputs := (*moments.Kept)(summary), len(layout.Outputs())
	own := v.layoutOf(layout)
	parts := []linalg.Matrix{linalg.New(0, own.Width()+outputs)}
	if v.Lags == 0 {
		for _, rows := range kept.Record().Stretches() {
			parts = append(parts, linalg.Beside(rows.ColRange(0, own.Width()), rows.ColRange(rows.Cols-outputs, rows.Cols)))
		}
		return linalg.Stacked(parts...)
	}
	for _, pairs := range kept.Unbroken() {
		if rows := layout.Lengthen(pairs, v.Lags); rows.Rows > 0 {
			parts = append(parts, regressor.WithTerms(rows, own.Tape()))
		}
	}
	return linalg.Stacked(parts...)
}

// layoutOf returns the layout of the view's pairs, given the layout that they were read with.
func (v view) layoutOf(read regressor.Layout) regressor.Layout {
	if v.Linear {
		return read.Linear()
	}
	return read.WithLags(cmp.Or(v.Lags, read.Lags))
}

// trial is some plants under another regression than they were read for. To be quick, they are fitted under only one
// shape of prior, which adds some of the fleet's typical pairs to their own.
type trial struct {
	moments.Fleet
	layout regressor.Layout
	// asked counts the plants, with those that were too short.
	asked int
}

func (p *pipeline) newTrial(ctx context.Context, v view, plants []int) (trial, error) {
	summaries, err := p.summariesIn(ctx, v, linalg.EvenlySpaced(plants, trialPlants))
	t := trial{layout: v.layoutOf(p.layout()), asked: len(summaries)}
	summaries = slices.DeleteFunc(summaries, func(s *repr.Summary) bool { return s.Count() < fewestTrialPairs })
	if err == nil && len(summaries) > 0 {
		t.Fleet = moments.FleetOf(asked(summaries)).Among(linalg.Indices(len(summaries)))
	}
	return t, err
}

// isTelling reports whether most of the plants take part, with enough pairs.
func (t trial) isTelling() bool {
	return len(t.Plants) > 0 && 2*len(t.Plants) >= t.asked &&
		t.Total().Count >= trialPairsPerColumn*(t.layout.Width()+len(t.layout.Outputs()))
}

// borrowing returns a method for each number of borrowed pairs. Each plant's offset is its own.
func borrowing(f moments.Fleet, pairs ...float64) (methods [][]moments.SizedPrior) {
	f.Totals = slices.Clone(f.Totals)
	for i := range f.Totals {
		f.Totals[i].ZMean, f.Totals[i].YMean = f.Units.ZCentre, f.Units.YCentre
	}
	borrowed := moments.PriorOf(f.Population().Pool(linalg.Indices(len(f.Plants))).Prior(prior.Borrowed, 0))
	borrowed.OffsetVariance = moments.Flat
	for _, count := range pairs {
		methods = append(methods, []moments.SizedPrior{{Samples: 1, Prior: borrowed.Scaled(1 / count)}})
	}
	return methods
}

// residuals returns what each plant's fit leaves in its own rows.
func (t trial) residuals(ctx context.Context) (moments.Findings, error) {
	check := moments.ResidualCheck{Layout: t.layout, Fits: make([]moments.PlantFit, len(t.Plants))}
	method := borrowing(t.Fleet, 1)[0]
	parallel.Each(len(t.Plants), func(i int) {
		weights, outputs := t.Weights(i, method[0].Prior), len(t.Units.YScale)
		check.Fits[i] = moments.PlantFit{
			M: weights.RowRange(0, weights.Rows-1).T(), Offset: weights.Row(weights.Rows - 1),
			Noise: linalg.New(outputs, outputs), Member: true,
		}
	})
	return check.On(ctx, t.Plants)
}

// heldOutError returns the plants' typical error at a horizon, under the best number of borrowed pairs, or 0 if no
// plant can be scored.
func (t trial) heldOutError(ctx context.Context, horizon int) (_ float64, err error) {
	// A plant whose simulation diverges must not decide for all.
	const greatest = 1e6
	if t.Totals, err = ask.All(ctx, t.Plants, moments.Total{Earlier: true}); err != nil || len(t.Plants) == 0 {
		return 0, err
	}
	width := float64(t.layout.Width())
	q := moments.HeldOut{Units: t.Units, Methods: borrowing(t.Fleet, 1, width, 10*width, 1000*width), Layout: t.layout}
	if q.Horizon = horizon; horizon > 1 {
		q.OutputLags = t.layout.Lags
	}
	answers, err := ask.All(ctx, t.Plants, q)
	var errors [][]float64
	for _, own := range answers {
		if horizon == 1 {
			own.Ahead = own.OneStep
		}
		for i, logError := range own.Ahead {
			own.Ahead[i] = min(logError, math.Log(greatest))
		}
		errors = append(errors, own.Ahead)
	}
	table := validation.Tabulate(errors)
	if table.Rows == 0 {
		return 0, err
	}
	return slices.Min(validation.Typical(table)), err
}

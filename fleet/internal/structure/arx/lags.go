package arx

import (
	"context"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/regressor"
)

// Lags is the search for a regression's lags.
type Lags struct {
	// Most is the most lags that may be tried. If it is no more than the plants were read with, those are taken.
	Most int
}

const (
	// Lags that nobody asked for keep a plant under mostParameters, and leave pairsPerParameter in one plant or over a
	// fleet.
	mostParameters, pairsPerParameter = 120, 5
)

// LagCandidates returns the numbers of lags that are worth trying, in order.
func LagCandidates() []int { return []int{1, 2, 3, 4, 6, 8, 12, 16} }

// Affords reports whether a layout is small enough for a search that was not asked for.
func Affords(layout regressor.Layout) bool { return Structure{layout}.Size() <= mostParameters }

// WarmUp returns the most lags that the survey's plants support.
func (l Lags) WarmUp(survey pem.Survey) int {
	layout := survey.Layout
	for lags := l.Most; lags > layout.Lags; lags-- {
		size := Structure{layout.WithLags(lags)}.Size()
		if size <= mostParameters && pairsPerParameter*size <= survey.Budget*len(layout.States) &&
			4*lags <= survey.SpareRows {
			return lags
		}
	}
	return layout.Lags
}

// Search implements the validation's Family.
func (l Lags) Search(ctx context.Context, survey pem.Survey, try structure.Try) error {
	layout, most, best := survey.Layout, l.WarmUp(survey), 0
	if size := (Structure{layout}).Size(); size > pem.MostParameters {
		return fault.Of(datasets.ErrSetting, "a fit for a horizon takes up to %d coefficients a plant, and this has %d; "+
			"use fewer columns or lags, or leave out [Settings.Horizon]", pem.MostParameters, size)
	}
	consider := func(lags int) error {
		if lags > most || lags < layout.Lags {
			return nil
		}
		_, leader, err := try(ctx, []structure.Structure{Structure{layout.WithLags(lags)}})
		if leader.Structure != nil {
			best = leader.Facts().Lags
		}
		return err
	}
	if layout.HasTerms() {
		// One lag more or less can make terms diverge, and many lags are slow to fit. So the candidates are tried in order,
		// until two in a row gain nothing.
		const patience = 2
		all := slices.Compact(slices.Sorted(slices.Values(append(LagCandidates(), layout.Lags))))
		for i := 0; i < len(all) && (best == 0 || i <= slices.Index(all, best)+patience); i++ {
			if err := consider(all[i]); err != nil {
				return err
			}
		}
		return nil
	}
	// A dead time shows no gain until the lags reach it, so the search does not stop early.
	for lags := layout.Lags; lags <= most; lags *= 2 {
		if err := consider(lags); err != nil {
			return err
		}
	}
	// Then come the lags halfway to each neighbour: 3, 6 or 12.
	for _, between := range []int{best * 3 / 4, best * 3 / 2} {
		if between > 2 && between%3 == 0 {
			if err := consider(between); err != nil {
				return err
			}
		}
	}
	return nil
}

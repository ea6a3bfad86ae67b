package statespace

import (
	"cmp"
	"context"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

// Orders is the search for a plant's order and dead times.
type Orders struct {
	// Order is 0 to choose it. The dead times that are not fixed are searched for.
	Order int
	innovations.Timing
}

// parameters returns about how many parameters an order has.
func (o Orders) parameters(layout regressor.Layout, order int) int {
	outputs, drives := len(layout.States), layout.Drives()
	count := order*(drives+2*outputs) + 3*outputs + drives
	if o.Feedthrough {
		count += outputs * drives
	}
	return count
}

// Supported returns the orders to try, or an error if the rows support none.
func (o Orders) Supported(survey pem.Survey) (orders []int, _ error) {
	// Orders that nobody asked for stop at mostOrder, or at mostParameters.
	const mostOrder, mostParameters, valuesPerParameter = 12, 160, 4
	outputs := len(survey.Layout.States)
	isSupported := func(order int) bool {
		return valuesPerParameter*o.parameters(survey.Layout, order) <= survey.Budget*outputs &&
			2*(order/outputs+2) <= survey.LongestRun
	}
	first := cmp.Or(o.Order, 1)
	if count := o.parameters(survey.Layout, first); first > pem.MostParameters || count > pem.MostParameters {
		return nil, fault.Of(datasets.ErrSetting,
			"a model with hidden states takes up to %d parameters a plant, and order %d has %d; "+
				"use fewer columns, or a lower [Settings.Order]", pem.MostParameters, first, count)
	} else if !isSupported(first) {
		return nil, fault.Of(repr.ErrTooFewSamples,
			"%s, in runs of about %d, cannot support order %d with its %d parameters; "+
				"log more rows, or use fewer columns or a lower [Settings.Order]", words.Count(survey.Budget, "sample"),
			survey.LongestRun, first, count)
	}
	orders = []int{first}
	for order := 2; o.Order == 0 && order <= mostOrder && isSupported(order) &&
		o.parameters(survey.Layout, order) <= mostParameters; order++ {
		orders = append(orders, order)
	}
	return orders, o.Check(survey.Layout, survey.LongestRun)
}

// Search implements the validation's Family. It stops when two more states gain nothing.
func (o Orders) Search(ctx context.Context, survey pem.Survey, try structure.Try) error {
	// clearlyCloser is a fall in the logarithm of a fit's own errors that its added parameters cannot explain.
	const clearlyCloser = 0.1
	o.Hold = survey.Hold
	orders, err := o.Supported(survey)
	if err != nil {
		return err
	}
	seeds, err := o.seeds(ctx, survey)
	if err != nil {
		return err
	}
	var all []structure.Tried
	// Orders are tried two at a time on any number of cores, so that the search stops at the same order.
	for pair := range slices.Chunk(orders, 2) {
		candidates := make([][]structure.Structure, len(pair))
		for i, order := range pair {
			for _, s := range seeds {
				if form := s.Start(order, s.timing); form != nil {
					candidates[i] = append(candidates[i], form)
				}
			}
		}
		if last := len(all) - 1; last >= 0 && all[last].Facts().Order+1 == pair[0] {
			candidates[0] = append(candidates[0], withLag(all[last], o.Timing))
		}
		found, best, err := try(ctx, candidates...)
		if err != nil {
			return err
		}
		// States that do not yet predict better are still worth going on from, if they clearly fit better.
		isClosing := all != nil && found != nil && leastNoise(found) < leastNoise(all)-clearlyCloser
		if leader, isFiltered := best.Structure.(*innovations.Form); isFiltered && !survey.IsAlone() && !survey.Sweeps {
			// Where a fleet's physical model still predicts best, more states would only follow its noise.
			_, isBlackBox := leader.Map.(*Entries)
			isClosing = isClosing && isBlackBox
		}
		if all = append(all, found...); all == nil || pair[0] == 1 {
			continue
		}
		if !isClosing && !slices.ContainsFunc(found, func(t structure.Tried) bool { return t.Structure == best.Structure }) {
			break
		}
		// The dead times show by now, and each guess at them costs a fit.
		leader := slices.MinFunc(all, func(a, b structure.Tried) int { return cmp.Compare(a.LogError, b.LogError) })
		delays := leader.Structure.(*innovations.Form).Map.(*Entries).firstDelays()
		seeds = slices.DeleteFunc(seeds, func(s seed) bool { return !slices.Equal(s.timing.Delays, delays) })
	}
	return nil
}

func leastNoise(all []structure.Tried) float64 {
	return slices.MinFunc(all, func(a, b structure.Tried) int { return cmp.Compare(a.LogNoise, b.LogNoise) }).LogNoise
}

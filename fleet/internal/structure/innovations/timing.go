package innovations

import (
	"cmp"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/words"
)

// Timing is what is known of when a plant's drives act, before any fit.
type Timing struct {
	Feedthrough bool
	// Hold is for how many rows the sensors repeat each reading, or 0 if every row has its own.
	Hold int
	// Delays has an entry per drive. Those that are Fixed are not fitted.
	Delays []float64
	Fixed  []bool
}

// Check returns an error if some dead time outlasts the runs, of which a typical plant's longest has so many pairs.
func (t Timing) Check(layout regressor.Layout, pairs int) error {
	for drive, delay := range t.Delays {
		if int(delay) >= pairs {
			return fault.Of(datasets.ErrSetting,
				"[Settings.Delays] gives %s a dead time of %s, and a typical plant's longest run has %d; "+
					"log longer runs, or leave it out", layout.Columns()[len(layout.States)+drive],
				words.Count(int(delay), "sample"), pairs+1)
		}
	}
	return nil
}

// searchDelay returns the whole dead time with the least cost, of those up to a third of so many pairs.
// The cost has local minima, so it is tried in steps that grow with the dead time, and then at every sample near the
// lowest few minima. A periodic input gives one each half period, and the coarse steps cannot rank them.
func searchDelay(pairs int, costsAt func(delays []int) ([]float64, error)) (best int, costs map[int]float64, _ error) {
	const stepsToDouble, mostMinima = 12, 4
	longest, costs := min(pairs/3, LongestDelay), map[int]float64{}
	scan := func(delays []int) error {
		found, err := costsAt(delays)
		if err != nil {
			return err
		}
		for i, delay := range delays {
			if costs[delay] = found[i]; found[i] < costs[best] {
				best = delay
			}
		}
		return nil
	}
	var coarse []int
	for delay := 0; delay <= longest; delay += 1 + delay/stepsToDouble {
		coarse = append(coarse, delay)
	}
	if err := scan(coarse); err != nil {
		return 0, nil, err
	}
	minima := slices.DeleteFunc(linalg.Indices(len(coarse)), func(i int) bool {
		return costs[coarse[i]] > min(costs[coarse[max(i-1, 0)]], costs[coarse[min(i+1, len(coarse)-1)]])
	})
	slices.SortStableFunc(minima, func(a, b int) int { return cmp.Compare(costs[coarse[a]], costs[coarse[b]]) })
	var fine []int
	for _, delay := range linalg.Picked(coarse, minima[:min(len(minima), mostMinima)]) {
		if step := 1 + delay/stepsToDouble; step > 1 {
			fine = append(fine, linalg.Indices(min(delay+step, longest) + 1)[delay-step:]...)
		}
	}
	if fine == nil {
		return best, costs, nil
	}
	err := scan(fine)
	return best, costs, err
}

// These hold the drift where the rows do not. It starts faint and slow, unless it is needed for more.
const (
	TrackingScale, FadingScale = 2, 1.5
	FaintDrift                 = 0.004
)

// WarmUp is how many rows set a filter's state before a test, where the runs can spare them.
// A plant alone is judged on quarters of its longest run.
func (Timing) WarmUp(survey pem.Survey) int {
	const usual, share = 20, 16
	return max(min(usual, survey.LongestRun/share), 1)
}

// DelaySearch is the dead times, in whole samples, that suit some rows best.
type DelaySearch struct {
	Best []float64
	// Costs has, for each drive that was searched, the cost of each dead time that was tried.
	Costs map[int]map[int]float64
}

// SuggestedSpan is the pairs to give [Timing.SearchDelays] for a suggestion, given a plant's longest run.
// A suggestion must still prove likelier, so its dead time may be most of the log.
func SuggestedSpan(rows *structure.Rows) int { return 2 * rows.Longest() }

// SearchDelays finds the dead times that are not fixed, up to a third of so many pairs. It calls costsAt for some
// shifts of one drive, with the other drives at some dead times.
func (t Timing) SearchDelays(pairs int,
	costsAt func(at []float64, drive int, shifts []int) ([]float64, error)) (best DelaySearch, err error) {
	sweep := func(s DelaySearch, drives []int) (cost float64) {
		for i := 0; i < len(drives) && err == nil; i++ {
			var shift int
			shift, s.Costs[drives[i]], err = searchDelay(pairs, func(shifts []int) ([]float64, error) {
				return costsAt(s.Best, drives[i], shifts)
			})
			s.Best[drives[i]], cost = float64(shift), s.Costs[drives[i]][shift]
		}
		return cost
	}
	blank := func() DelaySearch { return DelaySearch{slices.Clone(t.Delays), map[int]map[int]float64{}} }
	order := slices.DeleteFunc(linalg.Indices(len(t.Delays)), func(drive int) bool { return t.Fixed[drive] })
	best = blank()
	if forward := sweep(best, order); len(order) > 1 {
		// Where drives move together, as under feedback, the first to be searched may stand in for the rest.
		other, backward := blank(), slices.Clone(order)
		if slices.Reverse(backward); sweep(other, backward) < forward {
			best, order = other, backward
		}
		// One drive's dead time shows best once the others' are about right, as only the last one's were.
		sweep(best, order[:len(order)-1])
	}
	return best, err
}

package horizon

import (
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/innovations"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/multistep"
	"github.com/kindred/kindred/internal/words"
)

// seed gives a start for any order.
type seed struct {
	innovations.Subspace
	wishes innovations.Wishes
	// pooled says that it is from the whole fleet. One plant's is sharper where resonances differ.
	pooled bool
}

// seeds returns the pooled one and a typical plant's, for each guess at the dead times.
func (l *learner) seeds(ctx context.Context) (seeds []seed, _ error) {
	const longestPast, widestPast, rowsPerCoefficient = 30, 160, 4
	guesses, err := l.guessDelays(ctx)
	if err != nil {
		return nil, err
	}
	outputs, columns := len(l.layout.States), len(l.layout.Columns())
	for _, wishes := range guesses {
		add := func(plants []*multistep.Plant, rows int, pooled bool) error {
			past := max(min(longestPast, widestPast/columns, l.reach/3, rows/(rowsPerCoefficient*columns)), l.Hidden.Order/outputs+2)
			answers, err := multistep.Ask(ctx, plants, func(int) multistep.Question[innovations.Moments] {
				return multistep.Past{Units: l.units, Wishes: wishes, Rows: past}
			})
			if err != nil {
				return err
			}
			for _, own := range answers[1:] {
				answers[0] = answers[0].Merge(own)
			}
			if answers[0].Count > 0 {
				seeds = append(seeds, seed{innovations.NewSubspace(answers[0], outputs, wishes.Feedthrough), wishes, pooled})
			}
			return nil
		}
		if err := add(l.judged, l.typicalRows*len(l.judged), true); err != nil {
			return nil, err
		}
		if middle := len(l.judged) / 2; middle > 0 {
			if err := add(l.judged[middle:middle+1], l.typicalRows, false); err != nil {
				return nil, err
			}
		}
	}
	return seeds, nil
}

// nearestSeeds keeps those with the dead times that a form started from.
func nearestSeeds(seeds []seed, form *innovations.Form) []seed {
	return slices.DeleteFunc(slices.Clone(seeds), func(s seed) bool { return !slices.Equal(s.wishes.Delays, form.FirstDelays()) })
}

// bestStart returns the form from which a few plants are fitted best in a few steps, or nil if none can be.
// It also returns the θ to go on from.
func (l *learner) bestStart(ctx context.Context, objective multistep.Objective,
	forms []*innovations.Form) (best *innovations.Form, start []float64, _ error) {
	// A dead time must lower each row's cost by worthADelay, since the start is chosen on rows that it was fitted to.
	const plants, iterations, worthADelay = 3, 10, 0.005
	forms = slices.DeleteFunc(forms, func(form *innovations.Form) bool { return form == nil })
	if len(forms) == 1 {
		return forms[0], forms[0].Centre, nil
	}
	least := math.Inf(1)
	objective.Iterations = iterations
	for _, objective.Form = range forms {
		fits, err := multistep.Ask(ctx, linalg.EvenlySpaced(l.judged, plants), func(int) multistep.Question[multistep.Estimate] {
			centre := objective.Form.Centre
			return multistep.Fit{Units: l.units, Objective: objective, Prior: multistep.Vague(len(centre)), Start: centre}
		})
		if err != nil {
			return nil, nil, err
		}
		cost := 0.0
		for _, fit := range fits {
			cost += fit.Cost / float64(fit.Pairs*len(fits))
		}
		for _, reach := range objective.Form.Reach {
			cost += worthADelay * float64(min(reach, 1))
		}
		if cost < least {
			best, start, least = objective.Form, objective.Form.Centre, cost
			if len(l.judged) == 1 {
				start = fits[0].Theta
			}
		}
	}
	return best, start, nil
}

// guessDelays returns the dead times that explain the rows best, the shortest that do about as well, one sample, and none.
func (l *learner) guessDelays(ctx context.Context) (guesses []innovations.Wishes, _ error) {
	best, shortest := l.Hidden.Wishes, l.Hidden.Wishes
	best.Delays, shortest.Delays = slices.Clone(best.Delays), slices.Clone(best.Delays)
	for drive, delay := range best.Delays {
		if int(delay) >= l.reach {
			return nil, fault.Of(datasets.ErrSetting, "[Settings.Delays] gives %s a dead time of %s, and a typical plant's longest run has %d; "+
				"log longer runs, or leave it out", l.layout.Columns()[len(l.layout.States)+drive], words.Count(int(delay), "sample"), l.reach+1)
		}
	}
	// One drive's dead time shows best once the others' are about right.
	for range min(len(best.Delays), 2) {
		for drive, fixed := range best.Fixed {
			if fixed {
				continue
			}
			var err error
			if best.Delays[drive], shortest.Delays[drive], err = l.scanDelay(ctx, best, drive); err != nil {
				return nil, err
			}
		}
	}
	// A scan cannot tell one sample from none.
	one := l.Hidden.Wishes
	one.Delays = slices.Clone(one.Delays)
	for drive, fixed := range one.Fixed {
		if !fixed {
			one.Delays[drive] = 1
		}
	}
	for _, guess := range []innovations.Wishes{best, shortest, one, l.Hidden.Wishes} {
		if !slices.ContainsFunc(guesses, func(other innovations.Wishes) bool { return slices.Equal(guess.Delays, other.Delays) }) {
			guesses = append(guesses, guess)
		}
	}
	return guesses, nil
}

// scanDelay tries shifts in steps that grow with them, and then every one near the best.
func (l *learner) scanDelay(ctx context.Context, wishes innovations.Wishes, drive int) (best, shortest float64, _ error) {
	// A step is a fraction of its shift. A shift is about as good as the best within chance, and a share of what that gains.
	const fraction, chance, share = 12, 8, 0.05
	longest, misfits := min(l.reach/3, innovations.LongestDelay), map[int]float64{}
	scan := func(shifts []int) (least int, _ error) {
		found, err := l.misfits(ctx, innovations.DelayScan{Wishes: wishes, Drive: drive, Shifts: shifts})
		if err != nil {
			return 0, err
		}
		for i, shift := range shifts {
			misfits[shift] = found[i]
		}
		return shifts[floats.MinIdx(found)], nil
	}
	var coarse []int
	for shift := 0; shift <= longest; shift += 1 + shift/fraction {
		coarse = append(coarse, shift)
	}
	at, err := scan(coarse)
	if step := 1 + at/fraction; err == nil && step > 1 {
		at, err = scan(linalg.Indices(min(at+step, longest) + 1)[at-step:])
	}
	allowed := misfits[at] + chance + share*(misfits[0]-misfits[at])
	for _, shift := range slices.Sorted(maps.Keys(misfits)) {
		if misfits[shift] <= allowed && shift > 0 {
			return float64(at), float64(shift), err
		} else if misfits[shift] <= allowed {
			break
		}
	}
	return 0, 0, err
}

// misfits sums the plants' for each shift. Each plant has a regression of its own, but those with too few rows share one.
func (l *learner) misfits(ctx context.Context, scan innovations.DelayScan) ([]float64, error) {
	const plants, rowsPerCoefficient = 8, 10
	asked := linalg.EvenlySpaced(l.judged, max(plants, searchRows/l.typicalRows))
	answers, err := multistep.Ask(ctx, asked, func(int) multistep.Question[multistep.Scatters] {
		return multistep.Scan{Units: l.units, DelayScan: scan}
	})
	if err != nil {
		return nil, err
	}
	sums, size := make([]float64, len(scan.Shifts)), answers[0].ByShift[0].Rows
	for i := range sums {
		shared, sharedRows := linalg.New(size, size), 0
		for _, own := range answers {
			if own.Count < rowsPerCoefficient*size {
				shared, sharedRows = shared.Add(1, own.ByShift[i]), sharedRows+own.Count
			} else {
				sums[i] += float64(own.Count) * innovations.Misfit(own.ByShift[i], len(l.layout.States))
			}
		}
		if sharedRows > 2*size {
			sums[i] += float64(sharedRows) * innovations.Misfit(shared, len(l.layout.States))
		}
	}
	return sums, nil
}

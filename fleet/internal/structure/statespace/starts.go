package statespace

import (
	"context"
	"maps"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
)

func init() {
	ask.Handle[past]()
	ask.Handle[DelayScan]()
}

// seed gives a start for any order.
type seed struct {
	Subspace
	timing innovations.Timing
}

// past asks a plant for the moments of so many rows, from which a subspace start comes.
type past struct {
	Units structure.Units
	innovations.Timing
	Rows int
}

func (q past) Answer(p *pem.Plant) Moments {
	return MomentsOf(p.Rows(q.Units).Logs(q.Feedthrough), q.Delays, q.Rows)
}

// seeds returns, for each guess at the dead times, the pooled one and a typical plant's, which is sharper where
// resonances differ.
func (o Orders) seeds(ctx context.Context, survey pem.Survey) (seeds []seed, _ error) {
	const longestPast, widestPast, rowsPerCoefficient = 30, 160, 4
	guesses, err := o.guessDelays(ctx, survey)
	if err != nil {
		return nil, err
	}
	outputs, columns, groups := len(survey.Layout.States), len(survey.Layout.Columns()), [][]*pem.Plant{survey.Plants}
	if middle := len(survey.Plants) / 2; middle > 0 {
		groups = append(groups, survey.Plants[middle:middle+1])
	}
	for _, timing := range guesses {
		for _, plants := range groups {
			rows := min(longestPast, widestPast/columns, survey.Reach/3,
				survey.TypicalRows*len(plants)/(rowsPerCoefficient*columns))
			answers, err := ask.All(ctx, plants, past{survey.Units, timing, max(rows, o.Order/outputs+2)})
			if err != nil {
				return nil, err
			}
			for _, own := range answers[1:] {
				answers[0] = answers[0].Merge(own)
			}
			if answers[0].Count > 0 {
				seeds = append(seeds, seed{NewSubspace(answers[0], outputs, timing.Feedthrough), timing})
			}
		}
	}
	return seeds, nil
}

// guessDelays returns the dead times that explain the rows best, the shortest that do about as well, one sample, and
// none.
func (o Orders) guessDelays(ctx context.Context, survey pem.Survey) (guesses []innovations.Timing, err error) {
	best, shortest, one := o.Timing, o.Timing, o.Timing
	best.Delays, shortest.Delays, one.Delays = slices.Clone(o.Delays), slices.Clone(o.Delays), slices.Clone(o.Delays)
	// One drive's dead time shows best once the others' are about right.
	for range min(len(o.Delays), 2) {
		for drive, fixed := range o.Fixed {
			if fixed {
				continue
			}
			// A scan cannot tell one sample from none.
			one.Delays[drive] = 1
			if best.Delays[drive], shortest.Delays[drive], err = scanDelay(ctx, survey, best, drive); err != nil {
				return nil, err
			}
		}
	}
	for _, guess := range []innovations.Timing{best, shortest, one, o.Timing} {
		if !slices.ContainsFunc(guesses, func(other innovations.Timing) bool {
			return slices.Equal(guess.Delays, other.Delays)
		}) {
			guesses = append(guesses, guess)
		}
	}
	return guesses, nil
}

// scanDelay gives no dead time at all where none is about as good as the best.
func scanDelay(ctx context.Context, survey pem.Survey, timing innovations.Timing,
	drive int) (best, shortest float64, _ error) {
	// A shift is about as good as the best within chance, and a share of what that gains.
	const chance, share = 8, 0.05
	at, misfits, err := innovations.SearchDelay(survey.Reach, func(shifts []int) ([]float64, error) {
		return DelayScan{survey.Units, timing, drive, shifts}.misfits(ctx, survey)
	})
	allowed := misfits[at] + chance + share*(misfits[0]-misfits[at])
	shifts := slices.Sorted(maps.Keys(misfits))
	if first := slices.IndexFunc(shifts, func(shift int) bool { return misfits[shift] <= allowed }); first > 0 {
		return float64(at), float64(shifts[first]), err
	}
	return 0, 0, err
}

// misfits sums the plants' for each shift.
// Each plant has a regression of its own, but those with too few rows share one.
func (d DelayScan) misfits(ctx context.Context, survey pem.Survey) ([]float64, error) {
	const rowsPerCoefficient = 10
	answers, err := ask.All(ctx, survey.Sample(), d)
	if err != nil {
		return nil, err
	}
	sums, size, outputs := make([]float64, len(d.Shifts)), answers[0].ByShift[0].Rows, len(survey.Layout.States)
	for i := range sums {
		shared, sharedRows := linalg.New(size, size), 0
		for _, own := range answers {
			if own.Count < rowsPerCoefficient*size {
				shared, sharedRows = shared.Add(1, own.ByShift[i]), sharedRows+own.Count
			} else {
				sums[i] += float64(own.Count) * Misfit(own.ByShift[i], outputs)
			}
		}
		if sharedRows > 2*size {
			sums[i] += float64(sharedRows) * Misfit(shared, outputs)
		}
	}
	return sums, nil
}

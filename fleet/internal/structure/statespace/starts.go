package statespace

import (
	"context"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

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

const longestPast = 30

// pastRows returns how far back a subspace estimate looks, given the pairs of the longest run and of all the runs.
func pastRows(columns, longest, pairs int) int {
	const widest, rowsPerCoefficient = 160, 4
	return min(longestPast, widest/columns, longest/3, pairs/(rowsPerCoefficient*columns))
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
	return MomentsOf(q.Unheld(p.Rows(q.Units)), q.Delays, q.Rows)
}

// seeds returns two seeds for each guess at the dead times: a pooled one, and a typical plant's, which is sharper where
// resonances differ.
func (o Orders) seeds(ctx context.Context, survey pem.Survey) (seeds []seed, _ error) {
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
			rows := pastRows(columns, survey.LongestRun, survey.TypicalRows*len(plants))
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

// withLag returns a start with one more state than a fit has: a faint lag beside it. A subspace start may miss a lag
// behind strong resonances, and the drift then takes its response for noise, which spoils the gain.
func withLag(fit structure.Tried, timing innovations.Timing) *innovations.Form {
	const rate, share = 1.0 / longestPast, 0.1
	known := fit.Structure.(*innovations.Form)
	before, n := known.System(fit.Theta), known.Order
	s := innovations.System{Dims: known.Dims}
	s.Order++
	s.M = linalg.New(s.Order+s.Outputs, s.Width())
	for row := range before.M.Rows {
		own := s.M.Row(row + min(row/n, 1))
		copy(own[:n], before.M.Row(row))
		copy(own[n+1:], before.M.Row(row)[n:])
	}
	s.M.Set(n, n, 1-rate)
	floats.AddConst(rate*share, s.B().Row(n))
	s.C().ColRange(n, n+1).AddToRows(share, []float64{1})
	// The dead times keep their first guesses as their base, since the seeds are told apart by those.
	timing.Delays = known.Map.(*Entries).firstDelays()
	form := formAbout(s, separateModes(s), known.Noise, timing)
	m := form.Map.(*Entries)
	for drive, delay := range before.Delays {
		if at := slices.Index(m.Free, m.FirstDelay()+drive); at >= 0 {
			form.Centre[at] = m.axis(at).ThetaAt(delay)
		}
	}
	return form
}

// guessDelays returns the dead times that explain the rows best, the shortest that do about as well, and none.
func (o Orders) guessDelays(ctx context.Context, survey pem.Survey) (guesses []innovations.Timing, err error) {
	best, shortest := o.Timing, o.Timing
	found, err := o.SearchDelays(survey.LongestRun, func(at []float64, drive int, shifts []int) ([]float64, error) {
		best.Delays = at
		return DelayScan{survey.Units, best, drive, shifts}.misfits(ctx, survey)
	})
	if err != nil {
		return nil, err
	}
	best.Delays, shortest.Delays = found.Best, slices.Clone(o.Delays)
	for drive, misfits := range found.Costs {
		if shortest.Delays[drive] = shortestLike(misfits, int(found.Best[drive])); shortest.Delays[drive] == 0 {
			best.Delays[drive] = 0
		}
	}
	for _, guess := range []innovations.Timing{best, shortest, o.Timing} {
		if !slices.ContainsFunc(guesses, func(other innovations.Timing) bool {
			return slices.Equal(guess.Delays, other.Delays)
		}) {
			guesses = append(guesses, guess)
		}
	}
	return guesses, nil
}

// misfits sums the plants' misfits at each shift. Each plant has a regression of its own, but plants with too few rows
// share one.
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
				sums[i] += float64(own.Count) * misfitOf(own.ByShift[i], outputs)
			}
		}
		if sharedRows > 2*size {
			sums[i] += float64(sharedRows) * misfitOf(shared, outputs)
		}
	}
	return sums, nil
}

// shortestLike returns the least shift that is about as good as the best: within chance, plus a share of what the best
// gains.
func shortestLike(misfits map[int]float64, best int) float64 {
	const chance, share = 8, 0.05
	allowed := misfits[best] + chance + share*(misfits[0]-misfits[best])
	shifts := slices.Sorted(maps.Keys(misfits))
	return float64(shifts[max(slices.IndexFunc(shifts, func(shift int) bool { return misfits[shift] <= allowed }), 0)])
}

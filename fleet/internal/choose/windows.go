package choose

import (
	"context"
	"slices"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/predictor"
)

// leads returns the lengths of window to try. The first is 1.
func (l *learner) leads() []int {
	const shortWindow = 5
	longest := min(l.Horizon, mostLeads)
	if l.Horizon == predictor.Free {
		longest = freeLeads
	}
	if longest/4 < shortWindow {
		return slices.Compact([]int{1, longest})
	}
	if l.Frugal {
		return []int{1, longest / 4}
	}
	return []int{1, longest / 4, longest}
}

// withWindows returns the best one-step candidate, and its fit over a longer window if that is worth a trial.
// It reports whether that leaves nothing for a rival to gain.
func (l *learner) withWindows(ctx context.Context, first scored,
	all []scored) (_ []*candidate, isSettled bool, _ error) {
	flawed, err := l.missesResponse(ctx, first.last())
	if err != nil {
		return nil, false, err
	}
	// Under feedback only one step ahead tells of the plant itself. Where the noise model is right, the fit for one
	// step is the most precise there is, and only chance could favour another.
	if l.Horizon == 1 || l.forControl && (l.IsUnderFeedback || !flawed && first.explainsNoise()) {
		candidates, err := l.widened(ctx, first.candidates)
		return candidates, true, err
	}
	var candidates []*candidate
	if l.forControl && !l.IsAlone() {
		candidates, err = l.withShortWindow(ctx, first.candidates)
	} else if candidates, err = l.withBestWindow(ctx, first, all); err == nil {
		candidates, err = l.widened(ctx, candidates)
	}
	// Control needs only the response. Where that is right, a rival that predicts better has only learnt the noise.
	return candidates, l.forControl && !flawed, err
}

// withShortWindow adds a window as short as a loop's reaction, since longer ones blur the dead time. Whether it beats
// one step depends on the size of a log, and is left to the trial of each size.
func (l *learner) withShortWindow(ctx context.Context, oneStep []*candidate) ([]*candidate, error) {
	all, err := l.widened(ctx, oneStep)
	if err != nil {
		return nil, err
	}
	c, err := l.learn(ctx, l.Plants, all[0].Objective, l.leads()[1], all[0].Centre())
	if c == nil {
		return all, err
	}
	c.mostRows = all[0].mostRows
	return append(all, c), nil
}

// withBestWindow adds the window that predicts best, if any earns its price.
func (l *learner) withBestWindow(ctx context.Context, first scored, all []scored) ([]*candidate, error) {
	// A plant alone leaves a core for the runner-up.
	chosen := []scored{first}
	others := slices.DeleteFunc(all, func(s scored) bool { return s.last() == first.last() })
	if l.IsAlone() && !l.forControl && len(others) > 0 {
		chosen = append(chosen, slices.MinFunc(others, byScore))
	}
	longer, err := parallel.Map(ctx, len(chosen), func(i int) (found []scored, _ error) {
		oneStep := chosen[i].last()
		for from, leads := oneStep, l.leads()[1:]; len(leads) > 0; leads = leads[1:] {
			c, err := l.learn(ctx, from.plants, from.Objective, leads[0], from.Centre())
			if c == nil || l.destabilises(c, oneStep) {
				return found, err
			}
			s, err := l.score(ctx, []*candidate{oneStep, c}, []*candidate{c})
			if err != nil {
				return nil, err
			}
			found, from = append(found, s), c
		}
		return found, nil
	})
	if err != nil {
		return nil, err
	}
	return l.simplest(append(slices.Concat(longer...), first)).candidates, nil
}

// widened refits candidates that were compared on a sample, to all the rows of all the judged plants. It leaves out
// longer windows over which some plant cannot be simulated.
func (l *learner) widened(ctx context.Context, candidates []*candidate) (all []*candidate, _ error) {
	if len(candidates[0].plants) == len(l.Plants) {
		return candidates, nil
	}
	for i, c := range candidates {
		objective := c.Objective
		objective.MostRows = 0
		p, err := fitPopulation(ctx, l.Survey, objective, c.Centre())
		if err != nil {
			return nil, err
		} else if i == 0 || !p.HasOverflowed() {
			all = append(all, l.candidateOf(ctx, p, l.Plants))
			all[len(all)-1].mostRows = c.mostRows
		}
	}
	return all, nil
}

// missesResponse reports whether a candidate misses the response of most plants.
func (l *learner) missesResponse(ctx context.Context, c *candidate) (bool, error) {
	answers, err := ask.Each(ctx, c.plants, func(plant int) pem.Examine {
		return pem.Examine{Units: l.Units, Objective: c.Objective, Theta: c.Fits[plant].Theta, WithModelError: true}
	})
	missed := 0
	for plant, own := range answers {
		fit := structure.Fit{Theta: c.Fits[plant].Theta, ModelError: own.ModelError}
		if !(c.Objective.Structure.Plant(l.Layout, l.Units, fit).RelativeModelError() < structure.LargestModelError) {
			missed++
		}
	}
	return 2*missed >= len(answers), err
}

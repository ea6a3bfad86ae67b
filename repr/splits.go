package repr

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/kindred/kindred/internal/rounds"
)

// split is what some plants learnt, and the others, on which it is tried.
type split struct {
	kept, leftOut group
	// windows is how many each left-out plant tries, per half and length.
	// Trials, which are many, take fewer where they cost more.
	windows, trialWindows int
	common                common
	shapes                shapes
}

func (s fleetSize) isWide() bool { return s.regressors*s.outputs >= wideCoefficients }

// splitFleet leaves each plant out once; in a large fleet, a sample of them is scored.
func splitFleet(all group, size fleetSize) []split {
	// A wide plant costs more to score, and its many coefficients make the score steadier.
	scoredPerSplit := min(max(160_000/(size.regressors*size.outputs), 4), 64)
	count, parts := len(all.among), 3
	if count < 15 {
		parts = min(count, 5)
	}
	if parts*scoredPerSplit <= count/parts {
		// So few are scored that all can be left out at once, which saves learning three times.
		kept, leftOut := all.split(0, count/(parts*scoredPerSplit))
		return []split{{kept: kept, leftOut: leftOut.sample(parts * scoredPerSplit), windows: 1, trialWindows: 1}}
	}
	splits := make([]split, parts)
	for part := range splits {
		kept, leftOut := all.split(part, parts)
		splits[part] = split{kept: kept, leftOut: leftOut.sample(scoredPerSplit), windows: min(max(100/count, 1), 4)}
		splits[part].trialWindows = min(max(1200/(count*size.regressors), 1), splits[part].windows)
	}
	return splits
}

func inParallel(ctx context.Context, splits []split, work func(ctx context.Context, place int, s *split) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	for i := range splits {
		workers.Go(func() error { return work(ctx, i, &splits[i]) })
	}
	return workers.Wait()
}

// askLeftOut asks the plants that each split left out, all at once, and merges the answers in order.
func askLeftOut(ctx context.Context, splits []split, pose func(*split) rounds.Question) (all rounds.Answer, err error) {
	answers := make([]rounds.Answer, len(splits))
	if err := inParallel(ctx, splits, func(ctx context.Context, place int, s *split) (err error) {
		answers[place], err = s.leftOut.plants.Ask(ctx, s.leftOut.request(pose(s)))
		return err
	}); err != nil {
		return nil, err
	}
	for _, answer := range answers {
		all = rounds.Merge(all, answer)
	}
	return all, nil
}

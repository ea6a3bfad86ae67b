package fleet

import (
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/estimate"
)

// admit takes a pair that is not wild.
func (t *Tracker) admit(pair datasets.Pair) {
	held := t.recent.Rows()
	t.recent.Add(pair)
	t.unfolded += t.recent.Rows() - held
	if block := max(t.block, longestBlock); held >= 3*block {
		t.recent.Drop(block)
	}
	errorsAreLarge := t.online.HasChanged()
	if t.refits != nil {
		t.refits.see(&t.model, pair, t.limits)
		errorsAreLarge = t.refits.watch != nil && t.refits.watch.Drifting()
	}
	if errorsAreLarge && !t.errorsWereLarge {
		t.untilComparison = t.block / 8
	}
	t.errorsWereLarge, t.sinceTelling = errorsAreLarge, t.sinceTelling+1
	if t.untilComparison--; t.untilComparison <= 0 && (errorsAreLarge || t.refits != nil || t.latest.Status == Changed) {
		t.compare()
	}
	// A one-step regression's errors are judged against its uncertainty, and show a change at once.
	// A filter's are not, and it takes most of a change for a load.
	hasChanged := t.latest.Status == Changed || errorsAreLarge && t.refits == nil
	if t.history.Since++; hasChanged && !t.hasChanged {
		t.history.Drifted, t.history.Since = true, 0
	}
	if t.hasChanged = hasChanged; t.unfolded >= 2*t.block {
		if t.refits != nil {
			t.fold()
		}
		t.unfolded -= t.block
	}
}

// compare sets the latest block against the start.
// A newcomer's first fit becomes its start, and quiet rows change no verdict.
func (t *Tracker) compare() {
	t.untilComparison = t.block
	if t.start == nil {
		if model, err := t.Model(); err == nil && model.Plants[0].Doubts() == nil {
			if t.start = model; t.refits != nil {
				t.refits.follow(model, &model.Plants[0])
			}
		}
		return
	}
	if c := t.comparison(t.block); c.supersedes && c.Fault == "" && t.refits != nil {
		t.start, t.refits.base = nil, nil
	} else if c.Status != Unknown {
		if c.hasMoved && !t.latest.hasMoved && t.refits != nil && t.history.Memory > 0 {
			t.refits.base, t.refits.mixed = nil, t.unfolded
		}
		if t.latest, t.sinceTelling = c, 0; c.Status == Changed {
			t.history.Change = c.Reason
		}
	}
}

// comparison sets so many of the latest rows against the start. A fit must not go on as before where they only seem to
// show a change, so that counts as one.
func (t *Tracker) comparison(rows int) PlantComparison {
	logs, err := datasets.Open(t.recent.Log(t.name, max(t.recent.Rows()-rows, 0), t.recent.Rows()))
	if err != nil {
		return PlantComparison{Status: Unknown}
	}
	defer logs.Close()
	all, err := t.start.compareOnce(context.Background(), logs, estimate.Continuation{Quick: true}, nil)
	if err == nil && (all[0].Status == Changed || all[0].isSuspect) && t.latest.Status != Changed {
		all, err = t.start.compareOnce(context.Background(), logs, estimate.Continuation{}, nil)
	}
	if err != nil {
		return PlantComparison{Status: Unknown}
	} else if all[0].isSuspect && t.start.unallowedDoubts(&t.start.Plants[0]) == nil {
		all[0].Status = Changed
	}
	return all[0]
}

// historySoFar allows for a change since the latest comparison, and for one that a short block cannot show.
func (t *Tracker) historySoFar() diagnose.Stream {
	history := t.history
	if t.start == nil || t.hasChanged {
		return history
	}
	c := t.comparison(t.recent.Rows())
	if c.Status == Changed {
		history.Drifted, history.Change = true, c.Reason
	}
	// A fit that forgets outgrows a change in time, but not one that its structure cannot follow.
	if c.Status == Changed && c.isSuspect || c.Status == Unknown && t.errorsWereLarge {
		history.Drifted, history.Since = true, 0
	}
	return history
}

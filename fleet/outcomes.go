package fleet

import (
	"context"
	"maps"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/internal/screen"
)

func (u updater) count(runs []estimate.Unseen) {
	for _, run := range runs {
		if u.plants[run.Plant] == nil {
			u.plants[run.Plant] = &PlantUpdate{Name: run.Plant, Outcome: Repeats}
		}
		p := u.plants[run.Plant]
		if p.Samples, p.Repeated = p.Samples+run.Samples, p.Repeated+run.Repeated; run.Samples == 0 {
			continue
		}
		if u.wanted[run.Run], p.Outcome = run.Seen, Added; u.known[run.Plant] != nil {
			p.Outcome = Extended
		}
	}
}

// findChanges compares the known plants with their new rows.
func (u updater) findChanges(ctx context.Context, logs *datasets.Logs, progress Progress) error {
	ofKnown := maps.Clone(u.wanted)
	if maps.DeleteFunc(ofKnown, func(run datasets.Run, _ []screen.Lines) bool {
		return u.known[run.Plant] == nil
	}); len(ofKnown) == 0 {
		return nil
	}
	all, err := u.compare(ctx, logs, ofKnown, progress)
	for _, c := range all {
		p := u.plants[c.Name]
		switch u.compared[c.Name] = c; {
		case c.Fault == "" && c.supersedes:
			p.Outcome, p.Reason = Restarted, "its earlier logs left it in doubt, and the new ones settle that"
		case c.Fault != "" || c.isSuspect:
			p.Outcome, p.Reason = Rejected, c.Reason
		case c.hasMoved:
			p.Outcome, p.Reason = Restarted, c.Reason
		case c.isIdle:
			p.Outcome, p.Reason = Quiet, c.Reason
		}
	}
	return err
}

// findConflicts reports whether any plant must be fitted otherwise, since its earlier and its new rows together give a
// fit that either rules out, or a doubt that neither has. Two days at different levels do that.
func (u updater) findConflicts(fits *Model) (found bool) {
	for i := range fits.Plants {
		joint := &fits.Plants[i]
		p, before, c := u.plants[joint.Name], u.known[joint.Name], u.compared[joint.Name]
		isNewDoubt := func(w Warning) bool {
			return diagnose.Code(w).IsDoubt() && w != Replayed && !before.Has(w) && !c.later.Has(w)
		}
		if p.Outcome != Extended ||
			!slices.ContainsFunc(joint.Warnings, isNewDoubt) && u.allows(*before, *joint) && u.allows(*c.later, *joint) {
			continue
		}
		p.Outcome, p.Reason, found = Quiet, "the new rows do not agree with the earlier ones, as on another day", true
		if c.isSurer {
			p.Outcome = Restarted
		}
	}
	return found
}

// allows reports whether a fit on part of a plant's rows leaves room for the fit on all of them.
func (m *Model) allows(part, joint Plant) bool {
	if m.unallowedDoubts(&part) != nil || part.Has(Replayed) || joint.Has(Replayed) {
		return true
	}
	if m.Nonlinear() {
		joint.OperatingPoint, joint.Gain = part.OperatingPoint, part.Gain
	}
	joint.Warnings = nil
	s, err := m.shiftsOf(part, joint, estimate.Plant{Samples: joint.Samples}, nil)
	// More rows may show that a fit was a little too sure, but do not double its error.
	return err == nil && len(s.changes)+len(s.slight) == 0 && s.main.width() <= 2*s.main.earlier.width()
}

package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
)

const tryItGently = "Try it first with the actuators limited."

// control judges a plant's gain if it has one, and else whether one can be tuned on it.
func (s subject) control() Finding {
	if f, isFaulty := s.fault(Control); isFaulty {
		return f
	}
	if f, hasChanged := s.change(); hasChanged && (f.Level == Bad || s.fit.Doubts() == nil) {
		return f
	}
	oneStep, freeRun, gain := s.errorAt(1), s.errorAt(fleet.FreeRun), s.fit.Gain
	if s.comparison.Status == fleet.Unchanged {
		// The plant is as it was, so what it misses is the loads that its loop is there to meet.
		oneStep, freeRun = 0, 0
	}
	physics := s.PhysicsTrial()
	switch {
	case s.fit.Doubts() != nil && (gain == nil || !gain.Vouched):
		return s.doubted(Control, Bad, s.fit.Doubts()[0], "Log a longer test, and fit again.")
	case gain != nil && !gain.Vouched:
		step := "Log a test with larger steps, or ask for a gentler loop."
		if gain.Tuning != nil && gain.Tuning.Given {
			step = "Check the gains' sign, and lower them, or let pid tune them."
		}
		f := s.doubted(Control, Bad, append(gain.Doubts, "")[0], step)
		f.Reason = "the gain is not vouched for, since " + f.Reason
		return f
	case oneStep > wording.PoorError:
		return Finding{
			Use: Control, Level: Bad, Reason: missOn(oneStep, 1), Step: "Fit on more rows, like these.", size: oneStep,
		}
	case freeRun > wording.PoorError && !s.isUnstable():
		return Finding{Use: Control, Level: Careful,
			Reason: missOn(freeRun, fleet.FreeRun) + ", so its slow response is in doubt",
			Step:   "Log steps that are held until it settles, and fit again.", size: freeRun}
	case s.patterned() > 0:
		return finding(Control, Careful,
			fmt.Sprintf("its errors on these logs are not noise, and hold a correlation of %.2f", s.patterned()),
			"Fit on more rows or lags, and check that each input is in the row of the state that it answers.")
	case physics != nil && physics.Misses:
		return finding(Control, Careful, "the equations miss something, since "+wording.Physics(physics),
			"Look for a lag, a load or a friction that they lack.")
	case gain != nil:
		f := finding(Control, Good, "the gain is vouched for, and is stable on "+wording.Chance(gain.Stability)+
			" of the plants that its logs allow", tryItGently)
		f.size = -*cmp.Or(gain.Stability, new(1.0))
		return f
	case s.isUnstable():
		return s.unstable(Control)
	}
	f := finding(Control, Good, "the fit passes its checks, so its error bars hold", "")
	if len(s.LagTrials) > 0 && !s.LagTrials[0].Whiteness.White && !s.HasTerms() && s.Order() == 0 {
		f.Step = "These columns are not the whole state, or they are noisy, " +
			"so --outputs in the place of --states may do better."
	}
	return f
}

// patterned returns the largest correlation in a regression's errors on one plant's logs, or 0 if a sound fit could
// leave it.
func (s subject) patterned() float64 {
	const usual = 0.3
	if s.Samples == 0 || s.Horizon != 0 || len(s.Evaluation.Plants) > 1 {
		return 0
	}
	for _, r := range s.Evaluation.Residuals {
		if auto, cross := wording.LargestCorrelations(r); r.Method == fleet.Fitted && max(auto, cross) > usual+2*r.Band {
			return max(auto, cross)
		}
	}
	return 0
}

// driving judges an imitated gain: by its replay, and by its loop on any dynamics that the user gave.
func (s subject) driving(replay *fleet.Replay) Finding {
	const moreLogs = "Log more of that expert, or add what else it sees to --states."
	if f, hasChanged := s.change(); hasChanged {
		return f
	}
	loop := s.loops[s.fit.Name]
	switch {
	case loop != nil && !loop.Stable:
		return finding(Control, Bad,
			fmt.Sprintf("its loop on %s is unstable, with a pole at %.4f", loop.Plant, loop.Radius), moreLogs)
	case replay.Fails:
		return s.doubted(Control, Bad, "its replay fails, since "+replay.Reason, moreLogs)
	case s.fit.NeedsForce():
		return s.doubted(Control, Bad, s.fit.GainDoubts()[0], moreLogs)
	case loop != nil && loop.Doubts != nil:
		return s.doubted(Control, Careful,
			"its loop is stable as fitted, but "+strings.TrimPrefix(loop.Doubts[0], s.fit.Name+": "), moreLogs)
	case replay.Vouched:
		f := finding(Control, Good,
			fmt.Sprintf("its replay stays near the logs, with %.0f° of phase margin", replay.PhaseMargin), tryItGently)
		f.size = -replay.PhaseMargin
		return f
	case loop != nil:
		least := slices.MinFunc(loop.Margins, func(a, b control.Margin) int { return cmp.Compare(a.Phase, b.Phase) }).Phase
		f := finding(Control, Good, fmt.Sprintf("its loop on %s is stable, with %.0f° of phase margin", loop.Plant,
			min(least, 180)), tryItGently)
		f.size = -least
		return f
	case s.errorAt(1) > wording.PoorError:
		return finding(Control, Bad, "it misses the actions in these logs by "+wording.ErrorCell(s.errorAt(1)), moreLogs)
	case len(replay.Strays) == 0 && replay.PhaseMargin == 0:
		return finding(Control, Unchecked, replay.Reason, "Give a sysid model of the plant with --dynamics.")
	}
	return finding(Control, Unchecked, replay.Reason, evaluateIt)
}

package verdict

import (
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
)

// fairError is the error, over a channel's standard deviation, past which a prediction needs care.
const fairError = 0.4

const evaluateIt = "Check it on a later log, with evaluate."

func levelOf(relative float64) Level {
	switch {
	case relative > wording.PoorError:
		return Bad
	case relative > fairError:
		return Careful
	}
	return Good
}

// errorAt returns the error on the logs at a horizon. It is NaN where the scored rows hardly move and the error is
// small beside the whole log's motion, or is just a sound fit's noise: a step that ends within the warm-up, or a loop
// at its setpoint, leaves only noise to be predicted.
func (s subject) errorAt(horizon int) float64 {
	const still, aboutNoise = 0.25, 1.5
	l := s.later
	scoreAt := func(horizon int) int {
		return slices.IndexFunc(l.Scores, func(s fleet.Score) bool {
			return s.Method == fleet.Fitted && s.Horizon == horizon && !s.Diverged
		})
	}
	relative, own, whole := wording.ErrorOf(l.PlantScores, horizon), scoreAt(horizon), scoreAt(1)
	if own < 0 || whole < 0 || relative <= fairError {
		return relative
	}
	for i, spread := range l.Scores[whole].Std {
		miss := l.Scores[own].RMS[i]
		isNoise := miss < aboutNoise*math.Sqrt(s.fit.Noise.At(i, i)) && s.RelativeNoise(s.fit) < fairError
		if !isNoise && (l.Scores[own].Std[i] > still*spread || miss > fairError*spread) {
			return relative
		}
	}
	return math.NaN()
}

func howFar(horizon int) string {
	if horizon == fleet.FreeRun {
		return "in a free run"
	}
	return words.Count(horizon, "step") + " ahead"
}

func missOn(relative float64, horizon int) string {
	if math.IsInf(relative, 1) {
		return howFar(horizon) + " it diverges from these logs"
	}
	return fmt.Sprintf("%s it misses these logs by %s", howFar(horizon), wording.Percent(relative))
}

// isUnstable is false where it is the user's own equations that say so, as of an arm that points upward.
func (s subject) isUnstable() bool {
	return s.PhysicsTrial() == nil && slices.Contains(s.stability.Unstable, s.fit.Name)
}

func (s subject) unstable(use Use) Finding {
	return finding(use, Careful, fmt.Sprintf("it is unstable as fitted, with a pole at %.4f", s.stability.Radii[s.at]),
		"If the machine is stable, the fit is wrong: log a longer test.")
}

// ahead judges predictions at a horizon: by later logs if there are any, and else by the rows that the fit held out.
func (s subject) ahead(use Use, horizon int) Finding {
	if f, isFaulty := s.fault(use); isFaulty {
		return f
	}
	f := s.heldOut(use, horizon)
	if s.Evaluation != nil && (s.Samples > 0 || f.Level == Good) {
		f = s.scored(use, horizon)
	}
	if horizon == fleet.FreeRun && f.Level < Careful && s.isUnstable() {
		return s.unstable(use)
	}
	return f
}

func (s subject) scored(use Use, horizon int) Finding {
	if use == Prediction && !slices.ContainsFunc(s.Scores, func(own fleet.Score) bool { return own.Horizon == horizon }) {
		horizon = 1
	}
	relative := s.errorAt(horizon)
	f := finding(use, levelOf(relative), missOn(relative, horizon), "")
	switch f.size = relative; {
	case s.Samples == 0:
		return finding(use, Unchecked, "no logs of it were given", "Give some with --data.")
	case math.IsNaN(relative):
		return finding(use, Unchecked, "these logs hardly move after their first rows", "Log a run with several steps.")
	case f.Level == Good && 2*s.Seen > s.Samples:
		f.Level, f.Reason = Unchecked, f.Reason+", but they seem to be the rows that it was fitted on"
		f.Step = "Log a run that the fit has not seen."
	case f.Level == Good:
	case s.comparison.Status == fleet.Changed:
		f.Step, f.urgency = wording.ChangeStep(s.comparison), changed
	case s.Horizon == 0 && horizon != 1:
		f.Step = "Fit the fleet with --horizon free, or on more rows."
	default:
		f.Step = "Fit on more rows, like these."
	}
	return f
}

func (s subject) heldOut(use Use, horizon int) Finding {
	relative, reach, rows := s.trialAt(horizon)
	nearest, _, _ := s.trialAt(1)
	regressors, noise := len(s.Regressors()), s.RelativeNoise(s.fit)
	f := finding(use, levelOf(relative), fmt.Sprintf("%s, fits on logs of this length missed held-out rows by %s",
		howFar(reach), wording.Percent(relative)), "")
	switch f.size = relative; {
	case s.fit.Has(fleet.PoorFit) || s.fit.Has(fleet.Outlier) || s.fit.Has(fleet.Stranger):
		return finding(use, Careful, "it is unlike the fleet, whose errors say nothing of it", evaluateIt)
	case s.fit.Has(fleet.Levelled) && horizon == fleet.FreeRun:
		return finding(use, Careful, "its runs are at different levels, and it simulates only their mean",
			"Log what sets the level, and name it in --disturbances.")
	case rows == 0 || relative == 0:
		return finding(use, Unchecked, "no rows were held out to try it on", evaluateIt)
	case 2*(s.fit.Samples+s.Lags) < rows, s.Horizon == 0 && s.fit.Samples <= regressors && regressors < rows:
		// A log that determines its plant says nothing of one that does not.
		return finding(use, Unchecked, fmt.Sprintf("it has %s, and the fewest that were tried are %d",
			words.Count(s.fit.Samples, "sample"), rows), evaluateIt)
	case noise > 2*nearest && f.Level <= max(levelOf(noise), Unchecked):
		return finding(use, max(levelOf(noise), Unchecked), "it is noisier than the fleet: even 1 step ahead, it misses "+
			"its own rows by "+wording.Percent(noise), evaluateIt)
	case f.Level == Good && horizon == fleet.FreeRun && reach != horizon:
		return finding(use, Unchecked, "it was tried only "+howFar(reach), evaluateIt)
	case f.Level != Good:
		f.Step = s.toImprove(rows)
	}
	return f
}

// trialAt returns the held-out error for a log of the plant's size, with the horizon and the rows that it is for.
func (s subject) trialAt(horizon int) (relative float64, reach, rows int) {
	if s.Horizon != 0 {
		trial := wording.TrialFor(s.Model, s.fit.Samples)
		return trial.Error, s.Horizon, trial.Rows
	}
	trial, _ := wording.NearestTrial(s.Validation, s.fit.Samples)
	if horizon == fleet.FreeRun && trial.FreeRun > 0 {
		return trial.FreeRun, horizon, trial.Samples
	}
	return trial.Fleet, 1, trial.Samples
}

// toImprove says how many rows a plant needs, where more than some number served the plants that were left out.
func (s subject) toImprove(rows int) string {
	if s.Horizon != 0 {
		return "Log more rows, with larger steps."
	}
	for _, trial := range s.Validation.FewShot {
		if trial.Samples > rows && trial.FreeRun > 0 && trial.FreeRun <= fairError {
			return fmt.Sprintf("Log at least %d rows, from which a free run missed by %s.", trial.Samples,
				wording.Percent(trial.FreeRun))
		}
	}
	return "Fit with --horizon free."
}

package repr

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/rounds"
)

// Scores compare three ways to fit a plant on pairs that none of them saw. Each is a
// root mean square over the outputs, in units of their standard deviations within
// plants, and a geometric mean over plants.
type Scores struct {
	// Fleet uses the fleet's prior.
	Fleet float64 `json:"fleet"`
	// Alone is a ridge fit of the plant's own pairs, with the best penalty.
	Alone float64 `json:"alone"`
	// Pooled is one least-squares fit to the other plants' pairs.
	Pooled float64 `json:"pooled"`
}

// FewShotScores are for plants that were left out and then fitted on a few pairs.
type FewShotScores struct {
	Samples int `json:"samples"`
	Scores
	// FreeRun is the error with the fleet when the fit is simulated over the rest of a log, or 0 if that was not tried.
	FreeRun float64 `json:"free_run,omitzero"`
	// Prior says in words which prior served best. The wording may change.
	Prior string `json:"prior"`
}

// Validation is the evidence behind the learner's choices, from plants left out
// in turn. Those choices were tuned on it, so it is slightly optimistic.
type Validation struct {
	// OneStep is for each plant's last quarter, after fitting the rest.
	OneStep Scores `json:"one_step"`
	// Ahead is the same at Horizon steps, with predictions fed back, or nil if that could not be tried.
	Ahead   *Scores `json:"ahead"`
	Horizon int     `json:"horizon"`
	// FewShot is in ascending order of samples.
	FewShot []FewShotScores `json:"few_shot"`
	// Ranks holds the error at rank 1, 2, … in the chosen structure. It is empty if the rank was given.
	Ranks []float64 `json:"ranks"`
	// Structures holds the few-shot error of each structure that was tried.
	Structures map[Structure]float64 `json:"structures"`
}

// SamplesAlone returns how many pairs of its own a plant needs to reach an error with no fleet, by
// interpolating FewShot. If it is not reached, it returns the most pairs that were tried.
func (v *Validation) SamplesAlone(target float64) (samples int, reached bool) {
	for i, s := range v.FewShot {
		samples = s.Samples
		if s.Alone <= target {
			if before := v.FewShot[max(i-1, 0)]; i > 0 {
				// The excess in the mean square falls as one over the number of pairs.
				share := (before.Alone*before.Alone - target*target) / (before.Alone*before.Alone - s.Alone*s.Alone)
				samples = int(math.Round(1 / ((1-share)/float64(before.Samples) + share/float64(s.Samples))))
			}
			return samples, true
		}
	}
	return samples, false
}

var errNothingToValidate = fmt.Errorf("%w: no plant has the %d pairs that validation needs",
	ErrTooFewSamples, rounds.Folds)

// chooseStructure returns the allowed structure with the least error over all lengths, and each one's error.
func chooseStructure(choices []choice, ranks map[Structure]int) (Structure, map[Structure]float64) {
	errors := map[Structure]float64{}
	for structure := range ranks {
		logError := 0.0
		for _, c := range choices {
			logError += c.best[structure].logError / float64(len(choices))
		}
		errors[structure] = rootMeanSquare(logError)
	}
	// A tie goes to the simpler structure.
	if nominal, tried := errors[Nominal]; !tried || ranks[LowRank] > 0 && errors[LowRank] <= nominal*(1+1e-6) {
		return LowRank, errors
	}
	return Nominal, errors
}

// winners returns the best prior of a structure for each length.
func (s shapes) winners(choices []choice, structure Structure) []rounds.SizedPrior {
	priors := make([]rounds.SizedPrior, len(choices))
	for i, c := range choices {
		priors[i] = s.tuned(c.best[structure], c.samples)
		priors[i].Margin = c.margin
	}
	return priors
}

// setMargins keeps the guard from trusting a short log more than the fleet's own deserved. A smooth
// log predicts its own held-out rows well with a fit that is of no use a minute later.
func setMargins(ctx context.Context, splits []split, choices []choice, structure Structure) error {
	windows := choices[:len(choices)-1]
	gains := make([][]float64, len(windows))
	plants, err := rounds.Entries[rounds.FalseGains](askLeftOut(ctx, splits, func(s *split) rounds.Question {
		return rounds.GuardTrials{Priors: s.shapes.winners(windows, structure), Windows: s.windows}
	}))
	if err != nil {
		return err
	}
	for _, plant := range plants {
		for i, more := range plant {
			gains[i] = append(gains[i], more...)
		}
	}
	for i := range choices {
		if i < len(windows) && len(gains[i]) > 0 {
			// The tail is heavy, and a few hundred windows do not reach its end.
			slices.Sort(gains[i])
			choices[i].margin = 1.5 * gains[i][len(gains[i])*99/100]
		} else if i > 0 {
			choices[i].margin = choices[i-1].margin * float64(choices[i-1].samples) / float64(choices[i].samples)
		}
	}
	return nil
}

// ridges returns the best prior for each length that takes no coefficients from the fleet.
func (s shapes) ridges(choices []choice) []rounds.SizedPrior {
	priors := make([]rounds.SizedPrior, len(choices))
	for i, c := range choices {
		priors[i] = s.tuned(c.alone, c.samples)
	}
	return priors
}

// scoreHeldOut fills in the errors of the method that the fleet's plants are fitted by, and of the baselines.
func (v *Validation) scoreHeldOut(ctx context.Context, splits []split, choices []choice, structure Structure,
	settings Settings) error {
	whole := choices[len(choices)-1]
	var oneStep, ahead [][]float64
	plants, err := rounds.Entries[rounds.HeldOutErrors](askLeftOut(ctx, splits, func(s *split) rounds.Question {
		return rounds.HeldOut{OutputLags: settings.OutputLags, Horizon: settings.Horizon, Methods: []rounds.Method{
			{Priors: s.shapes.winners(choices, structure), Guard: settings.guarded()},
			{Priors: s.shapes.ridges(choices)},
			{Priors: []rounds.SizedPrior{s.shapes.tuned(whole.pooled, whole.samples)}},
		}}
	}))
	if err != nil {
		return err
	}
	for _, p := range plants {
		oneStep = append(oneStep, p.OneStep)
		if len(p.Ahead) > 0 {
			ahead = append(ahead, p.Ahead)
		}
	}
	v.OneStep, v.Horizon = typicalScores(oneStep), settings.Horizon
	if len(ahead) > 0 {
		v.Ahead = new(typicalScores(ahead))
	}
	for _, c := range choices {
		best := c.best[structure]
		name := shapeNames[best.Shape]
		if best == c.pooled {
			name = "the pooled fit, unchanged"
		}
		scores := Scores{rootMeanSquare(best.logError), rootMeanSquare(c.alone.logError), rootMeanSquare(c.pooled.logError)}
		v.FewShot = append(v.FewShot, FewShotScores{Samples: c.samples, Scores: scores, Prior: name})
	}
	return v.scoreFreeRuns(ctx, splits, choices, structure, settings.OutputLags)
}

func (v *Validation) scoreFreeRuns(ctx context.Context, splits []split, choices []choice,
	structure Structure, outputLags int) error {
	if outputLags == 0 {
		return nil
	}
	answer, err := askLeftOut(ctx, splits, func(s *split) rounds.Question {
		return rounds.FreeRuns{Priors: s.shapes.winners(choices, structure), OutputLags: outputLags}
	})
	if sums, tried := answer.(*rounds.TrialSums); tried {
		for i, logError := range sums.LogError {
			v.FewShot[i].FreeRun = rootMeanSquare(logError / sums.Plants[i])
		}
	}
	return err
}

// typicalScores averages plants' mean squares, given in the order of the fields of Scores.
func typicalScores(plants [][]float64) Scores {
	typical := func(method int) float64 {
		sum := 0.0
		for _, meanSquares := range plants {
			sum += math.Log(meanSquares[method])
		}
		return rootMeanSquare(sum / float64(len(plants)))
	}
	return Scores{typical(0), typical(1), typical(2)}
}

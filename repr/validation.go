package repr

import (
	"context"
	"math"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/validation"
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

// report fills in the errors under the chosen prior, with no giving way, and those of the baselines.
func (t trials) report(ctx context.Context, v *Validation, choices []choice, sizes, ridges []moments.SizedPrior) error {
	pooled := []moments.SizedPrior{{Samples: 1, Setting: prior.Setting{Shape: prior.Pooled, Strength: 1}}}
	plants, err := validation.Ask(ctx, t.Folds, t.Plants, func(fold int) moments.HeldOut {
		others := t.without[fold]
		return moments.HeldOut{Units: t.Units, OutputLags: t.OutputLags, Horizon: t.Horizon, Methods: [][]moments.SizedPrior{
			others.learnt(sizes), others.learnt(ridges), others.learnt(pooled),
		}}
	})
	if err != nil {
		return err
	}
	var oneStep, ahead [][]float64
	for _, p := range plants {
		oneStep, ahead = append(oneStep, p.OneStep), append(ahead, p.Ahead)
	}
	scoresOf := func(table linalg.Matrix) Scores {
		errors := validation.Typical(table)
		return Scores{errors[0], errors[1], errors[2]}
	}
	v.OneStep, v.Horizon = scoresOf(validation.Tabulate(oneStep)), t.Horizon
	if table := validation.Tabulate(ahead); table.Rows > 0 {
		v.Ahead = new(scoresOf(table))
	}
	for i, c := range choices {
		v.FewShot = append(v.FewShot, FewShotScores{
			Samples: c.samples, Prior: shapeNames[sizes[i].Setting.Shape],
			Scores: Scores{math.Sqrt(sizes[i].Error), math.Sqrt(ridges[i].Error), c.bestOf(prior.Pooled).Errors.Typical()},
		})
	}
	if t.OutputLags == 0 {
		return nil
	}
	runs, err := validation.Ask(ctx, t.Folds, t.Plants, func(fold int) moments.FreeRuns {
		return moments.FreeRuns{Units: t.Units, Priors: t.without[fold].learnt(sizes), OutputLags: t.OutputLags}
	})
	for i, freeRun := range validation.Typical(validation.Tabulate(runs)) {
		v.FewShot[i].FreeRun = freeRun
	}
	return err
}

package cli

import (
	"context"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
)

func defineEvaluate(flags *flagSet) action {
	given, logs := flags.model(), flags.logs()
	var settings fleet.EvaluateSettings
	if flags.kind == datasets.Identification {
		settings.Horizon = 10
		flags.Var(count{value: &settings.Horizon}, "horizon",
			"score `N` steps ahead, beside one step and the free run; a model fitted for N steps is scored at those")
		flags.warmUp(&settings.WarmUp)
	}
	judge := flags.judge()

	return func(ctx context.Context, out *console) error {
		model, err := given.load()
		if err != nil {
			return err
		}
		if !flags.Changed("horizon") {
			settings.Horizon = 0
		}
		if settings.Dynamics, err = judge.load(); err != nil {
			return err
		}
		settings.Progress = out.progress
		evaluation, err := fleet.Evaluate(ctx, model, *logs, settings)
		if err != nil {
			return err
		}
		out.warnAboutReading(evaluation.Reading)
		loops, err := judge.close(scoredPart(model, evaluation), evaluation, out)
		if err != nil {
			return err
		}
		if out.json {
			return printJSON(out, struct {
				*fleet.Evaluation
				Loops []loopResult `json:"loops,omitempty"`
			}{evaluation, loopResults(model, loops)})
		}
		out.sayAll(slices.Concat([]string{wording.ScoredUses(model, evaluation)}, wording.LoopUses(loops), []string{""}))
		out.describeReading(model.Columns, wording.Measured(model), model.Dt, evaluation.Reading, len(evaluation.Plants))
		out.describeScores(model, evaluation)
		out.describeReplays(model, evaluation, judge)
		out.describeLoops(model, loops)
		return nil
	}
}

// scoredPart returns the model with only the plants that had logs.
func scoredPart(model *fleet.Model, evaluation *fleet.Evaluation) *fleet.Model {
	part := *model
	part.Plants = slices.DeleteFunc(slices.Clone(model.Plants), func(p fleet.Plant) bool {
		return len(model.Plants) > 1 && !slices.ContainsFunc(evaluation.Plants, func(s fleet.PlantScores) bool { return s.Name == p.Name })
	})
	return &part
}

package cli

import (
	"context"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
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
	flags.hasMore = true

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
		evidence, err := verdict.FromLogs(ctx, model, *logs, settings)
		if err != nil {
			return err
		}
		evaluation, scored := evidence.Evaluation, scoredPart(model, evidence.Evaluation)
		out.warnAboutReading(evaluation.Reading)
		if evidence.Loops, err = judge.close(scored, evidence, out); err != nil {
			return err
		}
		v := verdict.On(scored, evidence)
		if out.json {
			return printJSON(out, struct {
				Verdict verdict.Verdict `json:"verdict"`
				*fleet.Evaluation
				Loops []loopResult `json:"loops,omitempty"`
			}{v, evaluation, loopResults(model, evidence.Loops)})
		}
		out.sayAll(append(v.Sentences(), ""))
		out.describeReading(model.Columns, wording.Measured(model), model.Dt, evaluation.Reading, len(evaluation.Plants))
		out.describeScores(v, evaluation)
		out.describeReplays(v, model, judge)
		out.describeLoops(model, evidence.Loops)
		return nil
	}
}

// scoredPart returns the model with only the plants that had logs.
func scoredPart(model *fleet.Model, evaluation *fleet.Evaluation) *fleet.Model {
	part := *model
	part.Plants = slices.DeleteFunc(slices.Clone(model.Plants), func(p fleet.Plant) bool {
		return len(model.Plants) > 1 &&
			!slices.ContainsFunc(evaluation.Plants, func(s fleet.PlantScores) bool { return s.Name == p.Name })
	})
	return &part
}

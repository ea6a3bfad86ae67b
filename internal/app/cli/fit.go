package cli

import (
	"context"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/atomicfile"
)

// fitSettings declares the flags that a fit has wherever its logs are.
func (f *flagSet) fitSettings() *fleet.Settings {
	settings := f.regression()
	f.hasMore = true
	f.limits(&settings.Limits)
	f.sensorNoise(&settings.SensorNoise)
	if f.kind == datasets.Identification {
		f.hiddenStates(settings)
		f.Var(equationsFile{&settings.Equations}, "equations",
			"with --outputs: fit the parameters of the differential equations in `FILE`")
		f.Var(horizon{&settings.Horizon}, "horizon",
			"fit for predictions `N` steps ahead, or with free for simulation; auto suits both that and control")
		f.BoolVar(&settings.Instruments, "instruments", false,
			"remove the bias of sensor noise of unknown size, by instrumental variables")
	} else {
		f.Var(horizon{&settings.Horizon}, "horizon",
			"fit each gain on replays of `N` steps, or with free on whole ones; "+
				"auto keeps the one-step fit where that drives as well")
		f.Var(assignments[string]{values: &settings.Setpoints, parse: parseName}, "setpoints",
			"`SP=MEASURED,...` pairs each setpoint among --states with its measurement; the default lags are then a PID's")
	}
	f.sharing(settings)
	return settings
}

// leaveLags undoes the default of an expert's lags, where something else is to set them.
func (f *flagSet) leaveLags(settings *fleet.Settings, summarized bool) {
	if (summarized || settings.Setpoints != nil || settings.Terms != nil) && !f.Changed("lags") {
		settings.Lags = 0
	}
}

func defineFit(flags *flagSet) action {
	logs, settings := flags.logs(), flags.fitSettings()
	judge := flags.dynamics()
	var summaries []string
	flags.files(&summaries, "summaries",
		"`FILE...` from summarize, in the place of --data or beside it; they set the columns and lags")
	path := flags.String("out", "model.json", "the model `FILE` to write")

	return func(ctx context.Context, out *console) error {
		summaries = expandGlobs(summaries)
		if summaries != nil {
			logs = ifGiven(logs)
		}
		if logs == nil {
			if err := flags.checkNoLogFlags(); err != nil {
				return err
			}
		}
		flags.leaveLags(settings, summaries != nil)
		if err := checkOutput(atomicfile.Model, *path, logs, append([]string{judge.path}, summaries...)...); err != nil {
			return err
		}
		dynamics, err := judge.load()
		if err != nil {
			return err
		}
		settings.Dynamics = dynamics
		settings.Progress = out.progress
		model, err := fitFrom(ctx, summaries, logs, *settings)
		if err != nil {
			return err
		}
		if err := save(ctx, *path, model); err != nil {
			return err
		}
		if err := out.describeFit(model, *path); err != nil || out.json || !out.verbose {
			return err
		}
		out.describeReplays(verdict.On(model, verdict.Evidence{}), model, judge)
		return nil
	}
}

func (c *console) describeFit(model *fleet.Model, path string) error {
	c.warnAbout(model)
	if c.json {
		return printJSON(c, resultOf(model, path, nil))
	}
	c.sayAll(append(verdict.On(model, verdict.Evidence{}).Sentences(), ""))
	if model.Kind == datasets.Identification && len(model.Plants)*len(model.States)*len(model.Inputs) == 1 {
		c.say("Wrote %s. To tune its loop:", path)
		c.say("  %s pid --model %s", c.kind, shellWord(path))
	} else {
		c.say("Wrote %s. To fit a new %s from a few rows:", path, c.noun())
		c.say("  %s few-shot --model %s --data NEW.csv", c.kind, shellWord(path))
	}
	c.say("")
	c.describeReading(model.Columns, wording.Measured(model), model.Dt, model.Reading, len(model.Plants))
	if !c.verbose {
		c.say("The model has %s.", wording.Form(model))
		if need := wording.DataNeed(model); need != "" {
			c.say("%s", need)
		}
	} else {
		c.describeChoices(model)
		c.describeValidation(model)
		c.describeTerms(model)
		c.describeDynamics(model)
	}
	if model.Order() > 0 && len(model.Plants) == 1 {
		c.say("")
		c.describeMatrices(model)
	}
	c.describeFollowing(model)
	return nil
}

func defineFewShot(flags *flagSet) action {
	given, logs := flags.model(), flags.logs()
	var settings fleet.FewShotSettings
	flags.hasMore = true
	flags.limits(&settings.Limits)
	flags.sensorNoise(&settings.SensorNoise)
	judge := flags.judge()
	path := flags.String("out", "few-shot.json", "the model `FILE` to write, which holds the new plants")

	return func(ctx context.Context, out *console) error {
		if err := checkOutput(atomicfile.Model, *path, logs, given.path, judge.path); err != nil {
			return err
		}
		known, err := given.load()
		if err != nil {
			return err
		}
		if settings.Dynamics, err = judge.load(); err != nil {
			return err
		}
		settings.Progress = out.progress
		model, err := fleet.FewShot(ctx, known, *logs, settings)
		if err != nil {
			return err
		}
		out.warnAbout(model)
		loops, err := judge.close(model, verdict.Evidence{}, out)
		if err != nil {
			return err
		}
		if err := save(ctx, *path, model); err != nil {
			return err
		}
		if out.json {
			return printJSON(out, resultOf(model, *path, loops))
		}
		out.sayAll(append(verdict.On(model, verdict.Evidence{Loops: loops}).Sentences(), ""))
		out.say("Wrote %s. To check it on rows that it has not seen:", *path)
		out.say("  %s evaluate --model %s --data LATER.csv", out.kind, shellWord(*path))
		out.say("")
		out.describeReading(model.Columns, wording.Measured(model), model.Dt, model.Reading, len(model.Plants))
		out.describeMatrices(model)
		if out.describeFollowing(model); out.verbose {
			out.describeExpectation(model)
			out.describeDynamics(model)
			out.describeReplays(verdict.On(model, verdict.Evidence{Loops: loops}), model, judge)
			out.describeLoops(model, loops)
		}
		return nil
	}
}

package cli

import (
	"cmp"
	"fmt"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

func (c *console) describeReading(columns datasets.Columns, measured string, modelDt float64,
	read datasets.Reading, plants int) {
	clock := "sample time unknown, so results are per sample (--dt or --time-unit gives it)"
	if dt := cmp.Or(read.Dt, modelDt); dt > 0 {
		clock = fmt.Sprintf("sample time %.5g s", dt)
	}
	if read.Resampled {
		clock += ", after resampling"
	}
	if read.DtAssumed {
		clock += " (taking the clock to be in seconds)"
	}
	c.say("Read %s of %s from %s; %s.", words.Count(read.Pairs, "sample"), words.Count(plants, c.noun()),
		words.Count(read.Files, "file"),
		clock)
	if read.Gaps+read.Dropped > 0 {
		c.say("  Skipped %s in the clock, and %s with a missing value.", words.Count(read.Gaps, "gap"),
			words.Count(read.Dropped, "sample"))
	}
	if read.Filled > 0 {
		c.say("  Filled in %s in short gaps, from the rows around them.", words.Count(read.Filled, "row"))
	}
	for i, columns := range [][]string{columns.States, columns.Inputs, columns.Disturbances} {
		if len(columns) > 0 {
			c.say("  %s: %s", words.Count(len(columns), []string{measured,
				"input", "disturbance"}[i]), words.List(wording.WithUnits(columns, read.Units), 8))
		}
	}
	c.say("")
}

func (c *console) describeChoices(model *fleet.Model) {
	if model.Order() > 0 {
		c.say("Model      %s: %s", model.Form(), wording.Lags(model))
	} else {
		c.say("Lags       %d, for %s: %s", model.Lags, words.Count(len(model.Regressors()), "regressor"), wording.Lags(model))
	}
	if model.HasTerms() {
		c.say("Terms      %s", wording.TermGain(model))
	}
	if trial := model.PhysicsTrial(); trial != nil {
		c.say("Equations  %s", wording.Physics(trial))
	}
	c.say("Residuals  %s", wording.Whiteness(model))
	v := model.Validation
	if trials := model.HorizonTrials(); trials != nil && trials[0].Pooled > 0 {
		c.say("Rank       %d of %d: the directions in which the fleet's models differ", model.Rank(), len(model.PhiColumns()))
	}
	if v == nil || model.Horizon != 0 {
		c.say("")
		return
	}
	reason := "as given"
	if len(v.Structures) > 1 {
		reason = fmt.Sprintf("few-shot error on %ss left out is %s for nominal and %s for lowrank", c.noun(),
			wording.Percent(v.Structures[repr.Nominal]), wording.Percent(v.Structures[repr.LowRank]))
	}
	c.say("Structure  %s: %s", model.Structure, reason)
	reason = "as given"
	if len(v.Ranks) > 0 && model.Rank() == len(model.Regressors()) {
		reason = "full, since no direction can be left out without loss"
	} else if len(v.Ranks) > 0 {
		reason = fmt.Sprintf("the least that predicts %ss left out as well as any up to %d", c.noun(), len(v.Ranks))
	}
	c.say("Rank       %d: %s", model.Rank(), reason)
	c.say("")
}

func (c *console) describeValidation(model *fleet.Model) {
	if model.Horizon != 0 {
		c.say("Held-out error at the horizon (%s), as RMS over each %s's spread in the fleet:",
			wording.HorizonName(model.Horizon),
			wording.Measured(model))
		c.table(wording.HorizonTrials(model))
		c.say("")
		return
	}
	if model.Validation == nil {
		return
	}
	rows, remarks := wording.HeldOut(model.Validation)
	c.say("Held-out error, as RMS over each channel's standard deviation:")
	c.table(rows)
	c.sayAll(append(remarks, wording.DataNeed(model), ""))
}

func (c *console) describeExpectation(model *fleet.Model) {
	few, found := wording.NearestTrial(model.Validation, wording.TypicalSamples(model))
	if found && model.Horizon == 0 && !model.Plants[0].Has(fleet.Replayed) {
		c.say("From %s, %ss left out of the fleet had a one-step error of %s (alone %s, pooled %s).",
			words.Count(few.Samples, "sample"), c.noun(), wording.Percent(few.Fleet), wording.Percent(few.Alone),
			wording.Percent(few.Pooled))
	}
}

// describeTerms prints their weights, as far as those fit on a screen.
func (c *console) describeTerms(model *fleet.Model) {
	const longest = 60
	if !model.HasTerms() {
		return
	}
	rows := wording.TermWeights(model)
	c.say("The terms' weights, in the units of the logs:")
	c.table(rows[:min(len(rows), longest)])
	if len(rows) > longest {
		c.say("The model file has the other %d.", len(rows)-longest)
	}
	c.say("")
}

// describeMatrices prints the fit of a single plant, if it fits on a screen.
func (c *console) describeMatrices(model *fleet.Model) {
	const widest, longest = 4, 30
	if !c.verbose && len(model.States)*len(model.Inputs) > widest*widest/2 {
		return
	}
	if model.Order() > 0 {
		// A model of several plants gives an error, and nothing is said.
		if d, err := model.Describe(fleet.DescribeSettings{}); err == nil && len(d.DCGains) <= longest {
			c.describeTraits(model, d)
		}
		return
	}
	if wide := len(model.Regressors()) > 7; len(model.Plants) > 1 ||
		wide && (len(model.Outputs()) > widest || !c.verbose) || len(model.Regressors()) > longest {
		if c.verbose {
			c.describeTerms(model)
		}
		return
	}
	p, law, bars := &model.Plants[0], "x[k+1] = A x + B u + offset", "with 95% intervals"
	if p.K != nil {
		law = "u = -K x + offset"
	} else if model.HasTerms() {
		law += " + weighted terms"
	}
	if p.Doubts() != nil {
		bars = "with its error bars withheld because of its warnings"
	}
	c.say("The fit of %s, for %s, %s:", p.Name, law, bars)
	c.table(wording.Coefficients(model, p))
}

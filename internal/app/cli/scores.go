package cli

import (
	"cmp"
	"slices"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
)

func (c *console) describeScores(model *fleet.Model, e *fleet.Evaluation) {
	const mostOutputs = 12
	over := ""
	if len(e.Plants) > 1 {
		over = " (median over " + c.noun() + "s)"
	}
	rows, remarks := wording.Errors(e)
	c.say("Error, as RMS over each channel's standard deviation%s:", over)
	c.table(rows)
	c.sayAll(remarks)
	if len(e.Outputs) <= mostOutputs {
		c.say("")
		c.say("Fit by channel, where 100%% is perfect and 0%% is the channel's mean%s:", over)
		c.table(wording.Fits(e))
	}
	if rows, band := wording.Residuals(e); band > 0 {
		c.say("")
		c.say("Largest correlation of the one-step errors, up to 20 steps back (white noise keeps 95%% of them within %.2f):", band)
		c.table(rows)
		if model.Horizon == 0 {
			c.sayAll(wording.Patterns(e))
		}
	}
	if len(e.Plants) > 1 {
		c.say("")
		c.describeWorstPlants(e.Plants)
		c.describeFreeRuns(e)
	}
}

func (c *console) describeWorstPlants(plants []fleet.PlantScores) {
	const shown = 10
	worstFirst := slices.SortedStableFunc(slices.Values(plants),
		func(a, b fleet.PlantScores) int { return cmp.Compare(wording.ErrorOf(b, 1), wording.ErrorOf(a, 1)) })
	rows, horizons := [][]string{{""}}, wording.Horizons(plants)
	for _, horizon := range horizons {
		rows[0] = append(rows[0], wording.HorizonName(horizon))
	}
	for _, plant := range worstFirst[:min(shown, len(plants))] {
		row := []string{plant.Name}
		for _, horizon := range horizons {
			row = append(row, wording.ErrorCell(wording.ErrorOf(plant, horizon)))
		}
		rows = append(rows, row)
	}
	c.say("The model's error by %s, worst first (--json has them all, by channel):", c.noun())
	c.table(rows)
}

func (c *console) describeFreeRuns(e *fleet.Evaluation) {
	const mostRows = 60
	if !slices.Contains(wording.Horizons(e.Plants), fleet.FreeRun) {
		return
	}
	worstFirst := slices.SortedStableFunc(slices.Values(e.Plants),
		func(a, b fleet.PlantScores) int {
			return cmp.Compare(wording.ErrorOf(b, fleet.FreeRun), wording.ErrorOf(a, fleet.FreeRun))
		})
	c.say("")
	c.say("Fit in a free run by plant and channel, worst first (--json has them all):")
	c.table(wording.FreeRunFits(e, worstFirst[:min(max(mostRows/len(e.Outputs), 1), len(worstFirst))]))
}

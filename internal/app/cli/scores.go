package cli

import (
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
)

func (c *console) describeScores(v verdict.Verdict, e *fleet.Evaluation) {
	const mostOutputs = 12
	over := ""
	if len(e.Plants) > 1 {
		over = ", as the median over " + c.noun() + "s"
	}
	rows, remarks := wording.Errors(e)
	c.say("Errors%s:", over)
	c.table(rows)
	c.sayAll(append([]string{wording.ErrorExplained}, remarks...))
	if len(v.Plants) > 1 {
		c.say("")
		c.describeWorstPlants(v, wording.Horizons(e.Plants))
	}
	if len(e.Outputs) > 1 && (len(e.Outputs) <= mostOutputs || c.verbose) {
		c.say("")
		c.say("Errors by channel%s:", over)
		c.table(wording.ByChannel(e, e.Plants))
	}
	if rows, band := wording.Residuals(e); band > 0 && c.verbose {
		c.say("")
		c.say("Largest correlation of the one-step errors, up to 20 steps back (white noise keeps 95%% of them within %.2f):",
			band)
		c.table(rows)
	}
}

func (c *console) describeWorstPlants(v verdict.Verdict, horizons []int) {
	const shown = 10
	rows, listed := [][]string{{"Worst first", "verdict"}}, v.Plants
	for _, horizon := range horizons {
		rows[0] = append(rows[0], wording.HorizonName(horizon))
	}
	if !c.verbose {
		listed = listed[:min(shown, len(listed))]
	}
	for _, plant := range listed {
		row := []string{plant.Name, plant.Level.String()}
		for _, horizon := range horizons {
			row = append(row, wording.ErrorCell(wording.ErrorOf(plant.Scores, horizon)))
		}
		rows = append(rows, row)
	}
	if c.table(rows); len(listed) < len(v.Plants) {
		c.say("  --verbose lists the other %d.", len(v.Plants)-len(listed))
	}
}

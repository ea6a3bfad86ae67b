package diagnose

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/regressor"
	"github.com/kindred/kindred/internal/words"
)

// Delayed is for residuals that follow an input from further back than the lags reach, in the fleet or in this plant.
const Delayed Code = "delayed"

// Delay is an input that acts some steps late.
type Delay struct {
	Input string `json:"input"`
	Steps int    `json:"steps"`
}

// DelayOf returns nil unless the correlation is past the limit that white residuals have.
func DelayOf(layout regressor.Layout, c moments.DelayedCorrelation) *Delay {
	if c.Count == 0 || WhitenessOf(c.Correlation).White {
		return nil
	}
	return &Delay{layout.Columns()[len(layout.States)+c.Drive], c.Steps}
}

// FaintDelayOf finds the delay of a slow plant, whose response is spread too thinly for [DelayOf]. The residuals must
// still follow the drive beyond chance. And with the unmodelled dynamics put back, most of the drive's weight must lie
// past the fit's lags.
func FaintDelayOf(fit arx.Fit, unmodelled *arx.Unmodelled, c moments.DelayedCorrelation) *Delay {
	const leastStandardErrors = 5
	if c.Steps >= unmodelled.Lags || c.Size*math.Sqrt(float64(c.Count)) < leastStandardErrors {
		return nil
	}
	longer, column, lags := fit.With(unmodelled, 1), len(fit.Layout.States)+c.Drive, fit.Layout.Lags
	if !longer.ActsLate(column, lags) {
		return nil
	}
	delay := Delay{Input: fit.Layout.Columns()[column]}
	for output := range longer.M.Rows {
		delay.Steps = max(delay.Steps, lags+floats.MaxIdx(longer.SquaresByLag(output, column)[lags:]))
	}
	return &delay
}

func delayed(e *Evidence) string {
	delay := cmp.Or(e.Fleet.Delay, DelayOf(e.Layout, e.Delay))
	if late := e.Simulation.Late; delay == nil && late != nil {
		delay = &Delay{e.Layout.Inputs[late.Input], late.Steps}
	}
	// Under sensor noise a physical model leaves every kind of correlation, and is doubted as coloured.
	if delay == nil || e.Sensors.Corrected || e.found.Has(Misaligned) ||
		e.allowsForModelError() && (!e.Newcomer || e.Fleet.Delay == nil) {
		return ""
	}
	remedy := fmt.Sprintf("fit with [Settings.Outputs], or with [Settings.Lags] %d or more", delay.Steps+1)
	if e.PEM.Order > 0 {
		return fmt.Sprintf("the errors still follow %s, most clearly from %s back, so its effect is wrong; "+
			"the plant may be nonlinear, "+
			"or need other [Settings.Delays] or a higher [Settings.Order]", delay.Input, words.Count(delay.Steps, "sample"))
	} else if e.FromOutputs {
		remedy = fmt.Sprintf("fit with [Settings.Delays] %s=%d and no terms", delay.Input, delay.Steps)
	} else if e.Newcomer {
		remedy = fmt.Sprintf("check that it is logged in the row where it was applied, "+
			"or fit the fleet with [Settings.Lags] %d",
			delay.Steps+1)
	}
	return fmt.Sprintf("%s acts with a delay of %s that the model misses, so its effect is wrong; %s",
		delay.Input, words.Count(delay.Steps, "sample"), remedy)
}

package diagnose

import (
	"fmt"

	"github.com/kindred/kindred/internal/moments"
)

// Coloured is for residuals that are not white, in the fleet or in this plant.
const Coloured Code = "coloured"

const (
	// SmallCorrelation still counts as white: no finite number of lags makes a noisy plant's residuals exactly so.
	SmallCorrelation = 0.15
	// ownRowsCorrelation is the correlation that a fit leaves in its residuals by leaning toward its own rows.
	ownRowsCorrelation = 0.05
)

// Whiteness is what fleet.Whiteness documents.
type Whiteness struct {
	Correlation, Limit float64
	White              bool
}

// WhitenessOf judges a correlation. It returns the zero value if there were no residuals.
func WhitenessOf(c moments.Correlation) Whiteness {
	if c.Count == 0 {
		return Whiteness{}
	}
	limit := max(SmallCorrelation, ownRowsCorrelation+c.SamplingError())
	return Whiteness{c.Size, limit, c.Size <= limit}
}

func coloured(e *Evidence) string {
	const meaning = "the residuals are not white, so the model misses some memory, and "
	switch own, fleet := WhitenessOf(e.Autocorrelation), e.Fleet.Whiteness; {
	case fleet.White && own.White, e.PEM.Leads > 1, e.PEM.Regression, e.allowsForModelError():
		return ""
	case (fleet.Limit == 0 || own.Limit == 0) && !e.Sensors.Corrected:
		return "an earlier release made the summaries with no rows, so whether the residuals are white is unknown, " +
			"and error bars are withheld; " +
			"summarise again to have them"
	case e.PEM.Order > 0:
		return meaning +
			"neither its error bars nor a gain from it can be trusted; the plant may be nonlinear or change over time, " +
			"an input may be missing, or it may need a higher [Settings.Order]"
	case e.FromOutputs:
		return meaning + "neither its error bars nor a gain from it can be trusted; " +
			"for a loop, ask for hidden states, whose noise has a model of its own, with [Settings.Order] 2 and no terms"
	case e.Layout.Imitation && e.Layout.InputLags > 0:
		return "the residuals are not white, so its error bars are withheld; " +
			"if the logs are rounded, log more digits; if the expert has a filter, give more [Settings.InputLags]"
	case e.Layout.Imitation:
		return meaning + fmt.Sprintf("its error bars are withheld; the expert may have a state of its own, "+
			"so train with more, such as [Settings.Lags] %d [Settings.InputLags] %d", e.Layout.Lags+2, e.Layout.InputLags+2)
	case e.Sensors.Corrected:
		return "noisy sensors leave memory in the residuals of a physical model, so no gain on it is vouched for; " +
			"design a Kalman filter with it, or for a gain, fit with the default lags"
	}
	return meaning + "neither its error bars nor a gain from it can be trusted; " +
		"noisy sensors or unlogged states are the usual cause, so try more [Settings.Lags], " +
		"or hidden states with [Settings.Outputs]"
}

// AreFew reports whether so many of a fleet's plants are no more than a test at 5% picks out by chance.
func AreFew(some, all int) bool { return 20*some <= all }

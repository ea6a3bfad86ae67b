package diagnose

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/datasets"
)

// Outlier is for logs far outside the fleet's. The learner finds them, since it must leave them out.
const Outlier Code = "outlier"

// oddRunRatio is how many times further out than the most ordinary of a plant's runs one must be, to be named.
const oddRunRatio = 5

func outlier(e *Evidence) string {
	if !e.Estimate.Outlier {
		return ""
	}
	return "far outside the fleet" + oddRun(e) + ", so kept out of what the others share; " +
		"look for corrupt rows, a value that [Files.Missing] should name, other units, or another operating point"
}

// oddRun names the run that stands apart from a plant's others, if one does.
func oddRun(e *Evidence) string {
	runs := slices.DeleteFunc(slices.Clone(e.Runs), func(run datasets.RunProfile) bool { return run.Mean == nil })
	if len(runs) < 2 {
		return ""
	}
	for i, run := range runs {
		runs[i].Mean, runs[i].Spread = e.Layout.Latest(run.Mean), e.Layout.Latest(run.Spread)
	}
	sizes := make([]float64, len(runs))
	for c, spread := range e.Spreads {
		means := make([]float64, len(runs))
		for i, run := range runs {
			means[i] = run.Mean[c]
		}
		slices.Sort(means)
		for i, run := range runs {
			sizes[i] = max(sizes[i], math.Hypot(run.Mean[c]-means[(len(runs)-1)/2], run.Spread[c])/spread)
		}
	}
	if worst := floats.MaxIdx(sizes); sizes[worst] > oddRunRatio*slices.Min(sizes) {
		return " in " + runs[worst].Name
	}
	return ""
}

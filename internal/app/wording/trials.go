package wording

import (
	"math"
	"slices"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

// PoorError is the error, over a channel's standard deviation, at which a model explains under half of the variance.
const PoorError = 1 / math.Sqrt2

// shortLog is the size of a newcomer's that a fleet's worth is stated for.
const shortLog = 20

// TypicalSamples returns the median over a model's plants.
func TypicalSamples(model *fleet.Model) int {
	samples := make([]int, len(model.Plants))
	for i, p := range model.Plants {
		samples[i] = p.Samples
	}
	slices.Sort(samples)
	return samples[len(samples)/2]
}

// TrialFor returns the trial whose method fits a plant with so many samples, if its states move.
func TrialFor(model *fleet.Model, samples int) fleet.HorizonTrial {
	trials := slices.DeleteFunc(model.HorizonTrials(), func(t fleet.HorizonTrial) bool { return t.Quiet })
	return linalg.NearestInSize(trials, samples+model.Lags, func(t fleet.HorizonTrial) int { return t.Rows })
}

// HorizonTrials returns the table of how each size of log is fitted, and how that served.
func HorizonTrials(model *fleet.Model) [][]string {
	rows := [][]string{{"from", "error", "fitted for 1 step", "pooled"}}
	for _, t := range model.HorizonTrials() {
		label, pooled := words.Count(t.Rows, "row"), "-"
		if t.Quiet {
			label += " that hardly move"
		}
		if t.Pooled > 0 {
			pooled = Percent(t.Pooled)
		}
		rows = append(rows, []string{label + ": " + t.Method, Percent(t.Error), Percent(t.OneStep), pooled})
	}
	return rows
}

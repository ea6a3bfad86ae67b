package wording

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/words"
)

// poorError is the error, over a channel's standard deviation, at which a model explains under half of the variance.
var poorError = math.Sqrt(0.5)

// Uses says what a model that has just been fitted can be used for.
func Uses(model *fleet.Model) []string {
	noun := Noun(model.Kind)
	var doubted, codes []string
	for i := range model.Plants {
		p := &model.Plants[i]
		if p.Doubts() != nil {
			doubted = append(doubted, p.Name)
		}
		for _, code := range p.Warnings {
			alone := fleet.Plant{Warnings: []fleet.Warning{code}}
			if alone.Doubts() != nil && !slices.Contains(codes, string(code)) {
				codes = append(codes, string(code))
			}
		}
	}
	use := map[datasets.Kind]string{datasets.Identification: "designing a gain", datasets.Imitation: "a trial in closed loop"}[model.Kind]
	because := fmt.Sprintf("(%s); the warnings say what to do.", words.List(codes, 4))
	lines := []string{fmt.Sprintf("Usable for %s: the fit passes the checks, and its error bars hold.", use)}
	if len(doubted) == len(model.Plants) {
		lines[0] = "NOT to be trusted for a gain or for error bars " + because
	} else if doubted != nil {
		lines[0] = fmt.Sprintf("Usable for %s in %d of %s, but NOT in %s %s",
			use, len(model.Plants)-len(doubted), words.Count(len(model.Plants), noun), words.List(doubted, 3), because)
	}
	return append(lines, predictionUse(model))
}

func predictionUse(model *fleet.Model) string {
	samples := make([]int, len(model.Plants))
	for i, p := range model.Plants {
		samples[i] = p.Samples
	}
	slices.Sort(samples)
	few, found := NearestTrial(model.Validation, samples[len(samples)/2])
	switch {
	case !found:
		return "Its predictions have not been tried on held-out rows."
	case few.Fleet > poorError:
		return fmt.Sprintf("It predicts poorly: from this many rows, %ss left out had a one-step error of %s.",
			Noun(model.Kind), Percent(few.Fleet))
	case model.Kind == datasets.Imitation:
		return fmt.Sprintf("From this many rows, expect an error of about %s in the actions.", Percent(few.Fleet))
	}
	return fmt.Sprintf("From this many rows, expect an error of about %s one step ahead. That says nothing of a long simulation.",
		Percent(few.Fleet))
}

// ScoredUses says how far ahead a model served on some logs.
func ScoredUses(e *fleet.Evaluation) string {
	var good, poor []string
	for _, horizon := range Horizons(e.Plants) {
		own := MedianError(e.Plants, horizon, fleet.Fitted, AllOutputs)
		if entry := fmt.Sprintf("%s (%s)", HorizonName(horizon), ErrorCell(own)); own <= poorError {
			good = append(good, entry)
		} else {
			poor = append(poor, entry)
		}
	}
	switch {
	case poor == nil:
		return "Usable on these logs, with the errors: " + strings.Join(good, ", ") + "."
	case good == nil:
		return "NOT usable on these logs, with the errors: " + strings.Join(poor, ", ") + ". Fit on more rows, like these."
	}
	return fmt.Sprintf("Usable on these logs for %s, but NOT for %s. For that, fit on more rows.",
		strings.Join(good, ", "), strings.Join(poor, ", "))
}

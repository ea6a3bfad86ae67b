package wording

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/words"
)

// poorError is the error, over a channel's standard deviation, at which a model explains under half of the variance.
var poorError = math.Sqrt(0.5)

// poorFreeRun is the error past which a simulation's fit is under 60%.
const poorFreeRun = 0.4

// Uses says what a model that has just been fitted can be used for.
func Uses(model *fleet.Model) []string {
	noun := Noun(model.Kind)
	var doubted, codes []string
	for i := range model.Plants {
		p := &model.Plants[i]
		if p.Doubts() != nil && (!p.Has(fleet.Replayed) || len(p.Doubts()) > 1) {
			doubted = append(doubted, p.Name)
		}
		for _, code := range p.Warnings {
			alone := fleet.Plant{Warnings: []fleet.Warning{code}}
			if alone.Doubts() != nil && code != fleet.Replayed && !slices.Contains(codes, string(code)) {
				codes = append(codes, string(code))
			}
		}
	}
	const use = "designing a gain"
	because := fmt.Sprintf("(%s); the warnings say what to do.", words.List(codes, 4))
	lines := []string{fmt.Sprintf("Usable for %s: the fit passes the checks, and its error bars hold.", use)}
	if len(doubted) == len(model.Plants) {
		lines[0] = "NOT to be trusted for a gain or for error bars " + because
	} else if doubted != nil {
		lines[0] = fmt.Sprintf("Usable for %s in %d of %s, but NOT in %s %s",
			use, len(model.Plants)-len(doubted), words.Count(len(model.Plants), noun), words.List(doubted, 3), because)
	}
	if model.Kind == datasets.Imitation {
		if lines = []string{ReplayUse(Replays(model, nil))}; doubted != nil {
			lines = append(lines, "The fit of "+words.List(doubted, 3)+" is in doubt, and has no error bars "+because)
		}
		if model.Plants[0].Has(fleet.Replayed) {
			return lines
		}
	}
	if trial := model.PhysicsTrial(); trial != nil && trial.Misses {
		lines = append(lines, "The equations miss something, so their parameters may be off: "+Physics(trial)+
			". Look for a lag, a load or a friction that they lack.")
	}
	if caveat := untried(model); caveat != "" {
		return append(lines, caveat)
	}
	if model.Horizon != 0 {
		return append(lines, horizonUse(model))
	}
	lines = append(lines, predictionUse(model)...)
	if len(model.LagTrials) > 0 && !model.LagTrials[0].Whiteness.White && !model.HasTerms() {
		lines = append(lines, NoWholeState+" For a loop, or a newcomer with a short test, try --outputs in the place of --states.")
	}
	return lines
}

// NoWholeState is for columns on which a regression with one lag leaves memory in its residuals.
const NoWholeState = "These columns are not the whole state, or they are noisy."

func isUnlike(p *fleet.Plant) bool {
	return p.Has(fleet.PoorFit) || p.Has(fleet.Outlier) || p.Has(fleet.Stranger)
}

// untried says why the fleet's held-out errors do not speak for the model's plants, or is empty if they do.
func untried(model *fleet.Model) string {
	const remedy = "; check it on other rows with evaluate."
	unlike := 0
	for _, p := range model.Plants {
		if isUnlike(&p) {
			unlike++
		}
	}
	if 2*unlike > len(model.Plants) {
		return "It is unlike the fleet, whose errors say nothing of its predictions" + remedy
	}
	tried, _ := NearestTrial(model.Validation, TypicalSamples(model))
	if model.Horizon != 0 {
		tried.Samples = model.HorizonTrials()[0].Rows
	}
	if own := TypicalSamples(model); 2*(own+model.Lags) < tried.Samples {
		return fmt.Sprintf("Its predictions are untried from as few as %s, and the fewest tried were %d%s",
			words.Count(own, "sample"), tried.Samples, remedy)
	}
	return ""
}

// TypicalSamples returns the median over a model's plants.
func TypicalSamples(model *fleet.Model) int {
	samples := make([]int, len(model.Plants))
	for i, p := range model.Plants {
		samples[i] = p.Samples
	}
	slices.Sort(samples)
	return samples[len(samples)/2]
}

func predictionUse(model *fleet.Model) []string {
	few, found := NearestTrial(model.Validation, TypicalSamples(model))
	switch {
	case !found && model.Kind == datasets.Imitation:
		return []string{"Its predictions have not been tried on held-out rows."}
	case !found:
		return []string{"Its predictions have not been tried on held-out rows, and it is fitted for one step. " + forSimulation}
	case few.Fleet > poorError:
		return []string{fmt.Sprintf("It predicts poorly: from this many rows, %ss left out had a one-step error of %s.",
			Noun(model.Kind), Percent(few.Fleet))}
	case model.Kind == datasets.Imitation:
		return []string{fmt.Sprintf("From this many rows, expect an error of about %s in the actions.", Percent(few.Fleet))}
	}
	oneStep := fmt.Sprintf("From this many rows, expect an error of about %s one step ahead", Percent(few.Fleet))
	if few.FreeRun > poorFreeRun {
		return []string{
			oneStep + ".",
			fmt.Sprintf("It simulates poorly: held-out free runs had an error of %s. %s", Percent(few.FreeRun), toSimulate(model, few.Samples)),
		}
	}
	if few.FreeRun == 0 {
		return []string{oneStep + ". That says nothing of a simulation."}
	}
	lines := []string{fmt.Sprintf("%s, and %s in a free run.", oneStep, Percent(few.FreeRun))}
	if short, _ := NearestTrial(model.Validation, shortLog); short.FreeRun > poorFreeRun && len(model.Plants) > 1 {
		lines = append(lines, fmt.Sprintf("A new plant with %d samples would simulate poorly, at %s. %s",
			short.Samples, Percent(short.FreeRun), toSimulate(model, short.Samples)))
	}
	return lines
}

const forSimulation = "To simulate, fit with --horizon free."

// toSimulate says how many rows a plant needs, where more than some number served the plants that were left out.
func toSimulate(model *fleet.Model, samples int) string {
	for _, trial := range model.Validation.FewShot {
		if trial.Samples > samples && trial.FreeRun > 0 && trial.FreeRun <= poorFreeRun {
			return fmt.Sprintf("So few rows leave its slowest motion unknown: log at least %d, from which the error was %s.",
				trial.Samples, Percent(trial.FreeRun))
		}
	}
	return forSimulation
}

// shortLog is the size of a newcomer's that a fleet's worth is stated for.
const shortLog = 20

// Chosen returns the trial that a model's typical plant is fitted by, if its states move.
func Chosen(model *fleet.Model) fleet.HorizonTrial {
	rows := float64(TypicalSamples(model) + model.Lags)
	distance := func(t fleet.HorizonTrial) float64 { return math.Abs(math.Log(float64(t.Rows) / rows)) }
	trials := slices.DeleteFunc(model.HorizonTrials(), func(t fleet.HorizonTrial) bool { return t.Quiet })
	return slices.MinFunc(trials, func(a, b fleet.HorizonTrial) int { return cmp.Compare(distance(a), distance(b)) })
}

func horizonUse(model *fleet.Model) string {
	chosen, use := Chosen(model), "Usable"
	if chosen.Error > poorError {
		use = "NOT usable"
	}
	return fmt.Sprintf("%s at its horizon (%s): from this many rows, expect an error of about %s. Chose %s, by %s.",
		use, HorizonName(model.Horizon), Percent(chosen.Error), model.Form(), chosen.Method)
}

// HorizonTrials returns the table of what was chosen for each size of log, and how it served.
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

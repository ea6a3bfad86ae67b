// Package wording words what a model's evidence means, the same for the terminal and for the report.
package wording

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

// Noun is what users call a member of a fleet.
func Noun(kind datasets.Kind) string {
	if kind == datasets.Imitation {
		return "expert"
	}
	return "plant"
}

// Percent writes a ratio with three digits.
func Percent(ratio float64) string {
	switch {
	case ratio >= 100:
		return ">9999%"
	case ratio >= 0.9995:
		return fmt.Sprintf("%.0f%%", 100*ratio)
	}
	return fmt.Sprintf("%#.3g%%", 100*ratio)
}

// Chance writes a probability that was estimated from a thousand draws.
func Chance(probability *float64) string {
	switch {
	case probability == nil:
		return "-"
	case *probability > 0.9995:
		return "over 99.5%"
	}
	return fmt.Sprintf("%.1f%%", 100**probability)
}

// WithUnits labels columns with their units, where their names do not.
func WithUnits(columns []string, units map[string]string) []string {
	labels := slices.Clone(columns)
	for i, name := range columns {
		if _, inName := names.SplitUnit(name); inName == "" && units[name] != "" {
			labels[i] += " [" + units[name] + "]"
		}
	}
	return labels
}

// NearestTrial returns the few-shot trial whose size is closest, by ratio.
func NearestTrial(v *repr.Validation, samples int) (repr.FewShotScores, bool) {
	if v == nil || len(v.FewShot) == 0 {
		return repr.FewShotScores{}, false
	}
	return linalg.NearestInSize(v.FewShot, samples, func(s repr.FewShotScores) int { return s.Samples }), true
}

// DataNeed says what the fleet is worth to a newcomer with some twenty samples. It is empty if there was no fleet.
func DataNeed(model *fleet.Model) string {
	few, found := NearestTrial(model.Validation, shortLog)
	if trials := model.HorizonTrials(); trials != nil && trials[0].Pooled > 0 {
		first := trials[slices.IndexFunc(trials, func(t fleet.HorizonTrial) bool { return !t.Quiet })]
		return fmt.Sprintf("From %s of a new plant, expect an error of %s (%s); one model for the whole fleet has %s.",
			words.Count(first.Rows, "row"), Percent(first.Error), HorizonName(model.Horizon), Percent(first.Pooled))
	}
	if !found {
		return ""
	}
	noun, samples := Noun(model.Kind), words.Count(few.Samples, "sample")
	if few.Fleet > 0.99*few.Alone {
		return fmt.Sprintf("The fleet does not help a new %s: %s of its own do as well alone.", noun, samples)
	}
	alone, reached := model.Validation.SamplesAlone(few.Fleet)
	need := map[bool]string{true: "about", false: "over"}[reached]
	sentence := fmt.Sprintf("With the fleet, %s of a new %s are worth %s %s alone, for predictions of one step.",
		samples, noun, need, words.Count(alone, "sample"))
	if few.Fleet > 0.99*few.Pooled {
		sentence += " The pooled fit does as well with none."
	}
	return sentence
}

// Pole writes a real pole, or a complex one with its conjugate.
func Pole(z complex128) string {
	if imag(z) == 0 {
		return fmt.Sprintf("%.4f", real(z))
	}
	return fmt.Sprintf("%.4f ± %.4fi", real(z), math.Abs(imag(z)))
}

// Lags gives the reason for a model's number of lags.
func Lags(model *fleet.Model) string {
	at := slices.IndexFunc(model.LagTrials, func(t fleet.LagTrial) bool { return t.Lags == model.Lags })
	switch {
	case model.Instruments || len(model.SensorNoise) > 0:
		return "the physical model, with the bias of sensor noise removed"
	case model.HasEquations():
		return "as given"
	case model.Horizon != 0:
		return "the form that best predicts held-out rows, within what the flags allow"
	case at < 0 && len(model.LagTrials) > 0:
		return "as many as reach past a dead time"
	case at < 0:
		return "not searched"
	case at == 0 && model.LagTrials[0].Whiteness.White && model.Lags > 1:
		return "the fewest that the terms need, which leave no memory in the residuals"
	case at == 0 && model.LagTrials[0].Whiteness.White:
		return "one leaves no memory in the residuals"
	case len(model.LagTrials) == 1:
		return "the logs are too short or too wide to try more"
	case at == 0:
		return fmt.Sprintf("up to %d were tried, and more predict no better", model.LagTrials[len(model.LagTrials)-1].Lags)
	}
	one, chosen := model.LagTrials[0], model.LagTrials[at]
	return fmt.Sprintf("the autocorrelation falls from %.2f to %.2f, and the 10-step error goes from %s to %s",
		one.Whiteness.Correlation, chosen.Whiteness.Correlation, Percent(one.Error), Percent(chosen.Error))
}

// Whiteness gives the verdict on a fleet's residuals.
func Whiteness(model *fleet.Model) string {
	w, coloured := model.Whiteness, 0
	for i := range model.Plants {
		if model.Plants[i].Has(fleet.Coloured) {
			coloured++
		}
	}
	if model.Order() > 0 && !w.White && coloured == 0 {
		return fmt.Sprintf("not white, with an autocorrelation of %.2f; the error bars allow for that", w.Correlation)
	}
	if model.Horizon != 0 && model.Order() == 0 {
		return "not judged by whiteness, since a fit for a horizon leaves memory in them by design"
	}
	if w.Limit == 0 {
		return "not judged, since the summaries keep no rows"
	}
	finding := "white"
	if !w.White {
		finding = "NOT white"
	} else if coloured > 0 {
		finding = "white together, but NOT in " + words.Count(coloured, Noun(model.Kind))
	}
	return fmt.Sprintf("%s: their largest autocorrelation is %.2f, and the limit %.2f", finding, w.Correlation, w.Limit)
}

// HeldOut returns the table of a fleet's validation, and a sentence for each row where the fleet does not help.
func HeldOut(v *repr.Validation) (rows [][]string, remarks []string) {
	rows = [][]string{{"", "with the fleet", "alone", "pooled"}}
	add := func(label string, s repr.Scores) {
		if s.Fleet > 1.01*min(s.Alone, s.Pooled) {
			remarks = append(remarks, fmt.Sprintf("The fleet does not help at %s: a baseline is better.", label))
		}
		rows = append(rows, []string{label, Percent(s.Fleet), Percent(s.Alone), Percent(s.Pooled)})
	}
	add("1 step", v.OneStep)
	if v.Ahead != nil {
		add(words.Count(v.Horizon, "step"), *v.Ahead)
	}
	if few, found := NearestTrial(v, shortLog); found {
		add("1 step, from "+words.Count(few.Samples, "sample"), few.Scores)
	}
	return rows, remarks
}

// Coefficients returns the table of a plant's [A B Bd] or K, with 95% intervals where they hold.
// One with many regressors is transposed to fit, and its corner says so.
func Coefficients(model *fleet.Model, p *fleet.Plant) [][]string {
	const widest = 7
	std, coefficients, regressors := p.Std(), model.Coefficients(p), model.Regressors()
	rows := [][]string{{map[bool]string{true: "[A B]", false: "K"}[p.K == nil]}}
	for _, r := range regressors {
		rows[0] = append(rows[0], r.String())
	}
	rows[0] = append(rows[0], "offset")
	for i, name := range model.Outputs() {
		if p.K == nil {
			name += "[k+1]"
		}
		values, intervals := []string{name}, []string{""}
		for j := range regressors {
			values = append(values, fmt.Sprintf("%.4g", coefficients.At(i, j)))
			if std != nil {
				intervals = append(intervals, fmt.Sprintf("±%.2g", linalg.Confidence*std.At(i, j)))
			}
		}
		rows = append(rows, append(values, fmt.Sprintf("%.4g", p.Offset[i])))
		if std != nil {
			rows = append(rows, append(intervals, ""))
		}
	}
	if len(regressors) <= widest {
		return rows
	}
	rows[0][0] += ", transposed"
	transposed := make([][]string, len(rows[0]))
	for _, row := range rows {
		for j, cell := range row {
			transposed[j] = append(transposed[j], cell)
		}
	}
	return transposed
}

// Form says what a model has. A regression's lags are rows, which a reader could take for time constants.
func Form(model *fleet.Model) string {
	if model.Order() > 0 {
		return model.Form()
	}
	form := "a regression on the last " + strings.TrimPrefix(words.Count(model.Lags, "row"), "1 ")
	if model.HasTerms() {
		form += ", and nonlinear terms"
	}
	return form
}

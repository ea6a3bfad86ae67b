package wording

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
)

// TermGain says what a model's terms gained on held-out rows.
func TermGain(model *fleet.Model) string {
	trial := model.TermTrial
	if trial == nil {
		return "not tried against a linear model, since no rows were at hand"
	}
	horizon, verdict := HorizonName(max(model.Horizon, 1)), ""
	if model.Horizon == fleet.FreeRun {
		horizon = HorizonName(fleet.FreeRun)
	}
	const worthwhile = 0.98
	if trial.Error > worthwhile*trial.Linear {
		verdict = ", so they do not help"
	}
	return fmt.Sprintf("the held-out error (%s) is %s with them and %s without%s", horizon,
		Percent(trial.Error), Percent(trial.Linear),
		verdict)
}

// firstTerm returns the place of the first term among a model's regressors.
func firstTerm(model *fleet.Model) int {
	linear := model.Layout
	linear.Terms, linear.Degree = nil, 0
	return len(linear.Regressors())
}

// TermWeights returns the table of each term's weight in each output, in the logs' units.
// For one plant it has the 95% interval, and for several the median and the range.
func TermWeights(model *fleet.Model) [][]string {
	rows, sign := [][]string{{"term", "in", "weight", "95% interval"}}, 1.0
	if len(model.Plants) > 1 {
		rows[0][2], rows[0][3] = "median weight", "range over "+Noun(model.Kind)+"s"
	}
	if model.Kind == datasets.Imitation {
		sign = -1
	}
	first, outputs := firstTerm(model), model.Outputs()
	labels := model.Regressors()[first:]
	weights := make([][]float64, len(labels)*len(outputs))
	for p := range model.Plants {
		coefficients := model.Coefficients(&model.Plants[p])
		for at := range weights {
			weights[at] = append(weights[at], sign*coefficients.At(at%len(outputs), first+at/len(outputs)))
		}
	}
	std := model.Plants[0].Std()
	for at, own := range weights {
		slices.Sort(own)
		term, output, spread := at/len(outputs), at%len(outputs), "-"
		if len(own) > 1 {
			spread = fmt.Sprintf("%.4g to %.4g", own[0], own[len(own)-1])
		} else if std != nil {
			reach := linalg.Confidence * std.At(output, first+term)
			spread = fmt.Sprintf("%.4g to %.4g", own[0]-reach, own[0]+reach)
		}
		rows = append(rows, []string{labels[term].Name, outputs[output],
			fmt.Sprintf("%.4g", stat.Quantile(0.5, stat.Empirical, own, nil)),
			spread})
	}
	return rows
}

// Linearized says where a plant from fleet.Model.Linearize holds.
func Linearized(model *fleet.Model, linear *fleet.Plant) string {
	point := map[string]float64{}
	for i, r := range model.Regressors()[:firstTerm(model)] {
		if r.Lag == 0 {
			point[r.Name] = linear.OperatingPoint[i]
		}
	}
	return LinearizedAt(model, point)
}

// LinearizedAt says that figures are those of a linearisation at a point.
func LinearizedAt(model *fleet.Model, point map[string]float64) string {
	return "This is the model's linearisation at " + Point(model, point) +
		". Where the model is not linear, it holds only near there."
}

// Point lists the columns' values.
func Point(model *fleet.Model, point map[string]float64) string {
	var parts []string
	for _, name := range model.All() {
		if value, found := point[name]; found {
			parts = append(parts, fmt.Sprintf("%s=%.5g", name, value))
		}
	}
	return strings.Join(parts, ", ")
}

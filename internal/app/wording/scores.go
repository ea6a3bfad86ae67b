package wording

import (
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/words"
)

// MethodNames are in the order of the tables' columns.
var MethodNames = map[fleet.Method]string{fleet.Fitted: "model", fleet.OwnData: "own rows alone", fleet.Pooled: "pooled",
	fleet.Persistence: "no change"}

var methods = []fleet.Method{fleet.Fitted, fleet.OwnData, fleet.Pooled, fleet.Persistence}

// HorizonName is "1 step", "10 steps" or "free run".
func HorizonName(horizon int) string {
	if horizon == fleet.FreeRun {
		return "free run"
	}
	return words.Count(horizon, "step")
}

// Horizons returns those that some plant was scored at, in order.
func Horizons(plants []fleet.PlantScores) (horizons []int) {
	for _, plant := range plants {
		for _, s := range plant.Scores {
			if !slices.Contains(horizons, s.Horizon) {
				horizons = append(horizons, s.Horizon)
			}
		}
	}
	return horizons
}

// AllOutputs stands for every output together.
const AllOutputs = -1

// MedianError is the relative error over some plants: +Inf for a divergence, and NaN if none has the score.
func MedianError(plants []fleet.PlantScores, horizon int, method fleet.Method, output int) float64 {
	var errors []float64
	for _, plant := range plants {
		for _, s := range plant.Scores {
			switch {
			case s.Horizon != horizon || s.Method != method:
			case s.Diverged:
				errors = append(errors, math.Inf(1))
			case output == AllOutputs && s.Relative != nil:
				errors = append(errors, *s.Relative)
			case output != AllOutputs && s.Fit[output] != nil:
				errors = append(errors, 1-*s.Fit[output]/100)
			}
		}
	}
	slices.Sort(errors)
	if len(errors) == 0 {
		return math.NaN()
	}
	return (errors[(len(errors)-1)/2] + errors[len(errors)/2]) / 2
}

func cell(relative float64, write func(float64) string) string {
	switch {
	case math.IsNaN(relative):
		return "-"
	case math.IsInf(relative, 1):
		return "diverged"
	}
	return write(relative)
}

// ErrorCell writes the result of MedianError.
func ErrorCell(relative float64) string { return cell(relative, Percent) }

func headed(first ...string) [][]string {
	for _, method := range methods {
		first = append(first, MethodNames[method])
	}
	return [][]string{first}
}

// Errors returns the table of errors by horizon and method, and a sentence for each horizon where the model serves poorly.
func Errors(e *fleet.Evaluation) (rows [][]string, remarks []string) {
	rows = headed("")
	for _, horizon := range Horizons(e.Plants) {
		row, own, best := []string{HorizonName(horizon)}, MedianError(e.Plants, horizon, fleet.Fitted, AllOutputs), fleet.Fitted
		for _, method := range methods {
			relative := MedianError(e.Plants, horizon, method, AllOutputs)
			row = append(row, ErrorCell(relative))
			if relative < min(0.95*own, MedianError(e.Plants, horizon, best, AllOutputs)) {
				best = method
			}
		}
		rows = append(rows, row)
		if own >= 1 {
			remarks = append(remarks, fmt.Sprintf("The model serves poorly here (%s): the mean of the logs would predict them better.",
				HorizonName(horizon)))
		} else if best != fleet.Fitted {
			remarks = append(remarks, fmt.Sprintf("The fleet does not help here (%s): %q predicts better.",
				HorizonName(horizon), MethodNames[best]))
		}
	}
	return rows, remarks
}

// Fits returns the table of fit percent by output, horizon and method.
func Fits(e *fleet.Evaluation) [][]string {
	rows := headed("", "")
	for output, label := range WithUnits(e.Outputs, e.Reading.Units) {
		for _, horizon := range Horizons(e.Plants) {
			rows = append(rows, append([]string{label, HorizonName(horizon)}, fitCells(e.Plants, horizon, output)...))
			label = ""
		}
	}
	return rows
}

// FreeRunFits returns the table of some plants' fit percent in a free run, by output and method.
func FreeRunFits(e *fleet.Evaluation, plants []fleet.PlantScores) [][]string {
	rows := headed("", "")
	for _, plant := range plants {
		name := plant.Name
		for output, label := range e.Outputs {
			rows = append(rows, append([]string{name, label}, fitCells([]fleet.PlantScores{plant}, fleet.FreeRun, output)...))
			name = ""
		}
	}
	return rows
}

func fitCells(plants []fleet.PlantScores, horizon, output int) (cells []string) {
	const worstShown = 11
	for _, method := range methods {
		cells = append(cells, cell(MedianError(plants, horizon, method, output), func(relative float64) string {
			if relative > worstShown {
				return "<-1000%"
			}
			return fmt.Sprintf("%.1f%%", 100*(1-relative))
		}))
	}
	return cells
}

// largestCorrelations returns that of the errors with their own past, and that with the drivers.
func largestCorrelations(r fleet.Residuals) (auto, cross float64) {
	largest := func(so float64, correlations []float64) float64 {
		return max(so, slices.Max(correlations), -slices.Min(correlations))
	}
	for output, series := range r.Auto {
		auto = largest(auto, series[1:])
		for _, series := range r.Cross[output] {
			cross = largest(cross, series)
		}
	}
	return auto, cross
}

// Patterns returns a sentence if the model's errors on some logs are far from noise.
func Patterns(e *fleet.Evaluation) []string {
	// A sound fit from few rows leaves some correlation on others, so only more than that is remarked on.
	const usual = 0.3
	for _, r := range e.Residuals {
		auto, cross := largestCorrelations(r)
		if worst := max(auto, cross); r.Method == fleet.Fitted && worst > usual+2*r.Band {
			return []string{fmt.Sprintf("The model's errors on these logs are not noise: they hold a correlation of %.2f. "+
				"Fit on more rows or lags, and check that each input is in the row of the state that it answers.", worst)}
		}
	}
	return nil
}

// Residuals returns the table of each method's largest correlations, and the band of white noise.
func Residuals(e *fleet.Evaluation) (rows [][]string, band float64) {
	rows = [][]string{{""}, {"with their own past"}, {"with " + words.List(e.Drivers, 2)}}
	for _, r := range e.Residuals {
		auto, cross := largestCorrelations(r)
		for i, text := range []string{MethodNames[r.Method], fmt.Sprintf("%.2f", auto), fmt.Sprintf("%.2f", cross)} {
			rows[i] = append(rows[i], text)
		}
		band = max(band, r.Band)
	}
	return rows[:2+min(len(e.Drivers), 1)], band
}

package wording

import (
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

// MethodNames are in the order of the tables' columns.
var MethodNames = map[fleet.Method]string{fleet.Fitted: "model",
	fleet.OwnData: "own rows alone", fleet.Pooled: "pooled",
	fleet.Persistence: "no change"}

var methods = []fleet.Method{fleet.Fitted, fleet.OwnData, fleet.Pooled, fleet.Persistence}

// HorizonName is "1 step", "10 steps" or "free run".
func HorizonName(horizon int) string {
	if horizon == fleet.FreeRun {
		return "free run"
	}
	return words.Count(horizon, "step")
}

// Horizons returns the horizons that some plant was scored at, in order.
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
	if len(errors) == 0 {
		return math.NaN()
	}
	return linalg.Median(errors)
}

func headed(first ...string) [][]string {
	for _, method := range methods {
		first = append(first, MethodNames[method])
	}
	return [][]string{first}
}

// Errors returns the table of errors by horizon and method, and a sentence for each horizon where a baseline does
// better.
func Errors(e *fleet.Evaluation) (rows [][]string, remarks []string) {
	rows = headed("")
	for _, horizon := range Horizons(e.Plants) {
		row, own := []string{HorizonName(horizon)}, MedianError(e.Plants, horizon, fleet.Fitted, AllOutputs)
		best := fleet.Fitted
		for _, method := range methods {
			relative := MedianError(e.Plants, horizon, method, AllOutputs)
			row = append(row, ErrorCell(relative))
			if relative < min(0.95*own, MedianError(e.Plants, horizon, best, AllOutputs)) {
				best = method
			}
		}
		rows = append(rows, row)
		if best != fleet.Fitted {
			remarks = append(remarks, fmt.Sprintf("A baseline does better here (%s): %q.",
				HorizonName(horizon), MethodNames[best]))
		}
	}
	return rows, remarks
}

// LargestCorrelations returns that of the errors with their own past, and that with the drivers.
func LargestCorrelations(r fleet.Residuals) (auto, cross float64) {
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

// Residuals returns the table of each method's largest correlations, and the band of white noise.
func Residuals(e *fleet.Evaluation) (rows [][]string, band float64) {
	rows = [][]string{{""}, {"with their own past"}, {"with " + words.List(e.Drivers, 2)}}
	for _, r := range e.Residuals {
		auto, cross := LargestCorrelations(r)
		for i, text := range []string{MethodNames[r.Method], fmt.Sprintf("%.2f", auto), fmt.Sprintf("%.2f", cross)} {
			rows[i] = append(rows[i], text)
		}
		band = max(band, r.Band)
	}
	return rows[:2+min(len(e.Drivers), 1)], band
}

// ErrorOf returns a plant's at a horizon, as MedianError does.
func ErrorOf(plant fleet.PlantScores, horizon int) float64 {
	return MedianError([]fleet.PlantScores{plant}, horizon, fleet.Fitted, AllOutputs)
}

// ErrorCell writes the result of MedianError.
func ErrorCell(relative float64) string {
	switch {
	case math.IsNaN(relative):
		return "-"
	case math.IsInf(relative, 1):
		return "diverged"
	}
	return Percent(relative)
}

// ErrorExplained says what every error is.
const ErrorExplained = "An error is the RMS miss over the channel's standard deviation: 0% is perfect, " +
	"and 100% no better than its mean."

// ByChannel returns the table of some plants' median errors by output, horizon and method.
func ByChannel(e *fleet.Evaluation, plants []fleet.PlantScores) [][]string {
	rows := headed("", "")
	for output, label := range WithUnits(e.Outputs, e.Reading.Units) {
		for _, horizon := range Horizons(plants) {
			row := []string{label, HorizonName(horizon)}
			for _, method := range methods {
				row = append(row, ErrorCell(MedianError(plants, horizon, method, output)))
			}
			rows, label = append(rows, row), ""
		}
	}
	return rows
}

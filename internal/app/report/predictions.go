package report

import (
	"context"
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/chart"
)

// trace is the start of a run, predicted at one horizon.
type trace struct {
	horizon int
	rows    []fleet.Prediction
}

var errEnough = errors.New("enough rows")

// tracesOf predicts the start of the first run, and returns the name of its plant.
func tracesOf(ctx context.Context, model *fleet.Model, logs datasets.Source) (traces []trace, plant string, err error) {
	const mostRows = 300
	horizons := []int{1, fleet.FreeRun}
	if model.Kind == datasets.Imitation {
		horizons = horizons[:1]
	}
	for _, horizon := range horizons {
		t := trace{horizon: horizon}
		_, err := fleet.Predict(ctx, model, logs, fleet.PredictSettings{Horizon: horizon, ErrorBars: true}, func(p fleet.Prediction) error {
			if len(t.rows) == mostRows {
				return errEnough
			}
			if len(t.rows) == 0 || p.Run == t.rows[0].Run {
				p.Predicted, p.Measured, p.Std = slices.Clone(p.Predicted), slices.Clone(p.Measured), slices.Clone(p.Std)
				t.rows = append(t.rows, p)
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			return nil, "", err
		}
		traces = append(traces, t)
	}
	return traces, traces[0].rows[0].Plant, nil
}

// series returns an output's predictions, shifted by a number of standard deviations.
func (t trace) series(output int, deviations float64) []float64 {
	values := make([]float64, len(t.rows))
	for k, p := range t.rows {
		values[k] = p.Predicted[output]
		if deviations != 0 {
			values[k] += deviations * p.Std[output]
		}
	}
	return values
}

func (s subject) predictions() (section, error) {
	if s.evaluation == nil {
		return section{
			Title: "Measured against predicted",
			Text:  "Give report some logs with --data to see this, best of all logs that the fit has not seen.",
		}, nil
	}
	rows, longest := s.traces[0].rows, s.traces[len(s.traces)-1]
	period, unit := s.period()
	times := chart.Steps(len(rows), 0, period)
	var charts []*chart.Chart
	for output, label := range s.outputLabels() {
		measured := make([]float64, len(rows))
		for k, p := range rows {
			measured[k] = p.Measured[output]
		}
		// The range is the measurements', so that a free run which diverges does not flatten them.
		room := max(0.45*(slices.Max(measured)-slices.Min(measured)), 1e-6*math.Abs(measured[0]))
		c := chart.New(label, chart.Axis{Label: "time (" + unit + ")"},
			chart.Axis{Low: slices.Min(measured) - room, High: slices.Max(measured) + room})
		if rows[0].Std != nil {
			c.Band("95% band of "+wording.HorizonName(longest.horizon), []color.NRGBA{chart.Blue, chart.Orange}[len(s.traces)-1], times,
				longest.series(output, -1.96), longest.series(output, 1.96))
		}
		c.Line("measured", chart.Black, times, measured)
		for i, t := range s.traces {
			c.Line(wording.HorizonName(t.horizon), []color.NRGBA{chart.Blue, chart.Orange}[i], times, t.series(output, 0))
		}
		charts = append(charts, c)
	}
	errors, _ := wording.Errors(s.evaluation)
	return section{
		Title: "Measured against predicted",
		Text: fmt.Sprintf("The first %d samples of %s, for up to %d outputs. The tables are for all the logs, as medians over %ss.",
			len(rows), rows[0].Name, mostChannels, wording.Noun(s.Kind)),
		Tables: []table{
			tableOf("Error, as RMS over each channel's standard deviation.", errors),
			tableOf("Fit by channel: 100% is perfect, and 0% is the channel's mean.", wording.Fits(s.evaluation)),
		},
	}.with(charts...)
}

var methodColours = map[fleet.Method]color.NRGBA{fleet.Fitted: chart.Blue, fleet.OwnData: chart.Orange, fleet.Pooled: chart.Green,
	fleet.Persistence: chart.Grey}

func (s subject) residuals() (section, error) {
	built := section{Title: "Residuals", Text: "The fleet's are " + wording.Whiteness(s.Model) + "."}
	if s.evaluation == nil || len(s.evaluation.Residuals) == 0 {
		built.Text += " With --data, their correlations are drawn here."
		return built, nil
	}
	all, labels := s.evaluation.Residuals, s.outputLabels()
	draw := func(title string, first int, pick func(fleet.Residuals) []float64) *chart.Chart {
		c, ends := chart.New(title, chart.Axis{Label: "steps apart"}, chart.Axis{Label: "correlation", Low: -1, High: 1}),
			[]float64{float64(first), float64(len(pick(all[0])) - 1)}
		c.Band("white noise", chart.Black, ends, slices.Repeat([]float64{-all[0].Band}, 2), slices.Repeat([]float64{all[0].Band}, 2))
		for _, r := range slices.Backward(all) {
			c.Line(wording.MethodNames[r.Method], methodColours[r.Method], chart.Steps(len(pick(r)), float64(first), 1), pick(r)[first:])
		}
		return c
	}
	var charts []*chart.Chart
	for output, label := range labels[:min(len(labels), 3)] {
		charts = append(charts, draw(label+" with its own past", 1, func(r fleet.Residuals) []float64 { return r.Auto[output] }))
		if len(s.evaluation.Drivers) > 0 {
			driver := strongest(all[0].Cross[output])
			charts = append(charts, draw(label+" with "+chart.Label(s.evaluation.Drivers[driver]), 0,
				func(r fleet.Residuals) []float64 { return r.Cross[output][driver] }))
		}
	}
	rows, band := wording.Residuals(s.evaluation)
	built.Text += " Below are the one-step errors on the logs given, for up to three outputs, " +
		"each against the input that it follows most. A model that has missed nothing stays near the band."
	built.Tables = []table{tableOf(fmt.Sprintf("The largest correlations over all outputs. White noise keeps 95%% of them within %.2f.",
		band), rows)}
	return built.with(charts...)
}

func strongest(series [][]float64) (best int) {
	size := func(i int) float64 { return max(slices.Max(series[i]), -slices.Min(series[i])) }
	for i := range series {
		if size(i) > size(best) {
			best = i
		}
	}
	return best
}

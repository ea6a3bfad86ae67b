package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
)

func (s subject) partsOn(p *fleet.Plant) (parts plantParts, err error) {
	parts = plantParts{Name: p.Name, Level: s.judged[p.Name].Level}
	if len(s.Plants) > 1 {
		for _, summary := range s.judged[p.Name].Alone() {
			parts.Cards = append(parts.Cards, card{Summary: summary})
		}
	}
	alone := s
	alone.Model = wording.Alone(s.Model, p)
	parts.Plant = []block{s.warnings(p), s.predictions(p)}
	var description *fleet.Description
	if s.Kind == datasets.Identification {
		if description, err = alone.Describe(fleet.DescribeSettings{}); err != nil {
			return parts, err
		}
		draws := s.draws(p)
		parts.Plant = append(parts.Plant, s.traits(p, description, draws), s.responses(p, description, draws),
			s.roots(p, description, draws))
	}
	parts.Plant = append(parts.Plant, s.residuals(p), s.coefficients(p))
	parts.Controller, err = s.controller(p)
	parts.Next = []block{s.advice(p, description)}
	return parts, err
}

func (s subject) warnings(p *fleet.Plant) block {
	b := block{Text: fmt.Sprintf("It was fitted on %s, with no warnings.", words.Count(p.Samples, "sample"))}
	for _, code := range p.Warnings {
		b.Text = fmt.Sprintf("It was fitted on %s, with these warnings:", words.Count(p.Samples, "sample"))
		b.Items = append(b.Items, fmt.Sprintf("%s (%s)", wording.Sentence(p.Details[code]), code))
	}
	if p.Doubts() != nil {
		b.Text = "Its intervals and bands are withheld. " + b.Text
	}
	return b
}

func (s subject) predictions(p *fleet.Plant) block {
	b, trace := block{Title: "Measured against predicted"}, s.traces[p.Name]
	if trace == nil {
		b.Text = "Give report some of this " + s.noun() + "'s with --data, best of all ones that the fit has not seen."
		return b
	}
	outputs, rest := s.chosen(s.Outputs())
	// A chart has room for some thousand points, and zooming for a few times that.
	const points, fewestPoints = 3000, 400
	places := thinned(trace.Measured[0], max(points/(len(outputs)+len(trace.Drivers)), fewestPoints))
	for _, output := range outputs {
		b.Channels = append(b.Channels, channel{s.Outputs()[output], []chart{s.traceChart(trace, output, places)}})
	}
	drivers, _ := s.chosen(s.Evaluation.Drivers)
	var under []chart
	for _, driver := range drivers {
		under = append(under, s.driverChart(trace, driver, places))
	}
	if under != nil {
		b.Channels = append(b.Channels, channel{words.List(s.Evaluation.Drivers, 4), under})
	}
	b.Text = fmt.Sprintf("From %s, for up to %d samples. A break is a gap in the log, or the start of another run. ",
		words.List(trace.Runs, 4), mostRows)
	if trace.Free != nil {
		b.Text += "After each the free run warms up on a few rows, and then sees only the inputs. " +
			"One step ahead sees the last measurement too. "
	}
	if trace.Replayed != nil {
		b.Text += "In the replay the gain takes the expert's place. "
	}
	b.Text += "The table has the errors on all its logs, beside those of a fit without the fleet, " +
		"of one fit to the whole fleet, and of " +
		"expecting no change." + rest
	b.Tables, rest = shortened(wording.ByChannel(s.Evaluation, []fleet.PlantScores{s.judged[p.Name].Scores}),
		"evaluate --json")
	b.Text += rest
	return b
}

func (s subject) traceChart(trace *fleet.Trace, output int, places []int) chart {
	_, unit := s.period()
	of := func(series [][]float64) []float64 { return linalg.Picked(series[output], places) }
	c := chart{
		XName: "time (" + unit + ")", YName: s.axis(s.Outputs()[output]), X: linalg.Picked(trace.Time, places), Wide: true,
	}
	c.YRange = around(trace.Measured[output])
	last := trace.OneStep
	if trace.Free != nil {
		last = trace.Free
	}
	if trace.Std != nil {
		const deviations = linalg.Confidence
		below, above := of(last), of(last)
		floats.AddScaled(below, -deviations, of(trace.Std))
		floats.AddScaled(above, deviations, of(trace.Std))
		c.addBand("95% band", orange, below, above)
	}
	c.add("measured", line, ink, of(trace.Measured))
	if trace.Free == nil {
		c.add("imitated", line, orange, of(trace.OneStep))
		return c
	}
	c.add("one step ahead", line, blue, of(trace.OneStep))
	if trace.Alone != nil {
		c.add("free run, fitted without the fleet", line, green, of(trace.Alone))
	}
	c.add("free run", line, orange, of(trace.Free))
	return c
}

func (s subject) traits(p *fleet.Plant, d *fleet.Description, draws []control.System) block {
	rows, remarks := wording.Traits(s.Model, d)
	rows[0][0] = "figure"
	rows = append(rows, s.bandwidths(p, d, draws)...)
	tables, rest := shortened(rows, "describe")
	return block{Title: "Physical figures", Tables: tables, Items: remarks,
		Text: "A steady-state gain is how far an output settles for " +
			"each unit of an input. A dead time passes before an input acts at all, " +
			"and in a time constant a response covers 63% of its way. " +
			"A resonance rings if its damping is well under 1. At the bandwidth the response has fallen by 3 dB." + rest}
}

func (s subject) residuals(p *fleet.Plant) block {
	b, trace := block{Title: "Residual tests",
		Text: "Residuals are the one-step errors. A model that has missed nothing leaves them white: " +
			"correlated neither with their own past nor with the inputs. In the fit, the fleet's were " +
			wording.Whiteness(s.Model) +
			"."}, s.traces[p.Name]
	if trace == nil || trace.Auto == nil {
		return b
	}
	draw := func(title string, first int, correlations []float64) chart {
		c := chart{Title: title, XName: "steps apart (samples)", YName: "correlation (−1 to 1)", YRange: curve{-1, 1}}
		c.X = evenly(len(correlations)-first, float64(first), 1)
		c.addBand("white noise, 19 times in 20", grey, slices.Repeat([]float64{-trace.Band}, len(c.X)),
			slices.Repeat([]float64{trace.Band}, len(c.X)))
		c.add("residual", line, blue, correlations[first:])
		return c
	}
	outputs, rest := s.chosen(s.Outputs())
	for _, output := range outputs {
		charts := []chart{draw("With its own past", 1, trace.Auto[output])}
		if cross := trace.Cross[output]; len(cross) > 0 {
			driver := strongest(cross)
			charts = append(charts, draw("With "+s.Evaluation.Drivers[driver]+", which it follows most", 0, cross[driver]))
		}
		b.Channels = append(b.Channels, channel{s.Outputs()[output], charts})
	}
	b.Text += " Below are this " + s.noun() + "'s on the logs given." + rest
	return b
}

func strongest(series [][]float64) int {
	sizes := make([]float64, len(series))
	for i, values := range series {
		sizes[i] = floats.Norm(values, math.Inf(1))
	}
	return floats.MaxIdx(sizes)
}

func (s subject) coefficients(p *fleet.Plant) block {
	if s.Order() > 0 {
		return block{}
	}
	tables, rest := shortened(wording.Coefficients(s.Model, p), "the model file")
	text := "The next state is [A B] times the states and inputs, plus the offset."
	if s.Kind == datasets.Imitation {
		text = "The action is −K times the states, plus the offset."
	}
	if s.HasTerms() {
		text += " The last entries weigh the terms, for which " + wording.TermGain(s.Model) + "."
	}
	return block{
		Title: "Coefficients", Tables: tables, Text: text + " Each has ± for its 95% interval, where that holds." + rest,
	}
}

// driverChart draws an input, or one of an expert's states with its replay.
func (s subject) driverChart(trace *fleet.Trace, driver int, places []int) chart {
	_, unit := s.period()
	name, logged := s.Evaluation.Drivers[driver], linalg.Picked(trace.Drivers[driver], places)
	c := chart{XName: "time (" + unit + ")", YName: s.axis(name), X: linalg.Picked(trace.Time, places),
		Wide: true, YRange: around(logged)}
	if s.Kind == datasets.Identification {
		c.add(name, stairs, blue, logged)
	} else if c.add("logged", line, ink, logged); trace.Replayed != nil {
		c.add("replayed", line, orange, linalg.Picked(trace.Replayed[driver], places))
	}
	return c
}

// around returns a range for logged values, so that a simulation which diverges does not flatten them.
func around(values []float64) curve {
	low, high := extent(values)
	room := cmp.Or(0.25*(high-low), 0.1*math.Abs(high), 1)
	return curve{low - room, high + room}
}

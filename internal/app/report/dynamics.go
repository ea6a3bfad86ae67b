package report

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/chart"
	"github.com/kindred/kindred/internal/linalg"
)

func (s subject) coefficients() (section, error) {
	if s.Order() > 0 {
		return section{}, nil
	}
	text := "Each comes with its 95% interval."
	if s.plant.Doubts() != nil {
		text = "Their error bars are withheld, for the reasons in the verdict."
	}
	return section{Title: "Coefficients", Tables: []table{tableOf(text, wording.Coefficients(s.Model, s.plant))}}, nil
}

func (s subject) traits() (section, error) {
	if s.plant.A == nil {
		return section{}, nil
	}
	d, err := s.Describe(fleet.DescribeSettings{Plant: s.plant.Name})
	if err != nil {
		return section{}, err
	}
	rows, remarks := wording.Traits(s.Model, d)
	return section{Title: "Physical figures", Text: strings.Join(remarks, " "), Tables: []table{tableOf("In the units of the logs.", rows)}}, nil
}

// draws returns fewer for a large plant, to bound the page's size and time.
func (s subject) draws() []control.System {
	var systems []control.System
	for _, drawn := range s.Draws(s.plant, min(60, max(8, 1200/len(s.plant.Offset)))) {
		systems = append(systems, s.System(&drawn))
	}
	return systems
}

func parts(values []complex128) (re, im []float64) {
	for _, z := range values {
		re, im = append(re, real(z)), append(im, imag(z))
	}
	return re, im
}

func (s subject) poles() (section, error) {
	if s.plant.A == nil {
		return section{}, nil
	}
	poles, err := s.Poles(s.plant)
	if err != nil {
		return section{}, err
	}
	var cloud, fitted, circle []complex128
	for _, drawn := range s.draws() {
		own := cmp.Or(s.Order(), len(s.plant.Offset))
		cloud = append(cloud, linalg.Eigenvalues(linalg.From(drawn.A).Block(0, 0, own, own))...)
	}
	for _, angle := range chart.Steps(361, 0, math.Pi/180) {
		circle = append(circle, cmplx.Rect(1, angle))
	}
	_, unit := s.period()
	rows := [][]string{{"pole", "95% within", "magnitude", "rad/" + unit, "damping"}}
	for _, p := range poles {
		fitted = append(fitted, p.Z)
		if imag(p.Z) >= 0 && len(rows) <= 8 {
			rows = append(rows, []string{wording.Pole(p.Z), "-", fmt.Sprintf("%.4f",
				cmplx.Abs(p.Z)), fmt.Sprintf("%.4g", p.Frequency), fmt.Sprintf("%.3f", p.Damping)})
			if p.Within > 0 {
				rows[len(rows)-1][1] = fmt.Sprintf("%.2g", p.Within)
			}
		}
	}
	// These proportions keep the circle round.
	const aspect = 2.05
	draw := func(title string, centre complex128, reach float64) *chart.Chart {
		c := chart.New(title, chart.Axis{Label: "real", Low: real(centre) - aspect*reach, High: real(centre) + aspect*reach},
			chart.Axis{Label: "imaginary", Low: imag(centre) - reach, High: imag(centre) + reach})
		x, y := parts(circle)
		c.Line("unit circle", chart.Grey, x, y)
		x, y = parts(cloud)
		c.Dots("plants that the logs allow", chart.Faint(chart.Blue), 1.8, x, y)
		x, y = parts(fitted)
		c.Dots("fit", chart.Orange, 2.2, x, y)
		return c
	}
	largest := poles[0]
	return section{
		Title: "Poles", Text: "Those of the open loop, as fitted. A pole outside the unit circle is unstable, " +
			"unless it cannot be told from 1, as an integrator's.",
		Tables: []table{tableOf("The largest.", rows)},
	}.with(draw("All poles", 0, 1.08*max(1, cmplx.Abs(largest.Z))),
		draw("Near the largest", largest.Z, max(2*largest.Within, 1.5*math.Abs(1-cmplx.Abs(largest.Z)), 1e-3)))
}

func (s subject) responses() (section, error) {
	if s.plant.B == nil {
		return section{}, nil
	}
	const mostInputs, mostOutputs, frequencyCount = 2, 3, 90
	period, unit := s.period()
	// Five time constants of the slowest pole, unless that is very long.
	steps := int(min(max(5/math.Abs(math.Log(linalg.SpectralRadius(linalg.From(s.plant.A)))), 20), 400)) + len(s.plant.Offset) - cmp.Or(s.Order(), len(s.plant.Offset))
	frequencies := floats.LogSpan(make([]float64, frequencyCount), 0.3/float64(steps)/period, 0.999*math.Pi/period)
	var responses []response
	for _, system := range append([]control.System{s.System(s.plant)}, s.draws()...) {
		// A draw that overflows or has a pole on the axis has no response to show.
		stepped, stepErr := system.Step(steps)
		if gains, err := system.FrequencyResponse(frequencies); err == nil && stepErr == nil {
			responses = append(responses, response{stepped, gains})
		} else if responses == nil {
			return section{Title: "Step and frequency responses", Text: "The fitted plant is too unstable to have any."}, nil
		}
	}
	var charts []*chart.Chart
	labels, omega := s.outputLabels(), chart.Axis{Label: "frequency (rad/" + unit + ")", Log: true}
	for input, name := range s.Inputs[:min(len(s.Inputs), mostInputs)] {
		for output, label := range labels[:min(len(labels), mostOutputs)] {
			title := chart.Label(name) + " to " + label
			charts = append(charts,
				withSpread(chart.New(title, chart.Axis{Label: "time (" + unit + ")"}, chart.Axis{Label: "step response"}),
					chart.Steps(steps, 0, period), responses, func(r response) []float64 { return r.step(input, output) }),
				withSpread(chart.New("Bode gain", omega, chart.Axis{Label: "dB"}), frequencies, responses,
					func(r response) []float64 { return r.decibels(input, output) }),
				withSpread(chart.New("Bode phase", omega, chart.Axis{Label: "degrees"}), frequencies, responses,
					func(r response) []float64 { return r.degrees(input, output, responses[0]) }))
		}
	}
	return section{Title: "Step and frequency responses", Text: "From the first inputs to the first states. Bands hold nine in ten of " +
		"the plants that the logs allow.", Narrow: true}.with(charts...)
}

// withSpread draws the first response, and the band of the others.
func withSpread(c *chart.Chart, x []float64, responses []response, curve func(response) []float64) *chart.Chart {
	if draws := responses[1:]; len(draws) > 0 {
		curves := linalg.New(len(draws), len(x))
		for i, r := range draws {
			copy(curves.Row(i), curve(r))
		}
		low, high := make([]float64, len(x)), make([]float64, len(x))
		for k := range x {
			sorted := slices.Sorted(slices.Values(curves.Col(k)))
			low[k], high[k] = sorted[len(sorted)/20], sorted[len(sorted)-1-len(sorted)/20]
		}
		c.Band("", chart.Blue, x, low, high)
	}
	c.Line("", chart.Blue, x, curve(responses[0]))
	return c
}

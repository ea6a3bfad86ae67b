package wording

import (
	"fmt"
	"slices"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/words"
)

// figure writes a number, and then its interval or a dash.
func figure(value float64, interval fleet.Interval) []string {
	if interval.Low == nil {
		return []string{fmt.Sprintf("%.4g", value), "-"}
	}
	return []string{fmt.Sprintf("%.4g", value), fmt.Sprintf("%.4g to %.4g", *interval.Low, *interval.High)}
}

// Traits returns the table of a plant's physical figures, and remarks on them.
func Traits(model *fleet.Model, d *fleet.Description) (rows [][]string, remarks []string) {
	seconds, hertz := "s", "Hz"
	if model.Dt == 0 {
		seconds, hertz = "samples", "cycles a sample"
	}
	if d.LinearizedAt != nil {
		remarks = append(remarks, LinearizedAt(model, d.LinearizedAt))
	}
	rows = [][]string{{"", "value", "95% interval"}}
	add := func(value float64, interval fleet.Interval, name string) {
		rows = append(rows, append([]string{name}, figure(value, interval)...))
	}
	label := func(name string) string { return WithUnits([]string{name}, model.Units)[0] }
	for _, g := range d.DCGains {
		add(g.Value, g.Interval, "Steady-state gain, "+label(g.Input)+" to "+label(g.Output))
	}
	for _, delay := range d.Delays {
		add(delay.Seconds, delay.Interval, "Dead time of "+delay.Input+" ("+seconds+")")
	}
	for _, t := range d.TimeConstants {
		add(t.Seconds, t.Interval, "Time constant ("+seconds+")")
	}
	for _, mode := range d.Modes {
		add(mode.Hertz, mode.Interval, "Resonance ("+hertz+")")
		add(mode.Damping, mode.DampingInterval, "  its damping")
	}
	inverse := false
	for _, zero := range d.Zeros {
		name := "Zero at " + Pole(complex(zero.Real, zero.Imaginary))
		if zero.Input != "" && len(model.States)*len(model.Inputs) > 1 {
			name += ", " + zero.Input + " to " + zero.Output
		}
		add(zero.Hertz, zero.Interval, name+" ("+hertz+")")
		inverse = inverse || zero.Imaginary == 0 && zero.Real > 1
	}
	if d.Integrates {
		remarks = append(remarks, "It has a pole that cannot be told from 1, as an integrator has, and so no steady-state gain.")
	}
	if slices.ContainsFunc(d.TimeConstants, func(t fleet.TimeConstant) bool { return t.Seconds < 0 }) ||
		slices.ContainsFunc(d.Modes, func(m fleet.Mode) bool { return m.Damping < 0 }) {
		remarks = append(remarks, "It is unstable as fitted: a negative time constant or damping grows, and it settles only in a loop.")
	}
	if model.Order() == 0 && model.Lags > 1 {
		remarks = append(remarks, "Lags give a rough dead time, and poles and zeros that only fit the noise. "+
			"For these figures, --outputs is better.")
	} else if inverse {
		remarks = append(remarks, "A real zero past 1 is an inverse response, and a loop must stay well below its frequency.")
	}
	return rows, remarks
}

// Form says what kind of model was chosen.
func Form(model *fleet.Model) string {
	if model.Order() == 0 {
		return words.Count(model.Lags, "lag")
	}
	return words.Count(model.Order(), "hidden state")
}

// Measured is what a model's measured columns are called.
func Measured(model *fleet.Model) string {
	if model.Order() > 0 {
		return "output"
	}
	return "state"
}

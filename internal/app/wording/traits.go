package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/words"
)

// figure writes a number, and then its interval or a dash.
func figure(value float64, interval fleet.Interval) []string {
	return []string{fmt.Sprintf("%.4g", value), cmp.Or(words.Interval(interval.Low, interval.High, 4), "-")}
}

// Traits returns the table of a plant's physical figures, and remarks on them.
func Traits(model *fleet.Model, d *fleet.Description) (rows [][]string, remarks []string) {
	seconds, hertz := words.UnitsFor(model.Dt).Times, words.UnitsFor(model.Dt).Frequency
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
		add(delay.Seconds, delay.Interval, "Dead time of "+delay.Channel()+" ("+seconds+")")
	}
	for _, t := range d.TimeConstants {
		add(t.Seconds, t.Interval, "Time constant ("+seconds+")")
	}
	for _, p := range d.Parameters {
		if name := model.Label(p); !model.HasEquations() {
			add(p.Value, p.Interval, strings.TrimSpace(name+", in the input's unit "+p.Unit))
		} else if add(p.Value, p.Interval, name); p.Fleet != nil {
			rows[0] = append(rows[0][:3], "in the fleet")
			rows[len(rows)-1] = append(rows[len(rows)-1],
				fmt.Sprintf("%.4g to %.4g, and %.0f%% are lower", p.Fleet.Low, p.Fleet.High, 100*p.Fleet.Below))
		}
	}
	remarks = append(remarks, parameterRemarks(d.Parameters)...)
	for _, mode := range d.Modes {
		name := "Resonance"
		if !mode.HasPeak() {
			name = "Damped pair of lags"
		}
		add(mode.Hertz, mode.Interval, name+" ("+hertz+")")
		add(mode.Damping, mode.DampingInterval, "  its damping")
	}
	inverse := false
	for _, zero := range d.Zeros {
		name := "Frequency of the zero at z = " + Pole(complex(zero.Real, zero.Imaginary))
		if zero.Input != "" && len(model.States)*len(model.Inputs) > 1 {
			name += ", " + zero.Input + " to " + zero.Output
		}
		add(zero.Hertz, zero.Interval, name+" ("+hertz+")")
		inverse = inverse || zero.Imaginary == 0 && zero.Real > 1
	}
	for i, row := range rows {
		rows[i] = append(row, make([]string, len(rows[0])-len(row))...)
	}
	if d.Integrates {
		remarks = append(remarks, "It integrates, as far as the logs can tell, and so has no steady-state gain.")
	}
	if slices.ContainsFunc(d.TimeConstants, func(t fleet.TimeConstant) bool { return t.Seconds < 0 }) ||
		slices.ContainsFunc(d.Modes, func(m fleet.Mode) bool { return m.Damping < 0 }) {
		remarks = append(remarks,
			"It is unstable as fitted: a negative time constant or damping grows, and it settles only in a loop.")
	}
	if model.Lags > 1 && !model.FromOutputs() {
		remarks = append(remarks, "Lags give only a rough dead time. For these figures, --outputs is better.")
	}
	if inverse {
		remarks = append(remarks, "A real zero past 1 is an inverse response, and a loop must stay well below its frequency.")
	}
	return rows, remarks
}

// Measured is what a model's measured columns are called.
func Measured(model *fleet.Model) string {
	if model.Order() > 0 {
		return "output"
	}
	return "state"
}

func parameterRemarks(parameters []fleet.Parameter) (remarks []string) {
	for _, p := range parameters {
		if p.Of != nil {
			remarks = append(remarks,
				fmt.Sprintf("The logs cannot tell %s apart, and fix only %s. Make one a constant, or log a test that parts them.",
					words.List(p.Of, len(p.Of)), p.Name))
		} else if p.OnBound {
			remarks = append(remarks,
				p.Name+" ends on its bound: the logs show none of its effect, or the bound or the equations are wrong.")
		}
	}
	return remarks
}

// Physics sets the held-out error of equations beside that of the best black box.
func Physics(trial *fleet.PhysicsTrial) string {
	return fmt.Sprintf("their held-out error is %s, and the best black box's %s",
		Percent(trial.Error), Percent(trial.BlackBox))
}

// FirstOrders returns the table of the nearest gains, time constants and dead times.
func FirstOrders(model *fleet.Model, d *fleet.Description) [][]string {
	seconds, each := words.UnitsFor(model.Dt).Times, " /"+words.UnitsFor(model.Dt).Time
	rows := [][]string{{"As one lag with a dead time", "gain", "time constant (" + seconds + ")", "dead time (" +
		seconds + ")", "off the full model by"}}
	for _, f := range d.FirstOrders {
		gain, lag := fmt.Sprintf("%.4g", f.Gain), fmt.Sprintf("%.4g", f.TimeConstant)
		if f.Integrates {
			gain, lag = gain+each, "integrates"
		}
		rows = append(rows, []string{
			f.Input + " to " + f.Output, gain, lag, fmt.Sprintf("%.3g", f.DeadTime), Percent(f.Error),
		})
	}
	return rows
}

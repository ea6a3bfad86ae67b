package wording

import (
	"fmt"
	"math"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/words"
)

// TimeUnit is that of a model's figures.
func TimeUnit(dt float64) string {
	if dt == 0 {
		return "sample"
	}
	return "s"
}

// Unlimited writes a margin that may be infinite.
func Unlimited(format string, margin float64) string {
	if math.IsInf(margin, 1) {
		return "any"
	}
	return fmt.Sprintf(format, margin)
}

// Margins returns the table of a loop's, by input. The sensitivities may be nil.
func Margins(inputs []string, margins []control.Margin, sensitivities []float64, dt float64) [][]string {
	rows := [][]string{{"Margins", "gain", "phase", "delay (" + TimeUnit(dt) + ")"}}
	for i, m := range margins {
		gain := fmt.Sprintf("×%.2g to %s", m.LowerGain, Unlimited("×%.3g", m.UpperGain))
		rows = append(rows, []string{inputs[i], gain, Unlimited("%.0f°", m.Phase), Unlimited("%.3g", m.Delay)})
	}
	if sensitivities != nil {
		rows[0] = append(rows[0], "peak sensitivity")
	}
	for i, peak := range sensitivities {
		rows[i+1] = append(rows[i+1], fmt.Sprintf("%.2f", peak))
	}
	return rows
}

// Steps returns the table of how a design follows a step of each setpoint.
func Steps(d *fleet.Design) [][]string {
	unit := TimeUnit(d.Model.Dt)
	rows := [][]string{{"A setpoint step of 1", "overshoot", "rise (" + unit + ")", "settling (" + unit + ")", "bandwidth (rad/" + unit + ")"}}
	for _, input := range d.Model.Inputs {
		rows[0] = append(rows[0], "peak "+input)
	}
	for i, s := range d.Steps {
		row := []string{d.Controlled[i], fmt.Sprintf("%.1f%%", s.Overshoot), fmt.Sprintf("%.4g", s.Rise), fmt.Sprintf("%.4g", s.Settling),
			Unlimited("%.3g", s.Bandwidth)}
		for _, peak := range s.PeakInputs {
			row = append(row, fmt.Sprintf("%.3g", peak))
		}
		rows = append(rows, row)
	}
	return rows
}

// PIDForm is P, PI, PD or PID.
func PIDForm(t fleet.Tuning) string {
	form := "P"
	if t.Ki != 0 {
		form += "I"
	}
	if t.Kd != 0 {
		form += "D"
	}
	return form
}

// Tuning writes a PID's gains in the parallel and the standard form.
func Tuning(t fleet.Tuning, dt float64) []string {
	unit := TimeUnit(dt)
	parallel, standard := fmt.Sprintf("Kp = %.4g", t.Kp), fmt.Sprintf("K  = %.4g", t.Kp)
	if t.Ki != 0 {
		parallel += fmt.Sprintf(", Ki = %.4g /%s", t.Ki, unit)
		standard += fmt.Sprintf(", Ti = %.4g %s", t.Kp/t.Ki, unit)
	}
	if t.Kd != 0 {
		parallel += fmt.Sprintf(", Kd = %.4g %s", t.Kd, unit)
		standard += fmt.Sprintf(", Td = %.4g %s", t.Kd/t.Kp, unit)
	}
	if t.Kd != 0 && t.Filter > 0 {
		parallel += fmt.Sprintf(", filter time %.4g %s", t.Filter, unit)
		standard += fmt.Sprintf(", N = %.3g", t.Kd/t.Kp/t.Filter)
	}
	return []string{"Parallel form:  " + parallel, "Standard form:  " + standard}
}

// NextTest says which would lift a design that has one.
func NextTest(d *fleet.Design) string {
	t, gain, unit := d.Test, "For a stiffer loop", "s"
	if !d.Vouched {
		gain = "For a loop that can be vouched for"
	}
	if d.Model.Dt == 0 {
		unit = "samples"
	}
	return fmt.Sprintf("%s, log %s of %s between %.4g and %.4g, each held for %.4g %s, and fit again on all the logs.",
		gain, words.Count(t.Steps, "more step"), t.Input, t.Low, t.High, t.Hold, unit)
}

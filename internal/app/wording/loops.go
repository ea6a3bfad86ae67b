package wording

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/words"
)

// Unlimited writes a margin that may be infinite.
func Unlimited(format string, margin float64) string {
	if math.IsInf(margin, 1) {
		return "any"
	}
	return fmt.Sprintf(format, margin)
}

// Margins returns the table of a loop's margins, by input. The sensitivities may be nil.
func Margins(inputs []string, margins []control.Margin, sensitivities []float64, dt float64) [][]string {
	rows := [][]string{{"Margins", "gain", "phase", "delay (" + words.UnitsFor(dt).Time + ")"}}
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
	unit := words.UnitsFor(d.Model.Dt).Time
	rows := [][]string{{
		"A setpoint step of 1", "overshoot", "rise (" + unit + ")", "settling (" + unit + ")", "bandwidth (rad/" + unit + ")",
	}}
	for _, input := range d.Model.Inputs {
		rows[0] = append(rows[0], "peak "+input)
	}
	for i, s := range d.Steps {
		row := []string{d.Controlled[i], fmt.Sprintf("%.1f%%", s.Overshoot), fmt.Sprintf("%.4g", s.Rise),
			fmt.Sprintf("%.4g", s.Settling),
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

// Tuning writes all that a PLC needs of a PID: its gains in the parallel and the standard form, and what each term acts
// on.
func Tuning(t fleet.Tuning, dt float64) []string {
	unit := words.UnitsFor(dt).Time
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
	lines := []string{"Parallel form:  " + parallel, "Standard form:  " + standard,
		fmt.Sprintf("The error is setpoint - measurement. In the P term the setpoint has the weight b = %.3g.",
			t.SetpointWeight)}
	if t.Kd != 0 {
		lines = append(lines, "The D term acts on the measurement alone.")
	}
	return lines
}

// NextTest describes the test that would improve a design. The design must have one.
func NextTest(d *fleet.Design) string {
	t, gain, unit := d.Test, "For a stiffer loop", words.UnitsFor(d.Model.Dt).Times
	if !d.Vouched {
		gain = "For a loop that can be vouched for"
	}

	return fmt.Sprintf("%s, log %s of %s between %.4g and %.4g, each held for %.4g %s, and fit again on all the logs.",
		gain, words.Count(t.Steps, "more step"), t.Input, t.Low, t.High, t.Hold, unit)
}

// loopFigures returns the names of a PID's main figures, and their values.
func loopFigures(d *fleet.Design) (names, values []string) {
	t, unit := d.Tuning, words.UnitsFor(d.Model.Dt).Time
	names = []string{"Kp", "Ti (" + unit + ")", "Td (" + unit + ")", "peak sensitivity", "phase margin", "overshoot",
		"settling (" + unit + ")", "load error"}
	values = []string{fmt.Sprintf("%.4g", t.Kp), "-", "-", "unstable", "-", "-", "-", "-"}
	if t.Ki != 0 {
		values[1] = fmt.Sprintf("%.4g", t.Kp/t.Ki)
	}
	if t.Kd != 0 {
		values[2] = fmt.Sprintf("%.4g", t.Kd/t.Kp)
	}
	if d.Margins != nil {
		values[3], values[4] = fmt.Sprintf("%.2f", d.PeakSensitivity()),
			Unlimited("%.0f°", d.Margins[slices.Index(d.Model.Inputs, t.Input)].Phase)
		if values[7] = "lasts"; t.Ki != 0 {
			values[7] = fmt.Sprintf("%.4g", d.Load.AbsoluteError)
		}
	}
	for _, step := range d.Steps {
		values[5], values[6] = fmt.Sprintf("%.1f%%", step.Overshoot), fmt.Sprintf("%.4g", step.Settling)
	}
	return names, values
}

// LoadError explains that figure.
const LoadError = "The load error is the area under the error after a step of 1 at the input."

// BesideTuned returns the table of given gains and tuned ones.
func BesideTuned(d *fleet.Design) [][]string {
	names, given := loopFigures(d)
	_, tuned := loopFigures(d.Tuned)
	return [][]string{
		append([]string{""}, names...), append([]string{"these gains"}, given...), append([]string{"tuned"}, tuned...),
	}
}

// SharedLoops returns the table of what one set of gains does on each plant, beside the plant's own.
func SharedLoops(s *fleet.SharedDesign) (rows [][]string) {
	const gains = 3
	for _, d := range s.Plants {
		names, values := loopFigures(d)
		own := slices.Repeat([]string{"-"}, len(values))
		if d.Tuned != nil {
			_, own = loopFigures(d.Tuned)
		}
		shown := gains - 1
		if d.Tuning.Kd != 0 {
			shown = gains
		}
		if rows == nil {
			rows = [][]string{
				slices.Concat([]string{""}, names[gains:], []string{"tuned alone: Kp"}, names[1:shown], names[len(names)-1:]),
			}
		}
		rows = append(rows, slices.Concat([]string{d.Plant}, values[gains:], own[:shown], own[len(own)-1:]))
	}
	return rows
}

// Gain returns the table of Kᵀ, whose rows are also the layout of the history that a controller must keep.
func Gain(d *fleet.Design) [][]string {
	rows := [][]string{append([]string{"K, a row per entry of x"}, d.Model.Inputs...)}
	for j, entry := range d.Law.History {
		rows = append(rows, append([]string{entry.String()}, Numbers(mat.Col(nil, j, d.K))...))
	}
	return append(rows, append([]string{"offset"}, Numbers(d.Offset)...))
}

// Numbers writes each value with four digits.
func Numbers(values []float64) []string {
	cells := make([]string, len(values))
	for i, v := range values {
		cells[i] = strconv.FormatFloat(v, 'g', 4, 64)
	}
	return cells
}

package cli

import (
	"fmt"
	"math"
	"math/cmplx"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/linalg"
)

// In JSON, null stands for an infinite frequency or margin.

type poleResult struct {
	Real      float64  `json:"real"`
	Imaginary float64  `json:"imaginary"`
	Frequency *float64 `json:"frequency"`
	Damping   float64  `json:"damping"`
}

func poleResults(poles []control.Pole) []poleResult {
	results := make([]poleResult, len(poles))
	for i, p := range poles {
		results[i] = poleResult{real(p.Z), imag(p.Z), finiteOrNil(p.Frequency), p.Damping}
	}
	return results
}

type marginResult struct {
	Input       string   `json:"input"`
	LowerGain   float64  `json:"lower_gain"`
	UpperGain   *float64 `json:"upper_gain"`
	Phase       *float64 `json:"phase_degrees"`
	Crossover   float64  `json:"crossover"`
	Delay       *float64 `json:"delay"`
	Sensitivity float64  `json:"peak_sensitivity,omitzero"`
}

func marginResults(inputs []string, margins []control.Margin) []marginResult {
	results := make([]marginResult, len(margins))
	for i, m := range margins {
		results[i] = marginResult{inputs[i], m.LowerGain, finiteOrNil(m.UpperGain), finiteOrNil(m.Phase), m.Crossover, finiteOrNil(m.Delay), 0}
	}
	return results
}

func timeUnit(dt float64) string {
	if dt == 0 {
		return "sample"
	}
	return "s"
}

func (c *console) describePoles(poles []control.Pole, dt float64) {
	const shown = 6
	rows := [][]string{{"Closed-loop poles", "magnitude", "rad/" + timeUnit(dt), "damping"}}
	for _, p := range poles {
		if imag(p.Z) >= 0 {
			rows = append(rows, []string{wording.Pole(p.Z), fmt.Sprintf("%.4f",
				cmplx.Abs(p.Z)), fmt.Sprintf("%.4g", p.Frequency), fmt.Sprintf("%.3f", p.Damping)})
		}
	}
	c.table(rows[:min(len(rows), 1+shown)])
	if len(rows) > 1+shown {
		c.say("  The smaller ones are in --json.")
	}
}

func unlimited(format string, margin float64) string {
	if math.IsInf(margin, 1) {
		return "any"
	}
	return fmt.Sprintf(format, margin)
}

func (c *console) describeMargins(inputs []string, margins []control.Margin, sensitivities []float64, dt float64) {
	rows := [][]string{{"Margins", "gain", "phase", "delay (" + timeUnit(dt) + ")"}}
	for i, m := range margins {
		rows = append(rows, []string{inputs[i], fmt.Sprintf("×%.2g to %s",
			m.LowerGain, unlimited("×%.3g", m.UpperGain)), unlimited("%.0f°", m.Phase), unlimited("%.3g", m.Delay)})
	}
	if sensitivities != nil {
		rows[0] = append(rows[0], "peak sensitivity")
	}
	for i, peak := range sensitivities {
		rows[i+1] = append(rows[i+1], fmt.Sprintf("%.2f", peak))
	}
	c.table(rows)
}

// describeGain prints Kᵀ, whose rows are also the layout of the history that a controller must keep.
func (c *console) describeGain(inputs []string, regressors []datasets.Regressor, k linalg.Matrix, offset []float64) {
	rows := [][]string{append([]string{"K, a row per entry of x"}, inputs...)}
	for j := range k.Cols {
		rows = append(rows, append([]string{regressors[j].String()}, numbers(k.Col(j))...))
	}
	c.table(append(rows, append([]string{"offset"}, numbers(offset)...)))
}

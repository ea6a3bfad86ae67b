package cli

import (
	"fmt"
	"math/cmplx"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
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
		results[i] = poleResult{real(p.Z), imag(p.Z), linalg.FiniteOrNil(p.Frequency), p.Damping}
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
		results[i] = marginResult{inputs[i], m.LowerGain, linalg.FiniteOrNil(m.UpperGain), linalg.FiniteOrNil(m.Phase),
			m.Crossover, linalg.FiniteOrNil(m.Delay), 0}
	}
	return results
}

func (c *console) describePoles(poles []control.Pole, dt float64) {
	// A pole under shift only moves a history along.
	const shown, shift = 6, 1e-3
	rows := [][]string{{"Closed-loop poles", "magnitude", "rad/" + words.UnitsFor(dt).Time, "damping"}}
	for _, p := range poles {
		if imag(p.Z) >= 0 && cmplx.Abs(p.Z) > shift {
			rows = append(rows, []string{wording.Pole(p.Z), fmt.Sprintf("%.4f", cmplx.Abs(p.Z)),
				fmt.Sprintf("%.4g", p.Frequency), fmt.Sprintf("%.3f", p.Damping)})
		}
	}
	c.table(rows[:min(len(rows), 1+shown)])
	if len(rows) > 1+shown {
		c.say("  The smaller ones are in --json.")
	}
}

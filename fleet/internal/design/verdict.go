package design

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/loop"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/linalg"
)

// farFromLogs is the distance, in standard deviations, past which the logs say nothing of an operating point.
const farFromLogs = 10

// Judge gives the verdict on any controller u = −K(z) y, from the plant's measured columns to its inputs.
func (p Plant) Judge(controller control.System) structure.Verdict {
	if p.Doubts != nil {
		return structure.Verdict{Doubts: p.Doubts}
	}
	verdict := p.Fit.Judge(controller, p.Dt)
	for i, doubt := range verdict.Doubts {
		verdict.Doubts[i] = p.Name + ": " + doubt
	}
	return verdict
}

// extrapolation doubts an operating point of which the logs say nothing, or that they show to be out of reach.
func (p Plant) extrapolation(point []float64) []string {
	for _, limit := range p.Fit.Parameters() {
		if input := len(p.Layout.States); limit.Stops != 0 && limit.Stops*(point[input]-limit.Value) > 0 {
			return structure.Doubt("the operating point needs %s=%.4g, and the fit has it stop at %.4g; "+
				"choose another [LQRSettings.Setpoint]", p.Layout.Inputs[0], point[input], limit.Value).Doubts
		}
	}
	distances := floats.SubTo(make([]float64, len(point)), point, p.Mean)
	floats.Div(distances, p.Spreads)
	worst := floats.MaxIdx(linalg.Shaped(1, len(point), distances).Abs().Data)
	if math.Abs(distances[worst]) <= farFromLogs {
		return nil
	}
	return []string{fmt.Sprintf("the operating point has %s=%.4g, %.0f standard deviations from the logs' mean, "+
		"where the model is untried; "+
		"log nearer to it, or choose another [LQRSettings.Setpoint]", p.Layout.Columns()[worst], point[worst],
		math.Abs(distances[worst]))}
}

// vouch gives the verdict on a design: first Judge's, and then whether its peak sensitivity holds across the plant's
// uncertainty.
func (p Plant) vouch(g *Regulator) structure.Verdict {
	controller, allowed, isGiven := Controller(g.Law, p.Dt), mostRise, g.Tuning != nil && g.Tuning.IsGiven
	if isGiven {
		if _, isStable := p.load(controller, *g.Tuning); !isStable {
			return structure.Verdict{Doubts: append([]string{p.Name + ": the loop is unstable with these gains"}, p.Doubts...)}
		}
	}
	if p.Doubts != nil {
		return structure.Verdict{Doubts: p.Doubts}
	}
	r, err := p.riseOf(controller, g.Tuning != nil)
	if g.Tuning == nil && linalg.SpectralRadius(p.Fit.StateSpace().A) > 1 {
		allowed = unstableRise
	}
	verdict := p.Judge(controller)
	switch {
	case isGiven && r.own > mostPeak:
		verdict.Doubts = structure.Doubt("%s: its peak sensitivity is %.2f, and over %d a loop rings",
			p.Name, r.own, mostPeak).Doubts
	case g.Tuning != nil && r.own > mostPeak:
		verdict.Doubts = structure.Doubt("%s: its peak sensitivity is %.2f, and over %d a loop rings; "+
			"give a [PIDSettings.MaxSensitivity] of 2 or less",
			p.Name, r.own, mostPeak).Doubts
	case verdict.Doubts != nil:
	case err != nil:
		verdict = structure.Doubt("%s: %v", p.Name, err)
	case !(r.worst <= allowed*r.own) || isGiven && r.worst > mostPeak:
		if isGiven {
			allowed = min(allowed, mostPeak/r.own)
		}
		verdict.Doubts = structure.Doubt(
			"%s: its peak sensitivity is %.2f on the fit, but may be over %.2f on the plant, whose response "+
				"near %s the logs leave unsure", p.Name, r.own, allowed*r.own, loop.Frequency(r.angle, p.Dt)).Doubts
	}
	return verdict
}

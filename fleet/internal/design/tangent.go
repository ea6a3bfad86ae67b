package design

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/fault"
)

// Linearized returns the linear plant about the equilibrium that meets a setpoint, and sets its Near to that. The
// equilibrium is found by Newton's method from the logs' mean. After an error the plant is linearised at that mean.
func (p Plant) Linearized(setpoint map[string]float64) (Plant, error) {
	const mostSteps, settled = 100, 1e-9
	if tangent, _ := p.Fit.Tangent(p.Mean, nil); tangent == nil {
		return p, nil
	}
	at := func(point []float64) Plant {
		own := p
		own.Fit, own.jumps = p.Fit.Tangent(point, p.Spreads)
		own.Layout, own.Near = p.Layout.Linear(), point
		return own
	}
	point, _, err := p.aim(setpoint)
	for step := 0; step < mostSteps && err == nil; step++ {
		var next []float64
		if next, _, err = at(point).equilibrium(setpoint); err != nil {
			break
		}
		moved := 0.0
		for i, spread := range p.Spreads {
			moved = max(moved, math.Abs(next[i]-point[i])/spread)
		}
		if moved < settled {
			return at(next), nil
		}
		// A step of over one standard deviation would outrun the tangent.
		point = slices.Clone(point)
		for i := range point {
			point[i] += (next[i] - point[i]) / max(moved, 1)
		}
	}
	if err == nil {
		err = fault.Of(ErrNoEquilibrium,
			"no equilibrium of plant %q was found for its nonlinear model; give another [LQRSettings.Setpoint]", p.Name)
	}
	return at(p.Mean), err
}

// Jump returns a doubt if the plant was linearised where a term jumps.
func (p Plant) Jump() []string {
	if !p.jumps {
		return nil
	}
	return []string{p.Name +
		": a sign in its terms switches at the operating point, and the linearisation leaves that out; " +
		"as with dry friction, a loop may stick short of its setpoint or hunt about it"}
}

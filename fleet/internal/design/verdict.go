package design

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/lagged"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/stein"
)

const (
	// posteriorDraws resolves a probability to about half of a percent near vouchedStability.
	posteriorDraws   = 1000
	vouchedStability = 0.99
	// With the unmodelled dynamics put back, at most unmodelledFailures of unmodelledDraws may be unstable.
	unmodelledDraws, unmodelledFailures = 100, 2
	// unmodelledMargin is how many times over those go into the fit itself, since the longer history is cut short too.
	unmodelledMargin = 2
	// farFromLogs is the distance, in standard deviations, past which the logs say nothing of an operating point.
	farFromLogs = 10
)

// Verdict is whether a controller can be vouched for, which it is if there are no doubts.
type Verdict struct {
	// Stability is the probability that the loop is stable, or nil where that would mean nothing.
	Stability *float64
	Doubts    []string
}

// Judge gives the verdict on any controller from the plant's measured states to its inputs.
func (p Plant) Judge(controller control.System) Verdict {
	if p.Doubts != nil {
		return Verdict{Doubts: p.Doubts}
	}
	if p.Unmodelled != nil && p.stabilises(controller, p.Fit) && !p.stabilises(controller, p.With(p.Unmodelled, unmodelledMargin)) {
		return p.upsetByUnmodelled()
	}
	stable := 0.0
	for drawn := range p.Draws(posteriorDraws) {
		if p.stabilises(controller, drawn) {
			stable++
		}
	}
	stable /= posteriorDraws
	if stable < vouchedStability {
		return Verdict{&stable, []string{fmt.Sprintf("%s: the loop is stable on only %.0f%% of the plants that its logs allow; "+
			"log more rows with larger inputs, or try other weights", p.Name, math.Floor(100*stable))}}
	}
	if p.Unmodelled != nil && p.oftenUpset(controller) {
		return p.upsetByUnmodelled()
	}
	doubts := p.unseenEffects(controller)
	if p.Unmodelled != nil {
		doubts = append(doubts, p.thinMargin(controller)...)
	}
	if doubts != nil {
		return Verdict{Doubts: doubts}
	}
	return Verdict{Stability: &stable}
}

// oftenUpset reports whether the unmodelled dynamics and the fit's uncertainty do together what neither does alone.
func (p Plant) oftenUpset(controller control.System) bool {
	failures := 0
	for drawn := range p.Draws(unmodelledDraws) {
		if !p.stabilises(controller, drawn.With(p.Unmodelled, 1)) {
			failures++
		}
		if failures > unmodelledFailures {
			return true
		}
	}
	return false
}

func (p Plant) upsetByUnmodelled() Verdict {
	return Verdict{Doubts: []string{fmt.Sprintf("%s: the loop is stable on the fitted model, but may not be once the memory that its lags "+
		"leave out is put back; fit the fleet with more, such as [Settings.Lags] %d, or log with more dither or quieter sensors",
		p.Name, 2*p.Layout.Lags)}}
}

func (p Plant) stabilises(controller control.System, fit lagged.Fit) bool {
	closed, err := control.Feedback(fit.System(p.Dt), controller)
	if err != nil {
		return false
	}
	loop := linalg.From(closed.A)
	linalg.Balance(loop, nil, nil)
	// A power with a norm under 1 proves stability, at a fraction of the cost of eigenvalues.
	_, decays := stein.NewPowers(loop, 0.5)
	return decays
}

// extrapolation doubts an operating point of which the logs say nothing.
func (p Plant) extrapolation(point []float64) []string {
	distances := floats.SubTo(make([]float64, len(point)), point, p.Mean)
	floats.Div(distances, p.Spreads)
	worst := floats.MaxIdx(linalg.Shaped(1, len(point), distances).Abs().Data)
	if math.Abs(distances[worst]) <= farFromLogs {
		return nil
	}
	return []string{fmt.Sprintf("the operating point has %s=%.4g, %.0f standard deviations from the logs' mean, "+
		"where the model is untried; "+
		"log nearer to it, or choose another [LQRSettings.Setpoint]", p.Layout.Columns()[worst], point[worst], math.Abs(distances[worst]))}
}

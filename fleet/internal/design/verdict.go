package design

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
)

// farFromLogs is the distance, in standard deviations, past which the logs say nothing of an operating point.
const farFromLogs = 10

// Verdict is whether a controller can be vouched for, which it is if there are no doubts.
type Verdict struct {
	// Stability is the probability that the loop is stable, or nil where that would mean nothing.
	Stability *float64
	Doubts    []string
}

// Judge gives the verdict on any controller u = −K(z) y, from the plant's measured columns to its inputs.
func (p Plant) Judge(controller control.System) Verdict {
	if p.Doubts != nil {
		return Verdict{Doubts: p.Doubts}
	}
	return p.judge(p, controller)
}

// frequency words an angle in radians a sample.
func (p Plant) frequency(angle float64) string {
	if p.Dt > 0 {
		return fmt.Sprintf("%.3g Hz", angle/(2*math.Pi*p.Dt))
	}
	return fmt.Sprintf("%.3g cycles a sample", angle/(2*math.Pi))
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

package fleet

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/fleet/internal/traits"
	"github.com/kindred/kindred/internal/law"
)

// FirstOrder is the gain, time constant and dead time whose step response is nearest to a plant's, from one input to
// one output.
type FirstOrder struct {
	Input  string `json:"input"`
	Output string `json:"output"`
	// Where the output Integrates, Gain is its slope each second for a unit of the input, and there is no TimeConstant.
	Gain         float64 `json:"gain"`
	TimeConstant float64 `json:"time_constant"`
	DeadTime     float64 `json:"dead_time"`
	Integrates   bool    `json:"integrates,omitzero"`
	// Error is the RMS gap between the two step responses until the plant's has settled, over the standard deviation of
	// the plant's.
	Error float64 `json:"error"`
}

// firstOrders returns nothing for an unstable plant.
func (m *Model) firstOrders(p *Plant, d *Description) []FirstOrder {
	const settling, fewestSteps, mostSteps = 5, 20, 20_000
	period, slowest, all := cmp.Or(m.Dt, 1), 0.0, []FirstOrder{}
	times := []float64{0}
	for _, t := range d.TimeConstants {
		times = append(times, t.Seconds)
	}
	for _, mode := range d.Modes {
		times = append(times, 1/(2*math.Pi*mode.Hertz*mode.Damping))
	}
	for _, delay := range d.Delays {
		slowest = max(slowest, delay.Seconds)
	}
	steps := int(min(mostSteps, fewestSteps+(slowest+settling*slices.Max(times))/period))
	responses, err := m.System(p).Step(steps)
	if err != nil || slices.Min(times) < 0 {
		return all
	}
	for i := range min(len(responses)*len(m.States), MostFigures) {
		input, output := i/len(m.States), i%len(m.States)
		response := mat.Col(nil, output, responses[input].Outputs)
		f, integrates := traits.FirstOrder{}, false
		if d.Integrates {
			// Only some of the outputs may integrate. Such an output rises as much in the last half as in the first.
			f, integrates = traits.NearestRamp(response), math.Abs(response[steps-1]) > 1.5*math.Abs(response[steps/2])
			f.Gain /= period
		}
		if gain := response[steps-1]; !integrates {
			if !d.Integrates {
				gain = d.DCGains[i].Value
			}
			f = traits.NearestLag(response, gain)
		}
		if law.Usable([]float64{f.Gain, f.Lag, f.Delay, f.Miss}) {
			all = append(all, FirstOrder{
				m.Inputs[input], m.States[output], f.Gain, f.Lag * period, f.Delay * period, integrates, f.Miss,
			})
		}
	}
	return all
}

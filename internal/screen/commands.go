package screen

import (
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

// Command is how far an input went in some runs.
type Command struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Travel sums the squares of its steps.
	Travel float64 `json:"travel"`
}

// Rounded widens the range by at most a thousandth, so that its ends give away no cell of a log.
func (c Command) Rounded() Command {
	if c.High > c.Low {
		perStep := math.Pow(10, math.Ceil(-math.Log10((c.High-c.Low)/2000)))
		c.Low, c.High = math.Floor(c.Low*perStep)/perStep, math.Ceil(c.High*perStep)/perStep
	}
	return c
}

// JoinCommands returns the commands of some runs together, or nil if a run that has pairs lacks them.
func JoinCommands(runs []Run) (all []Command) {
	for _, run := range runs {
		switch {
		case run.Pairs == 0:
		case run.Commands == nil || all != nil && len(all) != len(run.Commands):
			return nil
		case all == nil:
			all = slices.Clone(run.Commands)
		default:
			for i, own := range run.Commands {
				all[i] = Command{min(all[i].Low, own.Low), max(all[i].High, own.High), all[i].Travel + own.Travel}
			}
		}
	}
	return all
}

// commands follows the inputs, whose columns start at first.
type commands struct {
	first  int
	all    []Command
	latest []float64
}

func newCommands(layout regressor.Layout) commands {
	if layout.Imitation {
		return commands{}
	}
	inputs := len(layout.Inputs)
	blank := Command{Low: math.Inf(1), High: math.Inf(-1)}
	return commands{
		len(layout.States), slices.Repeat([]Command{blank}, inputs), slices.Repeat([]float64{math.NaN()}, inputs),
	}
}

func (c *commands) add(rows linalg.Matrix) {
	for i := range c.all {
		own, latest := c.all[i], c.latest[i]
		for k := range rows.Rows {
			v := rows.Data[k*rows.Stride+c.first+i]
			if math.IsNaN(v) {
				continue
			}
			if own.Low, own.High = min(own.Low, v), max(own.High, v); !math.IsNaN(latest) {
				own.Travel += (v - latest) * (v - latest)
			}
			latest = v
		}
		c.all[i], c.latest[i] = own, latest
	}
}

// found returns the commands, or nil if there are no inputs or some input had no value.
func (c *commands) found() []Command {
	if len(c.all) == 0 || slices.ContainsFunc(c.latest, math.IsNaN) {
		return nil
	}
	return c.all
}
